/** The built page. It holds nothing of the user's, so anybody may load it. */
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { Hono } from "hono";
import { getMimeType } from "hono/utils/mime";
import { packageFile } from "../base/installation.ts";
import type { Gate } from "./access/gate.ts";

export class PageFiles {
  /** All are read at the start, so that an upgrade does not take them from under a running dashboard. */
  readonly #assets = new Map<string, { plain: Buffer; zipped?: Buffer }>();
  readonly #html = readFileSync(packageFile("dist", "page", "index.html"), "utf8");

  constructor() {
    for (const name of readdirSync(packageFile("dist", "page", "assets")))
      this.#assets.set(name, { plain: readFileSync(packageFile("dist", "page", "assets", name)) });
  }

  /** The address of the first script, whose name has a hash of the whole page. */
  get build(): string {
    return /<script type="module" src="([^"]+)"/.exec(this.#html)?.[1] ?? "";
  }

  /** The one inline script is the import map, which has the hash of every file that the page may load later. */
  get policy(): string {
    const importMap = /<script type="importmap">(.*?)<\/script>/s.exec(this.#html)?.[1] ?? "";
    return [
      "default-src 'none'",
      `script-src 'self' 'sha256-${createHash("sha256").update(importMap).digest("base64")}'`,
      "style-src 'self'",
      "img-src 'self' data: blob:",
      "connect-src 'self'",
      ...["worker-src", "base-uri", "form-action", "frame-ancestors"].map((directive) => `${directive} 'none'`),
    ].join("; ");
  }

  routes(gate: Gate): Hono {
    return new Hono()
      .get("/assets/:name", (c) => {
        const name = c.req.param("name");
        const asset = this.#assets.get(name);
        if (!asset) return c.notFound();
        const zips = /\bgzip\b/.test(c.req.header("accept-encoding") ?? "");
        if (zips) asset.zipped ??= gzipSync(asset.plain);
        return c.body(new Uint8Array((zips && asset.zipped) || asset.plain), 200, {
          "content-type": getMimeType(name) ?? "application/octet-stream",
          "cache-control": "max-age=31536000, immutable",
          vary: "accept-encoding",
          ...(zips && { "content-encoding": "gzip" }),
        });
      })
      .get("*", async (c) => {
        const token = c.req.query("token");
        const key = token === undefined ? "" : await gate.admit(c, token);
        // An old address still gets the page, since the browser may be signed in from before.
        const html = this.#html.replace('name="proffer-key" content="', (start) => start + (key ?? ""));
        return c.html(html, key === undefined ? 401 : 200);
      });
  }
}
