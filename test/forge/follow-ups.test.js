import { createRequire } from "node:module";
import { expect, onTestFinished, test } from "vitest";
import { bash, call, done, say } from "../support/index.js";
import { forgeWorld } from "./forge.js";

const { openSession } = createRequire(import.meta.url)("proffer");
const next = ["--continue", "--pr"];

async function appliedWorld() {
  const w = await forgeWorld();
  const { result } = await w.propose("echo first >> a.txt; echo 1 > b.txt", ["--apply", "--pr"]);
  return { w, ...result.pr, files: () => w.forge.git("diff", "--name-only", `main...${result.pr.branch}`) };
}
const discard = "git checkout -q . && git clean -qf";

test.each([
  ["was discarded", discard, []],
  ["is left out by --base", "true", ["--base", "HEAD"]],
  ["gave way to another commit", `${discard}; sed 1d a.txt > t; mv t a.txt; git commit -qam x; git push -q`, []],
])("published work that %s is not pushed out, and the hint builds on it", async (_, command, args) => {
  const { w, branch, commit, files } = await appliedWorld();
  w.sh(command);
  const refused = await w.propose("echo 2 > c.txt", [...next, ...args]);
  expect([refused.status, w.forge.tip(branch)]).toEqual([4, commit]);
  expect(refused.stderr).toMatch(/take out of it: a\.txt, b\.txt\.\n.*--base FETCH_HEAD/);
  w.git("fetch", "origin", branch);
  expect((await w.propose("true", [...next, "--base", "FETCH_HEAD"])).status).toBe(0);
  expect(files()).toBe("a.txt\nb.txt\nc.txt");
  expect((await w.propose("echo 3 > d.txt", [...next, "--base", "HEAD"])).status).toBe(4);
  expect((await w.pr(["--branch", "anew"])).json.outcome).toBe("created");
});

test("published work may leave the pull request when the agent undoes it or the user commits it", async () => {
  const { w, files } = await appliedWorld();
  await w.propose("rm b.txt", ["--continue", "--apply"]);
  w.sh("echo mine >> a.txt; git commit -qam Mine; git push -q");
  expect((await w.propose("echo 2 > c.txt", next)).status).toBe(0);
  expect(files()).toBe("c.txt");
});

test("a subagent's proposal has a branch of its own, and never replaces its parent's", async () => {
  const w = await forgeWorld();
  const script = ({ said, results }) => {
    const child = /^(left|right)/.exec(said[0])?.[0];
    return results.length > 0 ? done() : child ? bash(`echo ${child} > a.txt`) : call("delegate", "left", "right");
  };
  const { pr } = (await w.run(script, { args: ["--pr"] })).result;
  const ref = w.proposals().find((one) => one.includes("child-"));
  const publish = (...args) => w.proffer(["agent", "pr", ref, "--json", ...args]);
  for (const outcome of ["created", "updated"])
    expect(JSON.parse((await publish()).stdout)).toMatchObject({ outcome, number: 2 });
  expect((await publish("--branch", pr.branch)).status).toBe(4);
  expect(w.forge.tip(pr.branch)).toBe(pr.commit);
  expect((await w.pr()).json).toMatchObject({ number: 1, branch: pr.branch });
});

test.each([
  ["the published proposal", false],
  ["a later one that had its changes", true],
])("after a drop of %s, a follow-up does not push the published work out", async (_, later) => {
  const w = await forgeWorld();
  const { branch, commit } = (await w.propose("echo 1 > b.txt", ["--pr"])).result.pr;
  if (later) await w.propose("echo 2 > c.txt", ["--continue"]);
  await w.proffer(["agent", "proposals", "drop", "last"]);
  const refused = await w.propose("echo 3 > d.txt", next);
  expect([refused.status, w.forge.tip(branch)]).toEqual([4, commit]);
  expect(refused.stderr).toContain("take out of it: b.txt.");
  w.git("fetch", "origin", branch);
  expect((await w.propose("true", [...next, "--base", "FETCH_HEAD"])).status).toBe(0);
  expect(w.forge.git("diff", "--name-only", `main...${branch}`)).toBe("b.txt\nd.txt");
});

test("a follow-up that was given the published work may undo it, also once the old proposal is dropped", async () => {
  const w = await forgeWorld();
  const { run_id, pr } = (await w.propose("echo 1 | tee b.txt c.txt", ["--pr"])).result;
  await w.propose("rm b.txt; echo 2 > c.txt", ["--continue"]);
  await w.proffer(["agent", "proposals", "drop", run_id]);
  expect((await w.propose("true", next)).status).toBe(0);
  expect(w.forge.git("diff", "--name-only", `main...${pr.branch}`)).toBe("c.txt");
});

test("with --base, a session builds on what it has applied, until the base moves on", async () => {
  const w = await forgeWorld();
  w.write({ "private.txt": "mine\n" });
  const session = await openSession({ cwd: w.repo, env: w.env, base: "HEAD", apply: true });
  onTestFinished(() => session.close());
  const prompt = (command) => {
    w.gateway.script = [bash(command), done()];
    return session.prompt("Go on");
  };
  for (const line of [1, 2, 3]) expect((await prompt(`echo ${line} >> b.txt; ls > seen`)).applied).toBe(true);
  expect([w.read("b.txt"), w.read("seen")]).toEqual(["1\n2\n3\n", "a.txt\nb.txt\nseen\n"]);
  const { branch } = (await w.pr()).json;
  expect(w.forge.git("show", `${branch}:b.txt`)).toBe("1\n2\n3");
  w.commit();
  await prompt("ls > seen");
  expect(w.read("seen")).toContain("private.txt");
});

test.each(["github", "gitlab"])("on %s, follow-ups keep the whole message and the session's check", async (kind) => {
  const w = await forgeWorld({ kind });
  const report = (title, body) => say(`Title: ${title}\nStatus: done\n\n${body}`);
  await w.propose("echo 1 > b.txt", ["--pr", "--verify", "test -f b.txt"], report("Add the parser", "It reads dates."));
  const whole = report("Add the parser and its manual", "It reads dates. The manual says how.");
  const second = await w.propose("echo 2 > c.txt", next, whole);
  expect(JSON.stringify(second.requests[0].body.messages.slice(-2))).toContain("It reads dates.");
  expect(second.result.pr).toMatchObject({ outcome: "updated", draft: false });
  await w.run([say("It is in b.txt.")], { args: next, task: "Where is the parser?" });
  const [pull] = w.forge.pulls;
  expect(pull.title).toBe("Add the parser and its manual");
  expect(pull.body).toMatch(/Verify passed.*It reads dates\. The manual says how\./s);
  expect(pull.body).not.toContain(pull.title);

  const script = [bash("rm b.txt"), whole, whole, whole, whole];
  const broken = await w.run(script, { args: next });
  expect([broken.status, broken.result.pr.draft, w.forge.pulls.length]).toEqual([6, true, 1]);
  expect(kind === "github" ? pull.draft : pull.title.startsWith("Draft: ")).toBe(true);
  expect(pull.body).toContain("Verify failed");
});
