// The sweeps prove nothing unless their disk really loses data and really runs out.
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { expect, test } from "vitest";
import { noDisks, putOnDisk } from "../support/disk.js";
import { createWorld, until } from "../support/world.js";

async function setUp(context) {
  context.skip(Boolean(noDisks), noDisks);
  const world = await createWorld();
  context.onTestFinished(() => world.close());
  return world;
}

test("a power cut keeps what was synced, and empties or removes the rest", async (context) => {
  const world = await setUp(context);
  const before = world.fingerprint();
  const disk = putOnDisk(world, world.repo);
  expect(world.fingerprint()).toEqual(before);
  fs.writeFileSync(world.path("synced"), "kept", { flush: true });
  world.write({ delayed: "lost" });
  disk.cutPower();
  expect(["a.txt", "synced", "delayed"].map((name) => world.read(name))).toEqual(["one\n", "kept", ""]);
  world.write({ uncommitted: "lost" });
  disk.cutPower({ journal: false });
  expect(world.exists("uncommitted")).toBe(false);
});

test.for([{ bytes: 8192 }, { inodes: 2 }])("a disk is filled to %o, and freed again", async (room, context) => {
  const world = await setUp(context);
  const disk = putOnDisk(world, world.repo);
  disk.fill(room);
  expect(disk.room()).toMatchObject(room);
  world.write({ one: "1", two: "2" });
  expect(() => world.write({ three: "3" })).toThrow("ENOSPC");
  disk.free();
  world.write({ three: "3".repeat(2 ** 20) });
});

test("a killed test leaves no mount", async (context) => {
  const world = await setUp(context);
  const source = `import { createDisk } from "${new URL("../support/disk.js", import.meta.url)}";
    createDisk(process.argv[1]); console.log("mounted"); setInterval(() => {}, 1000);`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", source, world.data]);
  await once(child.stdout, "data");
  const mounted = () => fs.readFileSync("/proc/mounts", "utf8").includes(world.data);
  expect(mounted()).toBe(true);
  child.kill("SIGKILL");
  await until(() => !mounted());
});
