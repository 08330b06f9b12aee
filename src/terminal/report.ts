/** Draws a run's events for a person: progress on stderr, the outcome on stdout. */
import { count, exactLine, oneLine, shellWord } from "../base/text.ts";
import { inputTokens } from "../model/messages.ts";
import { showEntry } from "../network/hosts.ts";
import type { Published } from "../operations/publish.ts";
import { verdictOf } from "../proposal/message.ts";
import { verifyTrailer } from "../proposal/verification.ts";
import type { Attempt, RunEvent, RunResult } from "../session/events.ts";
import { tally } from "../session/review/findings.ts";
import { print, printBytes, printError, printTable, remark } from "./print.ts";

const lastLinesOfCheck = 10;

export function showProgress(event: RunEvent): void {
  const tag = event.attempt_number === undefined ? "" : `[${event.attempt_number}] `;
  const say: typeof remark = (text, style) => remark(tag + text, style);
  // Scripts read the id from the first line, with attempts too.
  if (event.type === "session") (event.attempt_number === 1 ? remark : say)(`session: ${event.session_id}`);
  if (event.type === "tool_start") say(`> ${event.summary}`, "dim");
  if (event.type === "subagent")
    say(
      `  ${event.job ?? event.number} ${event.agent}${event.state === "working" ? " >" : ":"} ${event.summary}`,
      "dim",
    );
  if (event.type === "verify_start") say(`verify: ${exactLine(event.command, 160)}`, "dim");
  if (event.type === "verify_finish" && !event.passed) {
    const [ending = "", ...lines] = event.output.trimEnd().split("\n");
    say(`verify failed: ${oneLine(ending, 160)}`, "yellow");
    for (const line of lines.slice(-lastLinesOfCheck)) say(`  ${line.slice(0, 300)}`, "dim");
  }
  if (event.type === "retry") say(`retry in ${(event.wait_ms / 1000).toFixed(1)} s: ${event.reason}`, "yellow");
  if (event.type === "notice") say(`note: ${event.message}`, "yellow");
  if (event.type === "attempt_finish") say(`ended: ${event.status}`, "dim");
  if (event.type === "error") printError({ ...event, message: tag + event.message });
}

function showAttempts(attempts: readonly Attempt[], winner: string | null): void {
  const isRace = attempts.some(({ engine }) => engine !== attempts[0]?.engine);
  const rows = attempts.map(({ verify, size, usage, cost, ...attempt }) => [
    `${attempt.run_id === winner ? "*" : " "} ${attempt.attempt_number}`,
    attempt.run_id ?? "-",
    ...(isRace ? [attempt.engine ?? "-"] : []),
    attempt.status,
    attempt.verdict ?? "-",
    verify ? (verify.undelivered ? "passed (undelivered)" : verify.passed ? "passed" : "FAILED") : "-",
    String(attempt.flags.length),
    size ? `${count(size.files, "file")} +${size.added} -${size.removed}` : "-",
    String(attempt.turns),
    String(inputTokens(usage) + usage.output),
    ...(isRace ? [`${(attempt.elapsed_ms / 1000).toFixed(1)} s`, cost === null ? "-" : `$${cost.toFixed(4)}`] : []),
  ]);
  const measures = ["STATUS", "VERDICT", "VERIFY", "FLAGS", "SIZE", "TURNS", "TOKENS"];
  printTable([["", "RUN", ...(isRace ? ["AGENT", ...measures, "TIME", "COST"] : measures)], ...rows]);
  for (const { attempt_number, run_id, worktree } of attempts) {
    if (worktree && run_id !== winner) print(`worktree of attempt ${attempt_number}: ${worktree}`);
  }
  print("");
}

export function publishedLine({ outcome, remote, branch, url, draft }: Published): string {
  if (outcome === "pushed") return `Pushed ${branch} to ${remote}.`;
  return `${outcome === "created" ? "Opened" : "Updated"}${draft ? " the draft" : ""} ${url}`;
}

/** Prints the last line of every run. It goes to stderr, so that stdout ends as scripts expect. */
export function showUsage({ turns, usage, cost }: RunResult): void {
  const input = inputTokens(usage);
  const cache = `${usage.cache_read} read from the cache, ${usage.cache_write} written to it`;
  const isUncounted = turns > 0 && input + usage.output === 0;
  const tokens = isUncounted ? "no tokens reported" : `${count(input, "token")} in (${cache}), ${usage.output} out`;
  remark(`usage: ${count(turns, "turn")}, ${tokens}${cost === null ? "" : `, $${cost.toFixed(4)}`}`, "dim");
}

/** `patch` is printed between the stat and the ref. */
export function showResult(result: RunResult, patch?: Buffer): void {
  const {
    final_answer,
    proposal_ref: ref,
    run_id,
    stat,
    flags,
    verdict,
    verify,
    worktree,
    usage,
    cost,
    turns,
  } = result;
  if (result.attempts) showAttempts(result.attempts, run_id);
  if (final_answer) print(`${final_answer.trim()}\n`);
  if (stat) print(`${stat}\n`);
  if (patch) printBytes(Buffer.concat([patch, Buffer.from("\n")]));
  for (const { path, reason } of flags) print(`look at:  ${oneLine(path)} (${reason})`, "yellow");
  if (ref && verdict && verdict !== "done" && verdictOf(final_answer ?? "") === "done")
    print(`verdict:  ${verdict} (the proposal's, although this answer says done)`, "yellow");
  if (verify?.undelivered) print(`verify:   ${exactLine(verifyTrailer(verify))}`, "yellow");
  else if (verify)
    print(
      `verify:   ${verify.passed ? "passed" : "FAILED"}: ${exactLine(verify.command)}`,
      verify.passed ? "green" : "red",
    );
  if (cost !== null)
    print(`cost:     $${cost.toFixed(4)} for ${inputTokens(usage) + usage.output} tokens in ${count(turns, "turn")}`);
  if (worktree) print(`worktree: ${worktree}`);
  for (const kept of result.kept) print(`kept:     ${kept.ref} (${oneLine(kept.what)})`, "yellow");
  for (const refused of result.refused_hosts ?? [])
    print(`refused:  ${showEntry(refused)} (--allow-host ${shellWord(refused.allow)} allows it)`, "yellow");
  const { findings, resolve } = result;
  if (findings) print(`reviewed: ${tally(findings)}${ref && findings.length > 0 ? ", sent back to the model" : ""}`);
  else if (findings === null && result.status !== "error")
    print("reviewed: no, the reviewer gave no list of findings", "yellow");
  const next = resolve?.next && result.exit_code === 0 && `then:     ${resolve.next}`;
  if (!ref) {
    if (result.status !== "error" && result.kept.length === 0 && findings === undefined) print("No changes.");
    if (next) print(next);
    return;
  }
  print(`proposal: ${ref}`, "bold");
  print(`review:   git show ${ref}`);
  print(result.applied ? "Applied to your checkout." : `apply:    proffer apply ${run_id}`);
  if (next) print(next);
  if (result.pr) print(publishedLine(result.pr), "bold");
}
