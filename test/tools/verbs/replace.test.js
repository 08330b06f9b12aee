import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { latin1, tools } from "../harness.js";

test.each([
  ["one byte changes among mixed line ends", "a\r\nb\nc", ["c", "d"], "a\r\nb\nd"],
  ["OLD with \\n matches CRLF, which stays", "a\r\nb\r\nc\r\n", ["a\nb", "x\ny\nz"], "x\r\ny\r\nz\r\nc\r\n"],
  ["OLD may start and end at a line end", "a\r\nb\r\nc", ["\nb\n", "\n"], "a\r\nc"],
  ["mixed line ends inside OLD stay", "a\r\nb\nc", ["a\nb\nc", "x\ny\nz"], "x\r\ny\nz"],
  ["lines added to a CRLF file end in CRLF", "a\r\nb", ["b", "b\nc"], "a\r\nb\r\nc"],
  ["a carriage return that is named is changed", "a\r\nb\r\n", ["\r\n", "\n", "--all"], "a\nb\n"],
  ["an ASCII edit keeps Latin-1 bytes", "caf\xe9 = 1\n", ["1", "2"], "caf\xe9 = 2\n"],
  ["a BOM stays", "\xef\xbb\xbfa\n", ["a", "é"], "\xef\xbb\xbf\xc3\xa9\n"],
  ["NEW is inserted as typed", "a", ["a", "$& $$ \\1"], "$& $$ \\1"],
  ["OLD and NEW may look like flags", "x --all", ["--all", "--help"], "x --help"],
  ["--all changes each occurrence once", "a\r\naaa", ["a", "aa", "--all"], "aa\r\naaaaaa"],
])("%s", async (_, before, args, after) => {
  const t = await tools({ f: latin1(before) });
  chmodSync(t.path("f"), 0o751);
  expect((await t.call("replace", "f", ...args)).failed).toBe(false);
  expect([t.read("f", "latin1"), t.mode("f"), t.names()]).toEqual([after, 0o751, ["f"]]);
});

test.each([
  [
    "spaces for tabs show the tabs",
    "x\nif (a) {\n\tb();\n}\n",
    ["if (a) {\n  b();", "y"],
    /line 2; it has tabs.*\nif \(a\) {\n\tb\(\);$/,
  ],
  ["a typo shows the nearest line", "let a;\nreturn total + 1;\n", ["return totl + 1;", "y"], /\nreturn total \+ 1;$/],
  ["text like nothing in the file says so", "abc\n", ["xyz", "y"], /Nothing in the file is like it/],
  ["several occurrences are counted", "a\r\nb\na\n", ["a", "y"], /2 times in f, at lines 1, 3/],
  ["overlapping occurrences are not unique", "aaa", ["aa", "y"], /2 times/],
  ["non-ASCII text does not go into Latin-1", "caf\xe9 a", [" a", " é"], /not UTF-8/],
  ["a file with NULs is refused", "\xff\xfea\0", ["a", "b"], /NUL/],
  ["an empty OLD is refused", "a", ["", "b"], /Usage/],
  ["a stray argument is refused", "a", ["a", "b", "c"], /Usage/],
])("nothing changes: %s", async (_, before, args, message) => {
  const t = await tools({ f: latin1(before) });
  expect(await t.call("replace", "f", ...args)).toEqual({ failed: true, text: expect.stringMatching(message) });
  expect(t.read("f", "latin1")).toBe(before);
});

test("several pairs are applied all or none, and the result says where each landed", async () => {
  const code = "def a():\n    return 1\n\ndef b():\n    return 2\n";
  const t = await tools({ "f.py": code });
  expect(await t.text("replace", "f.py", "return 2", "return 4", "absent", "x")).toMatch(
    /^Nothing was changed: OLD 2 was not found/,
  );
  expect(t.read("f.py")).toBe(code);
  expect(await t.text("replace", "f.py", "return 2", "return 4", "return 1", "x = 3\n    return x")).toBe(
    "Replaced 2 occurrences in f.py, at lines 2-3 in a, 6 in b.",
  );
  expect(await t.text("patch", "--- a/f.py\n+++ b/f.py\n@@\n def b():\n+    y = 1\n+    y = 2\n     return 4\n")).toBe(
    "Patched f.py, at lines 6-7 in b.",
  );
});
