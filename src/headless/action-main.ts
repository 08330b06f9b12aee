/**
 * The steps of action.yml. `work` has the gateway's key, `fetch` and `publish` have the forge's token, and none has both.
 * Inputs arrive as variables and leave as arguments or stdin, so no shell reads them.
 */

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { exitCodes, ProfferError, toProfferError } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { firstBytes, oneLine } from "../base/text.ts";
import { block, code } from "../forge/description.ts";
import { readRefs } from "../git/refs.ts";
import { openRepository } from "../git/repository.ts";
import { showEntry } from "../network/hosts.ts";
import { fetchSource } from "../operations/fetch-source.ts";
import type { Published } from "../operations/publish.ts";
import { trailerOf } from "../proposal/message.ts";
import { rawRef } from "../proposal/refs.ts";
import { type ErrorEvent, failedStart, type RunEvent, type RunResult } from "../session/events.ts";
import { print, printError, remark } from "../terminal/print.ts";
import { publishedLine, showProgress, showResult } from "../terminal/report.ts";

const input = (name: string): string =>
  process.env[`PROFFER_INPUT_${name.toUpperCase().replaceAll("-", "_")}`]?.trim() ?? "";
const flags = (...names: string[]): string[] =>
  names.flatMap((name) => (input(name) ? `--${name}=${input(name)}` : []));
const publishFlags = new Map([
  ["pr", []],
  ["draft", ["--draft"]],
  ["branch", ["--push-only"]],
  ["none", null],
]);

function setOutputs(values: Record<string, string | number | null | undefined>): void {
  const lines = Object.entries(values).map(([name, value]) => `${name}=${oneLine(String(value ?? ""))}\n`);
  appendFileSync(process.env.GITHUB_OUTPUT ?? "", lines.join(""));
}

/** Runs a command with `--json`, and hands over each line that it prints. Returns its exit code. */
async function proffer<T>(args: string[], env: Env, stdin: string, take: (line: T) => void): Promise<number> {
  const child = spawn(process.execPath, [join(import.meta.dirname, "proffer.cjs"), ...args, "--json"], { env });
  const closed = once(child, "close");
  for (const name of ["SIGINT", "SIGTERM"] as const) process.on(name, () => child.kill(name));
  child.stdin.on("error", () => {}).end(stdin);
  createInterface(child.stderr).on("line", (line) => remark(line));
  for await (const line of createInterface(child.stdout)) take(JSON.parse(line));
  return (await closed)[0] ?? exitCodes.failed;
}

/** The `landlock` tier cannot hide git's configuration, or a file that it includes, from the model's commands. */
async function refuseStoredCredentials(): Promise<void> {
  const { config } = await openRepository(process.cwd(), process.env);
  const isStored = ([key, value]: [string, string]): boolean =>
    (/^http\.(.+\.)?extraheader$/.test(key) && /^authorization:/i.test(value)) ||
    (key === "core.sshcommand" && /RUNNER_TEMP/.test(value)) ||
    (/^(remote|url)\./.test(key) && /https?:\/\/[^/\s]+@/.test(`${key} ${value}`));
  if (![...config].some(isStored)) return;
  const message =
    "The checkout has left a credential in git's configuration, where the model's commands could read it.";
  throw new ProfferError("usage", message, "Give actions/checkout `persist-credentials: false`.");
}

async function runTask(keep: (event: RunEvent) => void): Promise<void> {
  if (!publishFlags.has(input("publish"))) {
    const hint = `Use one of ${[...publishFlags.keys()].join(", ")}.`;
    throw new ProfferError("usage", `The input publish cannot be "${oneLine(input("publish"), 40)}".`, hint);
  }
  await refuseStoredCredentials();
  // As on the command line, a key without an endpoint is Anthropic's.
  const keyName = input("endpoint") || process.env.PROFFER_ENDPOINT ? "PROFFER_API_KEY" : "ANTHROPIC_API_KEY";
  const env = { ...process.env, ...(input("api_key") && { [keyName]: input("api_key") }) };
  const more = input("args")
    .split("\n")
    .flatMap((line) => /^(--[\w-]+)\s+(.+)/.exec(line.trim())?.slice(1) ?? line.trim());
  const start = ["from-issue", input("from-pr") && input("base") === "HEAD" ? "" : "base", "from-pr"];
  const args = ["-p", "-", ...flags("model", "endpoint", "verify", "attempts", ...start), ...more.filter(Boolean)];
  await proffer<RunEvent>(args, env, input("task"), (event) => {
    keep(event);
    // The command has already printed `session` and `error` events on stderr.
    if (event.type !== "session" && event.type !== "error") showProgress(event);
  });
}

/** Reads the issue or the pull request into a file, for the step that has no token. */
async function fetchInput(): Promise<number> {
  if (!input("from-issue") && !input("from-pr")) {
    setOutputs({ file: "" });
    return exitCodes.ok;
  }
  const fetched = await fetchSource({
    ...{ kind: input("from-issue") ? "issue" : "pull request", number: input("from-issue") || input("from-pr") },
    ...{ publishes: input("publish") !== "none" && !input("branch"), cwd: process.cwd() },
    env: { ...process.env, GITHUB_TOKEN: input("token") },
  });
  const file = join(process.env.RUNNER_TEMP ?? "", `proffer-${randomUUID()}.json`);
  writeFileSync(file, JSON.stringify(fetched), { mode: 0o600 });
  setOutputs({ file });
  return exitCodes.ok;
}

/** The runner's checkout goes with the job, so a proposal that was not pushed is kept as a file. */
async function bundleOf(ref: string): Promise<string> {
  const { git } = await openRepository(process.cwd(), process.env);
  const runId = basename(ref);
  const file = join(process.env.RUNNER_TEMP ?? "", `${runId}.bundle`);
  const pinned = trailerOf(await git.text(["cat-file", "commit", ref]), "Base");
  const refs = (await readRefs(git, [ref, rawRef(runId)])).keys();
  await git.bytes(["bundle", "create", "--quiet", file, ...refs, ...(pinned ? [`^${pinned}`] : [])]);
  return file;
}

/** Runs the agent. This step succeeds however the run ends, so that the `publish` step still runs. */
async function work(): Promise<number> {
  const kept: RunEvent[] = [];
  const keep = (event: RunEvent): void => {
    if (event.type === "error" || event.type === "result") kept.push(event);
  };
  await runTask(keep).catch((cause) => {
    printError(toProfferError(cause));
    kept.push(...failedStart(toProfferError(cause)));
  });
  if (kept.at(-1)?.type !== "result") {
    kept.push(...failedStart(new ProfferError("failed", "proffer ended without a result.", "Read the job's log.")));
  }
  const events = join(process.env.RUNNER_TEMP ?? "", `proffer-${randomUUID()}.json`);
  writeFileSync(events, JSON.stringify(kept), { mode: 0o600 });
  setOutputs({ events });
  return exitCodes.ok;
}

function summaryOf(result: RunResult, errors: readonly ErrorEvent[]): string {
  const { status, verify, proposal_ref, pr, flags, stat, final_answer } = result;
  const facts = [
    pr && (pr.url ? publishedLine(pr) : `Pushed ${code(pr.branch)}`),
    proposal_ref && `Proposal: ${code(proposal_ref)}`,
    verify && `Verify ${verify.passed ? "passed" : "**failed**"}: ${code(verify.command)}`,
    verify?.undelivered && `**It relied on undelivered changes:** ${verify.undelivered.map(code).join(", ")}`,
    ...errors.map(({ message, hint }) => `**Error:** ${code(message)} ${code(hint)}`),
    ...flags.slice(0, 100).map(({ path, reason }) => `Look at ${code(path)}: ${reason}`),
    ...(result.refused_hosts ?? []).map(
      (one) => `Refused ${code(showEntry(one))}, which ${code(`--allow-host ${one.allow}`)} allows`,
    ),
  ];
  const list = facts.flatMap((fact) => (fact ? `- ${fact}` : [])).join("\n");
  // A step's summary may have 1 MiB.
  const texts = [final_answer, stat].flatMap((text) => (text ? block(firstBytes(text, 100_000)) : []));
  return `${[`### proffer: ${status}`, list, ...texts].join("\n\n")}\n`;
}

async function publish(): Promise<number> {
  const events: RunEvent[] = JSON.parse(readFileSync(input("events"), "utf8"));
  const result = events.at(-1) as RunResult;
  const errors = events.filter((event) => event.type === "error");
  const how = publishFlags.get(input("publish"));
  if (how && result.proposal_ref && result.status !== "cancelled") {
    const args = ["agent", "pr", result.proposal_ref, ...how, ...flags("branch", "target")];
    const env = { ...process.env, GITHUB_TOKEN: input("token") };
    const exitCode = await proffer<Published | ErrorEvent>(args, env, "", (line) => {
      if ("type" in line) errors.push(line);
      else result.pr = line;
    });
    result.exit_code = exitCode || result.exit_code;
  }
  const { proposal_ref: ref, status, pr, exit_code } = result;
  showResult(result);
  const bundle = how && ref && !pr ? await bundleOf(ref) : undefined;
  const artifact = bundle && `proffer-${basename(bundle, ".bundle")}`;
  setOutputs({ ref, status, url: pr?.url, branch: pr?.branch, "exit-code": exit_code, bundle, artifact });
  const kept = artifact
    ? `\nThe proposal is kept in the artifact ${code(artifact)}. Download it, run \`git fetch FILE 'refs/proffer/*:refs/proffer/*'\` in your clone, and then \`proffer apply\` or \`proffer pr\`.\n`
    : "";
  if (kept) print(kept);
  appendFileSync(process.env.GITHUB_STEP_SUMMARY ?? "", summaryOf(result, errors) + kept);
  return exit_code;
}

async function main(): Promise<void> {
  // The runner obeys a line of the log that starts with `::`, and much of this log is the model's.
  // The runner does not keep the order between stdout and stderr, so action.yml joins them.
  const resume = randomUUID();
  print(`::stop-commands::${resume}`);
  const step = { fetch: fetchInput, work }[process.argv[2] ?? ""] ?? publish;
  process.exitCode = await step().catch((cause) => {
    printError(toProfferError(cause));
    return toProfferError(cause).exitCode;
  });
  print(`::${resume}::`);
}

void main();
