import { readdirSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tools } from "./harness.js";

test("edits outside the worktree, in .git or in a lent folder are refused, also through links", async () => {
  const t = await tools({ "node_modules/a/index.js": "x" }, { lent: ["node_modules"] });
  symlinkSync(t.outputs, t.path("out"));
  symlinkSync("../outputs/new", t.path("dangling"));
  symlinkSync(".git", t.path("meta"));
  const refusals = {
    "../outputs/f": "outside the worktree",
    "out/f": "outside the worktree",
    dangling: "outside the worktree",
    ".git/config": "inside .git",
    "meta/config": "inside .git",
    "sub/.GIT/config": "inside .git",
    "node_modules/a/index.js": "lent",
  };
  for (const [name, reason] of Object.entries(refusals)) {
    const refused = { failed: true, text: expect.stringContaining(reason) };
    expect(await t.call("write", name, "y")).toEqual(refused);
    expect(await t.call("replace", name, "x", "y")).toEqual(refused);
    expect(await t.call("patch", `--- /dev/null\n+++ ${name}\n@@\n+y\n`)).toEqual(refused);
  }
  expect(readdirSync(t.outputs)).toEqual([]);
  expect(t.tool.written.size).toBe(0);
});

test("an absolute path into the checkout means the same file in the worktree", async () => {
  const t = await tools({ f: "mine\n" });
  const theirs = join(t.checkout, "f");
  writeFileSync(theirs, "theirs\n");
  await t.call("replace", theirs, "mine", "edited");
  expect(await t.text("read", theirs)).toBe("1\tedited");
  expect(await t.text("search", "edited", t.checkout)).toBe("== f\n1:edited");
  expect([...t.tool.written]).toEqual(["f"]);
});

test("an edit through a link inside the worktree changes the target and keeps the link", async () => {
  const t = await tools({ target: "a" });
  symlinkSync("target", t.path("link"));
  await t.call("write", "link", "b");
  expect([t.read("target"), readlinkSync(t.path("link"))]).toEqual(["b", "target"]);
});

test("a loop of links is an error, not a hang", async () => {
  const t = await tools();
  symlinkSync("loop", t.path("loop"));
  symlinkSync("missing/../bent", t.path("bent"));
  for (const name of ["loop", "bent"]) {
    expect(await t.call("write", name, "x")).toEqual({ failed: true, text: expect.stringContaining("symbolic links") });
  }
});
