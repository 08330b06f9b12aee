/**
 * A model may send its report together with its last edits and their test, and call `finish`. That saves the largest
 * request of a run. The report was written before the results, so it is accepted only if they are clearly good.
 */
import { exactLine, oneLine } from "../base/text.ts";
import { callsOf, type Message, wordsOf } from "../model/messages.ts";
import { wordsIn } from "../tools/repair.ts";
import type { ToolResult } from "../tools/tool-process.ts";
import { verbNamed } from "../tools/verb-table.ts";

export const finished = "Every call succeeded, so your report stands.";

const hereDocument = /<<-? *(["']?)(\w+)\1(.*)\n[\s\S]*?\n\t*\2$/gm;
const quotedText = /\\[\s\S]|'[^']*'|"(?:\\[\s\S]|[^"\\])*"/g;
/** With these, a command can exit with 0 although a part of it has failed. */
const masksFailure =
  /;|\|\||(?<![&>|])&(?![&>])|(?<!&&|\||\s)\s*\n|(^|\s)!\s|\$\(|`|\b(trap|set|eval|sh|bash) +-?\w*( |$)|PIPESTATUS/;
const showsFailure =
  /\b[1-9]\d* (failed|failing|failures?|errors?)\b|\b(fail|Failures:|Errors:) [1-9]|^\s*(FAIL|not ok|--- FAIL|Traceback|panic:)|^\[(a command before|Before this call)/m;
const showsNoTests =
  /\bno tests? (ran|found|to run|files)\b|\b(0 (tests|runs|examples|passed|passing)|tests 0|Tests run: 0)\b|\b\d+ skipped\b/i;
const showsTests =
  /\b[1-9]\d* (passed|passing|runs|examples|tests, [1-9]\d* assertions)\b|\b(pass|Ran|Tests run:) [1-9]|^ok +\t(?!.*no tests to run)/m;

function doubtAbout(args: readonly string[], { text, failed }: ToolResult): string | undefined {
  const [verb = "", ...rest] = args;
  const effect = verbNamed(verb)?.effect;
  if (failed) return `${verb} failed`;
  if (effect === "edits") return /^(Warning:|New syntax error)/m.test(text) ? "an edit got a warning" : undefined;
  if (verb !== "bash-smart") return verb === "tasks" ? undefined : `you have yet to see the result of ${verb}`;
  if (!/^exit code 0$/m.test(text.split("\n", 1)[0] ?? "") || showsFailure.test(text)) return "a command did not pass";
  if (showsNoTests.test(text) && !showsTests.test(text)) return "no test seems to have run";
  const syntax = rest.join(" ").replace(hereDocument, "$3").replace(quotedText, "_").trim();
  if (!masksFailure.test(syntax)) return undefined;
  return `only commands that are joined by && prove that each part has passed, unlike: ${exactLine(rest.join(" "), 60)}`;
}

/** The last reply's text, its calls, and the results that they have so far. */
function lastTurn(messages: readonly Message[]): { report: string; calls: string[][]; results: ToolResult[] } {
  const at = messages.findLastIndex(({ role }) => role === "assistant");
  const reply = messages[at];
  if (reply?.role !== "assistant") return { report: "", calls: [], results: [] };
  const calls = callsOf(reply).map(({ input }) => wordsIn(input) ?? []);
  return {
    report: wordsOf(reply),
    calls,
    results: messages.slice(at + 1).filter((message) => message.role === "tool"),
  };
}

/** The report of a turn that `finish` has accepted, with what the model could not know when it wrote it. */
export function reportWithResults(messages: readonly Message[]): string {
  const { report, calls, results } = lastTurn(messages);
  const lines = calls.flatMap(([verb, ...rest], at) => {
    if (verb !== "bash-smart") return [];
    const command = rest.join(" ").replace(/^--timeout[ =]\S+ /, "");
    const summary = results[at]?.text.split("\n").findLast((line) => showsTests.test(line));
    return `Ran \`${exactLine(command, 300)}\`, which exited with 0${summary ? `: ${oneLine(summary, 120)}` : "."}`;
  });
  return `${report.trimEnd()}\n\n${lines.join("\n")}`;
}

/**
 * Answers the call `finish`. `messages` end with the reply that holds it, and the results of the calls before it.
 * `subagents` names those that have yet to report.
 */
export function finish(messages: readonly Message[], subagents: readonly string[] = []): ToolResult {
  const { report, calls, results } = lastTurn(messages);
  const doubts = [
    subagents.length > 0 && `your test ran without the changes of ${subagents.join(", ")}, for which you have to wait`,
    ...results.map((result, index) => doubtAbout(calls[index] ?? [], result)),
    results.length !== calls.length - 1 && "finish must be the last call",
    calls.findLast(([verb]) => verb !== "finish" && verb !== "tasks")?.[0] !== "bash-smart" && "no test came last",
    !/^\W*status\W*done\b/im.test(report) && "your reply has no report that says done",
  ];
  const doubt = doubts.find(Boolean);
  if (!doubt) return { text: finished, failed: false };
  return { text: `Not finished: ${doubt}. Go on, and give your report again when you are done.`, failed: false };
}
