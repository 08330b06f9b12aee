import { existsSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";

/** Each field under our name or SWE-bench's. */
const required = { repository: "repo", commit: "base_commit", task: "problem_statement" };

function taskOf(line, number, file) {
  const fields = JSON.parse(line);
  const task = {
    id: String(fields.id ?? fields.instance_id ?? `task-${number}`),
    test: fields.test ?? fields.test_command,
  };
  for (const [ours, theirs] of Object.entries(required)) {
    task[ours] = fields[ours] ?? fields[theirs];
    if (typeof task[ours] !== "string" || !task[ours].trim()) throw new Error(`"${ours}" (or "${theirs}") is missing`);
  }
  const local = resolve(dirname(file), task.repository);
  if (existsSync(local)) task.repository = local;
  else if (/^\w[\w.-]*\/[\w.-]+$/.test(task.repository)) task.repository = `https://github.com/${task.repository}`;
  return { ...task, setup: fields.setup, testPatch: fields.test_patch };
}

/** Checks the whole file before any task runs. */
export function readTasks(file) {
  const ids = new Set();
  return new TextDecoder()
    .decode(readFileSync(file))
    .split("\n")
    .flatMap((line, at) => {
      try {
        if (!line.trim()) return [];
        const task = taskOf(line, at + 1, file);
        if (ids.has(task.id)) throw new Error(`the id "${task.id}" is used twice`);
        ids.add(task.id);
        return [task];
      } catch (error) {
        throw new Error(
          `${file}:${at + 1}: ${error.message}. Each line is one task; docs/benchmarks.md has the fields.`,
        );
      }
    });
}
