/**
 * The `namespace` tier mounts the worktree over the checkout, which hides the user's git objects. They remain reachable
 * through a path in the slot that is a symlink on the host and a read-only mount in the sandbox.
 */
import { mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { ifPresent, isWithin } from "../base/files.ts";
import type { Mount } from "./policy.ts";

const linkIn = (slotFolder: string): string => join(slotFolder, "user", "checkout");

/** Returns a path that leads to the user's `path` both on the host and in every sandbox tier. */
export function throughLink(slotFolder: string, checkout: string, path: string): string {
  if (!isWithin(path, checkout)) return path;
  const link = linkIn(slotFolder);
  if (ifPresent(() => readlinkSync(link)) !== checkout) {
    mkdirSync(dirname(link), { recursive: true });
    rmSync(link, { force: true });
    symlinkSync(checkout, link);
  }
  return join(link, relative(checkout, path));
}

/** A folder cannot be mounted on a symlink, so the link's parent is first replaced by one that holds a folder. */
export function linkMounts(slotFolder: string, checkout: string): Mount[] {
  const link = linkIn(slotFolder);
  const replacement = join(slotFolder, "user-mount");
  for (const folder of [dirname(link), join(replacement, "checkout")]) mkdirSync(folder, { recursive: true });
  return [
    { kind: "ro-bind", source: replacement, target: dirname(link) },
    { kind: "ro-bind", source: checkout, target: link },
  ];
}
