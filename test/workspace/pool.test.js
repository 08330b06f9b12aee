import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { shellWord } from "../../src/base/text.ts";
import { has } from "../support/machine.js";
import { fingerprint } from "../support/world.js";
import { clear, edit, gitStep, path, setting, steps } from "./arbitraries.js";
import { repositoryWith } from "./open-slot.js";

const word = path.map(shellWord);
const userStep = fc.oneof(
  fc.constantFrom(
    "git ls-files -z | git update-index -z --assume-unchanged --stdin",
    "git ls-files -z a | git update-index -z --skip-worktree --stdin",
    "echo '/a' > .gitignore",
    "rm -f .gitignore",
    "git stash -q",
    "git status",
    "git gc -q --prune=now",
    ": > empty; git add -N empty",
  ),
  fc.tuple(word, word).map(([from, to]) => `mv ${from} ${to}`),
);
const mess = fc.oneof(
  fc.tuple(word, word).map(([one, other]) => `mv ${one} t && mv ${other} ${one}; mv t ${other}`),
  word.chain((at) =>
    fc.constantFrom(
      ...[`chmod 700 ${at}/.`, `git init -q ${at}`, `mkdir -p ${at}/empty`],
      ...[`clear ${at}; mkfifo ${at}`, `clear ${at}; ln -s "$HOME/repository" ${at}`],
    ),
  ),
);

/** A step that the state does not allow is left out. */
const attempt = (cwd, home, lines) =>
  execFileSync(
    "bash",
    ["-c", [clear, 'git() { command git -c user.name=U -c user.email=u@u "$@"; }', ...lines, "true"].join("\n")],
    {
      cwd,
      env: { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1" },
      stdio: "ignore",
    },
  );

function worktreeOf({ slot, baseline: { rawTree } }) {
  const entries = Object.entries(fingerprint(slot.tree)).filter(([name]) => !/^\.git(\/|$)/.test(name));
  const linked = execFileSync("find", [".", "-type", "f", "-links", "+1"], { cwd: slot.tree, encoding: "utf8" });
  return { rawTree, entries, linked };
}

test("whatever the user and the last run did, a pooled worktree and its baseline are those of a new one", async () => {
  const round = fc.tuple(steps(edit, edit, gitStep, userStep), steps(edit, mess), fc.boolean());
  const property = fc.asyncProperty(
    fc.array(setting, { maxLength: 1 }),
    fc.array(round, { minLength: 3, maxLength: 3 }),
    async (settings, rounds) => {
      const { home, root, open } = repositoryWith({ "a/a": "1\n", "a/b c/a": "2\n", "b c/a": "3\n", "-d": "4\n" });
      attempt(root, home, settings);
      for (const [at, [user, agent, aged]] of rounds.entries()) {
        attempt(root, home, user);
        const before = fingerprint(root);
        // What has only just changed is looked at again, which would hide a fault in all the rest.
        if (aged) vi.setSystemTime(Date.now() + 5000);
        const fresh = await open(`new-${at}`, "no-pool");
        const pooled = await open(`pooled-${at}`).finally(() => vi.useRealTimers());
        expect(worktreeOf(pooled)).toEqual(worktreeOf(fresh));
        expect(pooled.baseline.tree).toBe(fresh.baseline.tree);
        expect([fingerprint(root), await pooled.deliver()]).toEqual([before, null]);
        attempt(pooled.slot.tree, home, agent);
        if (aged) fs.utimesSync(pooled.slot.path("inventory"), new Date(), new Date(Date.now() + 5000));
        else attempt(pooled.slot.tree, home, ['find . -type f -exec chmod go-r {} +; ln -f -- -d "$HOME/link"']);
        pooled.slot.recycle(`${home}/pool`);
      }
    },
  );
  await fc.assert(property, {
    endOnFailure: true,
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.RUNS ?? 15),
  });
}, 900_000);

test("a pooled start leaves alone the files that have not changed", async () => {
  const { home, root, open } = repositoryWith({ "a/stays": "1", "a/edited": "2", "b/changed": "3" });
  const changedAt = ({ slot }) => fs.statSync(`${slot.tree}/a/stays`, { bigint: true }).ctimeNs;
  const first = await open("first");
  const written = changedAt(first);
  first.sh("echo more >> a/edited");
  first.slot.recycle(`${home}/pool`);
  fs.writeFileSync(`${root}/b/changed`, "4");

  const second = await open("second");
  expect([changedAt(second), second.read("a/edited"), second.read("b/changed")]).toEqual([written, "2", "4"]);
});

test("a folder that has become a symlink is never swept through", async () => {
  const { home, root, open } = repositoryWith({ "a/b/file": "1" });
  fs.mkdirSync(`${home}/outside/b`, { recursive: true });
  fs.writeFileSync(`${home}/outside/b/precious`, "");
  for (const run of ["first", "second", "third"]) {
    (await open(run)).slot.recycle(`${home}/pool`);
    attempt(root, home, ['rm -r a; ln -s "$HOME/outside" a']);
  }
  expect(fs.readdirSync(`${home}/outside/b`)).toEqual(["precious"]);
});

test.runIf(has("setfacl")).each([".", "a"])("a default ACL on %s does not reach the next run", async (folder) => {
  const { home, open } = repositoryWith({ "a/file": "1" });
  const first = await open("first");
  first.sh(`setfacl -d -m u::r-x,g::rwx,o::rwx ${folder}`);
  first.slot.recycle(`${home}/pool`);
  const probe = `touch ${folder}/new; stat -c %a ${folder}/new`;
  expect((await open("pooled")).sh(probe)).toBe((await open("new", "no-pool")).sh(probe));
});

test("a pooled worktree follows the present umask", async () => {
  const { home, open } = repositoryWith({ "a/file": "1" });
  const usual = process.umask(0o077);
  (await open("first").finally(() => process.umask(usual))).slot.recycle(`${home}/pool`);
  expect(worktreeOf(await open("pooled"))).toEqual(worktreeOf(await open("new", "no-pool")));
});

test("many changes since the last run are all taken, as few are", async () => {
  const names = Array.from({ length: 400 }, (_, at) => `d${at % 7}/f${at}`);
  const { home, root, open } = repositoryWith(Object.fromEntries(names.map((name) => [name, name])));
  (await open("first")).slot.recycle(`${home}/pool`);
  attempt(root, home, ["for f in d[0-5]/*; do echo more >> $f; done; rm -r d6; git add d0"]);
  const [pooled, fresh] = [await open("pooled"), await open("new", "no-pool")];
  expect([worktreeOf(pooled), pooled.baseline.tree]).toEqual([worktreeOf(fresh), fresh.baseline.tree]);
  expect([pooled.read("d1/f1"), fs.existsSync(`${pooled.slot.tree}/d6`)]).toEqual(["d1/f1more\n", false]);
});
