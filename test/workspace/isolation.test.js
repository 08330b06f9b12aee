import { execFile } from "node:child_process";
import { chmodSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { changedIn, filesOf, noticesOf, profferRefs, propose, roundTrip } from "../proposal/promises.js";
import { bash, call, done, nobody, world } from "../support/index.js";
import { hasNamespaces } from "../support/machine.js";

const hooks = `pre-commit prepare-commit-msg commit-msg post-commit post-checkout post-merge post-rewrite
  post-index-change reference-transaction pre-auto-gc fsmonitor-watchman`.split(/\s+/);

test("no hook, monitor, signer, diff program or colour of the user's runs or matters", async () => {
  const w = await world({ files: { "a.txt": "one\n", ".gitattributes": "* diff=mine\n" } });
  const spy = `${w.dir}/spy`;
  w.write({ [spy]: `#!/bin/sh\necho "$0" >> ${w.dir}/ran\nexit 1\n`, "a.txt": "mine\n" });
  chmodSync(spy, 0o755);
  for (const hook of hooks) w.sh(`mkdir -p .git/hooks; cp ${spy} .git/hooks/${hook}`);
  for (const name of ["core.fsmonitor", "gpg.program", "diff.external", "diff.mine.textconv", "core.pager"]) {
    w.git("config", name, spy);
  }
  w.sh("git config commit.gpgSign true; git config color.ui always; git config user.useConfigOnly true");

  const { result } = await propose(w, "echo agent >> a.txt", { args: ["--diff"] });
  expect(result.patch).toMatch(/^diff --git a\/a.txt b\/a.txt\n.*\n\+agent\n$/s);
  for (const args of ["proposals list", "proposals show last", "apply last", "proposals drop last"]) {
    expect((await w.proffer(["agent", ...args.split(" ")])).status).toBe(0);
  }
  expect([w.read("a.txt"), w.exists("../ran")]).toEqual(["mine\nagent\n", false]);
});

test("a run from a git hook leaves the pending commit as it was", async () => {
  const w = await world();
  w.write({ "a.txt": "pending\n", ".git/hooks/pre-commit": `#!/bin/sh\nGIT_DIR=$PWD/.git node ${w.bin} -p Fix\n` });
  w.gateway.script = [bash("echo n > new.txt; git add -A; git commit -qm Private"), done()];
  w.sh("chmod +x .git/hooks/pre-commit; (git commit -qam Pending; echo $? > ../status) > ../log 2>&1 &");
  await expect.poll(() => w.exists("../status") && w.read("../status"), { timeout: 60_000 }).toBe("0\n");

  expect(w.git("log", "--format=%s", "--name-only", "-1")).toBe("Pending\n\na.txt");
  expect(w.git("status", "--porcelain")).toBe("");
  expect(changedIn(w, w.proposals()[0])).toEqual(["A new.txt"]);
});

test.each([
  ["commits and switches branch", "git commit -qam Mine; git switch -qc other"],
  ["resets its history", "git commit -qam Mine; git reset -q --soft HEAD^; git reset -q"],
  ["deletes .git", "rm -rf .git"],
  ["hides the file from its own git", "git update-index --assume-unchanged a.txt; echo '*' > .git/info/exclude"],
  [
    "sets a filter and a monitor",
    "git config filter.x.clean 'touch RAN'; git config core.fsmonitor 'touch RAN'; echo '* filter=x' > .git/info/attributes",
  ],
])("the proposal is right when the agent %s", async (_, script) => {
  const w = await world();
  const { ref } = await roundTrip(w, `echo two > a.txt; echo n > new; ${script.replaceAll("RAN", `${w.dir}/ran`)}`);
  expect(changedIn(w, ref)).toEqual(["M a.txt", "A new"]);
  expect(w.exists("../ran")).toBe(false);
});

test("a repository that the agent makes is delivered as files, and its config never runs", async () => {
  const w = await world();
  const nest = (path) =>
    `git init -q ${path}; echo x > ${path}/x; git -C ${path} config core.fsmonitor 'touch ${w.dir}/ran'`;
  const { ref } = await roundTrip(w, `rm a.txt; ${["a.txt", "lib", "lib/inner"].map(nest).join("; ")}`);
  expect(changedIn(w, ref)).toEqual(["D a.txt", "A a.txt/x", "A lib/inner/x", "A lib/x"]);
  expect(w.exists("../ran")).toBe(false);
});

test.each(["bin", "./bin", ""])("with %j on PATH, the host runs no program that the agent wrote", async (entry) => {
  const w = await world({ files: { ".gitignore": "node_modules\n" }, env: { PATH: `${entry}:${process.env.PATH}` } });
  w.write({ "node_modules/dep.js": "" });
  const plant = `mkdir bin; for name in {.,bin}/{git,find,xargs,sh}; do echo '#!/bin/sh' > $name; echo 'echo > ${w.dir}/ran' >> $name; chmod +x $name; done`;
  const { ref } = await propose(w, plant);
  await propose(w, "true");
  expect([changedIn(w, ref).length, w.exists("../ran")]).toEqual([8, false]);
});

test("what was ignored or lent stays out when the agent empties .gitignore", async () => {
  const w = await world({ files: { ".gitignore": "node_modules/\n.env\n", "pkg/.gitignore": "/dist\n" } });
  w.write({ "node_modules/dep/index.js": "1", ".env": "SECRET=1", [`${w.home}/.config/git/ignore`]: "*.swp\r\n" });
  const { ref } = await propose(
    w,
    "test ! -e .env; : > .gitignore; rm pkg/.gitignore; mkdir -p pkg/dist node_modules; touch .env pkg/dist/x node_modules/y a.swp kept",
  );
  expect(changedIn(w, ref)).toEqual(["M .gitignore", "A kept", "D pkg/.gitignore"]);
});

test("the rules of a .gitignore that is itself ignored count too", async () => {
  const w = await world();
  w.write({ ".gitignore": ".gitignore\n*.log\n", "out/.gitignore": "*\n", "odd/.gitignore/file": "" });
  for (const args of [[], [], ["--base", "HEAD"]]) {
    const { ref } = await propose(w, "mkdir out; touch out/built x.log kept", { args });
    expect([changedIn(w, ref), w.git("ls-tree", "-r", "--name-only", `${ref}^`)]).toEqual([["A kept"], "a.txt"]);
  }
});

test("a file that an edit verb wrote and that is ignored is named", async () => {
  const w = await world({ files: { ".gitignore": "*.log\n" } });
  const run = await w.run([call("write", "notes.log", "text"), done()]);
  expect([run.result.status, profferRefs(w)]).toEqual(["clean", []]);
  expect(noticesOf(run)).toContain("notes.log (ignored)");
});

test("the proposal is whole though the user edits, amends and prunes during the run", async () => {
  const w = await world({ files: { "a.txt": "one\n", "b.txt": "committed\n" } });
  w.sh("echo staged > staged.txt; git add staged.txt");
  const meanwhile = () => {
    w.sh(`git rm -qf staged.txt; echo later | tee a.txt > b.txt; git commit -qa --amend -m Other
      git reflog expire --expire=now --all; git gc -q --prune=now`);
    return bash("cat b.txt staged.txt >> a.txt");
  };
  const { result } = await w.run([bash("true"), meanwhile, done()]);

  w.sh("git gc -q --prune=now; git fsck --no-dangling");
  expect(changedIn(w, result.proposal_ref)).toEqual(["M a.txt"]);
  expect(w.git("show", `${result.proposal_ref}:a.txt`)).toBe("one\ncommitted\nstaged");
});

test("16 runs that start together give 16 right proposals", async () => {
  const w = await world();
  await propose(w, "true");
  w.gateway.script = ({ said, result }) => (result ? done() : bash(`echo > ${/file-\d+/.exec(said.join())}`));
  const names = Array.from({ length: 16 }, (_, at) => `file-${at}`);
  const runs = await Promise.all(names.map((name) => w.proffer(["-p", name, "--json"])));

  const refs = runs.map(({ stdout }) => JSON.parse(stdout.trim().split("\n").at(-1)).proposal_ref);
  expect(refs.map((ref) => ref && changedIn(w, ref))).toEqual(names.map((name) => [`A ${name}`]));
  expect(profferRefs(w).filter((ref) => ref.includes("/pin/"))).toEqual([]);
}, 180_000);

test("the next run sees nothing of what a run left in a pooled worktree", async () => {
  const w = await world({
    uid: nobody,
    files: { ".gitignore": "*.log\n", "a/x": "1", "b/x": "2", "c/x": "3", d: "4" },
  });
  const listing =
    "find . -name .git -prune -o -print | sort | xargs ls -ld | awk '{print $1, $2, $NF}'; cat */x d; git log --oneline; git stash list; ls -A $TMPDIR; find . -name .git";
  const clean = await propose(w, listing);
  const messy = await propose(
    w,
    `echo > x.log; echo s > d; git stash -q; git init -q a/nested; git init -q c; mkfifo a/.gitignore; ln d d2; chmod 600 d
     mv a t; mv b a; mv t b; mkdir -p locked/deep empty; echo kept > locked/deep/f; chmod 000 locked/deep/f locked/deep locked c
     echo > $TMPDIR/left`,
  );
  expect(changedIn(w, messy.ref)).toEqual(["M a/x", "M b/x", "A d2", "A locked/deep/f"]);

  expect((await propose(w, listing)).output).toBe(clean.output);
  expect(
    readdirSync(`${w.data}/workspace/pool`).map((pool) => readdirSync(`${w.data}/workspace/pool/${pool}`).length),
  ).toEqual([1]);
});

test.each([
  [
    "the ref cannot be written",
    "mkdir -p .git/refs/proffer/agent; chmod a-w .git/refs/proffer/agent",
    "chmod u+w .git/refs/proffer/agent",
  ],
  ["no object can be written", "chmod -R a-w .git/objects", "chmod -R u+w .git/objects"],
])("when %s the run exits 3, and its worktree is named and can be rescued", async (_, obstruct, fix) => {
  const w = await world({ uid: nobody });
  const { status, stderr, result } = await w.run([bash("echo work > a.txt"), () => w.sh(obstruct) || done()]);
  expect(status).toBe(3);
  expect(stderr).toContain(result.worktree);
  expect(Object.keys(filesOf(result.worktree))).toEqual(["a.txt"]);

  await w.proffer(["workspace", "gc"]);
  expect(w.exists(result.worktree)).toBe(true);
  w.sh(fix);
  await w.proffer(["workspace", "gc"]);
  expect([w.git("show", `${w.proposals()[0]}:a.txt`), w.exists(result.worktree)]).toEqual(["work", false]);
});

test("a pooled worktree does not depend on objects that the user has pruned", async () => {
  const w = await world({ files: { ".gitattributes": "f eol=crlf\n", f: "1\r\n" } });
  const args = ["--no-session"];
  await propose(w, "printf '2\\r\\n' >> f", { args });
  await w.proffer(["agent", "apply", "last"]);
  w.sh(`touch -t 202001010000 f; git commit -qam Applied; rm -rf ${w.data}`);
  await propose(w, "true", { args });
  await w.proffer(["agent", "proposals", "drop", "last"]);
  w.git("gc", "-q", "--prune=now");

  await roundTrip(w, "printf '3\\r\\n' >> f", { args });
});

test("a run does not depend on the unreachable objects that held a file's exact bytes at its start", async () => {
  const w = await world({ files: { ".gitattributes": "f eol=crlf\n", f: "1\r\n" } });
  w.git("hash-object", "-w", "--no-filters", "f");
  const prune = () => w.git("gc", "-q", "--prune=now") || bash("printf '2\\r\\n' >> f");
  await w.run([bash("true"), prune, done()]);
  expect([(await w.proffer(["agent", "apply", "last"])).status, w.read("f")]).toEqual([0, "1\r\n2\r\n"]);
});

test("a tracked folder that cannot be read refuses a pooled run too, and its old files are not used", async () => {
  const w = await world({ uid: nobody, files: { "a/x": "old" } });
  await sleep(2100);
  await propose(w, "true");
  w.sh("echo new > a/x; chmod 000 a");
  expect(await w.run([done()])).toMatchObject({ status: 2, stderr: expect.stringMatching(/permission denied/i) });
});

test("a change of many files arrives as one pack", async () => {
  const w = await world();
  const { result } = await roundTrip(w, "for n in $(seq 300); do echo $n > file-$n; done");
  expect(result.stat).toContain("300 files changed");
  // Three loose objects are the user's, and four are the record for `undo`.
  expect(w.git("count-objects", "-v")).toMatch(/^count: 7\n.*\npacks: 1\n/s);
});

test.runIf(hasNamespaces)("when the disk fills the run exits 3, and gc saves its work once there is room", async () => {
  const w = await world();
  w.gateway.script = [bash("for n in $(seq 300); do echo $n > file-$n; done"), done()];
  // The small file system lasts as long as the run's mount namespace.
  const script = `mount -t tmpfs -o size=4k tmpfs .git/objects/pack && exec node ${w.bin} -p Task </dev/null`;
  const run = promisify(execFile)("unshare", ["-rm", "sh", "-c", script], { cwd: w.repo, env: w.env });
  await expect(run).rejects.toMatchObject({ code: 3, stderr: expect.stringMatching(/No space left.*is kept in \//s) });

  await w.proffer(["workspace", "gc"]);
  expect(changedIn(w, w.proposals()[0])).toHaveLength(300);
});
