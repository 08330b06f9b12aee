import { expect, test } from "vitest";
import { bash, done, until, world } from "../support/index.js";
import { repositoryWith } from "../workspace/open-slot.js";
import { noticesOf, profferRefs } from "./promises.js";

const lines = "1\n2\n3\n4\n5\n6\n7\n8\n";
const identity =
  "export GIT_AUTHOR_NAME=A GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_NAME=A GIT_COMMITTER_EMAIL=a@example.com";
const commit = (name) => `echo ${name} > ${name}; git add ${name}; git commit -qm ${name}`;
const keptIn = (git) =>
  git("for-each-ref", "--format=%(refname)", "refs/proffer/agent/kept-*").split("\n").filter(Boolean);
const filesIn = (git) =>
  keptIn(git)
    .map((ref) => git("diff", "--name-only", `${ref}^`, ref).replaceAll("\n", " "))
    .sort();

async function after(script) {
  const { git, open } = repositoryWith({ a: lines, ".gitignore": "*.log\n" });
  const run = await open("run");
  run.sh(`${identity}; ${script}`);
  await run.deliver();
  return { git, ...run };
}

test.for([
  ["a stash with untracked files", "echo x >> a; echo n > n; git stash -qu", ["a n"]],
  ["two stashes", "echo x >> a; git stash -q; echo n > n; git stash -qu", ["a", "n"]],
  ["a stash with ignored files", "echo n > n; echo l > x.log; git stash -qa", ["n"]],
  ["another branch", `git switch -qc other; ${commit("b")}; ${commit("c")}; git switch -q -`, ["b c"]],
  [
    "a packed branch",
    `git switch -qc other; ${commit("b")}; git switch -q -; git reflog expire --expire=now --all; git gc -q`,
    ["b"],
  ],
  ["a detached HEAD", `git checkout -q --detach; ${commit("b")}; git checkout -q -`, ["b"]],
  ["a reset", `${commit("b")}; git reset -q --hard HEAD^`, ["b"]],
  ["a linked worktree", `git worktree add -q --detach ../tmp/w; cd ../tmp/w; ${commit("b")}`, ["b"]],
  ["a stash that was popped", "echo x >> a; git stash -q; git stash pop -q", []],
  ["a stash that was applied and edited", "echo x >> a; git stash -q; git stash apply -q; sed -i 1d a", []],
  ["commits that it went on from", `${commit("b")}; ${commit("c")}; rm b`, []],
  ["an amended commit", `${commit("b")}; echo other > b; git commit -qa --amend -m b`, []],
  ["a soft reset", `${commit("b")}; git reset -q --soft HEAD^`, []],
  ["a merged branch", `git switch -qc other; ${commit("b")}; git switch -q -; git merge -q other; rm b`, []],
  [
    "a rebased branch",
    `git switch -qc other; ${commit("b")}; git switch -q -; ${commit("c")}; git rebase -q HEAD other; rm b`,
    [],
  ],
])("what is kept after %s", async ([, script, expected]) => {
  const { git } = await after(script);
  expect(filesIn(git)).toEqual(expected);
  expect(git("log", "--all", "--name-only", "--format=")).not.toContain("x.log");
  git("fsck", "--strict", "--no-dangling");
});

test("kept work that the user has dropped does not come back with the next prompt", async () => {
  const { git, deliver, sh } = await after("echo x >> a; git stash -q");
  git("update-ref", "-d", keptIn(git)[0]);
  sh("echo later > later");
  await deliver();
  expect(keptIn(git)).toEqual([]);
});

test.for([
  ["FIFOs", "rm .git/HEAD .git/packed-refs; mkfifo .git/HEAD .git/packed-refs .git/objects/pack-x", ["a"]],
  [
    "a config that runs programs",
    "git config core.fsmonitor 'touch ../ran'; git config core.pager 'touch ../ran'",
    ["a"],
  ],
  ["alternates that lead nowhere", "echo /nowhere > .git/objects/info/alternates", ["a"]],
  ["a damaged pack", "mkdir -p .git/objects/pack; echo junk > .git/objects/pack/pack-1.pack", ["a"]],
  ["objects behind a symlink", "mv .git/objects ../tmp/o; ln -s ../../tmp/o .git/objects", []],
  ["empty objects", "find .git/objects/?? -type f -exec sh -c 'rm -f $0; : > $0' {} ';'", []],
  [
    "a forged object",
    `f() { echo .git/objects/\${1:0:2}/\${1:2}; }; cp -f $(f $(echo forged | git hash-object -w --stdin)) $(f $(git rev-parse stash:a))`,
    [],
  ],
])("the files are delivered from a .git with %s", async ([, damage, expected]) => {
  const { git, sh } = await after(`echo x >> a; git stash -q; echo n > n; ${damage}`);
  expect([git("show", "refs/proffer/agent/run:n"), filesIn(git)]).toEqual(["n", expected]);
  sh("test ! -e ../ran");
  git("fsck", "--strict", "--no-dangling");
});

test("Ctrl+C between stash and pop gives one proposal with all the work", async () => {
  const w = await world();
  w.gateway.script = [
    bash("echo two > a.txt; echo n > n; git stash -q && touch $TMPDIR/stashed && sleep 60; git stash pop"),
  ];
  const child = w.start(["-p", "Work"]);
  await until(() => w.sh(`ls ${w.data}/workspace/runs/*/tmp 2>/dev/null || true`).includes("stashed"));
  child.kill("SIGINT");
  const { status, stdout, stderr } = await child.finished;
  expect([status, w.proposals().length]).toEqual([130, 1]);
  expect(stdout).not.toContain("No changes.");
  expect(stderr).toContain("its work was stashed");
  await w.proffer(["agent", "apply", "last"]);
  expect([w.read("a.txt"), w.read("n")]).toEqual(["two\n", "n\n"]);
});

test("stashes are named, listed and applied with their exact bytes, also from a submodule", async () => {
  const w = await world({ files: { ".gitattributes": "f eol=crlf\n", f: "1\r\n" } });
  w.sh(`git init -q ../lib; (cd ../lib; echo s > s; git add s; git commit -qm s)
    git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm Lib; printf 'mine\\r\\n' >> f`);
  const run = await w.run([
    bash("printf '2\\r\\n' >> f; git stash -q; echo t > lib/s; git -C lib stash -q; echo n > n"),
    done(),
  ]);
  const { kept, proposal_ref } = run.result;
  expect(kept.map(({ what }) => what.split(":")[0])).toEqual(["a stash", "a stash in lib"]);
  const listed = JSON.parse((await w.proffer(["agent", "proposals", "list", "--json"])).stdout);
  for (const { ref } of kept) {
    expect(String(noticesOf(run))).toContain(ref);
    expect(listed.find((one) => one.ref === ref).state).toBe("applies");
    expect((await w.proffer(["agent", "apply", ref])).status).toBe(0);
  }
  expect([w.read("f"), w.read("lib/s")]).toEqual(["1\r\nmine\r\n2\r\n", "t\n"]);
  expect((await w.proffer(["agent", "proposals", "drop", "last", ...kept.map(({ ref }) => ref)])).stdout).toContain(
    proposal_ref,
  );
  expect([profferRefs(w), profferRefs(w, "lib")]).toEqual([[], []]);
});

test("a run whose only work is a stash does not say that there are no changes", async () => {
  const w = await world();
  w.gateway.script = [bash("echo two > a.txt; git stash -q"), done()];
  const { stdout } = await w.proffer(["-p", "Work"]);
  expect(stdout).toContain(`kept:     ${w.proposals()[0]}`);
  expect(stdout).not.toContain("No changes.");
});
