// Has one peer do a task against one profile, and prints what happened. Start it only through runOffline.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { say } from "../support/gateway.js";
import { createWorld, dummyKey } from "../support/world.js";
import { peers } from "./peers.js";

const [commands, name, profile] = process.argv.slice(2);
const peer = peers[name];
const world = await createWorld({ gateway: { profile, key: dummyKey } });
try {
  const { gateway } = world;
  gateway.script = [
    { ...peer.shell("echo first >> out.txt; echo $((40 + 2))"), thinking: "I will write a line.", text: "Writing." },
    peer.shell("echo second >> out.txt; echo $((50 + 3))"),
    say("Both lines are written."),
  ];
  const args = peer.prepare(world, "Write two lines");
  const env = { PATH: `${commands}:${process.env.PATH}`, HOME: world.home, SCRIPTED_KEY: dummyKey };
  const outcome = await new Promise((resolve) => {
    const finish = (error, stdout, stderr) => resolve({ failure: error ? stderr || error.message : null, stdout });
    execFile(join(commands, name), args, { cwd: world.repo, env, timeout: 60_000 }, finish).stdin.end();
  });
  const written = world.exists("out.txt") && world.read("out.txt");
  const { results, raw } = gateway.requests.at(-1) ?? {};
  console.log(JSON.stringify({ ...outcome, written, results, raw, rejections: gateway.rejections }));
} finally {
  await world.close();
}
