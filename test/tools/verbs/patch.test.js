import { chmodSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { latin1, numberedLines, tools } from "../harness.js";

const header = "--- a/f\n+++ b/f\n";
const noNewline = "\\ No newline at end of file\n";

test.each([
  ["wrong counts and line numbers do not matter", "a\nb\nc\n", "@@ -40,9 +40,1 @@\n a\n-b\n+x\n c\n", "a\nx\nc\n"],
  ["a bare @@ is placed by context", "a\nb\nc\nb\n", "@@\n c\n-b\n+x", "a\nb\nc\nx\n"],
  ["the line number picks among equal places", "a\na\na\n", "@@ -2 +2 @@\n-a\n+x\n", "a\nx\na\n"],
  ["hunks may be out of order and share context", "a\nb\nc\n", "@@\n b\n-c\n+z\n@@\n-a\n+x\n b\n", "x\nb\nz\n"],
  ["blank context may lack its space", "a\n\nb\n", "@@\n a\n\n-b\n+x\n\n\n", "a\n\nx\n"],
  ["a CRLF file keeps CRLF", "a\r\nb\r\n", "@@\n a\n-b\n+x\n+y\n", "a\r\nx\r\ny\r\n"],
  ["a BOM and Latin-1 bytes stay", "\xef\xbb\xbfa\n\xe9\n", "@@\n-a\n+x\n", "\xef\xbb\xbfx\n\xe9\n"],
  ["a missing final newline stays missing", "a\r\nb", "@@\n b\n+c\n", "a\r\nb\r\nc"],
  ["the marker adds a final newline", "a", `@@\n-a\n${noNewline}+a\n`, "a\n"],
  ["the marker removes a final newline", "a\n", `@@\n-a\n+a\n${noNewline}`, "a"],
  ["lines may look like a header", "-- a\nb\nc\n", "@@ -1 +1 @@\n--- a\n+++ x\n@@ -3 +3 @@\n-c\n+z\n", "++ x\nb\nz\n"],
  ["a mail signature is not a change", "a\n", "@@ -1 +1 @@\n-a\n+b\n-- \n2.39.0\n", "b\n"],
])("%s", async (_, before, hunks, after) => {
  const t = await tools({ f: latin1(before) });
  expect(await t.call("patch", header + hunks)).toEqual({
    failed: false,
    text: expect.stringMatching(/^Patched f, at lines? [\d, -]+( and \d+ more)?\.$/),
  });
  expect(t.read("f", "latin1")).toBe(after);
});

test("a diff in a fence, saved with CRLF, or from diff -u works like a clean one", async () => {
  const t = await tools({ f: "1\n" });
  await t.call("patch", `\`\`\`diff\n${header}@@\n-1\n+2\n\`\`\``);
  await t.call("patch", `\ufeff${header}@@\n-2\n+3\n`.replaceAll("\n", "\r\n"));
  await t.call("patch", "--- f.orig\t2024-01-01\n+++ f\t2024-01-02\n@@ -1 +1 @@\n-3\n+4\n");
  expect([t.read("f"), t.names()]).toEqual(["4\n", ["f"]]);
});

test("counts that are one too high do not swallow the next file", async () => {
  const t = await tools({ f: "a\n", g: "a\n" });
  await t.call("patch", `${header}@@ -1,2 +1,2 @@\n-a\n+b\n--- a/g\n+++ b/g\n@@\n-a\n+c\n`);
  expect([t.read("f"), t.read("g")]).toEqual(["b\n", "c\n"]);
});

test("git's own diff of new, deleted, renamed and executable files with odd names is reproduced", async () => {
  const t = await tools({
    gone: "x\n",
    void: "",
    "old name": numberedLines(20),
    same: "s\n",
    "run é.sh": "r\n",
    swap: "1\n",
  });
  t.git("add", "-A");
  t.git("commit", "-qm", "before");
  for (const name of ["gone", "void", "old name", "swap"]) rmSync(t.path(name));
  t.write("sub/new name", numberedLines(21));
  t.write('tab\t"é"', "t\n");
  t.write("swap/inner", "2\n");
  t.write("new tool", "#!/bin/sh\n");
  renameSync(t.path("same"), t.path("moved\nfile"));
  for (const name of ["run é.sh", "new tool"]) chmodSync(t.path(name), 0o755);
  t.git("add", "-A");
  const [diff, tree] = [t.git("diff", "--cached", "-M"), t.git("write-tree")];
  t.git("reset", "-q", "--hard");

  expect(await t.call("patch", diff)).toMatchObject({ failed: false });
  t.git("add", "-A");
  expect(t.git("write-tree")).toBe(tree);
  expect(t.tool.written).toContain("sub/new name");
});

test.each([
  ["a hunk that does not match", "--- a/g\n+++ b/g\n@@\n-  one\n+x\n", /Hunk 1 of g does not match.*\n\tone$/s],
  ["a hunk that matches twice", "--- a/g\n+++ b/g\n@@\n-two\n+x\n", /matches at lines 2, 3/],
  ["hunks that overlap", "--- a/g\n+++ b/g\n@@\n-\tone\n+x\n@@\n-\tone\n+y\n", /overlaps/],
  ["a hunk without context", "--- a/g\n+++ b/g\n@@\n+x\n", /no context/],
  ["context without its space", "--- a/g\n+++ b/g\n@@\n-\tone\ntwo\n+x\n", /outside any hunk/],
  ["a missing file", "--- a/h\n+++ b/h\n@@\n-a\n+b\n", /does not exist/],
  ["a new file that exists", "--- /dev/null\n+++ b/g\n@@\n+x\n", /already exists/],
  ["a deletion of less than the file", "--- a/g\n+++ /dev/null\n@@\n-\tone\n", /holds more/],
  ["a deletion through a link", "diff --git a/link b/link\ndeleted file mode 100644\n", /symlink/],
  ["a binary file", "diff --git a/g b/g\nBinary files a/g and b/g differ\n", /binary/],
  [
    "a file that cannot be written",
    "--- /dev/null\n+++ b/g/inner\n@@\n+x\n",
    /g\/inner cannot be written \(a part of its path is a file\)/,
  ],
])("%s leaves every file as it was", async (_, bad, message) => {
  const t = await tools({ d: "d\n", f: "a\n", g: "\tone\ntwo\ntwo\n" });
  symlinkSync("g", t.path("link"));
  const good = `${header}@@\n-a\n+b\n--- a/d\n+++ /dev/null\n@@\n-d\n--- /dev/null\n+++ b/new/n\n@@\n+n\n`;
  expect(await t.call("patch", good + bad)).toEqual({ failed: true, text: expect.stringMatching(message) });
  expect([t.read("f"), t.names(), t.tool.written.size]).toEqual(["a\n", ["d", "f", "g", "link"], 0]);
});

test("git's diff of any edits to any text gives the exact bytes, whatever its context and counts", async () => {
  const t = await tools();
  const line = fc.constantFrom("a", "b", "c", "", " ", "\té", "-- x", "++ y", "@@", "\\ z", "-");
  const lines = (maxLength) =>
    fc.array(fc.tuple(line, fc.constantFrom("\n", "\n", "\r\n")), { maxLength, size: "max" });
  const edits = fc.array(fc.tuple(fc.nat(40), fc.nat(3), lines(3)), { maxLength: 5 });
  const ends = fc.tuple(fc.constantFrom("", "", "\ufeff"), fc.constantFrom("", "", "a", "b\r"));
  const texts = fc.tuple(lines(40), edits, ends, fc.option(ends, { freq: 2 })).map(([old, changes, before, after]) => {
    const edited = changes.reduce((all, [at, removed, added]) => all.toSpliced(at, removed, ...added), old);
    const textOf = (body, [start, end]) => start + body.flat().join("") + end;
    return [textOf(old, before), textOf(edited, after ?? before)];
  });
  const property = fc.asyncProperty(texts, fc.nat(3), fc.boolean(), async (pair, context, miscount) => {
    // Without context, a line that is added with a bare line feed is meant to end as its neighbours do.
    const [before, after] = pair.map((text) => (context > 0 ? text : text.replaceAll("\r", "")));
    fc.pre(before !== after);
    t.write("f", before);
    t.git("add", "f");
    t.write("f", after);
    const diff = t.git("diff", `-U${context}`);
    t.write("f", before);
    const result = await t.call("patch", miscount ? diff.replace(/^@@ -(\d+).*/gm, "@@ -$1,99 +1,7 @@") : diff);
    expect(result).toEqual({
      failed: false,
      text: expect.stringMatching(/^Patched f, at lines? [\d, -]+( and \d+ more)?\.$/),
    });
    expect(t.read("f")).toBe(after);
  });
  await fc.assert(property, { seed: 20_240_607, numRuns: 300 });
}, 60_000);

const sample = { f: "a\nb\nc\na\n", g: "\ufeffx\r\ny", "d/h": "a\n" };

function contents(t) {
  const names = readdirSync(t.root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(t.root, join(entry.parentPath, entry.name)));
  return Object.fromEntries(names.map((name) => [name, t.read(name)]));
}

test("a damaged diff is applied to the files that it reports, or is refused with a reason and changes nothing", async () => {
  const t = await tools();
  const sound = [
    `${header}@@ -1,2 +1,2 @@\n a\n-b\n+B\n@@ -4,0 +5 @@\n+z`,
    `--- a/g\n+++ b/g\n@@\n x\n-y\n${noNewline}+Y`,
    "diff --git a/d/h b/d/h\ndeleted file mode 100644\n--- a/d/h\n+++ /dev/null\n@@ -1 +0,0 @@\n-a",
    "diff --git a/f b/d/m\nrename from f\nrename to d/m",
    "--- /dev/null\n+++ b/e/n\n@@ -0,0 +1 @@\n+n",
  ];
  const name = fc.constantFrom(
    "a/f",
    "b/g",
    "b/d",
    "b/f/x",
    "b/e",
    "b/",
    "/dev/null",
    "b/../o",
    `b/e/${"n".repeat(300)}`,
    '"b/\\0"',
    "",
  );
  const stray = fc.oneof(
    fc.constantFrom("", "@@", "@@ -0 +0 @@", "@@ -99999999999999999999,0 +1 @@", "-a", "+", " a", "\\", "-- ", "\r"),
    fc.constantFrom("new file mode 100755", "deleted file mode 100644", "diff --git ", "copy from g", "copy to f"),
    fc.tuple(fc.constantFrom("--- ", "+++ ", "rename to "), name).map((parts) => parts.join("")),
    fc.string({ unit: "binary", maxLength: 12 }),
  );
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.array(stray, { maxLength: 2 })), { maxLength: 3 });
  // It fails only when other files are already on their way.
  const unwritable = fc.constantFrom([], [], [], ["--- /dev/null\n+++ b/g/under\n@@\n+u"]);
  const diff = fc.tuple(fc.shuffledSubarray(sound, { minLength: 1 }), unwritable);
  const outcomes = { applied: 0, refused: 0 };
  const property = fc.asyncProperty(diff, damage, async (parts, changes) => {
    const lines = parts.flat().join("\n").split("\n");
    for (const [at, removed, added] of changes) lines.splice(at % lines.length, removed, ...added);
    for (const entry of readdirSync(t.root)) rmSync(t.path(entry), { recursive: true });
    for (const [file, text] of Object.entries(sample)) t.write(file, text);

    const { failed, text } = await t.call("patch", lines.join("\n"));
    const after = contents(t);
    outcomes[failed ? "refused" : "applied"]++;
    // This is how an exception that nobody meant is worded.
    expect(text).not.toMatch(/^patch failed|tool process/);
    if (failed) expect([after, t.names()]).toEqual([sample, ["d", "f", "g"]]);
    for (const file of Object.keys({ ...sample, ...after }))
      if (after[file] !== sample[file]) expect(text).toContain(file);
  });
  await fc.assert(property, { seed: 20_240_608, numRuns: 600 });
  expect(Math.min(outcomes.applied, outcomes.refused)).toBeGreaterThan(100);
}, 60_000);
