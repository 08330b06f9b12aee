// `npm run eval -- TASKS.jsonl OUT_FOLDER [run flags]`: has the configured model do each task, and scores it.
import { execFile } from "node:child_process";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { done } from "../support/gateway.js";
import { createWorld } from "../support/world.js";
import { readTasks } from "./tasks.js";

/** The model's run, with the caller's own variables and settings. */
async function solve(world, task, flags) {
  const { stdout, stderr } = await new Promise((finish) => {
    const args = [world.bin, "-p", "-", "--json", ...flags];
    const options = { cwd: world.repo, maxBuffer: 2 ** 30 };
    const child = execFile(process.execPath, args, options, (_, stdout, stderr) => finish({ stdout, stderr }));
    child.stdin.on("error", () => {}).end(task);
  });
  const events = stdout
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  if (events.at(-1)?.type !== "result") throw new Error(`proffer ended without a result: ${stderr}`);
  // A task that no model has worked on says nothing about one.
  if (events.at(-1).turns === 0) throw new Error(events.findLast(({ type }) => type === "error")?.message ?? stderr);
  return events;
}

/** The tests run code that a model wrote, so they too run in the sandbox: as the `--verify` of a run that does nothing. */
async function passes(world, { test, testPatch }, ref) {
  if (ref && (await world.proffer(["agent", "apply", ref])).status !== 0)
    throw new Error("the proposal does not apply");
  if (testPatch) {
    // The task's own tests replace whatever the model made of those files.
    for (const entry of world
      .exec("git", ["apply", "--numstat", "-z"], { input: testPatch })
      .split("\0")
      .filter(Boolean)) {
      world.exec("sh", ["-c", 'rm -f -- "$0"; git checkout -q HEAD -- "$0" || true', entry.split("\t")[2]]);
    }
    world.exec("git", ["apply"], { input: testPatch });
  }
  const { result, stderr } = await world.run([done()], {
    args: ["--verify", test, "--no-session", "--deadline-secs", "1800"],
  });
  if (!result.verify) throw new Error(`the tests did not run: ${stderr}`);
  return result.verify.passed;
}

async function evaluate(task, flags) {
  const world = await createWorld({ files: null });
  const score = { id: task.id, solved: null };
  let prediction;
  try {
    const asCaller = { env: process.env };
    world.exec("git", ["clone", "-q", "--no-checkout", "--", task.repository, `${world.dir}/source`], asCaller);
    // Only the history up to the commit, since a later one may hold the answer.
    const commit = world.git("-C", "../source", "rev-parse", "--verify", "--end-of-options", `${task.commit}^{commit}`);
    world.sh(`git -C ../source branch -f proffer-task ${commit}; git init -q; git fetch -q --no-tags ../source proffer-task
      git checkout -q FETCH_HEAD; rm -rf ../source`);
    if (task.setup) world.sh(task.setup, asCaller);
    const start = performance.now();
    const events = await solve(world, task.task, flags);
    const { exit_code, turns, usage, cost, patch, proposal_ref } = events.at(-1);
    const tokens = Object.values(usage).reduce((sum, count) => sum + count);
    Object.assign(score, {
      model: events[0].model,
      exit_code,
      turns,
      tokens,
      cost,
      seconds: Math.round(performance.now() - start) / 1000,
    });
    prediction = { instance_id: task.id, model_name_or_path: events[0].model, model_patch: patch ?? "" };
    if (task.test) score.solved = await passes(world, task, proposal_ref);
  } catch (error) {
    score.error = error.message.trim();
  } finally {
    await world.close();
  }
  return { score, prediction };
}

async function main([file, folder, ...flags]) {
  if (!folder) throw new Error("Usage: npm run eval -- TASKS.jsonl OUT_FOLDER [run flags]");
  const from = process.env.INIT_CWD ?? ".";
  const tasks = readTasks(resolve(from, file));
  const [results, predictions] = ["results.jsonl", "predictions.jsonl"].map((name) =>
    join(resolve(from, folder), name),
  );
  mkdirSync(resolve(from, folder), { recursive: true });
  writeFileSync(results, "", { flag: "wx" });
  const scores = [];
  for (const task of tasks) {
    const { score, prediction } = await evaluate(task, flags);
    scores.push(score);
    console.log(JSON.stringify(score));
    appendFileSync(results, `${JSON.stringify(score)}\n`);
    if (prediction) appendFileSync(predictions, `${JSON.stringify(prediction)}\n`);
  }
  const sum = (pick) => scores.reduce((total, score) => total + Number(pick(score) ?? 0), 0);
  const [solved, scored, errors] = [
    sum((one) => one.solved),
    sum((one) => one.solved !== null),
    sum((one) => "error" in one),
  ];
  console.log(
    `Solved ${solved} of ${scored} scored; ${tasks.length - scored - errors} without a test command; ${errors} could not run.`,
  );
  const models = [...new Set(scores.flatMap(({ model }) => model ?? []))].join(", ") || "No model";
  console.log(
    `${models}: ${sum((one) => one.tokens)} tokens, ${sum((one) => one.turns)} turns, ${sum((one) => one.seconds).toFixed(1)} s.`,
  );
  if (errors > 0) process.exitCode = 1;
}

await main(process.argv.slice(2)).catch((error) => {
  console.error(error.code === "EEXIST" ? `${error.path} holds earlier results. Name another folder.` : error.message);
  process.exitCode = 2;
});
