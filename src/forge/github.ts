import * as z from "zod";
import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { Api, type Service } from "./api.ts";
import type { Forge, PullRequest } from "./forge.ts";
import { failedCheckRuns, failedStatuses, giteaThreads, gitHubThreads, reviewTexts } from "./github-feedback.ts";

const side = z.object({
  ref: z.string(),
  sha: z.string().regex(/^\w+$/).optional(),
  repo: z.object({ owner: z.object({ login: z.string() }).optional() }).nullish(),
});
const pull = z.object({
  number: z.int(),
  node_id: z.string().optional(),
  html_url: z.string(),
  state: z.string().default("open"),
  merged_at: z.string().nullish(),
  draft: z.boolean().default(false),
  title: z.string().default(""),
  body: z.string().nullish(),
  head: side.optional().catch(undefined),
  base: side.optional().catch(undefined),
});
const graphReply = z.object({ errors: z.array(z.object({ message: z.string() })).default([]) });
const toDraft = "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }";

/** Gitea treats a pull request as a draft if its title starts with one of these marks. */
const giteaDraftMark = /^(\s*(wip:|\[wip\])\s*)+/i;

const issue = z.object({ title: z.string(), body: z.string().nullish(), pull_request: z.unknown().optional() });

/** `owner` has the repository that proffer pushes to. */
function pullRequestOf(
  owner: string,
  { number, node_id, html_url, state, merged_at, ...rest }: z.infer<typeof pull>,
): PullRequest {
  const { draft, title, body, head, base } = rest;
  return {
    ...{ branch: head?.ref, isFork: head?.repo?.owner?.login.toLowerCase() !== owner.toLowerCase() },
    ...{ number, url: html_url, node: node_id, draft, title, body: body ?? "", commit: head?.sha, target: base?.ref },
    state: state === "open" ? "open" : merged_at ? "merged" : "closed",
  };
}

/** `project` is `owner/name`. With `forkOwner`, the branches are in that owner's fork of it. */
export function gitHub(service: Service, project: string, forkOwner?: string): Forge {
  const api = new Api(service, { accept: "application/vnd.github+json" });
  const repository = `${service.root}/repos/${project.split("/").map(encodeURIComponent).join("/")}`;
  const pulls = `${repository}/pulls`;
  const graph = `${service.root.replace(/\/v3$/, "")}/graphql`;
  const owner = forkOwner ?? project.split("/")[0] ?? "";
  const isGitea = service.root.endsWith("/api/v1");
  const fromPull = (one: z.infer<typeof pull>): PullRequest => pullRequestOf(owner, one);
  const titled = (title: string, draft: boolean): string =>
    isGitea && draft ? `WIP: ${title.replace(giteaDraftMark, "")}` : title;

  /** Uses GraphQL, because the REST API cannot turn a pull request into a draft. */
  async function makeDraft({ node, url }: PullRequest): Promise<void> {
    const [fault] = (await api.call("POST", graph, graphReply, { query: toDraft, variables: { id: node } })).errors;
    if (!fault) return;
    const message = `GitHub did not turn ${url} into a draft: ${oneLine(fault.message, 600)}`;
    throw new ProfferError("refused", message, "Convert it to a draft on its page.");
  }

  return {
    bodyLimit: 65_536,
    project,
    async issue(number) {
      const { title, body, pull_request } = await api.call("GET", `${repository}/issues/${number}`, issue);
      if (!pull_request) return { title, body: body ?? "" };
      throw new ProfferError("usage", `${number} is a pull request, and not an issue.`, `Pass --from-pr ${number}.`);
    },
    pull: async (number) => fromPull(await api.call("GET", `${pulls}/${number}`, pull)),
    headRef: (number) => `refs/pull/${number}/head`,
    threads: async ({ number, commit }) => [
      ...(await reviewTexts(api, `${pulls}/${number}`, commit)),
      ...(await (isGitea ? giteaThreads(api, `${pulls}/${number}`) : gitHubThreads(api, graph, project, number))),
    ],
    failedChecks: async ({ commit = "" }) => [
      ...(isGitea ? [] : await failedCheckRuns(api, repository, commit)),
      ...(await failedStatuses(api, repository, commit)),
    ],
    async from(branch) {
      const query = new URLSearchParams({ head: `${owner}:${branch}`, state: "all", per_page: "100" });
      // Servers that imitate this API ignore the filter.
      const isOurs = ({ head }: z.infer<typeof pull>): boolean =>
        !head || (head.ref === branch && (head.repo?.owner?.login ?? owner).toLowerCase() === owner.toLowerCase());
      return (await api.list(`${pulls}?${query}`, pull)).filter(isOurs).map(fromPull);
    },
    async create({ branch, target, title, body, draft }) {
      const head = forkOwner ? `${forkOwner}:${branch}` : branch;
      return fromPull(
        await api.call("POST", pulls, pull, { title: titled(title, draft), body, head, base: target, draft }),
      );
    },
    async update(old, { title, body, target, draft }) {
      const fields = { title: titled(title, draft || old.draft), body, base: target };
      const updated = fromPull(await api.call("PATCH", `${pulls}/${old.number}`, pull, fields));
      if (isGitea) return updated;
      if (draft && !updated.draft) await makeDraft(updated);
      return { ...updated, draft: draft || updated.draft };
    },
  };
}
