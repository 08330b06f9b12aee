import { expect, test } from "vitest";
import { bash, done, dummyKey, say } from "../support/index.js";
import { forgeWorld, token } from "./forge.js";
import { readYaml, runAction } from "./runner.js";

async function onRunner() {
  const w = await forgeWorld();
  w.checkOutAsCi();
  for (const name of ["PROFFER_MODEL", "PROFFER_API_KEY"]) delete w.env[name];
  w.act = (script, inputs) => {
    w.gateway.script = script;
    return runAction(w, { task: "Task", model: "scripted", endpoint: w.gateway.url, "api-key": dummyKey, ...inputs });
  };
  return w;
}

test("the action takes a task to a pull request, with outputs and a summary, and text stays text", async () => {
  const w = await onRunner();
  w.write({ "left-by-a-step": "x" });
  const task = `--fix "$(touch ${w.dir}/ran)" \`touch ${w.dir}/ran\` '; exit 1\n@a.txt`;
  const answer = say("Title: Add b\nStatus: done\n::error::made up\n```\n![x](y)");
  const args = "--max-turns 5\r\n\n --append-system-prompt two words \n@a.txt";
  const { status, outputs, summary, log } = await w.act([bash("env; ls > b.txt"), answer], {
    task,
    args,
    verify: "true",
  });
  expect(outputs).toEqual({
    ...{ ref: w.proposals()[0], status: "proposal", "exit-code": "0" },
    ...{ url: `${w.forge.url}/acme/widgets/pull/1`, branch: w.forge.pulls[0].branch },
  });
  const [first, second] = w.gateway.requests;
  expect([status, first.said[0], first.headers["x-api-key"], w.exists(`${w.dir}/ran`)]).toEqual([
    0,
    task,
    dummyKey,
    false,
  ]);
  expect(first.system).toContain("two words");
  expect(first.said[1]).toContain("The attached file a.txt");
  expect(w.forge.git("show", `${outputs.branch}:b.txt`)).toBe("a.txt\nb.txt");
  expect(second.result).toContain("GITHUB_ACTIONS=true");
  for (const secret of [token, dummyKey]) expect(second.result + log + summary).not.toContain(secret);
  expect(summary).toContain(`- Opened ${outputs.url}`);
  expect(summary).toContain("::error::made up\n    ```\n![x](y)\n```");
  expect(log).toContain("\n::error::made up");
  expect(log.replace(/^::stop-commands::(\S+)\n.*?^::\1::\n/gms, "")).toBe("");
});

test("no input is spliced into a script, and the step of the model has no token", () => {
  const { steps } = readYaml("action.yml").runs;
  for (const { run = "" } of steps) expect(run).not.toContain("${{");
  expect(steps.map((step) => JSON.stringify(step).includes("inputs.token"))).toEqual([false, true, false, true, false]);
});

test("a run that fails its check is a draft and a failed step; so is a refused token, with the ref intact", async () => {
  const w = await onRunner();
  const failed = await w.act([bash("echo 1 > b"), ...Array(4).fill(done())], { verify: "false" });
  expect([failed.status, failed.outputs.status, w.forge.pulls[0].draft]).toEqual([6, "incomplete", true]);
  const refused = await w.act([bash("echo 2 > b"), done()], { token: "wrong" });
  expect([refused.status, refused.outputs.url, refused.outputs.ref]).toEqual([4, "", w.proposals()[1]]);
  expect(refused.summary).toContain("**Error:** ` Cannot read the remote origin");
});

test("on a pull request's own branch, it adds a commit to that pull request", async () => {
  const w = await onRunner();
  const { branch, url } = (await w.act([bash("echo 1 > b"), done("First")])).outputs;
  w.checkOutAsCi(branch);
  expect((await w.act([bash("echo 2 > c"), done("Second")], { branch })).outputs.url).toBe(url);
  expect(w.forge.git("log", "--format=%s", `main..${branch}`)).toBe("Second\nFirst");
});

test.each([
  ["a header", "git config http.https://forge.test/.extraheader 'AUTHORIZATION: basic ZHVtbXk='"],
  [
    "an included file",
    `git config -f ../included http.extraheader 'AUTHORIZATION: basic ZHVtbXk='
     git config "includeIf.gitdir:$PWD/.git.path" "$PWD/../included"`,
  ],
  ["a URL", "git remote add other https://dummy@forge.test/a/b"],
  ["an SSH key", "git config core.sshCommand 'ssh -i \"$RUNNER_TEMP/key\"'"],
])("a credential that the checkout left in %s stops it before any request", async (_, command) => {
  const w = await onRunner();
  w.sh(command);
  const { status, outputs, summary } = await w.act([]);
  expect([status, outputs.status, w.gateway.count]).toEqual([2, "error", 0]);
  expect(summary).toContain("persist-credentials: false");
});

test.each([
  [{ task: " " }, "The task is empty"],
  [{ publish: "yes" }, "pr, draft, branch, none"],
  [{ args: "--nonsense" }, "There is no flag --nonsense"],
])("the input %o is refused in the summary", async (inputs, words) => {
  const { status, summary } = await (await onRunner()).act([], inputs);
  expect([status, summary]).toEqual([2, expect.stringContaining(words)]);
});
