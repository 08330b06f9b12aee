import { chmodSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { bash, done, say, until } from "../support/index.js";
import { forgeWorld, token } from "./forge.js";

const commitFile = (name) => `echo theirs > ${name} && git add ${name} && git commit -qm 'Add ${name}'`;

describe.each(["github", "gitlab"])("on %s", (kind) => {
  test("one command takes a task to a verified pull request, from a shallow clone with a detached HEAD", async () => {
    const w = await forgeWorld({ kind });
    const pinned = w.elsewhere("main", commitFile("second"));
    w.checkOutAsCi();
    w.elsewhere("main", commitFile("later"));
    const { status, result } = await w.propose(
      "echo new > b.txt",
      ["--verify", "test -s b.txt", "--pr"],
      done("Add b"),
    );
    const branch = `proffer/add-b-${result.session_id}`;
    expect(status).toBe(0);
    expect(result.pr).toMatchObject({ outcome: "created", branch, number: 1, draft: false, commit: result.commit });
    expect(w.forge.pulls).toMatchObject([{ branch, target: "main", title: "Add b", draft: false }]);
    expect(w.forge.pulls[0].body).toContain("**Verify passed:** ` test -s b.txt `");
    expect(w.forge.git("rev-parse", branch, `${branch}^`)).toBe(`${result.commit}\n${pinned}`);
    expect(w.sh(`grep -rl ${token} ${w.home} .git || true`)).toBe("");
  });

  test("a follow-up updates the same branch and pull request, keeps people's notes, and can make it a draft", async () => {
    const w = await forgeWorld({ kind });
    const first = await w.propose("echo 1 > b.txt", ["--pr"], done("First"));
    w.forge.pulls[0].body += "\r\nA reviewer's note";
    const { result } = await w.propose("echo 2 > c.txt", ["--continue", "--pr"], say("Title: Second\nStatus: partial"));
    expect(result.pr).toMatchObject({ outcome: "updated", branch: first.result.pr.branch, number: 1, draft: true });
    expect(w.forge.git("diff", "--name-only", "main", result.pr.branch)).toBe("b.txt\nc.txt");
    expect(w.forge.pulls).toMatchObject([{ title: expect.stringContaining("Second"), draft: true }]);
    expect(w.forge.pulls[0].body).toMatch(/Status: partial.*A reviewer's note$/s);
    expect(w.forge.pulls[0].body).not.toContain("First");
  });

  test("its own pull request is found on a later page, behind closed ones and a stranger's", async () => {
    const w = await forgeWorld({ kind });
    w.forge.ignoresFilter = true;
    const old = { branch: "fix", target: "main", title: "Old", body: "", commit: "0".repeat(40) };
    for (const more of [{ owner: "stranger" }, ...Array(4).fill({ state: "closed" })]) w.forge.add({ ...old, ...more });
    await w.propose("echo 1 > b.txt");
    expect((await w.pr(["--branch", "fix"])).json).toMatchObject({ outcome: "created", number: 6 });
    expect((await w.pr()).json).toMatchObject({ outcome: "updated", number: 6, branch: "fix" });
    expect(w.forge.pulls.length).toBe(6);
  });
});

test("two parallel proposals to one file both land through --3way", async () => {
  const w = await forgeWorld();
  w.gateway.script = ({ said, results }) =>
    results.length > 0 ? done() : bash(`sed -i.old '${said[0]}' a.txt; rm *.old`);
  const runs = await Promise.all(["2s/.*/top/", "19s/.*/end/"].map((edit) => w.proffer(["-p", edit])));
  expect(runs.map(({ status }) => status)).toEqual([0, 0]);
  for (const ref of w.proposals()) expect((await w.proffer(["agent", "apply", ref, "--3way"])).status).toBe(0);
  expect(w.read("a.txt")).toMatch(/^line 1\ntop\nline 3\n.*line 18\nend\nline 20\n$/s);
});

test("a run that falls short opens a draft, and keeps its own exit code", async () => {
  const w = await forgeWorld();
  const failing = await w.run([bash("echo 1 > b.txt"), ...Array(4).fill(done())], {
    args: ["--verify", "false", "--pr"],
  });
  const capped = await w.propose("echo 2 > b.txt", ["--max-turns", "1", "--pr"]);
  const blocked = await w.propose("echo 3 > b.txt", ["--pr"], say("Stuck\nStatus: blocked"));
  await w.propose("echo 4 > b.txt");
  await w.pr(["--draft"]);
  expect([failing, capped, blocked].map(({ status }) => status)).toEqual([6, 5, 0]);
  expect(w.forge.pulls.map(({ draft }) => draft)).toEqual([true, true, true, true]);
  expect(w.forge.pulls[0].body).toContain("**Verify failed (exit 1):**");
});

test("a cancelled run and one without changes publish nothing", async () => {
  const w = await forgeWorld();
  expect((await w.propose("true", ["--pr"])).result).toMatchObject({ status: "clean", exit_code: 0, pr: null });
  w.gateway.script = [bash("echo 1 > b.txt"), () => new Promise(() => {})];
  const child = w.start(["-p", "Task", "--pr"]);
  await until(() => w.gateway.count === 4);
  child.kill("SIGINT");
  expect((await child.finished).status).toBe(130);
  expect([w.proposals().length, w.forge.branches(), w.forge.calls]).toEqual([1, ["main"], []]);
});

test.each([
  ["pushed on top", commitFile("theirs")],
  ["amended", "echo theirs > theirs && git add theirs && git commit -q --amend --no-edit"],
])("a commit that someone %s is never overwritten, and the hint builds on it", async (_, command) => {
  const w = await forgeWorld();
  const { pr, session_id } = (await w.propose("echo 1 > b.txt", ["--pr"])).result;
  const { branch } = pr;
  const theirs = w.elsewhere(branch, command);
  const refused = await w.propose("echo 2 > c.txt", ["--continue", "--pr"]);
  expect([refused.status, w.forge.tip(branch)]).toEqual([4, theirs]);
  const flags = ["--resume", session_id, "--base", "FETCH_HEAD", "--pr"];
  expect(refused.stderr).toContain(`git fetch origin ${branch} && proffer -p TASK ${flags.join(" ")}`);
  await w.propose("echo 3 > another-task.txt");
  w.git("fetch", "origin", branch);
  const { result } = await w.propose("true", flags);
  expect(result.pr).toMatchObject({ outcome: "updated", branch });
  expect(w.forge.git("rev-parse", `${branch}^`)).toBe(theirs);
  expect(w.forge.git("diff", "--name-only", "main", branch)).toBe("b.txt\nc.txt\ntheirs");
});

test("a commit that arrives between the check and the push is not overwritten either", async () => {
  const w = await forgeWorld();
  const { branch } = (await w.propose("echo 1 > b.txt", ["--pr"])).result.pr;
  let theirs;
  w.forge.fault = () => {
    theirs ??= w.elsewhere(branch, commitFile("theirs"));
  };
  expect((await w.propose("echo 2 > c.txt", ["--continue", "--pr"])).status).toBe(4);
  expect(w.forge.tip(branch)).toBe(theirs);
});

test("a follow-up keeps what was published and then applied, through attempts too", async () => {
  const w = await forgeWorld();
  const { branch } = (await w.propose("echo 1 > b.txt", ["--pr", "--apply"], done("First"))).result.pr;
  const script = ({ raw }) => (raw.includes("c.txt") ? done("Second") : bash("echo 2 > c.txt; echo 2 >> b.txt"));
  const second = await w.run(script, { args: ["--continue", "--pr", "--attempts", "2"] });
  expect(second.result.pr).toMatchObject({ outcome: "updated", branch });
  await w.propose("echo 3 > d.txt", ["--continue", "--pr"], done("Third"));
  expect(w.forge.git("log", "--format=%s", `main..${branch}`)).toBe("Third\nFirst");
  expect(w.forge.git("show", `${branch}:b.txt`, `${branch}:c.txt`, `${branch}:d.txt`)).toBe("1\n2\n2\n3");
  expect(w.forge.pulls.length).toBe(1);
});

test("another clone that fetched the proposal finds the session's pull request", async () => {
  const w = await forgeWorld();
  await w.propose("echo 1 > b.txt", ["--pr"], done("First"));
  await w.propose("echo 2 > c.txt", ["--continue"], done("Second"));
  w.sh(
    `git clone -q ${w.forge.bare} ../clone && git -C ../clone fetch -q ${w.repo} 'refs/proffer/agent/*:refs/proffer/agent/*'`,
  );
  expect((await w.pr([], { cwd: "../clone" })).json).toMatchObject({ outcome: "updated", number: 1 });
});

test("the target is the branch that the work started from, and a person's pull request keeps its words", async () => {
  const w = await forgeWorld();
  w.sh(`git switch -qc topic && ${commitFile("topic")} && git push -q origin topic && git switch -q --detach`);
  await w.propose("echo 1 > b.txt");
  expect((await w.pr()).json.target).toBe("topic");
  expect((await w.pr(["--target", "main"])).json).toMatchObject({ number: 1, target: "main" });
  const theirs = w.forge.add({ branch: "topic", target: "main", title: "Mine", body: "My words", draft: false });
  expect((await w.pr(["--branch", "topic"])).json).toMatchObject({ number: 2, outcome: "updated" });
  expect(theirs).toMatchObject({ title: "Mine", body: "My words" });
});

test("a branch in a fork becomes a pull request of GITHUB_REPOSITORY", async () => {
  const w = await forgeWorld();
  w.git("remote", "add", "fork", `${w.forge.url}/me/widgets.git`);
  await w.propose("echo 1 > b.txt");
  for (const outcome of ["created", "updated"]) expect((await w.pr(["--remote", "fork"])).json.outcome).toBe(outcome);
  expect(w.forge.pulls).toMatchObject([{ owner: "me" }]);
});

test("--push-only needs no forge, and goes where a push goes", async () => {
  const w = await forgeWorld();
  w.git("config", "remote.origin.pushurl", w.forge.bare);
  w.git("config", "remote.origin.url", "../nowhere");
  await w.propose("echo 1 > b.txt", [], done("Été: `rm -rf` $(x) ..lock"));
  const { json } = await w.pr(["--push-only"], { env: { GITHUB_API_URL: "", GITHUB_TOKEN: "" } });
  expect(json).toMatchObject({
    outcome: "pushed",
    url: null,
    branch: expect.stringMatching(/^proffer\/ete-rm-rf-x-lock-/),
  });
  expect([w.forge.tip(json.branch), w.forge.calls]).toEqual([json.commit, []]);
});

test("the push runs the user's pre-push hook, takes no tag along, and has the token on no command line", async () => {
  const w = await forgeWorld({ http: true });
  w.sh("git tag -am Private v1 && git config push.followTags true");
  w.write({ ".git/hooks/pre-push": `#!/bin/sh\ncat > ${w.dir}/pushed\n` });
  chmodSync(w.path(".git/hooks/pre-push"), 0o755);
  await w.propose("echo 1 > b.txt");
  const env = {
    GIT_TRACE: `${w.dir}/trace`,
    GITHUB_TOKEN: "",
    GH_TOKEN: ` ${token}\r\n`,
    GIT_DIR: "/nowhere",
    EDITOR: "vi",
  };
  const { json, stderr } = await w.pr([], { env });
  expect([json.outcome, stderr]).toEqual(["created", ""]);
  expect(w.read(`${w.dir}/pushed`)).toContain(json.commit);
  expect(w.forge.git("tag")).toBe("");
  expect(w.read(`${w.dir}/trace`)).toContain("git push");
  expect(w.read(`${w.dir}/trace`)).not.toContain(token);
});

test("a user's credential helper does the push, and is never given the token to store", async () => {
  const w = await forgeWorld({ http: true });
  w.git("config", "credential.helper", "store");
  await w.propose("echo 1 > b.txt");
  expect((await w.pr()).status).toBe(4);
  expect(w.exists(`${w.home}/.git-credentials`)).toBe(false);
  w.write({ [`${w.home}/.git-credentials`]: `${w.forge.url.replace("//", `//me:${token}@`)}\n` });
  expect((await w.pr()).status).toBe(0);
});

test.each([
  ["https://other.example", 0],
  ["http://127.0.0.1", 4],
  ["http://*.0.0.1", 4],
  ["127.0.0.1", 4],
])("with a credential helper for %s, the push exits %i", async (scope, status) => {
  const w = await forgeWorld({ http: true });
  w.git("config", `credential.${scope}.helper`, "store");
  await w.propose("echo 1 > b.txt");
  expect((await w.pr()).status).toBe(status);
  expect(w.exists(`${w.home}/.git-credentials`)).toBe(false);
});

test("a check that relied on undelivered files opens a draft, and is not described as passed", async () => {
  const w = await forgeWorld({ files: { ".gitignore": "node_modules\n" } });
  w.write({ "node_modules/dep.js": "bad\n" });
  const args = ["--verify", "grep -q good node_modules/dep.js", "--pr"];
  const { result } = await w.propose("echo good > node_modules/dep.js; echo 1 > b.txt", args);
  expect([result.verify.passed, result.pr.draft]).toEqual([true, true]);
  expect(w.forge.pulls[0].body).toContain("**Not verified:** the check relied on files that are not in this change.");
  expect(w.forge.pulls[0].body).not.toContain("Verify passed");
});
