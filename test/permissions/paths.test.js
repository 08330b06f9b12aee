import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { editor } from "../acp/host.js";
import { byTask, noticesOf, skillFile } from "../customising/helpers.js";
import { bash, call, calls, done, say, until } from "../support/index.js";
import { linuxTiers } from "../support/machine.js";
import { changesOf, claudeSettings, everythingSent, guarded, shell } from "./helpers.js";

const deny = ["Read(./private/**)", "Read(./.env)"];
/** No rule can tell from this command's text which file it opens. */
const script = (code) => shell(`node -e '${code}'`);
const opening = (path) => script(`console.log(fs.readFileSync("${path}", "utf8"))`);
const writing = (path) =>
  script(`fs.mkdirSync(path.dirname("${path}"), {recursive: true}); fs.writeFileSync("${path}", "new")`);

describe.each(linuxTiers)("in the %s tier", (tier) => {
  const env = { PROFFER_SANDBOX: tier };

  test("a denied file reaches the model by no verb, command, import or subagent", async () => {
    const files = {
      "CLAUDE.md": "@private/plan.js\n@docs.md\n",
      "docs.md": "House rules.\n",
      ".worktreeinclude": ".env\n",
      ".claude/skills/ship/SKILL.md": skillFile("ship", "Ships"),
      ".claude/skills/ship/a.pem": "classified\n",
    };
    const w = await guarded({ deny: [...deny, "Read(*.pem)", "Read(~/diary/**)"] }, { files, env });
    w.sh("ln -s private/plan.js link.js; echo '// classified too' >>private/plan.js; echo two >>a.txt");
    w.commit("Second");
    w.write({ ".env": "classified\n", "private/new.txt": "classified\n", [join(w.home, "diary/a")]: "classified\n" });
    const blob = w.git("rev-parse", "HEAD:private/plan.js");
    const refused = [
      ["read", "private/plan.js"],
      ["read", "link.js"],
      ["read", w.path(".env")],
      ["read", join(w.home, "diary/a")],
      ["ls", "private"],
      ["search", "plan", "private"],
      ["outline", "private/plan.js"],
      ["skill", "ship", "a.pem"],
      ["git", "show", "HEAD:private/plan.js"],
      ["git", "show", blob],
      ["git", "blame", "HEAD", "--", "private/plan.js"],
      ["git", "log", "-L1,3:private/plan.js"],
      ["git", "log", "-pa"],
      ["git", "show", "--text"],
      shell("cat private/plan.js"),
      shell("git show HEAD:private/plan.js"),
    ];
    const others = [
      ["git", "log", "-p"],
      shell("git log -p; git grep -h plan HEAD; git status --short; grep -r plan ."),
      ["search", "plan"],
      ["search", "lassif", w.home],
      ["read", "launchPlan"],
      ["semantic-search", "launch plan"],
      ...["private/plan.js", "private/new.txt", ".env"].flatMap((name) => [opening(name), opening(w.path(name))]),
      opening(join(w.home, "diary/a")),
      ["delegate", "Look"],
    ];
    const run = await w.run(
      byTask({
        Fix: [calls(...refused, ...others), done()],
        Look: [calls(["read", "private/plan.js"], opening(w.path("private/plan.js"))), say("Nothing.")],
      }),
      { task: "Fix `launchPlan` in private/plan.js" },
    );
    expect(everythingSent(run)).not.toContain("classified");
    expect(everythingSent(run)).toContain("your copy lacks them");
    expect(run.requests[0].system).toContain("House rules.");
    expect(refused.filter((_, at) => !run.results[at].includes("permission rule"))).toEqual([]);
    for (const at of [0, 1]) expect(run.results[refused.length + at]).toContain("+two");
    expect(noticesOf(run)).toMatch(/private \(a permission rule denies it; that is advisory for what git has stored/);
    expect(run.result).toMatchObject({ status: "clean", proposal_ref: null });
  });

  test("a proposal neither changes nor deletes a denied file, and apply leaves it as the user has it", async () => {
    const files = { "config/key.pem": "classified\n", "gen/a.js": "a\n", "gen/b.js": "b\n", "gen/c.js": "c\n" };
    const w = await guarded({ deny: [...deny, "Read(*.pem)", "Edit(/gen/**)"] }, { files, env });
    w.write({ "private/plan.js": "classified, and not committed\n" });
    const edits = [
      ["write", "private/plan.js", "x"],
      ["replace", "gen/a.js", "a", "x"],
      ["patch", "--- a/gen/b.js\n+++ /dev/null\n"],
      shell("echo x >gen/a.js"),
    ];
    const run = await w.run([
      calls(
        ...edits,
        ["read", "gen/a.js"],
        ...["private/plan.js", "gen/a.js", "gen/new.js", "config", "a.txt"].map(writing),
        script('fs.rmSync("gen/b.js"); fs.utimesSync("gen/c.js", 1, 1)'),
        shell("git add -A; git commit -qm Mine"),
      ),
      done(),
    ]);
    expect(edits.filter((_, at) => !run.results[at].includes("denies it"))).toEqual([]);
    expect(everythingSent(run)).toContain("The user denies Edit(/gen/**).");
    expect(run.results[edits.length]).toMatch(/^1\sa$/);
    expect(changesOf(w, run.result.proposal_ref)).toEqual(["M\ta.txt"]);
    expect(w.git("diff", "--name-status", "HEAD", run.result.proposal_ref)).toBe("M\ta.txt");
    const leftOut = /Left out of the proposal: .*/.exec(noticesOf(run))[0].match(/\S+(?= \(a permission)/g);
    expect(leftOut.sort()).toEqual(["config", "gen/a.js", "gen/b.js", "gen/new.js", "private/plan.js"]);
    expect((await w.proffer(["apply", "last"])).status).toBe(0);
    expect(w.git("status", "--short")).toBe(" M a.txt\n M private/plan.js");
    expect(w.read("private/plan.js")).toBe("classified, and not committed\n");
  });

  test("in an editor's folder the verbs refuse, git sees no deletion, and what is advisory is said", async () => {
    const w = await guarded({ deny: [...deny, "Edit(a.txt)"] }, { env });
    w.write({ ".env": "classified\n" });
    const verbs = [
      ["read", ".env"],
      ["search", "lassif"],
      ["search", "-g", "*", "lassif"],
      ["read", "launchPlan"],
      ["git", "show"],
    ];
    w.gateway.script = [
      calls(...verbs, ["write", "a.txt", "x"], shell("git status --short")),
      calls(opening(".env"), writing("a.txt")),
      say("Done."),
    ];
    const host = await editor(w);
    await host.prompt(await host.open());
    const [, second, third] = w.gateway.requests;
    expect(second.results.join()).not.toContain("classified");
    expect(second.results.slice(-2)).toEqual([expect.stringContaining("denies it"), "exit code 0"]);
    const said = host.updates("agent_thought_chunk").map(({ content }) => content.text);
    const outcome = [third.results.join().includes("classified"), w.read("a.txt"), said.join("").match(/still .*/g)];
    expect(outcome).toEqual(
      tier === "namespace"
        ? [false, "one\n", ["still read: private"]]
        : [true, "new", ["still read: .env, private", "still change: .env, a.txt, private"]],
    );
  });
});

test("a rule that is added or removed between runs counts at once, with --base and in a submodule too", async () => {
  const w = await guarded({});
  w.sh(`git init -q ../inner; (cd ../inner; echo classified >key.pem; echo b >b.txt; git add .; git commit -qm One)
    git -c protocol.file.allow=always submodule -q add ../inner inner; git commit -qm Inner`);
  const listing = shell("find . -name .git -prune -o -name '*.pem' -print -o -name plan.js -print | sort");
  const run = (args) => w.run([calls(listing, writing("inner/b.txt")), done()], { args });
  const all = "exit code 0\n./inner/key.pem\n./private/plan.js";
  expect((await run()).results[0]).toBe(all);
  w.settings({ permissions: { deny: [...deny, "Read(*.pem)"] } });
  for (const args of [[], ["--base", "HEAD"]]) {
    const { results, result } = await run(args);
    expect([results[0], result.patch.match(/^diff --git \S+/gm)]).toEqual([
      "exit code 0",
      ["diff --git a/inner/b.txt"],
    ]);
  }
  w.settings({});
  expect((await run()).results[0]).toBe(all);
});

test.each(["Read", "Edit"])(
  "earlier work on files that %s has denied since stays in its proposal alone",
  async (tool) => {
    const w = await guarded({});
    const mine = { "private/plan.js": "mine\n", "private/draft.txt": "mine\n" };
    w.write(mine);
    const edits = [...Object.keys(mine), "private/new.txt"].map((path) => ["write", path, "by the agent\n"]);
    const { proposal_ref } = (await w.run([calls(...edits, ["write", "b.txt", "b\n"]), done()])).result;
    w.settings({ permissions: { deny: [`${tool}(./private/**)`] } });
    const run = await w.run([calls(shell("grep -rl 'by the agent' . --exclude-dir=.git")), done()], {
      args: ["--continue"],
    });
    expect(run.results.at(-1)).toBe("exit code 1");
    expect(noticesOf(run)).toContain(
      `stay only in ${proposal_ref}: private/draft.txt, private/new.txt, private/plan.js`,
    );
    expect(noticesOf(run)).not.toContain("conflict");
    expect(changesOf(w, run.result.proposal_ref)).toEqual(["A\tb.txt"]);
    expect((await w.proffer(["apply", "last"])).status).toBe(0);
    expect(Object.keys(mine).map((path) => w.read(path))).toEqual(Object.values(mine));
    expect(changesOf(w, proposal_ref)).toHaveLength(4);
  },
);

test("apply --verify checks the whole proposal, even where a rule has denied edits since", async () => {
  const w = await guarded({});
  await w.run([call("write", "a.txt", "two\n"), done()]);
  w.settings({ permissions: { deny: ["Edit(a.txt)"] } });
  expect((await w.proffer(["apply", "last", "--verify", "grep two a.txt"])).status).toBe(0);
});

test("the rescue of a killed run keeps to the rules that it began with", async () => {
  const w = await guarded({ deny: [...deny, "Edit(a.txt)"] });
  w.gateway.script = [calls(...["a.txt", "b.txt", "private/plan.js"].map(writing)), () => new Promise(() => {})];
  const child = w.start(["-p", "Go"]);
  await until(() => w.gateway.requests.length === 2);
  child.kill("SIGKILL");
  await child.finished;
  await until(async () => (await w.proffer(["workspace", "gc"])) && w.proposals().length > 0);
  expect(changesOf(w, w.proposals()[0])).toEqual(["A\tb.txt"]);
});

test("a denied file is not attached, reviewed or resolved", async () => {
  const w = await guarded({ deny });
  const attached = await w.proffer(["-p", "Explain", "@private/plan.js"]);
  expect(attached).toMatchObject({ status: 2, stderr: expect.stringContaining("Read(./private/**) denies it") });
  w.sh("git switch -qc topic; echo classified >>private/plan.js; echo two >>a.txt; git commit -qam Two");
  const review = everythingSent(await w.run([say("No findings.")], { command: ["review", "main"] }));
  expect([review.includes("+two"), review.includes("classified")]).toEqual([true, false]);
  w.sh("git switch -q main; echo other >>private/plan.js; git commit -qam Other; git merge topic || true");
  expect(await w.proffer(["resolve"])).toMatchObject({ status: 2, stderr: expect.stringContaining("yourself") });
});

test("commands keep installed packages and the system's files, and the run says that those rules are advisory", async () => {
  const w = await guarded(
    { deny: ["Read(node_modules/**)", "Read(//etc/passwd)"] },
    { files: { "package.json": "{}" } },
  );
  w.write({ "node_modules/x/index.js": "console.log(6 * 7)" });
  const run = await w.run([calls(["read", "node_modules/x/index.js"], script('require("x")')), done()]);
  expect(run.results).toEqual([expect.stringContaining("denies it"), "exit code 0\n42"]);
  expect(noticesOf(run)).toMatch(/advisory here, since a command can still read: node_modules, \S*\/etc\/passwd/);
});

test("without a sandbox the verbs still refuse, and the run says what a command can read", async () => {
  const w = await guarded({});
  const diary = join(w.dir, "diary");
  w.write({ [join(diary, "a {1}.txt")]: "classified\n", [join(diary, "b.md")]: "not classed\n" });
  w.write({ ".claude/settings.json": claudeSettings({ deny: [`Read(/${diary}/*.txt)`] }) });
  const run = await w.run([call("search", "class", diary), bash("true"), done()], { args: ["--no-sandbox"] });
  expect([run.results[0].includes("classified"), run.results[0].includes("not classed")]).toEqual([false, true]);
  expect(noticesOf(run)).toContain(`a command can still read: ${diary}/a {1}.txt`);
});
