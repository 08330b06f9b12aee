import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { joinRecords } from "../../src/git/paths.ts";
import { differences } from "../../src/lending/listing.ts";
import { refreshMirror } from "../../src/lending/mirror.ts";
import { mirrorFiles } from "../../src/lending/placing.ts";
import { env, folderWith, picture, sh } from "./folders.js";

function lending() {
  const checkout = folderWith({ "deps/a/one": "1", "deps/a/b/two": "2", "deps/c/three": "3", "deps/top": "4" });
  sh(checkout, String.raw`cd deps; ln -s a/one link; chmod +x top; mkdir empty; touch $'odd \xff\n name'`);
  const mirror = folderWith();
  const refresh = (signal = new AbortController().signal) => refreshMirror(mirror, checkout, ["deps"], { env, signal });
  return { checkout, copy: mirrorFiles(mirror), refresh };
}

const changes = [
  "printf 9 >a/one",
  "cp -p top ../t; printf 5 >top; touch -r ../t top; rm ../t",
  "rm -rf a",
  "mv a x; mv c a; mv x c",
  "mkdir -p new/deep; echo n >new/deep/file",
  "chmod 600 c/three",
  "chmod 700 a/b",
  "rm -rf c; ln -s a c",
  "rm link; mkdir link",
  "rm -rf a/b; echo file >a/b",
  "mv a/one c/three",
];
const apply = (folder, steps) => sh(folder, `cd deps; set +e; exec 2>/dev/null; ${steps.join("; ")}; true`);

test("whatever a run and the user change, the next run gets what the user has", { timeout: 60_000 }, async () => {
  const steps = fc.array(fc.constantFrom(...changes), { minLength: 0, maxLength: 3 });
  const rounds = fc.array(fc.tuple(steps, steps), { minLength: 1, maxLength: 2 });
  const property = fc.asyncProperty(rounds, async (list) => {
    const { checkout, copy, refresh } = lending();
    await refresh();
    for (const [byRun, byUser] of list) {
      apply(copy, [...byRun, ":"]);
      apply(checkout, [...byUser, ":"]);
      await refresh();
      expect(picture(copy, "deps")).toBe(picture(checkout, "deps"));
    }
  });
  await fc.assert(property, { seed: 4, numRuns: 25 });
});

test.each(["linux", "darwin"])("as listed on %s, only what changed is copied again", async (platform) => {
  const real = Object.getOwnPropertyDescriptor(process, "platform");
  Object.defineProperty(process, "platform", { value: platform });
  onTestFinished(() => void Object.defineProperty(process, "platform", real));
  const { checkout, copy, refresh } = lending();
  await refresh();
  const stats = (folder) => statSync(join(folder, "deps/c/three"));
  const first = stats(copy);
  expect(first.ino).not.toBe(stats(checkout).ino);
  expect(first.mtimeMs).toBeCloseTo(stats(checkout).mtimeMs, 1);
  apply(copy, ["printf 9 >a/one", "mkfifo pipe", "chmod 000 a/b"]);
  await refresh();
  expect(picture(copy, "deps")).toBe(picture(checkout, "deps"));
  expect(stats(copy).ctimeMs).toBe(first.ctimeMs);
});

test("a link that a run left in place of a folder is not followed", async () => {
  const { checkout, copy, refresh } = lending();
  const elsewhere = folderWith({ precious: "p" });
  await refresh();
  sh(copy, `rm -rf deps; ln -s ${elsewhere} deps`);
  await refresh();
  expect(picture(copy, "deps")).toBe(picture(checkout, "deps"));
  expect(sh(elsewhere, "ls")).toBe("precious\n");
});

test("a copy that was cancelled is finished by the next run", async () => {
  const { checkout, copy, refresh } = lending();
  await expect(refresh(AbortSignal.abort())).rejects.toThrow();
  expect(existsSync(join(copy, "deps/top"))).toBe(false);
  await refresh();
  expect(picture(copy, "deps")).toBe(picture(checkout, "deps"));
});

test("the differences of two listings are the records that only one has, in whatever order they come", () => {
  const all = [..."abcdefgh"].map((letter, at) => letter.repeat(1 + at ** 4));
  const records = fc.oneof(fc.subarray(all), fc.shuffledSubarray(all));
  const property = fc.property(records, records, (before, now) => {
    const { lost, gained } = differences(joinRecords(before), joinRecords(now));
    expect(lost.sort()).toEqual(before.filter((record) => !now.includes(record)).sort());
    expect(gained.sort()).toEqual(now.filter((record) => !before.includes(record)).sort());
  });
  fc.assert(property, { seed: 4, numRuns: 500 });
});
