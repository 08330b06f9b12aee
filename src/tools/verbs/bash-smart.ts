import { rmSync } from "node:fs";
import { join } from "node:path";
import { writeWithFolders } from "../../base/files.ts";
import { parseFlags, refusal, wrongCall } from "../arguments.ts";
import { fold } from "../output/fold.ts";
import type { CommandEnding, CommandResult } from "../shell/command.ts";
import { watchPipelines } from "../shell/pipelines.ts";
import type { Answer, Verb, VerbContext } from "../verb.ts";

/** Linux takes at most 128 KiB in one argument. */
const maxInlineBytes = 100_000;
/** Among several words, these are hardly ever meant as text. */
const operators = ["&&", "||", "|", "2>&1"];
/** These often are, as in `grep '>' FILE`, where a redirection would empty the file. */
const doubtful = /^(\d?>>?|<|;|&|\d?>\/dev\/null)$/;

export const bashSmart: Verb = {
  name: "bash-smart",
  usage: "bash-smart [--timeout S] CMD",
  about: "run in bash at the root; long output is folded, so it needs no tail",
  details: "CMD is one string. Without --timeout, a command that runs for long moves to the background: see wait.",
  effect: "runs",
  listed: true,
  async run(args, context) {
    const { shell, outputs, number, signal, env, patienceSecs } = context;
    const { command, seconds, asText } = parseCommand(args);
    const script = Buffer.byteLength(command) > maxInlineBytes ? join(outputs, `command-${number}.sh`) : undefined;
    if (script) writeWithFolders(script, command);
    const limit = seconds ? { timeoutMs: seconds * 1000 } : { patienceMs: patienceSecs && patienceSecs * 1000 };
    const pipelines = watchPipelines(command, outputs, number, env);
    const bashArgs = script ? [script] : ["-c", "--", command];
    const result = await shell.run("bash", bashArgs, { number, signal, ...limit }, pipelines.env);
    if (script) rmSync(script, { force: true });
    const codes = pipelines.finish();
    const remarks = [
      codes && `[a command before a pipe failed: ${codes}]`,
      asText && `[${asText} was passed as plain text. Give shell syntax in one string.]`,
    ];
    const status = [describe(result.ending, seconds ?? patienceSecs, number), ...remarks];
    return answerOf(result, status.filter(Boolean).join("\n"), context, codes !== undefined);
  },
};

export const wait: Verb = {
  name: "wait",
  usage: "wait JOB [--timeout S] [--end]",
  about: "wait for a command that moved to the background, and get its new output; --end ends it",
  effect: "runs",
  async run(args, context) {
    const { shell, number, signal, patienceSecs } = context;
    const { values, positionals } = parseFlags(args, { timeout: { type: "string" }, end: { type: "boolean" } });
    const seconds = values.timeout === undefined ? patienceSecs : secondsIn(values.timeout);
    const { unfinished } = shell;
    if (positionals.length > 1 || (positionals.length === 0 && unfinished.length > 1)) {
      throw wrongCall(`Expected one JOB of: ${unfinished.join(", ")}.`);
    }
    const job = Number(positionals[0] ?? unfinished[0]);
    const result = await shell.wait(
      job,
      { number, signal, patienceMs: seconds && seconds * 1000 },
      values.end === true,
    );
    if (result) return answerOf(result, describe(result.ending, seconds, job), context);
    const hint = unfinished.length > 0 ? `Jobs: ${unfinished.join(", ")}.` : "None is running. Run the command again.";
    throw refusal("There is no such job: its end was reported, or it was ended with the other jobs.", hint);
  },
};

async function answerOf(
  { ending, output }: CommandResult,
  status: string,
  { env, forProgram }: VerbContext,
  hidFailure = false,
): Promise<Answer> {
  const exitCode = ending.kind === "exited" ? ending.code : null;
  const text = await fold(output, env, { failed: exitCode !== 0 || hidFailure, dropsPasses: !forProgram });
  return { text: [status, text].filter(Boolean).join("\n"), failed: ending.kind === "cancelled", exitCode };
}

function secondsIn(text: string | undefined): number {
  if (!(Number(text) > 0)) throw wrongCall("--timeout takes a number of seconds above 0.");
  return Number(text);
}

export function parseCommand(args: string[]): { command: string; seconds?: number; asText?: string } {
  const words = args[0]?.startsWith("--timeout=") ? ["--timeout", args[0].slice(10), ...args.slice(1)] : [...args];
  const seconds = words[0] === "--timeout" ? secondsIn(words.splice(0, 2)[1]) : undefined;
  if (words[0] === "--") words.shift();
  else if (words[0]?.startsWith("-")) throw wrongCall(`Unknown option ${words[0]}.`);

  const command = words.length === 1 ? words.join("") : words.map(quoted).join(" ");
  if (command.trim() === "") throw wrongCall("Expected a command.");
  if (command.includes("\0")) throw wrongCall("A command cannot hold a NUL.", "Write it as printf '\\0'.");
  return { command, seconds, asText: words.slice(1).find((word) => doubtful.test(word)) };
}

/** Quotes a word for the shell, so that it stays one argument whatever it contains, unless it is an operator. */
function quoted(word: string, at: number, words: string[]): string {
  const needsMore = word !== "2>&1" && at === words.length - 1;
  const isOperator = operators.includes(word) && at > 0 && !needsMore && !/^-[dFte]$/.test(words[at - 1] ?? "");
  return isOperator || /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function describe(ending: CommandEnding, seconds: number | undefined, job: number): string {
  switch (ending.kind) {
    case "exited":
      return `exit code ${ending.code}${ending.signal ? ` (${ending.signal})` : ""}`;
    case "timed-out":
      return `timed out after ${seconds} s and was ended`;
    case "cancelled":
      return "cancelled; the command was ended";
    case "ended":
      return "the command was ended";
    case "running":
      return `still running after ${seconds} s, in the background. Go on with: wait ${job} [--timeout S], or end it: wait ${job} --end`;
  }
}
