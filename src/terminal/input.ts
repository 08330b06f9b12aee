/** Gathers a task from the command line, attached files and stdin. */
import { fstatSync, readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { addAbortSignal } from "node:stream";
import { codeOf, ProfferError } from "../base/errors.ts";
import { ifPresent } from "../base/files.ts";
import { imageTypeOf, maxImageBytes } from "../base/images.ts";
import { byteSize, oneLine } from "../base/text.ts";
import type { UserContent } from "../model/messages.ts";
import { ruleAgainstReading } from "../permissions/paths.ts";
import type { Rule } from "../permissions/rules.ts";
import type { Context } from "../settings/context.ts";

export interface Task {
  task: string;
  attachments: UserContent[];
  notices: string[];
}

const maxTextBytes = 4 * 1024 * 1024;
/** How long stdin may be silent before it has begun, and after. */
const patienceMs = { first: 1000, later: 10_000 };

function tooLarge(what: string, limit: number): ProfferError {
  const hint = "Put it in the repository and name the file in the task, so that the model reads what it needs.";
  return new ProfferError("usage", `${what} is over the limit of ${byteSize(limit)}.`, hint);
}

/** Reads stdin to its end. Unless `waits` is set, it also stops when stdin has been silent for too long. */
async function readInput(signal: AbortSignal, waits: boolean): Promise<{ text: string; ended: boolean }> {
  const silent = new AbortController();
  const giveUpAfter = (ms: number): NodeJS.Timeout | undefined =>
    waits ? undefined : setTimeout(() => silent.abort(), ms);
  let timer = giveUpAfter(patienceMs.first);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of addAbortSignal(AbortSignal.any([signal, silent.signal]), process.stdin)) {
      clearTimeout(timer);
      timer = giveUpAfter(patienceMs.later);
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxTextBytes) throw tooLarge("The piped input", maxTextBytes);
    }
  } catch (error) {
    if (signal.aborted) throw new ProfferError("cancelled", "Cancelled while reading stdin.", "");
    if (!silent.signal.aborted) throw error;
  } finally {
    clearTimeout(timer);
  }
  return { text: new TextDecoder().decode(Buffer.concat(chunks)), ended: !silent.signal.aborted };
}

export async function readStdin(signal: AbortSignal): Promise<string> {
  return (await readInput(signal, true)).text;
}

export function attach(name: string, cwd: string, rules: readonly Rule[]): UserContent {
  const path = resolve(cwd, name);
  const stats = ifPresent(() => statSync(path));
  const refusal = (why: string): ProfferError =>
    new ProfferError(
      "usage",
      `Cannot attach ${oneLine(name, 200)}: ${why}.`,
      "@FILE takes a UTF-8 text file or an image.",
    );
  if (!stats?.isFile()) throw refusal(stats ? "it is not a regular file" : "there is no such file");
  const rule = ruleAgainstReading(rules, path);
  if (rule) {
    const message = `Cannot attach ${oneLine(name, 200)}: the permission rule ${rule.text} denies it.`;
    throw new ProfferError("usage", message, `Leave the file out, or remove the rule from ${rule.source}.`);
  }
  if (stats.size > maxTextBytes) throw tooLarge(name, maxTextBytes);
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw refusal(`it cannot be read (${codeOf(error)})`);
  }
  const mediaType = imageTypeOf(bytes);
  if (mediaType && bytes.length > maxImageBytes) throw tooLarge(name, maxImageBytes);
  if (mediaType) return { type: "image", mediaType, data: bytes.toString("base64") };
  if (bytes.includes(0)) throw refusal("it is binary");
  return { type: "text", text: `The attached file ${name}:\n${new TextDecoder().decode(bytes)}` };
}

/** The first word is the task even if it starts with `@`, unless it is the name of a file. */
export function splitAttachments(words: readonly string[], { cwd, settings }: Context): Omit<Task, "notices"> {
  const isFile = (word: string): boolean =>
    word.length < 255 && ifPresent(() => statSync(resolve(cwd, word.slice(1)))) !== undefined;
  const attaches = (word: string, at: number): boolean =>
    /^@./.test(word) && ((at > 0 && !/\s/.test(word)) || isFile(word));
  return {
    task: words.filter((word, at) => !attaches(word, at)).join(" "),
    attachments: words.filter(attaches).map((word) => attach(word.slice(1), cwd, settings.rules)),
  };
}

export async function gatherTask(words: readonly string[], context: Context, signal: AbortSignal): Promise<Task> {
  const { task, attachments } = splitAttachments(words, context);
  const waits = task === "-";
  // Neither a terminal nor /dev/null holds piped input.
  const isPiped = !fstatSync(0).isCharacterDevice();
  const { text, ended } = waits || isPiped ? await readInput(signal, waits) : { text: "", ended: true };
  const silence = text ? "stdin was silent for 10 seconds" : "Nothing came on stdin within a second";
  return {
    task: [waits ? "" : task, text.trim() ? text : ""].filter(Boolean).join("\n\n"),
    attachments,
    notices: ended ? [] : [`${silence}, so the run goes on. \`-p -\` waits for its end.`],
  };
}
