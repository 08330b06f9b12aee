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
  source_project_id: z.int().nullish(),
  target_project_id: z.int().nullish(),
});

/** GitLab treats a merge request as a draft if its title starts with one of these marks. */
const draftMark = /^(\s*(draft:|\[draft\]|\(draft\))\s*)+/i;
const titled = (title: string, draft: boolean): string => (draft ? `Draft: ${title.replace(draftMark, "")}` : title);

function fromMergeRequest(request: z.infer<typeof mergeRequest>): PullRequest {
  const { iid, web_url, state, title, description, sha, target_branch } = request;
  return {
    ...{ number: iid, url: web_url, title, body: description ?? "", commit: sha ?? undefined, target: target_branch },
    state: state === "merged" || state === "closed" ? state : "open",
    draft: draftMark.test(title),
  };
}

/** `project` is its path or its number. */
export function gitLab(service: Service, project: string): Forge {
  const api = new Api(service);
  const requests = `${service.root}/projects/${encodeURIComponent(project)}/merge_requests`;
  return {
    bodyLimit: 1_000_000,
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
