// The pull request APIs of GitHub and GitLab, as far as proffer uses them, with the refusals that the real ones give.
// test/forge-real checks what passes here against GitHub's published description.

/** Two to a page, so that every list is paged. */
function paged(items, url) {
  const page = Number(url.searchParams.get("page") ?? 1);
  const next = new URL(url);
  next.searchParams.set("page", page + 1);
  return [200, items.slice(page * 2 - 2, page * 2), page * 2 < items.length ? { link: `<${next}>; rel="next"` } : {}];
}

const hunk = "@@ -1,2 +1,2 @@\n line 1\n+line 2";

/** Issues, review threads, checks and logs. A job's log is a redirect to storage, as "Download job logs" describes. */
function gitHubFeedback(forge, url, body) {
  if (body?.query?.includes("reviewThreads")) {
    const at = Number(body.variables.after ?? 0);
    const nodes = forge.threads.slice(at, at + 2).map(({ path, line, body, resolved = false }) => ({
      ...{ isResolved: resolved, isOutdated: false, path, line, originalLine: line },
      comments: { nodes: [{ author: { login: "reviewer" }, body, diffHunk: hunk }] },
    }));
    const pageInfo = { hasNextPage: at + 2 < forge.threads.length, endCursor: String(at + 2) };
    return [200, { data: { repository: { pullRequest: { reviewThreads: { pageInfo, nodes } } } } }];
  }
  if (url.pathname.endsWith("/reviews")) return paged(forge.reviews, url);
  const [, kind, id, part] =
    /^\/api\/v3\/repos\/acme\/widgets\/(issues|commits|actions\/jobs)\/(\w+)\/?(.*)/.exec(url.pathname) ?? [];
  if (kind === "issues") {
    const issue = forge.issues[id] ?? (forge.pulls[id - 1] && { title: "", pull_request: {} });
    return issue ? [200, issue] : [404, { message: "Not Found" }];
  }
  if (part === "logs")
    return forge.checks[id].log ? [302, undefined, { location: `${forge.storage}/${id}` }] : [410, {}];
  if (part === "status") return [200, { statuses: forge.statuses }];
  if (part !== "check-runs") return undefined;
  const runs = forge.checks.map(({ name, failed }, id) => ({
    ...{ id, name, conclusion: failed ? "failure" : "success", app: { slug: "github-actions" } },
    output: { title: null, summary: null, text: null },
  }));
  const [, check_runs, headers] = paged(runs, url);
  return [200, { total_count: runs.length, check_runs }, headers];
}

/** Follows GitLab's pages on the Issues, Discussions and Jobs APIs. */
function gitLabFeedback(forge, url) {
  const [, path = ""] = /^\/api\/v4\/projects\/(?:7|acme%2Fwidgets)\/(.*)/.exec(url.pathname) ?? [];
  const id = /\d+/.exec(path)?.[0];
  if (path.startsWith("issues/") && forge.issues[id])
    return [200, { title: forge.issues[id].title, description: forge.issues[id].body }];
  if (path.endsWith("/trace")) return forge.checks[id].log ? [200, Buffer.from(forge.checks[id].log)] : [404, {}];
  if (path.endsWith("/jobs")) {
    const jobs = forge.checks.map(({ name, failed }, id) => ({ id, name, status: failed ? "failed" : "success" }));
    return paged(
      jobs.filter(({ status }) => url.searchParams.getAll("scope[]").includes(status)),
      url,
    );
  }
  if (!path.endsWith("/discussions")) return undefined;
  const author = { username: "reviewer" };
  const notes = forge.threads.map(({ path, line, body, resolved = false }) => ({
    ...{ body, author, resolvable: true, resolved },
    position: { new_path: path, new_line: line, old_line: null },
  }));
  return paged(
    [{ body: "added 1 commit", author, resolvable: false }, ...notes].map((note) => ({ notes: [note] })),
    url,
  );
}

export function gitHub(forge, { method, url, body }) {
  const invalid = (error) => [422, { message: "Validation Failed", errors: [{ resource: "PullRequest", ...error }] }];
  const side = (ref, sha, login = "acme") => ({ ref, sha, repo: { owner: { login } } });
  const show = (one) => ({
    ...{ number: one.number, node_id: `PR_${one.number}`, html_url: `${forge.url}/acme/widgets/pull/${one.number}` },
    ...{ title: one.title, body: one.body, draft: one.draft, state: one.state === "open" ? "open" : "closed" },
    merged_at: one.state === "merged" ? "2020-01-01T00:00:00Z" : null,
    head: side(one.branch, one.commit ?? forge.tip(one.branch), one.owner),
    base: side(one.target, forge.tip(one.target)),
  });
  const feedback = gitHubFeedback(forge, url, body);
  if (feedback) return feedback;
  if (url.pathname === "/api/graphql") {
    forge.pulls.find(({ number }) => `PR_${number}` === body.variables.id).draft = true;
    return [200, { data: { convertPullRequestToDraft: { clientMutationId: null } } }];
  }
  const [found, number] = /^\/api\/v3\/repos\/acme\/widgets\/pulls(?:\/(\d+))?$/.exec(url.pathname) ?? [];
  if (!found) return [404, { message: "Not Found" }];
  if (method === "GET" && number)
    return forge.pulls[number - 1] ? [200, show(forge.pulls[number - 1])] : [404, { message: "Not Found" }];
  if (method === "GET") {
    const head = forge.ignoresFilter ? null : url.searchParams.get("head");
    const fits = (one) =>
      (!head || head === `${one.owner ?? "acme"}:${one.branch}`) &&
      (url.searchParams.get("state") === "all" || one.state === "open");
    return paged(forge.pulls.filter(fits).map(show), url);
  }
  if (body.body?.length > 65_536) return invalid({ code: "custom", message: "body is too long" });
  if (body.base && !forge.tip(body.base)) return invalid({ field: "base", code: "invalid" });
  if (method === "PATCH") {
    const one = forge.pulls[number - 1];
    return [200, show(Object.assign(one, { title: body.title, body: body.body, target: body.base ?? one.target }))];
  }
  const [branch, owner] = body.head.split(":").reverse();
  if (!forge.tip(branch)) return invalid({ field: "head", code: "invalid" });
  if (forge.pulls.some((one) => one.branch === branch && one.owner === owner && one.state === "open")) {
    return invalid({ code: "custom", message: `A pull request already exists for ${body.head}.` });
  }
  const { title, base: target, draft = false } = body;
  return [201, show(forge.add({ branch, owner, target, title, body: body.body, draft }))];
}

export function gitLab(forge, { method, url, body }) {
  const show = (one) => ({
    ...{ iid: one.number, web_url: `${forge.url}/acme/widgets/-/merge_requests/${one.number}` },
    ...{ title: one.title, description: one.body, state: one.state === "open" ? "opened" : one.state },
    ...{ source_branch: one.branch, target_branch: one.target, sha: one.commit ?? forge.tip(one.branch) },
    ...{ source_project_id: one.owner ? 8 : 7, target_project_id: 7 },
  });
  const [found, number] =
    /^\/api\/v4\/projects\/(?:7|acme%2Fwidgets)\/merge_requests(?:\/(\d+))?$/.exec(url.pathname) ?? [];
  if (!found) return gitLabFeedback(forge, url) ?? [404, { message: "404 Project Not Found" }];
  if (method === "GET" && number) return [200, { ...show(forge.pulls[number - 1]), head_pipeline: { id: 1 } }];
  if (method === "GET") {
    return paged(forge.pulls.filter(({ branch }) => branch === url.searchParams.get("source_branch")).map(show), url);
  }
  if (body.title.length > 255) return [400, { message: { title: ["is too long (maximum is 255 characters)"] } }];
  const text = { title: body.title, body: body.description, draft: /^draft:/i.test(body.title) };
  if (method === "PUT") {
    const one = forge.pulls[number - 1];
    return [200, show(Object.assign(one, text, { target: body.target_branch ?? one.target }))];
  }
  const { source_branch: branch, target_branch: target } = body;
  if (method !== "POST" || !branch || !target) return [400, { error: "source_branch or target_branch is missing" }];
  if (forge.pulls.some((one) => one.branch === branch && !one.owner && one.state === "open")) {
    return [409, { message: ["Another open merge request already exists for this source branch"] }];
  }
  return [201, show(forge.add({ branch, target, ...text }))];
}
