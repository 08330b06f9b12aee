/** The `ask` verb: the model puts a question with choices to the user. */
import { oneLine } from "../../base/text.ts";
import { wrongCall } from "../../tools/arguments.ts";
import type { ToolResult } from "../../tools/tool-process.ts";
import type { Customisations } from "../customisations.ts";
import type { Reporter } from "../reporter.ts";

const limits = { choices: 10, question: 2000, choice: 200 };

export async function ask(
  args: string[],
  { customisations, reporter }: { customisations: Customisations; reporter: Reporter },
  signal: AbortSignal,
): Promise<ToolResult> {
  const [text = "", ...rest] = args.map((arg) => reporter.redactor.text(arg.trim()));
  if (text.length > limits.question || rest.some(({ length }) => length > limits.choice))
    throw wrongCall(`A QUESTION has at most ${limits.question} characters, and a CHOICE ${limits.choice}.`);
  const choices = [...new Set(rest.filter(Boolean).map((choice) => oneLine(choice, Infinity)))];
  if (!text || choices.length < 2 || choices.length > limits.choices)
    throw wrongCall(`Expected a QUESTION and 2 to ${limits.choices} different choices, each as one item of args.`);
  const { questions } = customisations;
  const answer = await questions?.put({ text, kind: "select", choices, free: true, from: "model" }, signal);
  if (signal.aborted) return { text: "Cancelled.", failed: true };
  if (answer?.value === undefined) return { text: "No answer came. Decide, and say what you decided.", failed: false };
  return { text: `The user ${choices.includes(answer.value) ? "chose" : "answered"}: ${answer.value}`, failed: false };
}
