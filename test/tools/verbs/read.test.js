import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { latin1, numberedLines, suggestedCall, tools } from "../harness.js";

test("it gives all the lines that fit, and a page names the total and the next page", async () => {
  const t = await tools({ f: numberedLines(401), long: numberedLines(3000) });
  expect(await t.text("read", "f")).toMatch(/^1\tline 1\n.*\n401\tline 401$/s);
  const text = await t.text("read", "long");
  expect(text).toMatch(/\n\[3000 lines in all; next page: read long --lines \d+:3000\]$/);
  expect(await t.text(...suggestedCall(text, "next page"))).toMatch(/^\d+\tline \d+\n/);
  expect(await t.text("read", "f", "--lines", "2:3")).toBe("2\tline 2\n3\tline 3");
  expect(await t.text("read", "f", "--lines", "402:500")).toBe("There is no line 402.\nIt has 401 lines.");
  expect(await t.text("read", "f", "--lines", "9:2")).toContain("Usage: read");
});

test("pages of wide lines fit a result and leave no line out", async () => {
  const t = await tools({ f: `${"語".repeat(300)}\n`.repeat(100) });
  const numbers = [];
  for (let call = ["read", "f"]; call; ) {
    const text = await t.text(...call);
    numbers.push(...text.match(/^\d+(?=\t語{300}$)/gm).map(Number));
    call = suggestedCall(text, "next page");
  }
  expect(numbers).toEqual(Array.from({ length: 100 }, (_, index) => index + 1));
});

test("a file with a BOM and CRLF reads like a clean one", async () => {
  const t = await tools({ f: "\ufeffa\r\n\r\n\tb", empty: "" });
  expect(await t.text("read", "f")).toBe("1\ta\n2\t\n3\t\tb");
  expect(await t.text("read", "empty")).toBe("(empty)");
});

test("a 2 GB file, a 10 MB line and a FIFO get bounded answers", async () => {
  const t = await tools({
    lines: numberedLines(2000),
    endless: "x".repeat(9000),
    zeros: "",
    wide: `${"x".repeat(1e7)}\nb`,
  });
  for (const name of ["lines", "endless", "zeros"]) truncateSync(t.path(name), 2 ** 31 + 1);
  await t.bash("mkfifo fifo");
  expect(await t.text("read", "lines")).toMatch(/\[2\.0 GB in all; next page: read lines --lines \d+:\]$/);
  expect(await t.text("read", "endless")).toMatch(/^1\tx{2000} \[line continues: [^\n]*$/);
  expect(await t.text("read", "zeros")).toContain("binary");
  expect(await t.text("read", "wide")).toMatch(
    /^1\tx{2000} \[line continues: read wide --lines 1 --column 2001\]\n2\tb$/,
  );
  expect(await t.text("replace", "lines", "a", "b")).toContain("too large");
  for (const args of [
    ["read", "fifo"],
    ["search", "x", "fifo"],
    ["write", "fifo", "x"],
    ["replace", "fifo", "a", "b"],
  ]) {
    expect((await t.call(...args)).failed).toBe(true);
  }
});

test("an image is told by its content and comes as an image, unless it is too large", async () => {
  const png = Buffer.concat([Buffer.from("\x89PNG\r\n\x1a\n", "latin1"), Buffer.alloc(3_900_000, 7)]);
  const t = await tools({ "a.jpg": png, "huge.png": Buffer.concat([png, png]) });
  const { image } = await t.call("read", "a.jpg");
  expect(image.mediaType).toBe("image/png");
  expect(Buffer.from(image.data, "base64").equals(png)).toBe(true);
  expect(await t.call("read", "huge.png")).toEqual({ failed: true, text: expect.stringContaining("smaller") });
});

test("a folder and a missing file name the next step", async () => {
  const t = await tools({ "src/a": "" });
  expect(await t.text("read", "src")).toContain("ls src");
  expect(await t.text("read", "src/a/b")).toContain("does not exist");
});

test("one call reads several files, ranges and definitions, and a missing one costs only its own part", async () => {
  const t = await tools({
    f: numberedLines(100),
    "odd:2": "named so\n",
    "a.py": "def one():\n    pass\ndef two():\n    pass\n",
  });
  expect(await t.call("read", "f:2-3,99-", "odd:2", "a.py::one", "two", "gone.txt", "f", "--lines", "7")).toEqual({
    failed: false,
    text: [
      "== f\n2\tline 2\n3\tline 3\n== f\n99\tline 99\n100\tline 100\n== odd:2\n1\tnamed so",
      "one a.py:1\n1\tdef one():\n2\t    pass\ntwo a.py:3\n3\tdef two():\n4\t    pass",
      "gone.txt does not exist. Paths start at the repository root; find it with ls or search.",
      "== f\n7\tline 7",
    ].join("\n"),
  });
  expect(await t.text("read", "f:50")).toMatch(/^30\tline 30\n.*\n70\tline 70$/s);
  expect((await t.call("read", "gone.txt", "lost.txt")).failed).toBe(true);
});

test("what does not fit in one result is named, and so is what the rest of a long file defines", async () => {
  const code = Array.from({ length: 30 }, (_, at) => `def f${at}():\n${"    do_something_here()\n".repeat(50)}`).join(
    "",
  );
  const t = await tools({ "a.py": code, "b.py": code, "c.py": code, "d.py": code });
  expect(await t.text("read", "a.py")).toMatch(/^.{2000,3200}\n\[further on: f\d+ \d+-\d+, .*f29 1480-1530\]$/s);
  expect(await t.text("read", "a.py:1-", "b.py:1-", "c.py", "d.py")).toMatch(
    /\n\[no room for the rest: read b\.py:1- c\.py d\.py\]$/,
  );
});

test("UTF-16 with a BOM is read as text, and a file that is not UTF-8 comes with a warning", async () => {
  const little = Buffer.from("\ufeffé\r\nb", "utf16le");
  const t = await tools({ little, big: Buffer.from(little).swap16(), old: latin1("caf\xe9\n") });
  for (const name of ["little", "big"]) expect(await t.text("read", name)).toMatch(/^1\té\n2\tb\n\[\w+ is UTF-16/);
  expect(await t.text("read", "old")).toMatch(/^1\tcaf\ufffd\n\[old is not UTF-8/);
  expect(await t.text("write", "old", "caf\ufffd!\n")).toMatch(
    /\nWarning: old was not UTF-8 and now is, and each \ufffd/,
  );
});
