/** `--from-issue` and `--from-pr`: fetches on the host what the model is to work from. */
import { ProfferError, toProfferError } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { count, oneLine } from "../base/text.ts";
import { briefOf } from "../forge/brief.ts";
import type { FailedCheck } from "../forge/forge.ts";
import { locateForge } from "../forge/locate.ts";
import { findRemote, Remote } from "../forge/remote.ts";
import { type Source, sourceText } from "../forge/source.ts";
import { whyClosedToPushes } from "../forge/submit.ts";
import { openRepository } from "../git/repository.ts";
import { Redactor } from "../sessions/redact.ts";

export interface Fetched {
  /** The value of the trailer `Proffer-Source`. */
  source: string;
  /** The task, if the user gives none. */
  task: string;
  brief: string;
  /** The head of the pull request, which is in the repository now. */
  base?: string;
  notices: string[];
}

interface FetchOptions extends Pick<Source, "kind"> {
  /** As the user typed it. */
  number: string;
  /** Whether the result is to be pushed. */
  publishes: boolean;
  cwd: string;
  env: Env;
  signal?: AbortSignal;
}

const maxLogs = 10;

async function fetchFromForge({ kind, number: typed, publishes, cwd, env, signal }: FetchOptions): Promise<Fetched> {
  const number = Number(/^\s*[#!]?(\d{1,9})\s*$/.exec(typed)?.[1]);
  if (!number)
    throw new ProfferError("usage", `"${oneLine(typed, 80)}" is not a number of the forge's.`, "Give one such as 12.");
  const repository = await openRepository(cwd, env);
  const address = await findRemote(repository);
  const { forge, pushToken } = locateForge(address, env, signal);
  const source = sourceText({ kind, number, project: forge.project });
  if (kind === "issue") {
    const issue = await forge.issue(number);
    const task = `Resolve issue ${number}.`;
    return { source, task, brief: briefOf(`issue ${number}`, issue), notices: [] };
  }

  const request = await forge.pull(number);
  const obstacle = publishes && whyClosedToPushes(request);
  if (obstacle) throw new ProfferError("refused", obstacle, "Leave out --pr to get a proposal that you can apply.");
  const { commit } = request;
  if (!commit) throw new ProfferError("refused", `${request.url} has no commit.`, "Push its branch, then try again.");
  const remote = await Remote.open(repository, address, { env, token: pushToken, signal });
  await remote.fetchCommit(
    commit,
    request.isFork || request.state !== "open" ? forge.headRef(number) : `refs/heads/${request.branch}`,
  );
  const notices: string[] = [];
  const noting = (what: string) => (error: unknown) => {
    signal?.throwIfAborted();
    notices.push(`The model does not get ${what}: ${toProfferError(error).message}`);
    return undefined;
  };
  const threads = await forge.threads(request);
  const checks: FailedCheck[] = [];
  for (const check of (await forge.failedChecks(request).catch(noting("the failed checks"))) ?? []) {
    const read = checks.length < maxLogs ? check.readLog : undefined;
    checks.push({ ...check, log: await read?.().catch(noting(`the log of ${oneLine(check.name, 100)}`)) });
  }
  const task = `Address the unresolved review comments and the failed checks of pull request ${number}.`;
  const what = `pull request ${number}, with ${count(threads.length, "unresolved review thread")} and ${count(checks.length, "failed check")}`;
  return { source, task, brief: briefOf(what, request, threads, checks), base: commit, notices };
}

/** Forges and logs may echo a credential, so all that comes back is redacted. */
export async function fetchSource(options: FetchOptions): Promise<Fetched> {
  const redactor = new Redactor(options.env);
  try {
    const { brief, notices, ...rest } = await fetchFromForge(options);
    return { ...rest, brief: redactor.text(brief), notices: notices.map((notice) => redactor.text(notice)) };
  } catch (cause) {
    if (options.signal?.aborted) throw new ProfferError("cancelled", "Cancelled while reading the forge.", "");
    const { message, hint, exitCode } = toProfferError(cause);
    const advice = hint.replace(/,? or use --push-only/, "");
    throw new ProfferError(exitCode === 2 ? "usage" : "refused", redactor.text(message), redactor.text(advice));
  }
}
