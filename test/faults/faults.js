// The faults that a sweep can cause. `at` says at which steps, and `cause` runs while the command waits at one.

const isGit = ({ name }) => name.startsWith("git-");
const whileRunning = ({ name }) => name !== "exit";
const onlyReads = (name = "") => /^git-(cat-file|check-|config|diff-|for-each-ref|ls-|rev-)/.test(name);
/** Straight after a git call that only reads, the disks are as they were at that call, which has its own case. */
const disksDiffer = ({ name, previous }) => !onlyReads(previous) || /^(turn|exit)/.test(name);

const powerCut = (journal) => ({
  kind: "power cut",
  at: disksDiffer,
  async cause(rig, running) {
    await running.killAll();
    rig.cutPower({ journal });
  },
});

/**
 * Until delivery a run writes almost nothing to the repository, so filling it at one early step is much like filling it
 * at the next. Every second one therefore leaves some room, and a little more each time. Delivery then runs out at
 * many points inside its git calls.
 */
const roomLeft = (place, { phase, index }) =>
  place === "repo" && ["snapshot", "work"].includes(phase) && index % 2 ? (index + 1) / 2 : 0;

const fullDisk = (place, unit) => ({
  kind: `no ${unit}`,
  at: (step) => whileRunning(step) && disksDiffer(step),
  cause: (rig, _, step) => rig.disks[place].fill({ [unit]: roomLeft(place, step) * (unit === "bytes" ? 4096 : 1) }),
});

const killedGit = (script, at) => ({ kind: "killed git", at, script, cause() {} });

const signal = (name, sign) => ({
  kind: "signal",
  at: whileRunning,
  cause: (_, { pid }) => process.kill(sign * pid, name),
});

export const faults = {
  cut: powerCut(true),
  "cut-uncommitted": powerCut(false),
  "data-bytes": fullDisk("data", "bytes"),
  "data-inodes": fullDisk("data", "inodes"),
  "repo-bytes": fullDisk("repo", "bytes"),
  "repo-inodes": fullDisk("repo", "inodes"),
  // SIGXFSZ ends git at its first write to a file, and leaves its locks behind as SIGKILL does.
  "git-midway": killedGit(
    'ulimit -c 0; ulimit -f 0; "$0" "$@"; kill -9 $$',
    (step) => isGit(step) && !onlyReads(step.name),
  ),
  // It has done its work, and the command cannot know that.
  "git-at-end": killedGit('"$0" "$@"; kill -9 $$', isGit),
  sigint: signal("SIGINT", 1),
  "sigint-group": signal("SIGINT", -1),
  sigterm: signal("SIGTERM", 1),
  "sigterm-group": signal("SIGTERM", -1),
};
