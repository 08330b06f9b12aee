/** Words the message of a proposal that a command made. */
import { exactLine, oneLine, shellWord } from "../../base/text.ts";

const subjectLength = 72;
const commandLength = 2000;

/** The command on one line, quoted as for a shell. `redact` sees each word whole, before any is quoted or cut. */
export function commandLine(command: readonly string[], redact: (text: string) => string): string {
  const quoted = (word: string): string => (/^[\w=,%./:@+-]+$/.test(word) ? word : shellWord(word));
  return exactLine(command.map(redact).map(quoted).join(" ").replaceAll("\n", "\\n"), commandLength);
}

export const defaultSubject = (line: string): string => oneLine(`Run ${line}`, subjectLength);

/**
 * The user's message, or else the one that stands, with the command below it. A standing message keeps its status, so
 * that a formatter does not make unfinished work look finished.
 */
export function commandReport(line: string, folder: string, message?: string, standing?: string): string {
  const [subject, ...body] = (message ?? defaultSubject(line)).split("\n");
  const own = [subject, "Status: done", body.join("\n").trim()].filter(Boolean).join("\n\n");
  const where = folder ? ` (in ${oneLine(folder)})` : "";
  return `Title: ${message === undefined && standing ? standing : own}\n\nCommand${where}: ${line}`;
}
