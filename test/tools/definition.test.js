import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { checkCall, summarise } from "../../src/tools/definition.ts";
import { hostVerbs } from "../../src/tools/host-verbs.ts";
import { verbsFor } from "../../src/tools/verb-table.ts";

const names = (access) => verbsFor(access).map(({ name }) => name);

test("--no-run takes away the shell, and --read-only the edits too", () => {
  expect(names("no-run")).toEqual(names("full").filter((name) => !["bash-smart", "wait"].includes(name)));
  expect(names("no-run").filter((name) => !names("read-only").includes(name))).toEqual(["replace", "write", "patch"]);
  expect(checkCall({ args: ["write", "a", "b"] }, "read-only").problem).toContain("this run is --read-only");
});

test.each([null, "ls", {}, { args: [] }, { args: "ls" }, { args: ["ls -l"] }, { args: ["constructor"] }])(
  "the input %j gets the list of verbs",
  (input) => expect(checkCall(input, "full").problem).toContain("\nread FILE"),
);

test.each([{ args: ["read", 7] }, { args: ["read", "a"], lines: "1:2" }])(
  "the input %j gets its verb's usage",
  (input) => expect(checkCall(input, "full").problem).toContain("Usage: read FILE"),
);

test.each([
  [["write", "a.js", "body"], "write a.js"],
  [["replace", "a.js", "old", "new"], "replace a.js"],
  [["patch", "--- a/x\n+++ b/x\n@@\n-a\n+b\n--- /dev/null\n+++ b/y\n@@\n+c\n"], "patch x, y"],
  [["patch", "not a diff"], "patch"],
  [["bash-smart", "--", "cat >f <<EOF\nbody\nEOF"], "bash-smart -- cat >f <<EOF …"],
  [["search", "\x1b[2J"], "search \\x1b[2J"],
  [[7], "(invalid input)"],
])("the summary of %j is one printable line without a file's body", (args, summary) => {
  expect(summarise({ args })).toBe(summary);
});

test("the reference page lists the verbs of the table (update it with vitest -u)", async () => {
  const path = new URL("../../docs/reference/tool.md", import.meta.url).pathname;
  const rows = [...verbsFor("full"), ...hostVerbs].map(
    ({ usage, about }) => `| \`${usage.replaceAll("|", "\\|")}\` | ${about} |\n`,
  );
  const table = `<!-- verbs -->\n| Verb | Does |\n|---|---|\n${rows.join("")}<!-- /verbs -->`;
  const page = readFileSync(path, "utf8");
  expect(page).toContain("<!-- /verbs -->");
  await expect(page.replace(/<!-- verbs -->.*<!-- \/verbs -->/s, () => table)).toMatchFileSnapshot(path);
});
