/** Reads a pull request's unresolved review comments and failed checks, on GitHub and on Gitea. */
import * as z from "zod";
import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Api } from "./api.ts";
import type { FailedCheck, Thread } from "./forge.ts";

const text = z
  .string()
  .nullish()
  .transform((value) => value ?? "");
const user = z.object({ login: z.string() }).nullish();

/** Only GraphQL tells whether a thread is resolved. */
const threadsQuery = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { isResolved isOutdated path line originalLine comments(first: 50) { nodes { author { login } body diffHunk } } }
} } } }`;
const reviewThreads = z.object({
  pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
  nodes: z.array(
    z.object({
      ...{ isResolved: z.boolean(), isOutdated: z.boolean(), path: text },
      ...{ line: z.int().nullable(), originalLine: z.int().nullable() },
      comments: z.object({ nodes: z.array(z.object({ author: user, body: text, diffHunk: text })) }),
    }),
  ),
});
const threadsReply = z.object({
  data: z.object({ repository: z.object({ pullRequest: z.object({ reviewThreads }).nullish() }).nullish() }).nullish(),
  errors: z.array(z.object({ message: z.string() })).default([]),
});
const maxThreadPages = 10;

export async function gitHubThreads(api: Api, graph: string, project: string, number: number): Promise<Thread[]> {
  const [owner, name] = project.split("/");
  const threads: Thread[] = [];
  for (let page = 0, after: string | null = null; page < maxThreadPages; page++) {
    const request: object = { query: threadsQuery, variables: { owner, name, number, after } };
    const { data, errors } = await api.call("POST", graph, threadsReply, request);
    const found = data?.repository?.pullRequest?.reviewThreads;
    if (!found) {
      const message = `GitHub did not list the review comments: ${oneLine(errors[0]?.message ?? "no reason is given", 600)}`;
      throw new ProfferError("refused", message, `Check that ${api.service.variable} may read pull requests.`);
    }
    for (const { isResolved, isOutdated, path, line, originalLine, comments } of found.nodes) {
      if (isResolved) continue;
      threads.push({
        ...{ path, line: line ?? originalLine, outdated: isOutdated, code: comments.nodes[0]?.diffHunk },
        comments: comments.nodes.map(({ author, body }) => ({ author: author?.login ?? "ghost", body })),
      });
    }
    if (!found.pageInfo.hasNextPage) break;
    after = found.pageInfo.endCursor;
  }
  return threads;
}

const review = z.object({ user, body: text, state: text, commit_id: text, dismissed: z.boolean().optional() });
/** The states of a review that was sent and does not approve, on GitHub and then on Gitea. */
const openStates = ["CHANGES_REQUESTED", "COMMENTED", "REQUEST_CHANGES", "COMMENT"];

/**
 * Returns what reviewers wrote about the whole change. Such a text cannot be marked as resolved, so it counts until
 * the review is dismissed or its author approves.
 */
export async function reviewTexts(api: Api, pull: string, head: string | undefined): Promise<Thread[]> {
  const reviews = await api.list(`${pull}/reviews?per_page=100`, review);
  return reviews.flatMap(({ user, body, state, commit_id, dismissed }, at) => {
    const isApproved = reviews
      .slice(at)
      .some((later) => later.state === "APPROVED" && later.user?.login === user?.login);
    if (!body.trim() || !openStates.includes(state) || dismissed || isApproved) return [];
    return { outdated: commit_id !== "" && commit_id !== head, comments: [{ author: user?.login ?? "ghost", body }] };
  });
}

const giteaReview = z.object({ id: z.int(), state: text, comments_count: z.int() });
const giteaComment = z.object({
  ...{ id: z.int(), path: text, body: text, diff_hunk: text, user, resolver: user },
  ...{ position: z.int(), original_position: z.int() },
});

/** Gitea groups the comments on one line into a conversation, and marks only the first as resolved. */
export async function giteaThreads(api: Api, pull: string): Promise<Thread[]> {
  const comments: Array<z.infer<typeof giteaComment>> = [];
  for (const { id, state, comments_count } of await api.list(`${pull}/reviews`, giteaReview)) {
    if (comments_count === 0 || state === "PENDING") continue;
    comments.push(...(await api.call("GET", `${pull}/reviews/${id}/comments`, giteaComment.array())));
  }
  const threads = new Map<string, Thread & { resolved: boolean }>();
  for (const { path, position, original_position, ...one } of comments.sort((a, b) => a.id - b.id)) {
    const key = `${position} ${original_position} ${path}`;
    const thread = threads.get(key) ?? {
      ...{ path, line: position || original_position, code: one.diff_hunk },
      ...{ resolved: Boolean(one.resolver), comments: [] },
    };
    thread.comments.push({ author: one.user?.login ?? "ghost", body: one.body });
    threads.set(key, thread);
  }
  return [...threads.values()].filter(({ resolved }) => !resolved);
}

const checkRun = z.object({
  ...{ id: z.int(), name: text, conclusion: text },
  output: z.object({ title: text, summary: text, text }).nullish(),
  app: z.object({ slug: text }).nullish(),
});

/** A check of GitHub Actions has the id of its job. */
export async function failedCheckRuns(api: Api, repository: string, commit: string): Promise<FailedCheck[]> {
  const runs = await api.list(`${repository}/commits/${commit}/check-runs?per_page=100`, checkRun, "check_runs");
  return runs
    .filter(({ conclusion }) => ["failure", "timed_out"].includes(conclusion))
    .map(({ id, name, output, app }) => ({
      name,
      summary: [output?.title, output?.summary, output?.text].filter(Boolean).join("\n"),
      readLog: app?.slug === "github-actions" ? () => api.tail(`${repository}/actions/jobs/${id}/logs`) : undefined,
    }));
}

/** Gitea calls the state `status`. */
const status = z.object({ context: text, description: text, target_url: text, state: text, status: text });

/** These are what other CI services report. Their logs are on hosts that proffer does not contact. */
export async function failedStatuses(api: Api, repository: string, commit: string): Promise<FailedCheck[]> {
  return (await api.list(`${repository}/commits/${commit}/status?per_page=100`, status, "statuses"))
    .filter((one) => ["failure", "error"].includes(one.state || one.status))
    .map(({ context, description, target_url }) => ({ name: context, summary: `${description}\n${target_url}` }));
}
