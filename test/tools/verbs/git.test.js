import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tools } from "../harness.js";

async function repository(options) {
  const t = await tools({ f: "one\n" }, options);
  t.git("add", "f");
  t.git("commit", "-qm", "First");
  t.write("f", "two\n");
  t.write("new", "added\n");
  return t;
}

test("it reads history and changes without a shell, and leaves the index alone", async () => {
  const t = await repository({ access: "read-only" });
  const index = t.read(".git/index", "hex");
  expect(await t.text("git", "log", "--format=%s")).toBe("First");
  expect(await t.text("git", "show", "HEAD:f")).toBe("one");
  expect(await t.text("git", "diff")).toMatch(/-one\n\+two\n.*\+added$/s);
  expect(await t.text("git", "blame", "-s", "HEAD", "--", "f")).toMatch(/ 1\) one$/);
  expect(await t.text("git", "status")).toBe(" M f\n?? new");
  expect(await t.call("git", "show", "nothing")).toEqual({ failed: true, text: expect.stringContaining("nothing") });
  expect(t.read(".git/index", "hex")).toBe(index);
});

test("it runs no program that the repository's config names, and writes no file", async () => {
  const t = await repository();
  const mark = join(t.root, "ran");
  t.write(".gitattributes", "* diff=x filter=x\n");
  const settings = ["diff.external", "diff.x.textconv", "filter.x.clean", "core.fsmonitor", "core.pager"];
  for (const name of settings) t.git("config", name, `touch ${mark}; cat`);
  for (const args of [["diff"], ["log", "-p"], ["show"], ["blame", "f"], ["status"]]) {
    expect((await t.call("git", ...args)).failed, args[0]).toBe(false);
  }
  for (const args of [
    ["commit"],
    ["-c", "a.b=c", "log"],
    ["diff", `--output=${mark}`],
    ["log", "--outp", mark],
    ["log", "--help"],
  ]) {
    expect((await t.call("git", ...args)).failed, args.join(" ")).toBe(true);
  }
  expect(existsSync(mark)).toBe(false);
  await t.bash("git diff");
  expect(existsSync(mark)).toBe(true);
});
