/** Decides who gets in. docs/guides/dashboard.md explains each check, and what none of them covers. */
import type { HttpBindings } from "@hono/node-server";
import type { MiddlewareHandler, Context as Request } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { sha256 } from "../../base/hash.ts";
import { HttpError } from "../http.ts";
import { type Devices, newSecret, type Place, type StoredDevice, unusedDays } from "./devices.ts";

const loopbackNames = ["127.0.0.1", "localhost", "[::1]"];
const keyHeader = "x-proffer-key";

const browsers = {
  "Edg/": "Edge",
  Firefox: "Firefox",
  FxiOS: "Firefox",
  "Chrome/": "Chrome",
  CriOS: "Chrome",
  Safari: "Safari",
};
const systems = {
  iPhone: "iPhone",
  iPad: "iPad",
  Android: "Android",
  Macintosh: "macOS",
  Windows: "Windows",
  Linux: "Linux",
};

function deviceName(userAgent = ""): string {
  const found = [browsers, systems].map(
    (names) => Object.entries(names).find(([mark]) => userAgent.includes(mark))?.[1],
  );
  return [found[0] ?? "A program", found[1]].filter(Boolean).join(" on ");
}

const parsed = (url: string): URL | undefined => (URL.canParse(url) ? new URL(url) : undefined);

export class Gate {
  /** The secret of the printed address. It is stored nowhere, and ends with this process. */
  readonly secret = newSecret();
  readonly #cookieName: string;

  /** `host` is the name under which other devices reach the dashboard, as a URL has it. */
  constructor(
    readonly devices: Devices,
    readonly port: number,
    readonly host: string | undefined,
  ) {
    this.#cookieName = `proffer-${port}`;
  }

  /** The Host may have any port, since a tunnel or a proxy changes it. The Origin must be that very host and port. */
  readonly refuseForeign: MiddlewareHandler = (c, next) => {
    const [host = "", origin] = [c.req.header("host"), c.req.header("origin")];
    const name = /^[\w.:[\]-]+$/.test(host) && parsed(`http://${host}`)?.hostname;
    if (!name || ![...loopbackNames, this.host].includes(name))
      throw new HttpError(403, "The dashboard does not answer to this host name.", "Start it with --host NAME.");
    const isOwn = origin === undefined || parsed(origin)?.host === host.toLowerCase();
    // A page on another port counts as the same site, so SameSite does not keep the cookie from its requests.
    const isElsewhere = /^(same|cross)-site$/.test(c.req.header("sec-fetch-site") ?? "");
    if (!isOwn || (isElsewhere && c.req.path.startsWith("/api")))
      throw new HttpError(403, "The request comes from another site.", "Use the dashboard's own page.");
    return next();
  };

  readonly requireDevice: MiddlewareHandler = (c, next) => {
    const device = this.deviceOf(c);
    const key = c.req.header(keyHeader);
    const onlyReads = ["GET", "HEAD"].includes(c.req.method);
    if (device && (onlyReads || sha256(key ?? "") === device.key_hash)) return next();
    throw new HttpError(401, "This browser is not signed in.", "Open the address that `proffer dashboard` prints.");
  };

  placeOf(c: Request): Place {
    return { address: (c.env as HttpBindings).incoming.socket.localAddress ?? "", port: this.port };
  }

  deviceOf(c: Request): StoredDevice | undefined {
    const cookie = getCookie(c, this.#cookieName);
    return cookie ? this.devices.withCookie(cookie, this.placeOf(c)) : undefined;
  }

  /** Takes the printed secret or a one-time code. It sets the new device's cookie, and returns its key. */
  async admit(c: Request, token: string): Promise<string | undefined> {
    if (sha256(token) !== sha256(this.secret) && !(await this.devices.redeem(token))) return undefined;
    const { cookie, key } = await this.devices.add(deviceName(c.req.header("user-agent")), this.placeOf(c));
    this.#setCookie(c, cookie);
    return key;
  }

  /** Keeps a device that is in use from expiring. */
  async renew(c: Request, device: StoredDevice): Promise<void> {
    this.#setCookie(c, getCookie(c, this.#cookieName) ?? "");
    // On a full disk the dashboard must still open.
    await this.devices.noteUse(device).catch(() => {});
  }

  #setCookie(c: Request, value: string): void {
    const secure = c.req.header("x-forwarded-proto") === "https";
    const maxAge = unusedDays * 86_400;
    setCookie(c, this.#cookieName, value, { path: "/api", httpOnly: true, sameSite: "Strict", secure, maxAge });
  }
}
