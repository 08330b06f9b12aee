// Loaded into the command with `node --require`. It names each step that the command is about to take, and waits at the
// chosen one until the sweep has caused its fault. A step is the start of a program, or a call that changes a file.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const { basename } = require("node:path");

const { stopAt, script, boot } = JSON.parse(process.env.FAULT_PLAN ?? "{}");
delete process.env.FAULT_PLAN;
const { readFileSync, readSync, writeSync } = fs;
/** A socket to the sweep. */
const channel = 3;
const counts = new Map();

/** Returns whether this is the chosen step. Steps are counted by name, so those that overlap keep their numbers. */
function reach(name) {
  counts.set(name, (counts.get(name) ?? 0) + 1);
  const step = `${name}.${counts.get(name)}`;
  if (stopAt !== step && stopAt !== "all") return false;
  writeSync(channel, `${step}\n`);
  readSync(channel, Buffer.alloc(1));
  return stopAt === step;
}

function watchPrograms() {
  const { spawn } = childProcess;
  childProcess.spawn = (program, args, options) => {
    const isGit = program === "git";
    const name = isGit ? `git-${args.find((arg) => /^[a-z][a-z-]+$/.test(arg))}` : `start-${basename(program)}`;
    if (reach(name) && script) return spawn("sh", ["-c", script, program, ...args], options);
    return spawn(program, args, options);
  };
}

function watchFiles() {
  const changing = "appendFile copyFile fdatasync fsync link mkdir open rename rm rmdir symlink unlink write writeFile";
  let depth = 0;
  const watch = (owner, key, name) => {
    const original = owner[key];
    if (!original) return;
    const watched = (...args) => {
      const onlyReads = name === "open" && !/[wa+]/.test(args[1]) && !(args[1] & 3);
      const prints = args[0] === 1 || args[0] === 2;
      // Node's own functions call one another, and only the outer call is a step.
      if (depth === 0 && !onlyReads && !prints) reach(name);
      depth++;
      try {
        return original(...args);
      } finally {
        depth--;
      }
    };
    owner[key] = Object.defineProperties(watched, Object.getOwnPropertyDescriptors(original));
  };
  for (const name of changing.split(" ")) {
    watch(fs, name, name);
    watch(fs, `${name}Sync`, name);
    watch(fs.promises, name, name);
  }
}

/** The machine does not really restart after a power cut, so the command is shown another boot id and uptime. */
function pretendReboot() {
  const answer = (options) => (options ? `${boot.id}\n` : Buffer.from(`${boot.id}\n`));
  fs.readFileSync = (path, options) =>
    path === "/proc/sys/kernel/random/boot_id" ? answer(options) : readFileSync(path, options);
  os.uptime = () => (Date.now() - boot.at) / 1000;
}

if (boot) pretendReboot();
if (stopAt) {
  watchPrograms();
  watchFiles();
}
