/** Helpers shared by the verbs that query the code index. */
import type { Format, Question } from "../code-index/protocol.ts";
import { wrongCall } from "./arguments.ts";
import { pageBytes, storedPage } from "./output/page.ts";
import { pathFromRoot } from "./paths.ts";
import type { Answer, VerbContext } from "./verb.ts";

export const formatFlags = { code: { type: "boolean" }, all: { type: "boolean" }, json: { type: "boolean" } } as const;

const maxTextLength = 2000;

export function checkedText(text: string | undefined, name: string): string {
  if (!text?.trim()) throw wrongCall(`Expected ${name}.`);
  if (text.length > maxTextLength) throw wrongCall(`${name} is longer than ${maxTextLength} characters.`);
  return text.trim();
}

/** Checks a NAME argument. If it starts with a FILE, that path is made relative to the root. */
export function symbolName(text: string | undefined, name: string, context: VerbContext): string {
  return checkedText(text, name).replace(/^.+?\.\w+(?=:\d+$|::.)/s, (file) => pathFromRoot(file, context) ?? file);
}

export async function navigate(question: Question, flags: Partial<Format>, context: VerbContext): Promise<Answer> {
  const { code = false, all = false, json = false } = flags;
  const format = { code, all, json, maxJsonBytes: context.unpaged ? undefined : pageBytes };
  const { text, failed } = await context.ask(question, format);
  if (context.unpaged || Buffer.byteLength(text) <= pageBytes) return { text, failed, json };

  return { text: await storedPage(text, context), failed };
}
