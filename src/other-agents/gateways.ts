/**
 * Finds the gateways that an agent's settings files name. Such a file may hold a key too, so it is searched and not
 * parsed, and nothing but a host and a port is taken from it.
 */
import { isAbsolute, join, resolve } from "node:path";
import { attempt, existing, isWithin } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { parseTarget, type Target } from "../network/hosts.ts";
import { textWithin } from "../settings/bounded-files.ts";
import type { KnownAgent } from "./catalogue.ts";

export interface NamedGateway {
  target: Target;
  file: string;
  /** False if a repository or a run may have written the file. The network is never widened for such a one. */
  isUsersOwn: boolean;
}

interface Places {
  home: string;
  env: Env;
  checkout: string;
  /** The real paths that a run can write to. */
  writable: readonly string[];
}

export function gatewaysInSettings({ store, gateways }: KnownAgent, places: Places): NamedGateway[] {
  const { home, env, checkout, writable } = places;
  const isForeign = (path: string): boolean => [checkout, ...writable].some((folder) => isWithin(path, folder));
  // A variable or a link can put the user's own settings into the checkout, and a link there can lead anywhere.
  const isUsersOwn = (file: string): boolean => isAbsolute(file) && !existing(stepsTo(file)).some(isForeign);
  const read = (file: string, boundary?: string): NamedGateway[] =>
    gateways.urlsIn(attempt(() => textWithin(file, boundary)) ?? "").flatMap((url) => {
      const target = parseTarget(url);
      return target ? { target, file, isUsersOwn: isUsersOwn(file) } : [];
    });
  return [
    ...gateways.usersFiles(store.folder(home, env), home, env).flatMap((file) => read(file)),
    ...gateways.projectFiles.flatMap((name) => read(join(checkout, name), checkout)),
  ];
}

/** The path, and each folder above it. */
function stepsTo(path: string): string[] {
  const above = resolve(path, "..");
  return above === path ? [path] : [path, ...stepsTo(above)];
}
