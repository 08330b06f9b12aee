import fc from "fast-check";
import { expect, test } from "vitest";
import { replacement } from "../../src/presentation/short-diff.ts";
import { splitPatch } from "../../src/proposal/file-diffs.ts";
import { update } from "../../src/tui/input/update.ts";
import { newState } from "../../src/tui/state.ts";
import { Highlighter } from "../../src/tui/text/highlight.ts";
import { plainText, widthOf } from "../../src/tui/text/line.ts";
import { Markdown } from "../../src/tui/text/markdown.ts";
import { applyEvent } from "../../src/tui/transcript.ts";
import { EntryRows } from "../../src/tui/view/entries.ts";
import { frameOf } from "../../src/tui/view/frame.ts";
import { world } from "../support/index.js";

const code = new Highlighter(() => {});
const shown = (rows) => rows.map((row) => plainText(row).trimEnd()).join("\n");
const markdown = (text, width = 30) => shown(new Markdown(width, code).rowsOf(text));

test("Markdown is laid out, and nothing that it says is hidden", () => {
  expect(markdown("# Title\n\n9. a **long** item that has to be wrapped\n   - [x] inner\n10. next")).toBe(
    "Title\n\n9. a long item that has to be\n   wrapped\n   • [x] inner\n10. next",
  );
  expect(markdown("| a | b |\n|-|-|\n| 語 | one two three four five six seven |")).toBe(
    "a   b\n──  ──────────────────────────\n語  one two three four five\n    six seven",
  );
  expect(markdown("[safe.com](http://evil) <b>&amp; `a<b`\n\n<!-- c -->\n\n[x]: http://y", 60)).toBe(
    "safe.com (http://evil) <b>&amp; a<b\n\n<!-- c -->\n\n[x]: http://y",
  );
});

const blocks = [
  "# Head\n",
  "text *a* `b`\n",
  "\n",
  "- item\n",
  "  more\n",
  "1. one\n",
  "```js\n",
  "```\n",
  "> q\n",
  "|a|b|\n|-|-|\n",
  "---\n",
];

test("an answer that streams ends up as it would have been drawn at once", () => {
  const property = fc.property(
    fc.array(fc.constantFrom(...blocks), { maxLength: 25, size: "max" }),
    fc.integer({ min: 1, max: 9 }),
    (parts, size) => {
      const text = parts.join("");
      const streaming = new Markdown(30, code);
      for (let end = size; end < text.length; end += size) streaming.rowsOf(text.slice(0, end));
      expect(shown(streaming.rowsOf(text))).toBe(markdown(text));
    },
  );
  fc.assert(property, { seed: 7, numRuns: 150 });
});

test("text that is built to stall a parser is still shown to its end", () => {
  for (const piece of ["[", "> ", "*a ", "- ", "1. ", "x", "語", "`", "\n", "|a"]) {
    expect(markdown(`${piece.repeat(20_000)} END`, 80).endsWith("END"), piece).toBe(true);
  }
});

test("a replacement shows only what differs, between its context", () => {
  const lines = replacement("a\nb\nc\n", "a\nB\nB\nc\n").map(({ sign, text }) => sign + text);
  expect(lines).toEqual([" a", "-b", "+B", "+B", " c"]);
});

test("git's patch is split rightly for odd names, renames, modes, binaries and content that looks like a header", async () => {
  const w = await world({ files: { "old name": "1\n2\n3\n", run: "x\n", gone: "-- a/x\n" } });
  w.write({ 'q"\n b/語': "diff --git a/x b/x\n++ b/y", bin: "\0\x01" });
  w.sh("git mv 'old name' 'new name'; chmod +x run; rm gone; git add -A");
  const files = splitPatch(w.git("-c", "core.quotePath=false", "diff", "--cached", "--binary", "-M"));
  expect(files.map(({ path, notes, added, removed }) => [path, notes.join(), added, removed])).toEqual([
    ["bin", "new file,binary", 0, 0],
    ["gone", "deleted", 0, 1],
    ["new name", "renamed from old name", 0, 0],
    ['q"\n b/語', "new file", 2, 0],
    ["run", "mode 755", 0, 0],
  ]);
});

test("a frame lays out only the entries in view", () => {
  const state = newState();
  state.entries = Array.from({ length: 5000 }, (_, at) => ({ kind: "answer", text: `answer ${at}` }));
  const [rows, asked] = [new EntryRows(code), new Set()];
  const counting = { of: (_, at, width) => asked.add(at) && rows.of(state, at, width) };
  expect(shown(frameOf(state, { columns: 80, rows: 24 }, counting, 0).rows)).toContain("answer 4999");
  expect(asked.size).toBeLessThan(24);
});

test("whatever is said and pressed, a frame fills its window exactly, holds no control character and shows the cursor", () => {
  const text = fc
    .array(
      fc.oneof(
        fc.constantFrom(...blocks, "\x1b[2J", "\t", "語", "👨‍👩‍👧", "/", "@", "\r"),
        fc.string({ unit: "binary" }),
      ),
    )
    .map((parts) => parts.join(""));
  const question = (words) => ({ title: words, about: words, problem: words });
  const top = () => ({ item: 0, row: 0 });
  const field = () => newState().editor;
  const steps = [
    (state, words) => applyEvent(state, { type: "text", text: words }, 0),
    (state, words) => applyEvent(state, { type: "error", message: words, hint: words }, 0),
    (state, words) => applyEvent(state, { type: "tool_start", id: "1", summary: words, args: ["patch", words] }, 0),
    (state, words) =>
      applyEvent(state, { type: "tool_finish", id: "1", failed: words.length % 2 > 0, preview: words }, 0),
    (state, words) => applyEvent(state, { type: "tasks", tasks: [{ text: words, status: "active" }] }, 0),
    (state, words) => state.entries.push({ kind: "prompt", text: words }),
    (state, words) => Object.assign(state, { title: words, queue: [...words], activity: { label: words, since: 0 } }),
    (state, words) =>
      Object.assign(state, { proposal: { size: { files: 1, added: 1, removed: 1 }, paths: [words], flags: [{}] } }),
    (state, words) => Object.assign(state, { overlay: { kind: "ask", ...question(words), field: field() } }),
    (state, words) =>
      Object.assign(state, {
        overlay: {
          kind: "pick",
          ...question(words),
          choices: [...words].map((value) => ({ value, label: words, detail: words })),
          filter: field(),
          index: 0,
        },
      }),
    (state, words) =>
      Object.assign(state, { overlay: { kind: "page", title: words, rows: [words, [words, words]], top: top() } }),
    (state) => Object.assign(state, { overlay: null }),
    (state, words, frame) => update(state, { kind: "paste", text: words }, frame),
    ...[...newState().bindings.keys()]
      .filter((_, at) => at % 2)
      .map((name) => (state, _, frame) => update(state, { kind: "key", name }, frame)),
  ];
  const windows = fc.record({ columns: fc.integer({ min: 30, max: 120 }), rows: fc.integer({ min: 8, max: 40 }) });
  const property = fc.property(
    fc.array(fc.tuple(fc.nat(steps.length - 1), text), { maxLength: 25, size: "max" }),
    windows,
    (script, window) => {
      const [state, entryRows] = [newState(), new EntryRows(code)];
      const frame = () => frameOf(state, window, entryRows, 0);
      for (const [step, words] of script) {
        steps[step](state, words, frame);
        const { rows, cursor } = frame();
        expect(rows.length).toBe(window.rows);
        expect(
          rows.filter((row) => widthOf(row) > window.columns || /\p{Cc}/u.test(plainText(row))).map(plainText),
        ).toEqual([]);
        expect(!cursor || (cursor.row < window.rows && cursor.column < window.columns - 1)).toBe(true);
      }
    },
  );
  fc.assert(property, { seed: 7, numRuns: 150 });
});
