import { Hono } from "hono";
import * as z from "zod";
import { sha256 } from "../../base/hash.ts";
import { bodyOf, HttpError, limitBody } from "../http.ts";
import { codeMinutes, type Device } from "./devices.ts";
import type { Gate } from "./gate.ts";

export interface DeviceList {
  devices: Device[];
  /** The id of the device that asks. */
  own: string | undefined;
  /** Where another device reaches the dashboard. It is null without `--host`. */
  remote: string | null;
  port: number;
}

/** What a browser can ask before it is signed in. These are outside /api, so the cookie is not sent to them. */
export function signInRoutes(gate: Gate): Hono {
  return new Hono()
    .get("/proof", (c) => {
      const { device = "", challenge = "" } = c.req.query();
      return c.json({ proof: gate.devices.proof(device, gate.placeOf(c), challenge) ?? null });
    })
    .post("/pair", limitBody(1024), async (c) => {
      const key = await gate.admit(c, (await bodyOf(c, z.object({ code: z.string() }))).code);
      if (key) return c.json({ key });
      const message = `That code is wrong, has been used, or is more than ${codeMinutes} minutes old.`;
      throw new HttpError(401, message, "Get a new one with `proffer dashboard pair`.");
    });
}

export function deviceRoutes(gate: Gate): Hono {
  const { devices, host, port } = gate;
  return new Hono()
    .get("/devices", (c) => {
      const remote = host ? `http://${host}:${port}` : null;
      return c.json<DeviceList>({ devices: devices.list(), own: gate.deviceOf(c)?.id, remote, port });
    })
    .post("/devices/codes", async (c) => c.json(await devices.newCode()))
    .post("/devices/replaced", async (c) => {
      // A browser that signs in again gives up the key that it had, so that it is listed once.
      const { key } = await bodyOf(c, z.object({ key: z.string() }));
      await devices.forget(sha256(key));
      return c.json({});
    })
    .delete("/devices/:id", async (c) => {
      await devices.revoke(c.req.param("id"));
      return c.json({});
    });
}
