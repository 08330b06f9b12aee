// A small ext4 file system in a loop image, which can lose power or run out of bytes or inodes. It needs no test runner.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
const sudo = process.getuid() === 0 ? [] : ["sudo", "-n"];
const run = (program, ...args) => execFileSync(program, args, { env, stdio: "pipe" });
const asRoot = (...command) => run(...sudo, ...command);
// In memory, an fsync inside an image costs nothing.
const imageFolder = fs.existsSync("/dev/shm") ? "/dev/shm" : tmpdir();

function writeUnlessFull(file, offset, length) {
  try {
    fs.writeSync(file, Buffer.alloc(length), 0, length, offset);
  } catch (error) {
    if (error.code !== "ENOSPC") throw error;
  }
}

function findReason() {
  if (process.env.PROFFER_SKIP_NO_TEST) return undefined;
  if (process.platform !== "linux") return "use Linux, which has loop images";
  const works = (...command) => spawnSync(command[0], command.slice(1), { env }).status === 0;
  if (!works("mkfs.ext4", "-V")) return "install e2fsprogs, for mkfs.ext4";
  if (!works(...sudo, "losetup", "--find")) return "be root or have passwordless sudo, and have a loop device";
  return undefined;
}

/** What this machine needs to make a disk, if it cannot. A test begins with `context.skip(Boolean(noDisks), noDisks)`. */
export const noDisks = findReason();

/**
 * Mounts a new disk over `folder`, with what the folder held already written to it. With `from`, a path that `save`
 * wrote, it mounts a copy of that image instead. Call `close` before removing the folder.
 */
export function createDisk(folder, { megabytes = 32, inodes = 2048, from } = {}) {
  fs.mkdirSync(folder, { recursive: true });
  const images = fs.mkdtempSync(join(imageFolder, "proffer-disk-"));
  const [image, copy] = ["image", "copy"].map((name) => join(images, name));
  // This process cleans up when its stdin closes, so nothing is left even if the test's own process is killed.
  // A loop device that `mount` set up goes away with the mount.
  const cleanUp = `read line || { ${sudo.join(" ")} umount -l "$0"; rm -rf "$1"; }`;
  const guard = spawn("sh", ["-c", cleanUp, folder, images], {
    env,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  guard.unref();
  guard.stdin.on("error", () => {}).unref();

  let mounted = false;
  let ballast = [];
  // Open files without a name, so that the folder holds nothing but what the test put there.
  const openUnnamed = () => {
    const path = join(folder, ".disk-helper");
    const file = fs.openSync(path, "wx");
    fs.unlinkSync(path);
    return file;
  };
  let unrelated;
  const mount = () => {
    // With `commit`, the journal is committed only when something asks for it, however slow the machine is.
    asRoot("mount", "-t", "ext4", "-o", "loop,commit=600", image, folder);
    mounted = true;
    unrelated = openUnnamed();
  };
  const unmount = () => {
    if (!mounted) return;
    disk.free();
    if (unrelated !== undefined) fs.closeSync(unrelated);
    asRoot("umount", "-l", folder);
    [mounted, unrelated] = [false, undefined];
  };
  const commitJournal = () => {
    fs.futimesSync(unrelated, new Date(), new Date());
    fs.fsyncSync(unrelated);
  };
  const copyImage = (source, target) => run("cp", "--sparse=always", source, target);

  const disk = {
    folder,
    /** The free `bytes` and `inodes`. */
    room() {
      const { bavail, bsize, ffree } = fs.statfsSync(folder);
      return { bytes: bavail * bsize, inodes: ffree };
    },
    /** How many writes have reached the image so far. */
    writes() {
      const { dev } = fs.statSync(folder);
      const device = `${(dev >> 8) & 0xfff}:${(dev & 0xff) | ((dev >> 12) & 0xfff00)}`;
      return Number(fs.readFileSync(`/sys/dev/block/${device}/stat`, "utf8").trim().split(/\s+/)[4]);
    },
    /** Writes everything out, as happens by itself after about half a minute. */
    sync: () => void run("sync", "--file-system", folder),
    /** Syncs, and copies the image to `path`. */
    save(path) {
      disk.sync();
      copyImage(image, path);
    },
    /**
     * Replaces the disk with what had reached its image. End every process that uses it first.
     * With `journal`, the journal is committed before: names, renames and removals last, but a new file that nobody
     * synced is empty. That is a disk between 5 and 30 seconds after the writes. Without it, only what was synced lasts.
     */
    cutPower({ journal = true } = {}) {
      if (journal) commitJournal();
      copyImage(image, copy);
      unmount();
      fs.renameSync(copy, image);
      mount();
    },
    /** Takes up room until at most `bytes` bytes, or `inodes` inodes, are free. */
    fill({ bytes, inodes }) {
      // Other processes may take or free some room meanwhile, so it looks again after each attempt.
      while (inodes !== undefined && disk.room().inodes > inodes) {
        try {
          ballast.push(openUnnamed());
        } catch (error) {
          if (error.code !== "ENOSPC" || disk.room().inodes > inodes) throw error;
        }
      }
      for (let attempts = 0; bytes !== undefined && disk.room().bytes > bytes; attempts++) {
        if (attempts === 10) throw new Error(`${folder} still has ${disk.room().bytes} bytes free.`);
        // Blocks that were just freed can be taken only after the journal is committed.
        if (attempts > 0) commitJournal();
        const [offset, length] = [fs.fstatSync(unrelated).size, disk.room().bytes - bytes];
        if (length <= 0) break;
        // `fallocate` is quick, but may fail on the last blocks. It keeps those that it got, and writes take the rest.
        const range = ["--offset", String(offset), "--length", String(length)];
        if (attempts === 0) spawnSync("fallocate", [...range, "/proc/self/fd/0"], { env, stdio: [unrelated] });
        else writeUnlessFull(unrelated, offset, length);
      }
    },
    /** Gives back what `fill` took. */
    free() {
      for (const file of ballast) fs.closeSync(file);
      ballast = [];
      if (unrelated === undefined || fs.fstatSync(unrelated).blocks === 0) return;
      fs.ftruncateSync(unrelated, 0);
      commitJournal();
    },
    close() {
      unmount();
      fs.rmSync(images, { recursive: true, force: true });
      guard.stdin.end("\n");
    },
  };

  try {
    if (from) copyImage(from, image);
    else {
      const { uid, gid } = fs.statSync(folder);
      const extended = `root_owner=${uid}:${gid},lazy_itable_init=0,lazy_journal_init=0`;
      const shape = ["-b", "4096", "-m", "0", "-N", String(inodes), "-O", "^fast_commit", "-E", extended];
      run("mkfs.ext4", "-q", ...shape, "-d", folder, image, `${megabytes}M`);
      run("debugfs", "-w", "-R", "rmdir lost+found", image);
    }
    mount();
  } catch (error) {
    disk.close();
    throw error;
  }
  return disk;
}

/** Puts a folder of a world, such as `world.data` or `world.repo`, on a disk of its own, which closes with the world. */
export function putOnDisk(world, folder, options) {
  const disk = createDisk(folder, options);
  const { close } = world;
  world.close = async () => {
    try {
      disk.close();
    } finally {
      await close();
    }
  };
  return disk;
}
