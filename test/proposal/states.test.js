// What the list says of proposals that landed by other ways, conflict or overlap, and how two are compared.
import { expect, test } from "vitest";
import { bash, done } from "../support/index.js";
import { landingWorld, numbered } from "./landing.js";

const files = { "a.txt": numbered(30), "b.txt": "b\n" };
const editLine = (number, text) => `sed -i '${number}s/.*/${text}/' a.txt`;

test.each([
  ["a cherry-pick", (ref) => `git cherry-pick ${ref}`],
  ["a squashed pull request that lost its trailers", (ref) => `git cherry-pick -n ${ref} && git commit -qm Squashed`],
  ["a merged pull request", (ref) => `git merge -q --no-ff -m Merge ${ref}`],
])("a proposal that landed by %s is applied, though its lines have changed again", async (_, land) => {
  const w = await landingWorld(files);
  const [id, other] = [await w.propose(editLine(10, "agent")), await w.propose(editLine(10, " agent"))];
  w.sh(`${editLine(8, "near")}; git commit -qam Near; ${land(`refs/proffer/agent/${id}`)}`);
  w.sh(`${editLine(10, "later")}; git commit -qam Later`);
  expect(await w.states()).toEqual({ [id]: "applied", [other]: "conflicts" });
});

test.each([
  ["put back and edited elsewhere", "10s/.*/agent/", `git reset -q --hard; ${editLine(25, "mine")}`, "conflicts"],
  ["put back and edited elsewhere", "10a agent", `git reset -q --hard; ${editLine(25, "mine")}`, "conflicts"],
  ["edited elsewhere", "10s/.*/agent/", editLine(25, "mine"), "applied"],
  ["reworded", "10s/.*/agent/", editLine(10, "mine"), "applied"],
  ["reworded", "10a agent", editLine(11, "mine"), "applied"],
])("an applied file that was %s, after sed %s", async (_, change, then, state) => {
  const w = await landingWorld(files);
  const id = await w.propose(`sed -i '${change}' a.txt`);
  await w.exits(0, ["apply", id]);
  w.sh(then);
  expect(await w.states()).toEqual({ [id]: state });
  const refusal = await w.exits(4, ["apply", id]);
  expect(refusal).toContain(`You have applied ${id} before`);
  await w.exits(0, ["proposals", "drop", "--applied"]);
  expect(w.proposals()).toHaveLength(state === "applied" ? 0 : 1);
});

test("a proposal that deletes a file is open again once it is put back and that file is edited", async () => {
  const w = await landingWorld({ ...files, "old.txt": "old\n" });
  const id = await w.propose(`rm old.txt; ${editLine(10, "agent")}`);
  await w.exits(0, ["apply", id]);
  w.sh("git reset -q --hard; echo mine >>old.txt");
  expect(await w.states()).toEqual({ [id]: "conflicts" });
});

test("the hint to merge keeps the queue and the flags, and following it finishes the job", async () => {
  const w = await landingWorld(files);
  const ids = [await w.propose(editLine(1, "first")), await w.propose(editLine(20, "second"))];
  expect(await w.exits(4, ["apply", ...ids, "--commit"])).toContain("run the same command again with --3way.");
  expect(await w.exits(4, ["apply", ids[1]])).toContain(`run \`proffer apply ${ids[1]} --3way\`.`);
  await w.exits(0, ["apply", ...ids, "--commit", "--3way"]);
  expect(w.git("show", "HEAD:a.txt")).toBe(numbered(30, { 1: "first", 20: "second" }).trim());
});

test("the list tells which conflicts would merge, and which proposals overlap", async () => {
  const w = await landingWorld(files);
  const ids = [];
  for (const command of [editLine(1, "agent"), editLine(20, "agent"), "echo B >b.txt"])
    ids.push(await w.propose(command));
  w.sh(editLine(1, "mine"));
  const before = w.fingerprint();
  expect((await w.listed()).reverse()).toMatchObject([
    { state: "conflicts", mergeable: false, overlaps: [ids[1]] },
    { state: "conflicts", mergeable: true, overlaps: [ids[0]] },
    { state: "applies", mergeable: null, overlaps: [] },
  ]);
  expect(await w.exits(0, ["proposals"])).toContain("conflicts (--3way merges)");
  expect(w.fingerprint()).toEqual(before);
});

test("show --stat has no patch, and show A B leaves out what the user changed between the two", async () => {
  const w = await landingWorld(files);
  const one = await w.propose(`${editLine(5, "first")}; echo B >b.txt`);
  w.sh(`${editLine(25, "mine")}; echo own >own.txt`);
  const other = await w.propose(editLine(5, "second"));
  const stat = await w.exits(0, ["show", one, "--stat"]);
  expect([stat.includes("2 files changed"), stat.includes("@@")]).toEqual([true, false]);
  const { patch } = JSON.parse(await w.exits(0, ["show", one, other, "--json"]));
  expect(patch.match(/^[-+]\w.*/gm)).toEqual(["-first", "+second", "-B", "+b"]);
  expect(await w.exits(0, ["show", one, one])).toContain("the same changes");
});

test.each([
  ["merges", "git merge -q -m Merge other"],
  ["rebases", "echo own >own.txt && git add . && git commit -qm Own && git rebase -q other"],
  ["leaves a merge open", "git merge -q --no-ff --no-commit other"],
])("when the agent %s, the proposal says whose commits it holds, and --apply leaves it", async (_, command) => {
  const w = await landingWorld(files);
  w.sh("git switch -qc other; echo theirs >b.txt; git commit -qam 'Work on the other branch'; git switch -q main");
  const { result, events, results } = await w.run([bash(command), done()], { args: ["--apply"] });
  expect([results[0], result.applied]).toEqual([expect.stringMatching(/^exit code 0/), false]);
  const sentence = /include 1 commit that it did not write \(\w{7} Work on the other branch\)/;
  expect(events.map(({ message }) => message).join("\n")).toMatch(sentence);
  const next = await w.run([bash("echo more >more.txt"), done()], { args: ["--continue"] });
  expect(w.git("log", "-1", "--format=%B", next.result.commit)).toMatch(sentence);
});

test("an agent that only commits its own work gets no such remark", async () => {
  const w = await landingWorld(files);
  const id = await w.propose("echo B >b.txt && git commit -qam Own");
  expect(await w.exits(0, ["show", id])).not.toContain("did not write");
});
