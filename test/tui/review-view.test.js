import fc from "fast-check";
import { expect, test } from "vitest";
import { noDiff } from "../../src/operations/diffs.ts";
import { splitPatch } from "../../src/proposal/file-diffs.ts";
import { newComment } from "../../src/session/review/comments.ts";
import { bind } from "../../src/tui/input/bindings.ts";
import { CodeColours } from "../../src/tui/review/code.ts";
import { Review } from "../../src/tui/review/model.ts";
import { moveFor } from "../../src/tui/review/moves.ts";
import { layOut } from "../../src/tui/review/view.ts";
import { plainText, widthOf } from "../../src/tui/text/line.ts";

const { bindings } = bind();
const text = fc.string({
  unit: fc.constantFrom("word ", "語", "🎉", "\t", "\x1b", "\r", "x".repeat(40)),
  maxLength: 12,
});
const hunk = fc.array(fc.tuple(fc.constantFrom("+", "-", " "), text), { minLength: 1, maxLength: 12 });
const file = fc.tuple(text, fc.array(hunk, { maxLength: 3 }));
const letters = [..."jk bgGnN][vsf"].map((letter) => moveFor(undefined, letter));
const actions = ["next", "previous", "scrollUp", "scrollDown"].map((action) => moveFor(action, ""));

/** Git lists a run's removed lines before its added ones. */
const bodyOf = (lines) =>
  lines.map(
    ([sign, words], at) =>
      (sign === "-" && lines.slice(0, at).findLast(([one]) => one !== "-")?.[0] === "+" ? "+" : sign) + words,
  );

function patchOf(files) {
  const linesOf = ([name, hunks], at) => [
    `diff --git a/${at}/${name}.x b/${at}/${name}.x`,
    ...hunks.flatMap((lines, number) => [`@@ -${number * 50 + 1} +${number * 50 + 1} @@`, ...bodyOf(lines)]),
  ];
  return files.flatMap(linesOf).join("\n");
}

test("whatever the diff and the keys, the review fills its window, lists each line once and shows the cursor", () => {
  const window = fc.record({ width: fc.integer({ min: 38, max: 200 }), height: fc.integer({ min: 10, max: 50 }) });
  const moves = fc.array(fc.constantFrom(...letters, ...actions), { maxLength: 15 });
  const holds = (drawn, { width, height }, pressed) => {
    const files = splitPatch(patchOf(drawn));
    const review = new Review([{ ...newComment(files[0], [1, 2]), text: "Why 語?\n".repeat(3) }]);
    review.diff = { ...noDiff, description: "Subject\n\nBody", files };
    review.layOut();
    const colours = new CodeColours(() => {}, false);
    const draw = () => layOut(review, { width, height, bindings, now: 0 }, colours);
    for (const move of [() => {}, ...pressed]) {
      move(review, draw());
      const { rows, targets } = draw();
      expect(rows).toHaveLength(height);
      expect(Math.max(...rows.map(widthOf))).toBeLessThanOrEqual(width);
      expect(rows.map(plainText).join("")).not.toMatch(/\p{Cc}/u);
      expect(targets.map(({ item }) => item)).toContain(review.cursor);
    }
    for (const one of files) {
      const items = review.items.filter((item) => item.file === one && item.kind === "line");
      const listed = (side) => items.flatMap((item) => item[side] ?? []);
      const all = (lacking) => one.lines.flatMap(({ sign }, at) => (sign === "@" || sign === lacking ? [] : at));
      expect([listed("old"), listed("now")]).toEqual([all("+"), all("-")]);
    }
  };
  fc.assert(fc.property(fc.array(file, { minLength: 1, maxLength: 4 }), window, moves, holds), { numRuns: 15 });
});
