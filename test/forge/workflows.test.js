// The scripts of docs/workflows, run as they are written. `npm`, `gh` and `sudo` are stand-ins.

import { describe, expect, test } from "vitest";
import { bash, done, dummyKey } from "../support/index.js";
import { needsNamespaces } from "../support/machine.js";
import { forgeWorld } from "./forge.js";
import { readYaml, runJob, runScript } from "./runner.js";

const hostile = "$(touch ran) `touch ran` %s \"'";

async function project(kind) {
  const w = await forgeWorld({ kind, files: { "a.txt": "one\n", ".gitattributes": "*.crlf text\n" } });
  w.write({
    ".git/tools/npm": '#!/bin/sh\ncase "$1" in ci) echo x > left-by-npm;; test) ls *.crlf;; esac\n',
    ".git/tools/sudo": "#!/bin/sh\n",
    ".git/tools/gh": `#!/bin/sh\necho "$@" > ${w.dir}/gh\n`,
    ".git/tools/proffer": `#!/bin/sh\nexec node ${w.bin} "$@"\n`,
  });
  // The sandbox hides the rest of the temporary folder, so the check finds its `npm` in the repository.
  w.sh("chmod +x .git/tools/* && cp -R .git/tools .. && mkdir bin && cp .git/tools/npm bin");
  w.sh("git add bin && git commit -qm Tools && git push -q");
  w.env.PATH = `bin:${w.dir}/tools:${w.env.PATH}`;
  // That is the tier of hosted runners.
  if (process.platform === "linux") w.env.PROFFER_SANDBOX = "landlock";
  let made = 0;
  w.gateway.script = ({ results }) => (results.length > 0 ? done() : bash(`printf 'x\\r\\n' > ${++made}.crlf`));
  return w;
}

async function expectCollected(w) {
  w.sh(
    `git clone -q ${w.forge.bare} ../home/clone && git -C ../home/clone fetch -q origin 'refs/proffer/*:refs/proffer/*'`,
  );
  const cwd = "../home/clone";
  const listed = JSON.parse((await w.proffer(["agent", "proposals", "list", "--json"], { cwd })).stdout);
  for (const { ref } of listed) expect((await w.proffer(["agent", "apply", ref], { cwd })).status).toBe(0);
  expect([w.read(`${cwd}/1.crlf`), w.read(`${cwd}/2.crlf`), w.forge.branches()]).toEqual(["x\r\n", "x\r\n", ["main"]]);
  expect(w.forge.git("rev-list", "--objects", "--all")).not.toContain("left-by-npm");
}

describe("on GitHub", () => {
  const jobsOf = (name) => readYaml(`docs/workflows/${name}.yml`).jobs;
  const secrets = { "vars.PROFFER_MODEL": "scripted", "secrets.ANTHROPIC_API_KEY": dummyKey };
  const event = (name, fields) => ({
    ...secrets,
    ...Object.fromEntries(Object.entries(fields).map(([field, value]) => [`github.event.${name}.${field}`, value])),
  });

  test("a labelled issue becomes a pull request and gets a comment", async ({ skip }) => {
    const w = await project("github");
    delete w.env.PROFFER_SANDBOX;
    const { sandbox } = JSON.parse((await w.proffer(["workspace", "doctor", "--json"])).stdout);
    skip(sandbox.tier === "landlock", "this machine has no user namespaces, which the workflow switches on");
    w.forge.issues[12] = { title: hostile, body: hostile };
    const issue = event("issue", { number: 12, html_url: "issue-url" });
    await runJob(w, jobsOf("issue-to-pull-request").propose, issue);
    expect(w.gateway.requests[0].said.join()).toContain(`Title: ${hostile}\n\n${hostile}`);
    expect(w.forge.pulls[0].body).toContain("Closes #12");
    expect([w.forge.pulls[0].draft, w.exists("ran")]).toEqual([false, false]);
    expect(w.read(`${w.dir}/gh`)).toBe(
      `issue comment issue-url --body Proposed in ${w.forge.url}/acme/widgets/pull/1\n`,
    );
  });

  test("a labelled pull request gets a commit on its branch", async () => {
    needsNamespaces();
    const w = await project("github");
    delete w.env.PROFFER_SANDBOX;
    w.git("push", "-q", "origin", "HEAD:topic");
    const head = w.elsewhere("topic", "git commit -q --allow-empty -m Theirs");
    w.forge.add({ branch: "topic", target: "main", title: "Theirs", body: "Their words", draft: false });
    await runJob(w, jobsOf("address-review").address, event("pull_request", { number: 1, "head.sha": head }), "topic");
    expect([w.forge.git("rev-parse", "topic^"), w.forge.pulls]).toMatchObject([
      head,
      [{ body: "Their words", draft: false }],
    ]);
  });

  test("a red build gets a pull request into its branch", async () => {
    const w = await project("github");
    w.git("push", "-q", "origin", "HEAD:topic");
    const run = event("workflow_run", { head_sha: w.forge.tip("topic"), head_branch: "topic" });
    await runJob(w, jobsOf("fix-red-build").fix, run, "topic");
    expect(w.forge.pulls).toMatchObject([{ target: "topic", draft: false }]);
  });

  test("a matrix's proposals are collected as refs that apply exactly in another clone", async () => {
    const w = await project("github");
    const { propose, collect } = jobsOf("many-tasks");
    for (const at of [0, 1]) {
      const cell = { "matrix.task": hostile, "strategy.job-index": at, "github.sha": w.forge.tip("main") };
      await runJob(w, propose, { ...secrets, ...cell });
    }
    await runJob(w, collect, {});
    await expectCollected(w);
  });
});

describe("on GitLab", () => {
  const jobs = readYaml("docs/workflows/gitlab-ci.yml");
  async function run(w, name, variables = {}, before = "") {
    const { before_script = [], script, after_script = [], ...job } = { ...jobs[jobs[name].extends], ...jobs[name] };
    w.checkOutAsCi();
    const CI_PROJECT_URL = `${w.forge.url}/acme/widgets`;
    w.git("remote", "set-url", "origin", `${CI_PROJECT_URL.replace("//", "//gitlab-ci-token:job-token@")}.git`);
    const env = { CI_PROJECT_URL, CI_COMMIT_SHA: w.forge.tip("main"), ...job.variables, ...variables };
    const { status, log } = await runScript(w, [before, ...before_script, ...script, ...after_script].join("\n"), env);
    expect(status, log).toBe(0);
  }

  test("an issue becomes a merge request when it gets the label, and not when it is edited later", async () => {
    const w = await project("gitlab");
    const TRIGGER_PAYLOAD = `${w.dir}/payload`;
    const current = [{ title: "proffer" }];
    for (const changes of [{ labels: { previous: [], current } }, { labels: { previous: current, current } }, {}]) {
      const object_attributes = { iid: 12, title: hostile, description: hostile };
      w.write({ [TRIGGER_PAYLOAD]: JSON.stringify({ changes, object_attributes }) });
      await run(w, "issue to merge request", { TRIGGER_PAYLOAD });
    }
    expect(w.gateway.requests[0].said[0]).toBe(`Resolve issue #12: ${hostile}\n\n${hostile}`);
    expect([w.forge.pulls.length, w.exists("ran")]).toEqual([1, false]);
    expect(w.read(".git/config")).not.toContain("job-token");
  });

  test("a red build gets a merge request", async () => {
    const w = await project("gitlab");
    await run(w, "fix a red build");
    expect(w.forge.pulls).toMatchObject([{ target: "main", draft: false }]);
  });

  test("a matrix's proposals are collected as refs that apply exactly in another clone", async () => {
    const w = await project("gitlab");
    for (const CI_NODE_INDEX of ["1", "2"]) {
      await run(w, "many tasks", { TASK: hostile, CI_NODE_INDEX });
      w.sh("mv proposal-*.bundle ..");
    }
    await run(w, "collect", {}, "mv ../proposal-*.bundle .");
    await expectCollected(w);
  });
});
