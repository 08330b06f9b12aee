import { expect, test } from "vitest";
import { openRepository } from "../../src/git/repository.ts";
import { splitPatch } from "../../src/proposal/file-diffs.ts";
import { planRejection } from "../../src/proposal/rejection.ts";
import { world } from "../support/index.js";

/** The file before and after, the changed line that is picked, and the file once that is rejected. */
const cases = [
  ["a\nb\nc\n", "A\nb\nC\n", "+C", "A\nb\nc\n"],
  ["a\nb\nc\n", "b\nc\nd\n", "-a", "a\nb\nc\nd\n"],
  ["a\nb\nc\n", "x\na\nb\n", "-c", "x\na\nb\nc\n"],
  ["a\nb\nc\nd\n", "a\nB\nC\nd\ne\n", "+C", "a\nb\nc\nd\ne\n"],
  ["a\nb\nc", "A\nb\nc\nd", "+d", "A\nb\nc"],
  ["a\nb\nc\n", "A\nb\nC", "+A", "a\nb\nC"],
  ["a\r\nb\r\né\r\n", "A\r\nb\r\n語\n", "+語", "A\r\nb\r\né\r\n"],
  ["a\nb\n", "", "-b", "a\nb\n"],
  ["", "a\n", "+a", ""],
];

test("a rejected line takes its whole run back and nothing else, byte for byte", async () => {
  const side = (column) => Object.fromEntries(cases.map((one, at) => [`${at}.txt`, one[column]]));
  const w = await world({ files: side(0) });
  w.write(side(1));
  w.git("commit", "-qam", "Change them");
  const { git } = await openRepository(w.repo, w.env);
  const files = splitPatch((await git.bytes(["diff-tree", "-p", "HEAD^", "HEAD"])).toString());
  for (const [at, [, , picked, wanted]] of cases.entries()) {
    const line = files[at].lines.findIndex(({ sign, text }) => sign + text === picked);
    const { changes } = await planRejection(git, "HEAD", files[at], [line, line]);
    expect((await git.bytes(["cat-file", "blob", changes[0].after.oid])).toString(), picked).toBe(wanted);
  }
  await expect(planRejection(git, "HEAD", files[0], [3, 3])).rejects.toThrow("None of these lines has changed.");
});
