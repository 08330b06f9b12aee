// `node test/live/small-model.js`: `npm run eval` with the local model, on six tiny tasks that a model wrote.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createWorld, projectRoot } from "../support/world.js";
import { installed, listenOn, serve } from "./servers.js";

const files = {
  "add.js": "exports.add = (a, b) => a - b;\n",
  "config.json": '{ "port": 8080 }\n',
  "README.md": "# Demo\n\nThis is teh demo.\n",
  "old.log": "stale\n",
};
const tasks = {
  create: ["Create the file hello.txt with the word hello.", "grep -qi hello hello.txt"],
  remove: ["Delete the file old.log.", "test ! -e old.log -a -e add.js"],
  rename: ["Rename README.md to GUIDE.md.", "grep -q Demo GUIDE.md && test ! -e README.md"],
  typo: ["In README.md, replace teh with the.", "grep -q 'This is the demo' README.md"],
  port: [
    "Change the port in config.json from 8080 to 9090.",
    `node -e 'assert(require("./config.json").port == 9090)'`,
  ],
  bug: ["add() in add.js gives wrong results. Fix it.", `node -e 'assert(require("./add.js").add(2, 3) === 5)'`],
};

const folder = installed("SmolLM2-1.7B-Instruct");
const model = [
  "-m",
  join(folder, "SmolLM2-1.7B-Instruct.gguf"),
  "--chat-template-file",
  join(import.meta.dirname, "tools.jinja"),
];
const server = await serve(join(folder, "llama/bin/llama-server"), "/health", (port) => ({
  args: [...model, ..."-c 4096 -np 1 --temp 0 -n 200".split(" "), ...listenOn(port)],
}));
const world = await createWorld({
  files,
  env: { PROFFER_ENDPOINT: server.url, PROFFER_MODEL: "SmolLM2-1.7B-Instruct" },
});
try {
  const lines = Object.entries(tasks).map(([id, [task, test]]) =>
    JSON.stringify({ id, repository: world.repo, commit: "HEAD", task, test }),
  );
  world.write({ "../tasks.jsonl": lines.join("\n") });
  world.settings({ maxOutputTokens: 200 });
  const args = [join(projectRoot, "test/eval/main.js"), "tasks.jsonl", "results", "--max-turns", "4"];
  [process.exitCode] = await once(
    spawn(process.execPath, args, { cwd: world.dir, env: world.env, stdio: "inherit" }),
    "close",
  );
} finally {
  await Promise.all([server.stop(), world.close()]);
}
