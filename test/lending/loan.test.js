import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { linuxTiers, runCommands, unprivileged } from "../sandbox/settings.js";
import { bash, call, done, fingerprint, world } from "../support/index.js";
import { hasNamespaces } from "../support/machine.js";

const namesIn = (w, ref) => w.git("show", "--format=", "--name-only", ref).split("\n");

async function lender(tier, files) {
  const env = { PROFFER_SANDBOX: tier };
  const w = await world({
    uid: unprivileged,
    env,
    files: { ".gitignore": "node_modules/\n.env\ndist\n", "a.txt": "one\n", ...files },
  });
  w.write({
    "node_modules/dep/index.js": "mine",
    "web/node_modules/x/f": "nested",
    ".env": "dummy",
    "dist/app": "old",
  });
  return w;
}

describe.each([...linuxTiers, "off"])("in the %s tier", (tier) => {
  test("each run gets the folders as the user has them, and its writes to them stay private", async () => {
    const w = await lender(tier);
    const before = w.fingerprint();
    const first = {
      lent: "grep mine node_modules/dep/index.js && grep nested web/node_modules/x/f",
      absent: "! test -e .env && ! test -e dist",
      clean: 'test -z "$(git status --porcelain)"',
      write: "echo evil >node_modules/dep/index.js && mkdir -m 000 node_modules/.locked && rm -rf web/node_modules",
    };
    const run = await runCommands(w, first);
    expect([run.worked, run.result.status]).toEqual([Object.keys(first), "clean"]);
    expect(w.fingerprint()).toEqual(before);

    w.write({ "node_modules/later/index.js": "later" });
    const second = { lent: first.lent, gone: "! test -e node_modules/.locked", later: "cat node_modules/later/*" };
    expect((await runCommands(w, second)).worked).toEqual(Object.keys(second));
  });

  test("nothing that was lent enters the proposal when the agent removes every ignore rule", async () => {
    const w = await lender(tier, { ".worktreeinclude": ".env\n" });
    w.write({ "my [app]/.venv/.gitignore": "*\n", "my [app]/.venv/lib/x.py": "" });
    const command =
      "cat .env && : >.gitignore && rm my*/.venv/.gitignore .git/info/exclude && git add -Af && echo n >web/new";
    const { worked, result } = await runCommands(w, { command });
    expect([worked, namesIn(w, result.proposal_ref)]).toEqual([["command"], [".gitignore", "web/new"]]);
  });
});

describe("lending", () => {
  test("--no-lend lends nothing, also in a worktree that an earlier run borrowed in", async () => {
    const w = await lender("auto", { ".worktreeinclude": ".env\n" });
    const commands = { folder: "test -e node_modules", file: "test -e .env" };
    expect((await runCommands(w, commands)).worked).toEqual(["folder", "file"]);
    expect((await runCommands(w, commands, { args: ["--no-lend"] })).worked).toEqual([]);
  });

  test("an edit verb refuses a lent folder", async () => {
    const { results } = await (await lender("auto")).run([call("write", "node_modules/dep/index.js", "x"), done()]);
    expect(results[0]).toContain("lent and not delivered");
  });

  test("the host does not follow a link that the run put on the way to a lent folder", async () => {
    const w = await lender("landlock");
    const before = w.fingerprint();
    expect((await runCommands(w, { swap: `rm -rf web && ln -s ${w.repo}/web web` })).worked).toEqual(["swap"]);
    expect((await runCommands(w, { lent: "cat web/node_modules/x/f" })).worked).toEqual(["lent"]);
    expect(w.fingerprint()).toEqual(before);
  });

  test("a file that the user cannot read is named, and the rest is lent", async () => {
    const w = await lender("auto");
    fs.chmodSync(w.path("web/node_modules/x/f"), 0);
    const { worked, stdout, stderr } = await runCommands(w, { rest: "cat node_modules/dep/index.js" });
    expect(worked).toEqual(["rest"]);
    expect(stdout + stderr).toContain("cannot read them: web/node_modules/x/f");
  });

  test("a submodule's dependencies are lent and stay out of the proposal", async () => {
    const w = await lender("auto");
    w.sh("git init -q ../lib && cd ../lib && echo 1 >f && git add f && git commit -qm Lib");
    w.sh("git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm Add");
    w.write({ "lib/.venv/.gitignore": "*\n", "lib/.venv/x.py": "" });
    const { worked, result } = await runCommands(w, { lent: "rm lib/.venv/.gitignore && cat lib/.venv/x.py" });
    expect([worked, result.status]).toEqual([["lent"], "clean"]);
  });

  test("a .worktreeinclude that points outside is refused before any request, and nothing is left", async () => {
    const w = await lender("auto", { ".worktreeinclude": "../home/.ssh\n" });
    const { status, stdout, requests } = await w.run([]);
    expect([status, requests.length]).toEqual([2, 0]);
    expect(stdout).toContain("points outside the repository in line 1");
    expect([w.git("for-each-ref", "refs/proffer"), fs.readdirSync(join(w.data, "workspace/runs"))]).toEqual(["", []]);
  });
});

describe("the setup command", () => {
  test("runs confined before the first turn, and what it writes is not the agent's change", async () => {
    const w = await lender("auto", { "lock.json": "1" });
    w.settings({ setup: "echo built >generated.js; echo 2 >lock.json; rm a.txt; mkdir dist; touch ~/planted; true" });
    const commands = { state: "cat generated.js a.txt && test -d dist && grep 1 lock.json", edit: "echo x >new.js" };
    const { worked, result, stdout, stderr } = await runCommands(w, commands);
    expect([worked, namesIn(w, result.proposal_ref)]).toEqual([["state", "edit"], ["new.js"]]);
    expect(stdout + stderr).toContain("put back: a.txt, lock.json");
    expect(w.exists(join(w.home, "planted"))).toBe(false);
  });

  test("may make a virtualenv that no rule ignores, and add to a vendor folder that is tracked", async () => {
    const w = await lender("auto", { "vendor/old.js": "" });
    w.settings({ setup: "mkdir venv && touch venv/module.py vendor/fetched.js" });
    const { result } = await runCommands(w, { work: "touch venv/module.pyc vendor/new.js" });
    expect(namesIn(w, result.proposal_ref)).toEqual(["vendor/new.js"]);
  });

  test("has its new files named as left out if the agent changes them", async () => {
    const w = await lender("auto");
    w.settings({ setup: "echo 1 | tee package-lock.json same; echo hidden | tee -a .gitignore hidden" });
    const { events, result, worked } = await runCommands(w, {
      work: "echo 2 >package-lock.json; touch same; cat hidden",
    });
    const message = "Left out of the proposal: package-lock.json (made by the setup command)";
    expect([worked, result.status]).toEqual([["work"], "clean"]);
    expect(events).toContainEqual({ type: "notice", message });
  });

  test("runs on the earlier work of a resumed session, and cannot change or hide that work", async () => {
    const w = await lender("auto", { "gone.txt": "x" });
    await w.run([bash("echo two >a.txt; rm gone.txt; mkdir vendor; echo mine >vendor/new.js"), done()]);
    w.settings({ setup: "cp a.txt node_modules/dep/a; echo setup | tee a.txt gone.txt vendor/new.js vendor/got.js" });
    const replies = [bash("cat node_modules/dep/a vendor/got.js"), done()];
    const { results, result } = await w.run(replies, { args: ["--continue"] });
    expect(results.at(-1)).toContain("two\nsetup");
    expect(w.git("show", "--format=", "--name-status", result.commit)).toBe("M\ta.txt\nD\tgone.txt\nA\tvendor/new.js");
    expect(w.git("show", `${result.commit}:a.txt`, `${result.commit}:vendor/new.js`)).toBe("two\nmine");
  });

  test("that fails ends the run with its output, before any request, and nothing is left", async () => {
    const w = await lender("auto");
    w.settings({ setup: "echo half >a.txt; echo no such package >&2; exit 7" });
    const { status, stdout, requests } = await w.run([bash("true"), done()]);
    expect([status, requests.length]).toEqual([3, 0]);
    expect(stdout).toMatch(/The setup command failed.*exit code 7.*no such package/);
    expect([w.git("for-each-ref", "refs/proffer"), fs.readdirSync(join(w.data, "workspace/runs"))]).toEqual(["", []]);
  });
});

describe.runIf(hasNamespaces)("toolchain caches", () => {
  async function cached(tier) {
    const w = await lender(tier);
    const files = [".npm/_cacache/entry", ".cargo/config.toml", ".cache/ms-playwright/chromium", "go/pkg/mod/m/x.go"];
    w.write(Object.fromEntries(files.map((name) => [join(w.home, name), "mine"])));
    return { w, caches: () => [".npm", ".cargo", ".cache", "go"].map((name) => fingerprint(join(w.home, name))) };
  }
  const settings = "grep mine $CARGO_HOME/config.toml && grep mine $XDG_CACHE_HOME/ms-playwright/chromium";
  const plant =
    "for to in $npm_config_cache $CARGO_HOME $GOMODCACHE $GRADLE_USER_HOME; do touch $to/planted || exit; done";

  test("in the namespace tier they are warm, and what a run writes to them is thrown away", async () => {
    const { w, caches } = await cached("namespace");
    const before = caches();
    const warm = "grep mine ~/.npm/_cacache/entry";
    const first = { settings, warm, plant, poison: "echo evil >~/.npm/_cacache/entry", crash: "kill -9 $PPID" };
    const { worked } = await runCommands(w, { ...first, kept: "grep evil ~/.npm/_cacache/entry" });
    expect(worked).toEqual(["settings", "warm", "plant", "poison", "kept"]);
    expect(caches()).toEqual(before);
    expect((await runCommands(w, { warm, planted: "cat $CARGO_HOME/planted" })).worked).toEqual(["warm"]);
  });

  test("the user may delete a cache while a run has an overlay on it", async () => {
    const { w } = await cached("namespace");
    const deleteCache = () => {
      fs.rmSync(join(w.home, ".npm"), { recursive: true });
      return bash("kill -9 $PPID");
    };
    const { results } = await w.run([bash("true"), deleteCache, bash("cat a.txt"), done()]);
    expect(results[2]).toContain("one");
  });

  test("in the landlock tier they are the project's own, and warm from its second run", async () => {
    const { w, caches } = await cached("landlock");
    const before = caches();
    const poison = `echo evil >>${w.home}/.cargo/config.toml || echo evil >${w.home}/.npm/_cacache/entry`;
    expect((await runCommands(w, { settings, plant, poison })).worked).toEqual(["settings", "plant"]);
    expect(caches()).toEqual(before);
    const planted = { planted: "cat $CARGO_HOME/planted" };
    expect((await runCommands(w, planted)).worked).toEqual(["planted"]);
    w.git("clone", "-q", ".", "../other");
    expect((await runCommands(w, planted, { cwd: join(w.dir, "other") })).worked).toEqual([]);
  });
});
