import * as fs from "node:fs";
import fc from "fast-check";
import * as secondReader from "isomorphic-git";
import { expect, test } from "vitest";
import { createWorld } from "../support/index.js";
import { clear, edit, gitStep, setting, steps } from "../workspace/arbitraries.js";
import { filesOf, roundTrip } from "./promises.js";

test("for any state and any edits, a run leaves the checkout alone and apply gives the worktree's bytes", async () => {
  const property = fc.asyncProperty(steps(edit, edit, gitStep, setting), steps(edit), async (user, agent) => {
    const w = await createWorld({ files: null });
    try {
      w.sh([clear, "git init -q", ...user].join("\n"));
      await roundTrip(w, [clear, ...agent, "echo > last"].join("\n"));
    } finally {
      await w.close();
    }
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 12) });
}, 900_000);

test("isomorphic-git reads the same commit, trees and bytes", async ({ onTestFinished }) => {
  const w = await createWorld({ files: { "a.txt": "one\n", "gone/x": "x", "é b/c": "c" } });
  onTestFinished(w.close);
  w.write({ "a.txt": "dirty\n", untracked: "u" });
  const atStart = filesOf(w.repo);
  const { ref, result } = await roundTrip(
    w,
    "printf '\\0\\377' >> a.txt; rm -r gone; chmod +x 'é b/c'; ln -s a.txt link",
  );

  const repository = { fs, dir: w.repo };
  async function writeOut(oid, folder) {
    fs.mkdirSync(folder);
    for (const entry of (await secondReader.readTree({ ...repository, oid })).tree) {
      const to = `${folder}/${entry.path}`;
      const read = async () => Buffer.from((await secondReader.readBlob({ ...repository, oid: entry.oid })).blob);
      if (entry.type === "tree") await writeOut(entry.oid, to);
      else if (entry.mode === "120000") fs.symlinkSync(await read(), to);
      else fs.writeFileSync(to, await read(), { mode: Number.parseInt(entry.mode.slice(3), 8) });
    }
    return filesOf(folder);
  }
  const { oid, commit } = await secondReader.readCommit({
    ...repository,
    oid: await secondReader.resolveRef({ ...repository, ref }),
  });
  expect([oid, commit.message.split("\n")[0]]).toEqual([result.commit, "Do the task"]);
  expect(await writeOut(commit.parent[0], `${w.dir}/baseline`)).toEqual(atStart);
  expect(await writeOut(oid, `${w.dir}/proposal`)).toEqual(filesOf(result.worktree));
});
