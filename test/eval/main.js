// `npm run eval`: has the configured model do each task behind each agent, and scores it. options.js has the usage.
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, evaluate } from "./evaluate.js";
import { parseOptions } from "./options.js";
import { report } from "./report.js";
import { readTasks, selectTasks } from "./tasks.js";

const predictionFiles = { proffer: "predictions.jsonl", pi: "predictions-pi.jsonl" };
const append = (folder, name, row) => appendFileSync(join(folder, name), `${JSON.stringify(row)}\n`);

async function evaluateAll(tasks, options) {
  const scores = [];
  for (const task of tasks) {
    for (const agent of options.agents) {
      const { score, prediction, testOutput } = await evaluate(task, agent, options);
      scores.push(score);
      console.log(JSON.stringify(score));
      append(options.folder, "results.jsonl", score);
      if (prediction) append(options.folder, predictionFiles[agent], prediction);
      if (score.solved === false) append(options.folder, "failures.jsonl", { id: task.id, agent, output: testOutput });
    }
  }
  console.log(report(scores, options.agents));
  return scores.every((score) => !("error" in score));
}

async function checkAll(tasks, { folder }) {
  let sound = 0;
  for (const task of tasks) {
    const row = await check(task);
    const outcome = (run) => (run.passed ? "pass" : "fail");
    const found = row.error ?? `the tests ${outcome(row.before)} before the fix and ${outcome(row.after)} after it`;
    console.log(`${task.id}: ${found}`);
    append(folder, "results.jsonl", row);
    if (row.sound) sound++;
  }
  console.log(`${sound} of ${tasks.length} tasks are sound.`);
  return sound === tasks.length;
}

try {
  const options = parseOptions(process.argv.slice(2), process.env);
  const commands = options.commands && JSON.parse(readFileSync(options.commands, "utf8"));
  const tasks = selectTasks(readTasks(options.file, commands), options);
  mkdirSync(options.folder, { recursive: true });
  writeFileSync(join(options.folder, "results.jsonl"), "", { flag: "wx" });
  if (!(await (options.check ? checkAll : evaluateAll)(tasks, options))) process.exitCode = 1;
} catch (error) {
  console.error(error.code === "EEXIST" ? `${error.path} holds earlier results. Name another folder.` : error.message);
  process.exitCode = 2;
}
