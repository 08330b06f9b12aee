import * as z from "zod";
import { Api, type Service } from "./api.ts";
import type { Forge, PullRequest } from "./forge.ts";

const mergeRequest = z.object({
  iid: z.int(),
  web_url: z.string(),
  state: z.string().default("opened"),
  title: z.string().default(""),
  description: z.string().nullish(),
  sha: z.string().nullish(),
  target_branch: z.string().optional(),
  source_branch: z.string().optional(),
  head_pipeline: z.object({ id: z.int() }).nullish(),
  source_project_id: z.int().nullish(),
  target_project_id: z.int().nullish(),
});

const issue = z.object({ title: z.string(), description: z.string().nullish() });
const line = z.int().nullish();
const discussion = z.object({
  notes: z.array(
    z.object({
      ...{ body: z.string(), author: z.object({ username: z.string() }) },
      ...{ resolvable: z.boolean().default(false), resolved: z.boolean().nullish() },
      position: z.object({ new_path: z.string().optional(), new_line: line, old_line: line }).nullish(),
    }),
  ),
});
const job = z.object({ id: z.int(), name: z.string(), allow_failure: z.boolean().default(false) });

/** GitLab treats a merge request as a draft if its title starts with one of these marks. */
const draftMark = /^(\s*(draft:|\[draft\]|\(draft\))\s*)+/i;
const titled = (title: string, draft: boolean): string => (draft ? `Draft: ${title.replace(draftMark, "")}` : title);

function fromMergeRequest(request: z.infer<typeof mergeRequest>): PullRequest {
  const { iid, web_url, state, title, description, sha, target_branch } = request;
  return {
    ...{ number: iid, url: web_url, title, body: description ?? "", commit: sha ?? undefined, target: target_branch },
    state: state === "merged" || state === "closed" ? state : "open",
    ...{ draft: draftMark.test(title), branch: request.source_branch, pipeline: request.head_pipeline?.id },
    isFork: request.source_project_id !== request.target_project_id,
  };
}

/** `project` is its path or its number. */
export function gitLab(service: Service, project: string): Forge {
  const api = new Api(service);
  const root = `${service.root}/projects/${encodeURIComponent(project)}`;
  const requests = `${root}/merge_requests`;
  return {
    bodyLimit: 1_000_000,
    project,
    async issue(number) {
      const { title, description } = await api.call("GET", `${root}/issues/${number}`, issue);
      return { title, body: description ?? "" };
    },
    pull: async (number) => fromMergeRequest(await api.call("GET", `${requests}/${number}`, mergeRequest)),
    headRef: (number) => `refs/merge-requests/${number}/head`,
    async threads({ number }) {
      const all = await api.list(`${requests}/${number}/discussions?per_page=100`, discussion);
      return all.flatMap(({ notes }) => {
        if (!notes.some(({ resolvable, resolved }) => resolvable && !resolved)) return [];
        const position = notes[0]?.position;
        const comments = notes.map(({ author, body }) => ({ author: author.username, body }));
        return { path: position?.new_path, line: position?.new_line ?? position?.old_line, comments };
      });
    },
    async failedChecks({ pipeline }) {
      const jobs = pipeline
        ? await api.list(`${root}/pipelines/${pipeline}/jobs?scope[]=failed&per_page=100`, job)
        : [];
      return jobs
        .filter(({ allow_failure }) => !allow_failure)
        .map(({ id, name }) => ({ name, readLog: () => api.tail(`${root}/jobs/${id}/trace`) }));
    },
    async from(branch) {
      const query = new URLSearchParams({ source_branch: branch, state: "all", per_page: "100" });
      const all = await api.list(`${requests}?${query}`, mergeRequest);
      // A stranger's fork may have a branch of the same name.
      return all.filter((one) => one.source_project_id === one.target_project_id).map(fromMergeRequest);
    },
    async create({ branch, target, title, body, draft }) {
      const fields = { source_branch: branch, target_branch: target, title: titled(title, draft), description: body };
      return fromMergeRequest(await api.call("POST", requests, mergeRequest, fields));
    },
    async update(old, { title, body, target, draft }) {
      const fields = { target_branch: target, title: titled(title, draft || old.draft), description: body };
      return fromMergeRequest(await api.call("PUT", `${requests}/${old.number}`, mergeRequest, fields));
    },
  };
}
