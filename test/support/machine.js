// What some tests need beyond Node, git and a C compiler. Where it is missing they are reported as skipped, but never
// under .ci/run, which installs it all and sets PROFFER_SKIP_NO_TEST.
import { spawnSync } from "node:child_process";

const works = (program, ...args) => Boolean(process.env.PROFFER_SKIP_NO_TEST) || spawnSync(program, args).status === 0;

export const has = (...programs) => programs.every((program) => works("sh", "-c", 'command -v "$0"', program));
export const hasNamespaces = works("unshare", "-Urm", "mount", "-t", "tmpfs", "none", "/dev");
export const hasOwnNetwork = works("unshare", "-rn", "sh", "-c", "PATH=$PATH:/usr/sbin:/sbin ip link set lo up");
/** Those that this machine has. */
export const linuxTiers = process.platform !== "linux" ? [] : hasNamespaces ? ["namespace", "landlock"] : ["landlock"];
