// Loaded with --require, this makes Node on Linux take proffer's macOS branches. O_EXLOCK follows Apple's open(2): it
// takes an exclusive flock, and with O_NONBLOCK fails with EAGAIN if the lock is held.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");

const exclusiveLock = 0x20;
const { openSync } = fs;

if (process.platform !== "darwin") {
  Object.defineProperty(process, "platform", { value: "darwin" });
  fs.openSync = (path, flags, mode) => {
    if (typeof flags !== "number" || !(flags & exclusiveLock)) return openSync(path, flags, mode);
    const fd = openSync(path, flags & ~exclusiveLock, mode);
    if (spawnSync("flock", ["-n", "0"], { stdio: [fd, "ignore", "ignore"] }).status === 0) return fd;
    fs.closeSync(fd);
    throw Object.assign(new Error(`EAGAIN: resource temporarily unavailable, open '${path}'`), { code: "EAGAIN" });
  };
}
