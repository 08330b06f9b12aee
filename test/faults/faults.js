// The faults that a sweep can cause.
//   at       says at which steps; a step's `written` lists the disks that changed since the step before it
//   rooms    for a full disk: how many blocks or inodes it leaves free at a step, with one case for each number
//   cause    runs while the command waits at the step
//   script   wraps the program that starts at the step

const isGit = ({ name }) => name.startsWith("git-");
const whileRunning = ({ name }) => name !== "exit";
const onlyReads = ({ name }) => /^git-(cat-file|check-|config|diff-|for-each-ref|ls-|rev-|verify-)/.test(name);
/** The model or the user has been told something new by then, so more is owed even if the disks are the same. */
const follows = ({ name }) => /^(turn|exit)/.test(name);

const powerCut = (journal) => ({
  kind: "power cut",
  at: (step) => (journal ? step.written.length > 0 || follows(step) : step.synced || step.name === "exit"),
  async cause(rig, running) {
    await running.killAll();
    rig.cutPower({ journal });
  },
});

/** These git calls write several files, so a little room makes the disk run out in the middle of them. */
const littleRoom = {
  repo: { "git-unpack-objects": [1, 4, 12], "git-index-pack": [1, 4], "git-update-ref": [1, 2] },
  data: { "git-pack-objects": [1, 3] },
};

function fullDisk(place, unit) {
  const rooms = ({ name, written }) => [
    ...(written.includes(place) ? [0] : []),
    ...(littleRoom[place][name.split(".")[0]] ?? []),
  ];
  return {
    kind: `no ${unit}`,
    at: whileRunning,
    rooms,
    cause: (rig, _, room) => rig.disks[place].fill({ [unit]: room * (unit === "bytes" ? 4096 : 1) }),
  };
}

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
  "git-midway": killedGit('ulimit -c 0; ulimit -f 0; "$0" "$@"; kill -9 $$', (step) => isGit(step) && !onlyReads(step)),
  // It has done its work, and the command cannot know that.
  "git-at-end": killedGit('"$0" "$@"; kill -9 $$', isGit),
  // A terminal signals the whole process group, and `kill` one process.
  sigint: signal("SIGINT", -1),
  sigterm: signal("SIGTERM", 1),
};
