// What some tests need beyond Node, git and a C compiler. Where it is missing they are reported as skipped, but never
// under .ci/run, which installs it all and sets PROFFER_SKIP_NO_TEST.
import { spawnSync } from "node:child_process";
import { TestRunner } from "vitest";

const works = (program, ...args) => Boolean(process.env.PROFFER_SKIP_NO_TEST) || spawnSync(program, args).status === 0;

export const has = (...programs) => programs.every((program) => works("sh", "-c", 'command -v "$0"', program));
export const hasNamespaces = works("unshare", "-Urm", "mount", "-t", "tmpfs", "none", "/dev");
export const hasOwnNetwork = works("unshare", "-rn", "sh", "-c", "PATH=$PATH:/usr/sbin:/sbin ip link set lo up");
/** The Linux tiers that this machine has. */
export const linuxTiers = process.platform !== "linux" ? [] : hasNamespaces ? ["namespace", "landlock"] : ["landlock"];

/** Skips the running test unless `condition` holds. `remedy` is its line in the summary at the end of the run. */
export function skipUnless(condition, remedy) {
  if (!condition) TestRunner.getCurrentTest().context.skip(remedy);
}

const packages = { setfacl: "setfacl (the acl package)" };

/** Skips the running test if a program that it uses itself is missing. */
export function needs(...programs) {
  const missing = programs.filter((program) => !has(program)).map((program) => packages[program] ?? program);
  skipUnless(missing.length === 0, `install ${missing.join(" and ")}`);
}

export const needsLinux = () => skipUnless(process.platform === "linux", "run on Linux");
export const needsRoot = () => skipUnless(process.getuid() === 0, "run as root");
export const needsNamespaces = () => skipUnless(hasNamespaces, "install unshare, and allow Linux user namespaces");
export const needsOwnNetwork = () =>
  skipUnless(hasOwnNetwork, "install unshare and ip, and allow Linux user and network namespaces");
