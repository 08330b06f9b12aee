import * as fs from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { messageOf, ProfferError } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { macDataFolder, macSettingsFolder } from "./mac-folders.ts";
import { whyUnwritable } from "./writable.ts";

export interface Folders {
  home: string;
  data: string;
  config: string;
  settingsFile: string;
  /** The usual data folder, if it cannot be written and `data` is a temporary one in its place. */
  unwritable?: string;
}

const ignoreFileIn = (data: string): string => join(data, ".gitignore");

/**
 * Finds the folders. It creates none, except to move what version 0.1 stored on macOS. A temporary data folder is never
 * used in place of PROFFER_HOME.
 */
export function findFolders(env: Env): Folders {
  const home = env.HOME || homedir();
  const usual = (variable: string, fallback: string): string => {
    const chosen = env[variable] ?? "";
    if (env.PROFFER_HOME) return resolve(env.PROFFER_HOME);
    // The XDG specification says to ignore a relative path.
    return join(isAbsolute(chosen) ? chosen : join(home, fallback), "proffer");
  };
  const onMac = process.platform === "darwin" && !env.PROFFER_HOME;
  const config = onMac ? macSettingsFolder(home) : usual("XDG_CONFIG_HOME", ".config");
  const data = onMac ? macDataFolder(home) : usual("XDG_DATA_HOME", ".local/share");
  const folders = { home, data, config, settingsFile: join(config, "settings.json") };
  if (env.PROFFER_HOME || !whyUnwritable(ignoreFileIn(data))) return folders;
  const temporary = env.TMPDIR && isAbsolute(env.TMPDIR) ? env.TMPDIR : "/tmp";
  const standIn = join(temporary, `proffer-data-${process.getuid?.()}`);
  // Someone else may have put sessions or a launcher there, so it is checked before anything is read from it.
  if (fs.existsSync(standIn)) usable(standIn, () => ensurePrivateFolder(standIn));
  return { ...folders, data: standIn, unwritable: data };
}

export function folderNotices({ data, unwritable }: Folders): string[] {
  return unwritable ? [`${unwritable} cannot be written, so sessions and worktrees are kept in ${data}.`] : [];
}

/** Creates or checks a folder that only this user can use, in a shared place such as /tmp. Returns its real path. */
export function ensurePrivateFolder(folder: string): string {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = fs.lstatSync(folder);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.()) throw new Error("it is a link, or another user's");
  if (stats.mode & 0o077) fs.chmodSync(folder, 0o700);
  return fs.realpathSync.native(folder);
}

function usable(data: string, prepare: () => string): string {
  try {
    return prepare();
  } catch (cause) {
    const hint = "Set PROFFER_HOME to a folder that you can write to.";
    throw new ProfferError("usage", `Cannot use the data folder ${data}: ${messageOf(cause)}`, hint, { cause });
  }
}

/** Returns the folder's real path. */
export function ensureDataFolder({ data, unwritable }: Folders): string {
  return usable(data, () => {
    if (unwritable) ensurePrivateFolder(data);
    else fs.mkdirSync(data, { recursive: true, mode: 0o700 });
    // A home folder can itself be a checkout, and no snapshot must hold proffer's worktrees.
    if (!fs.existsSync(ignoreFileIn(data))) fs.writeFileSync(ignoreFileIn(data), "*\n");
    return fs.realpathSync.native(data);
  });
}
