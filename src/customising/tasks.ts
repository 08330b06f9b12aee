import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";

export interface Task {
  text: string;
  status: "pending" | "active" | "done";
}

/** Replaces the list that the user sees. */
export interface TasksEvent {
  type: "tasks";
  tasks: Task[];
}

const maxTasks = 50;

/** Parses one task from each argument or line. A bullet and a checkbox are optional. */
export function parseTasks(args: readonly string[]): Task[] {
  const tasks = args
    .flatMap((arg) => arg.split("\n"))
    .map((line): Task => {
      const [, mark = "", text = ""] = /^\s*(?:[-*]\s+|\d+\.\s+)?(?:\[([ xX>~-]?)\])?(.*)$/s.exec(line) ?? [];
      return { text: oneLine(text, 200), status: /x/i.test(mark) ? "done" : mark.trim() ? "active" : "pending" };
    })
    .filter(({ text }) => text !== "");
  if (tasks.length > maxTasks) throw new ProfferError("usage", `A list has ${maxTasks} tasks at most.`, "");
  return tasks;
}
