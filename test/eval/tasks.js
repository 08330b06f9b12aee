import { existsSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";

/** Each field under our name or SWE-bench's. */
const required = { repository: "repo", commit: "base_commit", task: "problem_statement" };

function taskOf(line, number, file, commands) {
  const own = JSON.parse(line);
  const id = String(own.id ?? own.instance_id ?? `task-${number}`);
  const fields = { ...own, ...commands[id] };
  if (fields.fix) fields.commit ??= fields.base_commit ?? `${fields.fix}^`;
  const { set, language, fix, test_files: testFiles = [] } = fields;
  if (!Array.isArray(testFiles) || (testFiles.length > 0 && !fix))
    throw new Error('"test_files" must be a list of paths, and needs "fix"');
  const task = { id, set, language, fix, testFiles, test: fields.test ?? fields.test_command };
  for (const [ours, theirs] of Object.entries(required)) {
    task[ours] = fields[ours] ?? fields[theirs];
    if (typeof task[ours] !== "string" || !task[ours].trim()) throw new Error(`"${ours}" (or "${theirs}") is missing`);
  }
  const local = resolve(dirname(file), task.repository);
  if (existsSync(local)) task.repository = local;
  else if (/^\w[\w.-]*\/[\w.-]+$/.test(task.repository)) task.repository = `https://github.com/${task.repository}`;
  return { ...task, setup: fields.setup, testPatch: fields.test_patch };
}

/** Checks the whole file before any task runs. `commands` has further fields for each id, such as `setup` and `test`. */
export function readTasks(file, commands = {}) {
  const ids = new Set();
  return new TextDecoder()
    .decode(readFileSync(file))
    .split("\n")
    .flatMap((line, at) => {
      try {
        if (!line.trim()) return [];
        const task = taskOf(line, at + 1, file, commands);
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

/** The tasks of that set which have one of those ids. Either may be left out. */
export function selectTasks(tasks, { set, only }) {
  const inSet = tasks.filter((task) => set === undefined || task.set === set);
  if (set !== undefined && inSet.length === 0) throw new Error(`No task is in the set "${set}".`);
  const ids = only?.split(",");
  const unknown = ids?.find((id) => !inSet.some((task) => task.id === id));
  if (unknown !== undefined) throw new Error(`No task${set ? ` of the set "${set}"` : ""} has the id "${unknown}".`);
  return inSet.filter(({ id }) => ids?.includes(id) ?? true);
}
