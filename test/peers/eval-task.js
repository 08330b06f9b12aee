// Has `npm run eval` run one task behind proffer and pi, and prints what happened. Start it only through runOffline.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { bash, done, say } from "../support/gateway.js";
import { createWorld, projectRoot } from "../support/world.js";
import { peers } from "./peers.js";

const [peersFolder, api] = process.argv.slice(2);
const world = await createWorld({ env: { PROFFER_API: api, PROFFER_PEERS_FOLDER: peersFolder, PRIVATE: "visible" } });
try {
  const task = { id: "a", repository: "repo", commit: "HEAD", task: "Say two", test: "grep -q two a.txt" };
  world.write({ "../tasks.jsonl": JSON.stringify(task) });
  const edit = 'echo "two$PRIVATE" >a.txt';
  const { shell } = peers.pi;
  world.gateway.script = [bash(edit), done(), shell("ls"), shell("cat a.txt"), shell(edit), say("Done.")];
  const args = [join(projectRoot, "test/eval/main.js"), "tasks.jsonl", "out", "--agents", "proffer,pi"];
  const output = await new Promise((resolve) =>
    execFile(process.execPath, args, { cwd: world.dir, env: world.env }, (_, out, err) => resolve(out + err)),
  );
  const linesOf = (name) =>
    world
      .read(`../out/${name}.jsonl`)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  const patches = ["predictions", "predictions-pi"].map((name) => linesOf(name)[0].model_patch);
  const sizes = world.gateway.requests.map(({ raw }) => Buffer.byteLength(raw));
  console.log(JSON.stringify({ output, results: linesOf("results"), patches, sizes }));
} finally {
  await world.close();
}
