/**
 * The browsers that may use the dashboard, and the one-time codes that admit new ones. The file holds only hashes.
 *
 * A browser has two credentials. Its cookie lets it read. Browsers send a cookie to every port of a host, so whatever
 * changes something also needs the key, which the page keeps in storage that belongs to this port alone.
 */
import { createHmac, randomBytes, randomInt } from "node:crypto";
import * as z from "zod";
import { ProfferError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import type { Env } from "../../base/programs.ts";
import { oneLine } from "../../base/text.ts";
import { StateFile } from "../state-file.ts";

const deviceSchema = z.looseObject({
  id: z.string(),
  name: z.string(),
  /**
   * A device is admitted only at the address and port where it was paired. So a program that takes over that port
   * cannot forward the device's requests to another dashboard.
   */
  address: z.string(),
  port: z.int(),
  paired: z.string(),
  seen: z.string(),
  cookie_hash: z.string(),
  key_hash: z.string(),
});
const schema = z.looseObject({
  /** The port of the last start. */
  port: z.int().optional(),
  devices: z.array(deviceSchema).default([]),
  codes: z.array(z.looseObject({ hash: z.string(), expires: z.string() })).default([]),
});

export type StoredDevice = z.infer<typeof deviceSchema>;
export type Device = Pick<StoredDevice, "id" | "name" | "port" | "paired" | "seen">;
/** The dashboard's end of a connection. */
export type Place = Pick<StoredDevice, "address" | "port">;
export interface Credentials {
  cookie: string;
  key: string;
}
export interface PairingCode {
  code: string;
  expires: string;
}

export const unusedDays = 30;
export const codeMinutes = 10;
const maxDevices = 200;
/** Crockford's base 32. Twelve of these are 60 bits, which nobody guesses over HTTP while a code lasts. */
const codeLetters = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

export const newSecret = (): string => randomBytes(32).toString("hex");

const hashOfCode = (typed: string): string =>
  sha256(typed.toUpperCase().replace(/[\s-]/g, "").replace(/O/g, "0").replace(/[IL]/g, "1"));
const isInUse = ({ seen }: Device): boolean => Date.now() - Date.parse(seen) < unusedDays * 86_400_000;

export class Devices {
  readonly #file: StateFile<z.infer<typeof schema>>;

  constructor(data: string, env: Env) {
    this.#file = new StateFile(data, "devices.json", schema, env);
  }

  get folder(): string {
    return this.#file.folder;
  }

  get lastPort(): number | undefined {
    return this.#file.read().port;
  }

  list(): Device[] {
    return this.#inUse().map(({ id, name, port, paired, seen }) => ({ id, name, port, paired, seen }));
  }

  withCookie(cookie: string, place: Place): StoredDevice | undefined {
    const hash = sha256(cookie);
    return this.#pairedAt(place).find((device) => device.cookie_hash === hash);
  }

  /** Proves to a page that this dashboard issued its key. The page checks that before it sends any credential. */
  proof(id: string, place: Place, challenge: string): string | undefined {
    const device = this.#pairedAt(place).find((one) => one.id === id);
    return device && createHmac("sha256", device.key_hash).update(challenge).digest("hex");
  }

  async add(name: string, place: Place): Promise<Credentials> {
    const [id, now] = [randomBytes(4).toString("hex"), new Date().toISOString()];
    const [cookie, key] = [newSecret(), `${id}.${newSecret()}`];
    const device = { id, name, ...place, paired: now, seen: now, cookie_hash: sha256(cookie), key_hash: sha256(key) };
    await this.#file.update((content) => {
      const kept = content.devices.filter(isInUse).sort((one, other) => one.seen.localeCompare(other.seen));
      content.devices = [...kept, device].slice(-maxDevices);
    });
    return { cookie, key };
  }

  async noteUse({ id, seen }: Device): Promise<void> {
    if (Date.now() - Date.parse(seen) < 60_000) return;
    await this.#file.update(({ devices }) => {
      for (const device of devices) if (device.id === id) device.seen = new Date().toISOString();
    });
  }

  notePort(port: number): Promise<void> {
    return this.#file.update((content) => {
      content.port = port;
    });
  }

  async revoke(id: string): Promise<void> {
    if ((await this.revokeWhere((device) => device.id === id)) > 0) return;
    const hint = "`proffer dashboard devices` lists them.";
    throw new ProfferError("usage", `There is no device "${oneLine(id, 40)}".`, hint);
  }

  /** Returns how many it revoked. The open codes go too, since a revoked device may have made them. */
  revokeWhere(matches: (device: StoredDevice) => boolean): Promise<number> {
    return this.#file.update((content) => {
      const revoked = content.devices.filter(matches);
      content.devices = content.devices.filter((device) => !revoked.includes(device));
      if (revoked.length > 0) content.codes = [];
      return revoked.length;
    });
  }

  /** Removes a device whose browser has signed in again. */
  forget(keyHash: string): Promise<void> {
    return this.#file.update((content) => {
      content.devices = content.devices.filter((device) => device.key_hash !== keyHash);
    });
  }

  async newCode(): Promise<PairingCode> {
    const group = (): string => Array.from({ length: 4 }, () => codeLetters[randomInt(codeLetters.length)]).join("");
    const code = [group(), group(), group()].join("-");
    const expires = new Date(Date.now() + codeMinutes * 60_000).toISOString();
    await this.#file.update((content) => {
      const open = content.codes.filter((one) => Date.parse(one.expires) > Date.now());
      content.codes = [...open, { hash: hashOfCode(code), expires }];
    });
    return { code, expires };
  }

  /** Uses a code up. Returns false if it is wrong, used or too old. */
  async redeem(code: string): Promise<boolean> {
    const hash = hashOfCode(code);
    const fits = (one: { hash: string; expires: string }): boolean =>
      one.hash === hash && Date.parse(one.expires) > Date.now();
    // Anybody can send a wrong code, so that must not cost a lock and a write.
    if (!this.#file.read().codes.some(fits)) return false;
    return this.#file.update(({ codes }) => {
      const at = codes.findIndex(fits);
      return at >= 0 && codes.splice(at, 1).length > 0;
    });
  }

  #pairedAt({ address, port }: Place): StoredDevice[] {
    return this.#inUse().filter((device) => device.address === address && device.port === port);
  }

  #inUse(): StoredDevice[] {
    return this.#file.read().devices.filter(isInUse);
  }
}
