import { execFileSync } from "node:child_process";
import { readFileSync, realpathSync, statSync } from "node:fs";
import { uptime } from "node:os";
import { basename } from "node:path";
import { attempt } from "./files.ts";

const orEmpty = (read: () => string | number): string => String(attempt(read) ?? "").trim();

let bootId: string | undefined;

/** macOS moves its boot time whenever it corrects the clock, so that time serves only where there is no id. */
function readBootId(): string {
  return orEmpty(() =>
    process.platform === "darwin"
      ? execFileSync("/usr/sbin/sysctl", ["-n", "kern.bootsessionuuid"], { encoding: "utf8", stdio: "pipe" })
      : readFileSync("/proc/sys/kernel/random/boot_id", "utf8"),
  );
}

/**
 * Identifies this boot and, on Linux, this mount of the file system that holds `path`. Files that were never synced can
 * be trusted only while this id stays the same. Bind mounts and mount namespaces do not change it.
 */
export function mountIdOf(path: string): string {
  const dev = statSync(path, { bigint: true }).dev;
  const bootMinute = (): number => Math.round((Date.now() / 1000 - uptime()) / 60);
  bootId ??= readBootId();
  const boot = bootId || bootMinute();
  const device = `/sys/dev/block/${(dev >> 8n) & 0xfffn}:${(dev & 0xffn) | ((dev >> 12n) & 0xfff00n)}`;
  const name = orEmpty(() => basename(realpathSync.native(device)));
  // The kernel counts each attachment of a disk, and these file systems make a new folder in /sys for each mount.
  const attachment = name && orEmpty(() => readFileSync(`${device}/diskseq`, "utf8"));
  const mount = name && ["ext4", "xfs", "f2fs"].map((type) => orEmpty(() => statSync(`/sys/fs/${type}/${name}`).ino));
  return `1 ${boot} ${dev} ${attachment} ${mount}`;
}
