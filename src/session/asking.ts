/** Implements the questions that an extension can put to the user. */
import { oneLine } from "../base/text.ts";
import type { Asking } from "../customising/extension-api.ts";
import type { Redactor } from "../sessions/redact.ts";
import type { Questions } from "./questions.ts";

const maxChoices = 100;

/** Without `questions`, every question is declined. */
export function askingOf(questions: Questions | undefined, redactor: Redactor, signal: AbortSignal): Asking {
  const shown = (text: unknown): string => redactor.text(String(text));
  return {
    signal,
    confirm: async (question) => (await questions?.ask(shown(question), signal)) ?? false,
    input: async (question) => questions?.input(shown(question), signal),
    async select(question, choices) {
      if (!Array.isArray(choices) || choices.length > maxChoices || choices.some((one) => typeof one !== "string")) {
        throw new Error(`select takes a question and a list of up to ${maxChoices} texts`);
      }
      const labels = choices.map((choice) => oneLine(shown(choice), 500));
      const picked = await questions?.select(shown(question), labels, signal);
      return picked === undefined ? undefined : choices[labels.indexOf(picked)];
    },
  };
}
