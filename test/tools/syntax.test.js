import { expect, test } from "vitest";
import { tools } from "./harness.js";

test("each edit verb names a new syntax error, and still makes the edit", async () => {
  const t = await tools({ "a.py": "def f():\n    return 1\n", "b.go": "package b\n\nfunc F() {}\n" });
  expect(await t.call("replace", "a.py", "return 1", "return 1 +* )")).toEqual({
    failed: false,
    text: "Replaced 1 occurrence in a.py, at line 2 in f.\nNew syntax error at a.py:2: return 1 +* )",
  });
  expect(t.read("a.py")).toContain("+* )");
  expect(await t.text("write", "c.java", "class C { int a = 1 }")).toContain(
    "New syntax error at c.java:1 (missing ;)",
  );
  expect(await t.text("patch", "--- a/b.go\n+++ b/b.go\n@@\n-func F() {}\n+func F( {}\n")).toContain(
    "New syntax error at b.go:3",
  );
});

test("an error that was there before, a fixed one and a file of another kind get no note", async () => {
  const t = await tools({ "a.js": "let a = 1;\nlet b = );\nlet c = 2;\n" });
  expect(await t.text("replace", "a.js", "let a = 1;", "let a = 1;\nlet z = 0;")).not.toContain("syntax");
  expect(await t.text("replace", "a.js", "c = 2", "c = ]")).toContain("New syntax error at a.js:4");
  expect(await t.text("write", "a.js", "let a;\n")).not.toContain("syntax");
  expect(await t.text("write", "a.txt", "((")).not.toContain("syntax");
});
