import { expect, test } from "vitest";
import { numberedLines, suggestedCall, tools } from "../harness.js";

const files = { "a.js": "one\nFoo(x)\n--flag\n", "src/b.py": "food\r\n", ".github/ci.yml": "foo\n" };

test("it searches dot-files, but not .git or ignored files, whatever lies above the worktree", async () => {
  const t = await tools({
    ...files,
    ".git/note": "foo",
    ".gitignore": "*.log",
    "src/x.log": "foo",
    "../.gitignore": "*",
  });
  expect(await t.text("search", "foo")).toBe("== .github/ci.yml\n1:foo\n== src/b.py\n1:food");
  expect(await t.text("search", "foo", "src")).toBe("== src/b.py\n1:food");
  expect(await t.text("search", "-g", "*", "foo")).not.toContain(".git/");
});

test("it takes ripgrep's -i -F -w -g -t -C -l and -e", async () => {
  const t = await tools(files);
  expect(await t.text("search", "-iwl", "foo")).toBe(".github/ci.yml\na.js");
  expect(await t.text("search", "-F", "Foo(", "-C1", "a.js")).toBe("== a.js\n1-one\n2:Foo(x)\n3---flag");
  expect(await t.text("search", "foo", "-t", "py")).toBe("== src/b.py\n1:food");
  expect(await t.text("search", "foo", "-g", "!*.py")).toBe("== .github/ci.yml\n1:foo");
  expect(await t.text("search", "-e", "--flag", "-e", "one", "a.js")).toBe("== a.js\n1:one\n3:--flag");
  expect(await t.text("search", "--", "--flag")).toBe("== a.js\n3:--flag");
});

test("no match is an ordinary result; a bad pattern, path or flag is a failure", async () => {
  const t = await tools(files);
  expect(await t.call("search", "absent")).toEqual({ failed: false, text: "No matches." });
  expect(await t.call("search", "foo", "-g", "*.none")).toEqual({ failed: false, text: "No matches." });
  for (const args of [["Foo("], ["foo", "missing"], ["--pre=cat", "foo"], ["-t", "nothing", "foo"], []]) {
    expect((await t.call("search", ...args)).failed, args.join(" ")).toBe(true);
  }
});

test("many matches come a page at a time", async () => {
  const t = await tools({ f: numberedLines(1500) });
  const next = suggestedCall(await t.text("search", "line"), "next page");
  expect(await t.text(...next)).toMatch(/^\d+\t\d+:line \d+\n.*line 1500$/s);
});

test("hits come under their definition and its lines, except for a program", async () => {
  const t = await tools({ "a.py": "import x\nclass A:\n    def m(self):\n        x()\n        x()\n\nx()\n" });
  expect(await t.text("search", "-w", "x")).toBe(
    "== a.py\n1:import x\n@ A.m 3-5\n4:        x()\n5:        x()\n@ (top level)\n7:x()",
  );
  expect((await t.callWith({ forProgram: true }, "search", "import")).text).toBe("a.py:1:import x");
});
