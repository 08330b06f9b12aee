// Taking a part of a proposal, and taking an apply back.
import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { bash, done } from "../support/index.js";
import { landingWorld, numbered } from "./landing.js";

const files = { "a.txt": "a\n", "b.txt": "b\n", "docs/c.txt": "c\n", "long.txt": numbered(40) };
const editAll = "echo A >a.txt; echo B >b.txt; echo C >docs/c.txt; echo new >docs/new.txt";

test("what is left out is rejected: the model is told, no follow-up brings it back, and the ref keeps it", async () => {
  const w = await landingWorld(files);
  const id = await w.propose(editAll);
  expect(await w.exits(0, ["apply", id, "--only", "docs", "--only", "a.txt", "--except", "docs/new.txt"])).toContain(
    "Rejected, in whole or in part: b.txt, docs/new.txt.",
  );
  expect(w.git("status", "--short")).toBe(" M a.txt\n M docs/c.txt");
  expect(await w.listed()).toMatchObject([{ state: "applied", rejected: ["b.txt", "docs/new.txt"] }]);

  const next = await w.run([bash("cat b.txt; echo more >>a.txt"), done()], { args: ["--continue"] });
  expect(next.results.at(-1)).toBe("exit code 0\nb");
  expect(JSON.stringify(next.requests[0].body.messages)).toContain("rejected all or some of your changes to: b.txt");
  expect(w.git("diff", "--name-only", `${next.result.commit}^!`)).toBe("a.txt");

  await w.exits(0, ["apply", id, "--only", "b.txt"]);
  expect(w.read("b.txt")).toBe("B\n");
  expect((await w.listed()).at(-1).rejected).toEqual(["docs/new.txt"]);
});

test.each([
  ["in the files", "true", []],
  ["as a commit", "git add . && git commit -qm Mine", ["--commit"]],
])("the rest can be taken %s after the part that was taken has been edited further", async (_, then, flags) => {
  const w = await landingWorld(files);
  const id = await w.propose(editAll);
  await w.exits(0, ["apply", id, "--except", "b.txt"]);
  w.sh(`echo further >a.txt; echo further >>docs/new.txt; ${then}`);
  await w.exits(0, ["apply", id, ...flags]);
  expect(["a.txt", "b.txt", "docs/new.txt"].map((path) => w.read(path))).toEqual([
    "further\n",
    "B\n",
    "new\nfurther\n",
  ]);
  expect((await w.listed())[0].rejected).toBeUndefined();
  expect(w.git("status", "--short", "b.txt")).toBe(flags.length > 0 ? "" : " M b.txt");
});

test.each([
  ["a deletion", "rm a.txt", "a.txt"],
  ["a new mode", "chmod +x a.txt", "a.txt"],
  ["a change to a binary file", "printf '\\0agent' >data.bin", "data.bin"],
  ["a new order of lines", "sort -ro long.txt long.txt", "long.txt"],
])("%s that was taken, put back and then edited does not pass for applied", async (_, change, path) => {
  const w = await landingWorld({ ...files, "data.bin": "\0data" });
  const id = await w.propose(`${change}; echo B >b.txt`);
  await w.exits(0, ["apply", id, "--except", "b.txt"]);
  w.sh(`git reset -q --hard; echo mine >>${path}`);
  expect(await w.exits(4, ["apply", id])).toContain(`${path} has changed`);
  await w.exits(0, ["apply", id, "--except", path]);
  expect(w.read("b.txt")).toBe("B\n");
});

test("a part that was taken, put back and then edited is merged in again", async () => {
  const w = await landingWorld(files);
  const id = await w.propose("sed -i s/'line 30'/thirty/ long.txt; echo B >b.txt");
  await w.exits(0, ["apply", id, "--except", "b.txt"]);
  w.write({ "long.txt": numbered(40, { 1: "mine" }) });
  expect(await w.exits(4, ["apply", id])).toContain("long.txt has changed");
  await w.exits(0, ["apply", id, "--3way"]);
  expect(w.read("long.txt")).toBe(numbered(40, { 1: "mine", 30: "thirty" }));
});

test("if the rest conflicts, the hint does not send the user to resolve, which would refuse", async () => {
  const w = await landingWorld(files);
  const id = await w.propose(editAll);
  await w.exits(0, ["apply", id, "--except", "b.txt"]);
  w.write({ "b.txt": "mine\n" });
  const refusal = await w.exits(4, ["apply", id, "--3way"]);
  expect(refusal).toContain(`You have applied ${id} before, in part. To keep your version of a file`);
  expect(refusal).not.toContain("proffer resolve");
});

test("paths count from the user's folder, and one that the proposal does not touch is refused", async () => {
  const w = await landingWorld(files);
  const id = await w.propose(editAll);
  const before = w.fingerprint();
  for (const flag of ["--only", "--except"])
    expect(await w.exits(2, ["apply", id, flag, "long.txt"])).toContain('does not touch "long.txt"');
  expect(await w.exits(2, ["apply", id, "--except", "."])).toContain("no change");
  await w.exits(2, ["apply", id, "--only", ""]);
  expect(w.fingerprint()).toEqual(before);
  await w.exits(0, ["apply", id, "--only", "./c.txt", "--only", "../b.txt"], { cwd: "docs" });
  expect(w.git("status", "--short")).toBe(" M b.txt\n M docs/c.txt");
});

test("--pick takes hunks byte for byte, splits them, and the rest can be taken later", async () => {
  const text = (edits) => Buffer.from(numbered(40, edits).replaceAll("\n", "\r\n").trimEnd(), "latin1");
  const w = await landingWorld({ "a.txt": "a\n", "long.txt": text({ 9: "caf\xe9" }) });
  const all = { 2: "two", 5: "five", 9: "caf\xe9", 20: "twenty", 40: "last" };
  const id = await w.propose(`echo A >a.txt; echo ${text(all).toString("base64")} | base64 -d >long.txt`);
  const before = w.fingerprint();
  expect(await w.exits(130, ["apply", id, "--pick"], { input: "y\n" })).toContain("Nothing was applied");
  expect(w.fingerprint()).toEqual(before);

  await w.exits(0, ["apply", id, "--pick"], { input: "n\nwhat\ns\nn\ny\nn\ny\n" });
  expect([w.read("a.txt"), w.read("long.txt", null)]).toEqual(["a\n", text({ 5: "five", 9: "caf\xe9", 40: "last" })]);
  await w.exits(0, ["apply", id]);
  expect([w.read("a.txt"), w.read("long.txt", null)]).toEqual(["A\n", text(all)]);
  expect((await w.listed())[0].rejected).toBeUndefined();
});

test("undo takes applies back byte for byte, the latest first, and the proposal is then unapplied", async () => {
  const w = await landingWorld(files);
  w.sh("chmod 600 b.txt; echo dirty >>a.txt; ln -s a.txt link");
  const first = await w.propose(
    "rm b.txt link; echo new >>a.txt; mkdir -p new/deep; echo x >new/deep/x; chmod +x docs/c.txt",
  );
  const second = await w.propose("sed -i s/'line 30'/thirty/ long.txt");
  w.write({ "long.txt": numbered(40, { 1: "mine" }) });
  const before = w.fingerprint();
  await w.exits(0, ["apply", first]);
  const between = w.fingerprint();
  await w.exits(0, ["apply", second, "--3way"]);
  w.git("gc", "-q", "--prune=now");
  await w.exits(0, ["undo", "--check"]);
  const withoutGit = (all) => Object.entries(all).filter(([name]) => !name.startsWith(".git/"));
  for (const expected of [between, before]) {
    await w.exits(0, ["undo"]);
    expect(withoutGit(w.fingerprint())).toEqual(withoutGit(expected));
  }
  expect(statSync(w.path("b.txt")).mode & 0o777).toBe(0o600);
  expect(await w.states()).toEqual({ [first]: "applies", [second]: "conflicts" });
  await w.exits(64, ["undo"]);
  const next = await w.run([bash("grep -c -e mine -e thirty long.txt"), done()], { args: ["--continue"] });
  expect(next.results.at(-1)).toBe("exit code 0\n2");
});

test.each([
  ["have moved on", "echo mine >>a.txt", "a.txt has changed"],
  ["were committed", "git commit -qam Mine", "committed since the apply"],
])("undo refuses if the files %s", async (_, command, message) => {
  const w = await landingWorld(files);
  await w.exits(0, ["apply", await w.propose(editAll)]);
  w.sh(command);
  const before = w.fingerprint();
  expect(await w.exits(4, ["undo"])).toContain(message);
  expect(w.fingerprint()).toEqual(before);
});

test("dropping a proposal removes the records of its apply", async () => {
  const w = await landingWorld(files);
  const id = await w.propose(editAll, "Edit", ["--no-session"]);
  await w.exits(0, ["apply", id, "--only", "a.txt"]);
  await w.exits(0, ["proposals", "drop", id]);
  expect(w.git("for-each-ref", "refs/proffer")).toBe("");
});

test.each([
  ["--except", "moved.txt", " M a.txt"],
  ["--only", "long.txt", " D long.txt\n?? moved.txt"],
])("%s %s stands for both names of a renamed file", async (flag, path, status) => {
  const w = await landingWorld(files);
  await w.exits(0, ["apply", await w.propose("mv long.txt moved.txt; echo A >a.txt"), flag, path]);
  expect(w.git("status", "--short")).toBe(status);
});
