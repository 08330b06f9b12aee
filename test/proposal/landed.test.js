// Which proposals count as landed when they reached HEAD without `apply`.
import { expect, test } from "vitest";
import { serve } from "../control/served.js";
import { bash, done } from "../support/index.js";
import { landingWorld, numbered } from "./landing.js";

const files = { "a.txt": numbered(30), "b.txt": "b\n" };
const editLine = (number, text) => `sed -i '${number}s/.*/${text}/' a.txt`;
const refOf = (id) => `refs/proffer/agent/${id}`;
const take = (id) => `git cherry-pick -n ${refOf(id)}`;
const squash = (message = "Squashed", date = "") => `git add -A; ${date} git commit -qm '${message}'`;
const later = `${editLine(10, "later")}; git commit -qam Later`;
const secondsOf = (w, id) => Number(w.git("log", "-1", "--format=%ct", refOf(id)));
const dated = (seconds) => `GIT_AUTHOR_DATE='@${seconds} +0000' GIT_COMMITTER_DATE='@${seconds} +0000'`;

async function push(w, id) {
  w.sh("git init -q --bare -b main ../origin.git; git remote add origin ../origin.git; git push -q origin main");
  await w.exits(0, ["pr", id, "--push-only"]);
}

test.each([
  ["another file", "echo review >b.txt"],
  ["other lines of its file", editLine(25, "review")],
])("a squash that also changes %s has landed the proposal", async (_, review) => {
  const w = await landingWorld(files);
  const id = await w.propose(`${editLine(10, "agent")}; echo new >new.txt`);
  w.sh(`${take(id)}; ${review}; ${squash()}; ${later}`);
  expect(await w.states()).toEqual({ [id]: "applied" });
});

test("a squash that is older than the proposal's last save has landed it", async () => {
  const w = await landingWorld(files);
  const id = await w.propose(editLine(10, "agent"));
  w.sh(`${take(id)}; ${squash("Squashed", dated(secondsOf(w, id) - 86_400))}; ${later}`);
  expect(await w.states()).toEqual({ [id]: "applied" });
});

test.each([
  ["its trailer", (id) => `Proffer-Run: ${id}`],
  ["the pull request's description", (id) => `Written by \` model \` in proffer run \` ${id} \`.`],
])("a squash in which a reviewer reworded the change is known by %s", async (_, naming) => {
  const w = await landingWorld(files);
  const id = await w.propose(editLine(10, "agent"));
  await push(w, id);
  w.sh(`${editLine(10, "reworded")}; ${squash(`Squashed\n\n${naming(id)}`, dated(secondsOf(w, id) + 60))}`);
  expect(await w.states()).toEqual({ [id]: "applied" });
});

test("a cherry-pick whose conflict was resolved has landed the proposal", async () => {
  const w = await landingWorld(files);
  const id = await w.propose(editLine(10, "agent"));
  w.sh(`${editLine(10, "both")}; git commit -qa -C ${refOf(id)}`);
  expect(await w.states()).toEqual({ [id]: "applied" });
});

async function expectUnlanded(w, id) {
  expect(await w.states()).toEqual({ [id]: "conflicts" });
  await w.exits(0, ["proposals", "drop", "--applied"]);
  expect(w.proposals()).toHaveLength(1);
}

test.each([
  ["is not pushed", 0],
  ["is pushed after the merge", 1],
])("a follow-up that %s has not landed with the squash that names its run", async (_, pushes) => {
  const w = await landingWorld(files);
  const { remote } = await serve(w);
  const prompt = async (command) => {
    w.gateway.script = [bash(command), done()];
    return JSON.parse((await remote("send", "Edit", "--wait", "--json")).stdout.trim().split("\n").at(-1)).run_id;
  };
  const id = await prompt(editLine(10, "agent"));
  await push(w, id);
  expect(await prompt(editLine(10, "better"))).toBe(id);
  w.sh(`${editLine(10, "agent")}; ${squash(`Squashed\n\nProffer-Run: ${id}`, dated(secondsOf(w, id) + 60))}`);
  if (pushes) await w.exits(0, ["pr", id, "--push-only"]);
  await expectUnlanded(w, id);
});

test("a cherry-pick that leaves out a file has not landed the proposal", async () => {
  const w = await landingWorld(files);
  const id = await w.propose(`${editLine(10, "agent")}; echo new >new.txt`);
  w.sh(`git cherry-pick ${refOf(id)}; git rm -q new.txt; git commit -q --amend --no-edit; ${later}`);
  await expectUnlanded(w, id);
});

test("a proposal that landed and was reverted is open again, though its file has been edited since", async () => {
  const w = await landingWorld(files);
  const id = await w.propose(editLine(10, "agent"));
  w.sh(`git cherry-pick ${refOf(id)}; git revert --no-edit HEAD; ${editLine(25, "mine")}`);
  await expectUnlanded(w, id);
});

test("a commit from before the lines that a proposal takes out has not landed it", async () => {
  const w = await landingWorld(files);
  w.sh(`${editLine(10, "staged")}; git add -A; ${editLine(20, "debug")}`);
  const id = await w.propose(editLine(20, "line 20"));
  w.sh(`git commit -qm Staged; git commit -qam Debug; ${editLine(25, "mine")}`);
  await expectUnlanded(w, id);
});

test.each([
  ["only one of its files", `${editLine(10, "agent")}; echo B >b.txt`, editLine(10, "agent")],
  ["only one of its hunks", `${editLine(10, "agent")}; ${editLine(20, "more")}`, editLine(10, "agent")],
  ["the same line in another place", "sed -i '10a return' a.txt", "sed -i '20a return' a.txt"],
])("a commit with %s has not landed the proposal", async (_, proposed, committed) => {
  const w = await landingWorld(files);
  const id = await w.propose(proposed);
  w.sh(`${committed}; ${squash()}; ${later}`);
  await expectUnlanded(w, id);
});

test("a change that was made and reverted before the run has not landed the proposal that makes it again", async () => {
  const w = await landingWorld(files);
  w.sh(`${editLine(10, "agent")}; ${squash()}; git revert --no-edit HEAD`);
  const id = await w.propose(editLine(10, "agent"));
  w.sh(later);
  await expectUnlanded(w, id);
});
