/** Writes a pull request's description. The model's text is in a code block, so a forge acts on none of it. */
import { exactLine, firstBytes, printable } from "../base/text.ts";
import type { Flag } from "../proposal/flags.ts";
import { trailerOf } from "../proposal/message.ts";

export interface DescriptionInput {
  /** The proposal's commit message. */
  message: string;
  flags: readonly Flag[];
  /** Whether the run saw files that the pull request lacks. */
  sawMore: boolean;
  /** The number of the issue that it resolves. */
  closes?: number;
}

const [opening, closing] = ["<!-- proffer: an update replaces the text from here -->", "<!-- proffer: to here -->"];
const maxFlags = 30;

/** Keeps the model's text from passing for one of the comments that mark proffer's part of a description. */
export const escapeMarkers = (text: string): string => text.replaceAll("<!-- proffer", "<!--  proffer");

/** Formats text as inline code, so that it cannot be a mention, an image, a link or a GitLab quick action. */
export function code(text: string): string {
  const line = exactLine(text, 300);
  const ticks = "`".repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return `${ticks} ${line} ${ticks}`;
}

/** Wraps long lines, which a code block does not, and indents any that could close the block or be a quick action. */
function blockLines(text: string): string {
  return printable(text)
    .replace(/^.{101,}$/gm, (line) => line.replace(/(\S.{0,99}|\S+)(?: +|$)/g, "$1\n").trimEnd())
    .replace(/^ *(?=```|\/)/gm, "    ");
}

export const block = (text: string): string => `\`\`\`text\n${blockLines(text)}\n\`\`\``;

function verifyLine(trailer: string): string {
  if (trailer.startsWith("passed with undelivered changes"))
    return `**Not verified:** the check relied on files that are not in this change. It ${code(trailer)}`;
  const [, outcome, command = ""] = /^(passed|failed \([\w ]+\)): (.*)/.exec(trailer) ?? [];
  return outcome ? `**Verify ${outcome}:** ${code(command)}` : "**Not verified:** proffer ran no check of its own.";
}

export const reportIn = (message: string): string => message.trimEnd().split("\n\n").slice(1, -1).join("\n\n");

/** `cut` says that the report did not fit in `limit` bytes. */
export function describe(
  { message, flags, sawMore, closes }: DescriptionInput,
  limit: number,
  report = reportIn(message),
): { text: string; cut: boolean } {
  const history = trailerOf(message, "History");
  const [verify, engine, model, run = ""] = ["Verify", "Engine", "Model", "Run"].map((name) =>
    trailerOf(message, name),
  );
  const author = [engine, model].flatMap((name) => (name ? code(name) : [])).join(" with ") || code("");
  const facts = [
    closes ? `Closes #${closes}` : "",
    verifyLine(verify ?? ""),
    history ? code(history) : "",
    sawMore ? "The run also had uncommitted files, which are not in this change." : "",
    flags
      .slice(0, maxFlags)
      .map(({ path, reason }) => `- Look at ${code(path)}: ${reason}`)
      .concat(flags.length > maxFlags ? `- and ${flags.length - maxFlags} more` : [])
      .join("\n"),
    `Written by ${author} in proffer run ${code(run)}.`,
  ];
  const whole = (lines: string, ...more: string[]): string => {
    const parts = [...facts, lines && `\`\`\`text\n${lines}\n\`\`\``, ...more].filter(Boolean);
    return [opening, escapeMarkers(parts.join("\n\n")), closing].join("\n\n");
  };
  const lines = blockLines(firstBytes(report, limit));
  if (Buffer.byteLength(whole(lines)) <= limit) return { text: whole(lines), cut: false };
  const remark = "The report is cut here. The commit message has all of it.";
  const room = limit - Buffer.byteLength(whole(" ", remark));
  return {
    text: whole(firstBytes(escapeMarkers(lines), Math.max(0, room)), remark),
    cut: true,
  };
}

/** Returns what people wrote before and after proffer's part, or undefined if the body has no such part. */
export function aroundOwnPart(body: string): [before: string, after: string] | undefined {
  const start = body.indexOf(opening);
  const end = body.indexOf(closing, start);
  return start < 0 || end < 0 ? undefined : [body.slice(0, start), body.slice(end + closing.length)];
}
