import { exactLine, oneLine, printable } from "../base/text.ts";
import { type Verification, verificationOf } from "./verification.ts";

export type Verdict = "done" | "partial" | "blocked";

/** The version of what a proposal's refs hold. */
export const proposalFormat = 1;

const subjectLength = 200;
const earlyEnd = "The run ended early: ";

/** Models often wrap these lines in Markdown, as in `**Status:** done`, `## Title: …`. */
const statusLine = /^[\s#>*_`-]*status[*_`\s]*:[*_`\s]*(done|partial|blocked)(?![a-z])/i;
const titleLine = /^[\s#>*_`-]*title[*_`\s]*:(?:\*\*|__)?\s*(\S.*)/i;
const completesLine = /^[\s#>*_`-]*completes[*_`\s]*:[*_`\s]*earlier work[*_`.\s]*$/i;

export function verdictOf(answer: string): Verdict | null {
  const line = answer.split("\n").find((one) => statusLine.test(one));
  return (line?.match(statusLine)?.[1]?.toLowerCase() as Verdict | undefined) ?? null;
}

/** The subject, and the lines without the one that it was taken from. */
function splitSubject(lines: readonly string[]): [subject: string | undefined, rest: string[]] {
  const worded = lines.filter((line) => /[\p{L}\p{N}]/u.test(line) && !line.startsWith("```"));
  const line =
    worded.find((one) => titleLine.test(one)) ??
    worded[worded.findIndex((one) => statusLine.test(one)) - 1] ??
    worded.find((one) => !statusLine.test(one));
  if (line === undefined) return [undefined, [...lines]];
  const subject = (line.match(titleLine)?.[1] ?? line)
    .trim()
    .replace(/^#+\s+/, "")
    .replace(/^(\*\*|__)(.*)\1$/, "$2");
  // A subject that is too long gets cut, so the body keeps it whole.
  return [subject, subject.length > subjectLength ? [...lines] : lines.toSpliced(lines.indexOf(line), 1)];
}

/** Escapes lines that git would read as one of our trailers, or as the point where it stops looking for trailers. */
function escapeTrailers(text: string): string {
  return printable(text)
    .replace(/^(?=[ \t]*proffer-[\w-]+[ \t]*:)/gim, "> ")
    .replace(/^(?=---|.{1,4} -+ >8 -+)/gm, " ");
}

export interface ModelReport {
  answer: string | null;
  task: string;
  /** Why the run ended before the model was done. */
  cutShort: string | null;
}

/**
 * The subject and body for a proposal whose files have changed. A report from the model replaces the `standing` ones.
 * Any other answer, or none, is only added to them, so that the message still describes the whole proposal.
 */
export function describe({ answer, task, cutShort }: ModelReport, standing?: string): string {
  if (standing && !answer && !cutShort) return standing;
  const lines = (answer ?? "")
    .trim()
    .split("\n")
    .filter((line) => !completesLine.test(line));
  // A report has a title: either a labelled one, or the text above its status.
  const isReport = lines.some((line) => titleLine.test(line)) || lines.findIndex((line) => statusLine.test(line)) > 0;
  const [kept, ...keptBody] = standing && !isReport ? standing.split("\n") : [];
  const [subject, body] = kept === undefined ? splitSubject(lines) : [kept, lines];
  const withoutVerdict = (all: string[]): string[] =>
    all.filter((line) => !statusLine.test(line) && !line.startsWith(earlyEnd));
  const paragraphs = [
    oneLine(subject ?? (task.trim() || "Changes by proffer"), subjectLength),
    cutShort ? `Status: partial\n${earlyEnd}${oneLine(cutShort)}` : "",
    withoutVerdict(keptBody).join("\n"),
    (cutShort ? withoutVerdict(body) : body).join("\n"),
  ];
  return paragraphs.flatMap((paragraph) => escapeTrailers(paragraph.trim()) || []).join("\n\n");
}

/** A trailer without a value is left out. */
export function commitMessage(description: string, trailers: Record<string, string | null | undefined>): string {
  const lines = Object.entries({ ...trailers, Format: String(proposalFormat) }).flatMap(([name, value]) =>
    value === null || value === undefined
      ? []
      : [`Proffer-${name}: ${name === "Verify" ? exactLine(value) : oneLine(value)}`],
  );
  return `${description}\n\n${lines.join("\n")}\n`;
}

/** The subject and body of a proposal's commit message. */
export function descriptionOf(message: string): string {
  return message.trimEnd().replace(/\n\n(Proffer-[^\n]*\n?)+$/, "");
}

/** The message with a subject and body that a person wrote. Its trailers stay. */
export function withDescription(message: string, description: string): string {
  const [subject = "", ...body] = description.trim().split(/\r?\n/);
  const paragraphs = [subject.trim(), body.join("\n").replace(/^\s*\n/, "")].filter(Boolean);
  return escapeTrailers(paragraphs.join("\n\n")) + message.slice(descriptionOf(message).length);
}

/** Whether the message is of work that was stopped before the model was done. */
export const endedEarly = (message: string): boolean => message.includes(`\n\nStatus: partial\n${earlyEnd}`);

/** Whether the model reports that work which ended early is complete as it is. Its answer then updates the message. */
export const completes = ({ answer, cutShort }: ModelReport, standing: string): boolean =>
  endedEarly(standing) && !cutShort && (answer ?? "").split("\n").some((line) => completesLine.test(line));

/** What to tell the user when an answer says `done`, but changed no file and so left an unfinished proposal's message. */
export function keptVerdictNotice(answer: string | null, message: string): string | undefined {
  const verdict = verdictOf(message) ?? "done";
  if (verdict === "done" || verdictOf(answer ?? "") !== "done") return undefined;
  const next = endedEarly(message) ? " If it is complete as it is, ask the model to finish the work." : "";
  return `No file changed, so the proposal is still ${verdict}.${next}`;
}

/** Shows the model the proposal's message, and says how its next report affects that. */
export function updateRequest(standing: string): string {
  const update =
    "This is the proposal's message so far. If you change files, your next report replaces it, so update it: " +
    "its title and text must describe the whole proposal, and not only the latest step.";
  const complete =
    " If you are asked to finish the work and it is complete with no further edit, give the report for the whole " +
    "proposal and end it with the line `Completes: earlier work`.";
  return `${update}${endedEarly(standing) ? complete : ""}\n\n${standing}`;
}

/** The value of the trailer `Proffer-<name>`. */
export function trailerOf(message: string, name: string): string | undefined {
  const prefix = `Proffer-${name}: `;
  const lines = message.trimEnd().split("\n\n").at(-1)?.split("\n");
  return lines?.find((line) => line.startsWith(prefix))?.slice(prefix.length);
}

/** The commit with the proposal's exact bytes, if it has one. */
export function rawCommitOf(message: string): string | undefined {
  return trailerOf(message, "Raw")?.match(/^[0-9a-f]{40,64}$/)?.[0];
}

/** The commit whose difference from its parent is the proposal in the bytes that belong on disk. */
export const exactCommitOf = ({ commit, message }: { commit: string; message: string }): string =>
  rawCommitOf(message) ?? commit;

export const verificationIn = (message: string): Verification | null => verificationOf(trailerOf(message, "Verify"));
