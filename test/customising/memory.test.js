import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, done, say, world } from "../support/index.js";

test("Claude Code's notes for the project are in the prompt, in a linked worktree too, and can be turned off", async () => {
  const w = await world();
  const folder = join(w.home, ".claude/projects", w.repo.replace(/[^A-Za-z0-9]/g, "-"), "memory");
  const lines = Array.from({ length: 201 }, (_, at) => `- [Note ${at + 1}](db.md)`);
  w.write({ [join(folder, "MEMORY.md")]: lines.join("\r\n"), [join(folder, "db.md")]: "Tests need Redis." });
  w.git("worktree", "add", "-q", "../linked");
  const { requests, results } = await w.run([call("read", join(folder, "db.md")), done()], { cwd: "../linked" });
  expect(requests[0].system).toContain(`${folder}:\n${lines.slice(0, 200).join("\n")}\n`);
  expect(requests[0].system).not.toContain("Note 201");
  expect(results[0]).toContain("Tests need Redis.");

  w.write({
    ".claude/settings.json": JSON.stringify({ autoMemoryDirectory: w.home }),
    [join(w.home, "MEMORY.md")]: "No",
  });
  expect((await w.proffer(["prompt"])).stdout).toContain("Note 1");
  for (const settings of [{ memory: false }, { noOtherAgents: true }]) {
    w.settings(settings);
    expect((await w.proffer(["prompt"])).stdout).not.toContain("Note 1");
  }
});

test("tidying changes the notes only on a sound answer, after a backup, and can be undone", async () => {
  const w = await world();
  const notes = async () => JSON.parse((await w.proffer(["memory", "--json"])).stdout).map(({ text }) => text);
  const tidy = (script, ...flags) => {
    w.gateway.script = script;
    return w.proffer(["memory", "tidy", ...flags]);
  };
  expect((await tidy([])).stdout).toBe("no notes\n");
  const before = ["Use pnpm.", "Never use npm.", "Port 80."];
  for (const text of before) await w.proffer(["memory", "add", text]);
  const answer = say('Here [as asked]:\n```json\n["Use pnpm, never npm.", "Port 80."]\n```');

  expect(await tidy([say("[]"), say("Done!")])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("as they were"),
  });
  expect((await tidy([answer], "--dry-run")).stdout).toContain(
    "- (project) Never use npm.\n+ (project) Use pnpm, never",
  );
  expect(await notes()).toEqual(before);

  const meanwhile = async () => {
    await w.proffer(["memory", "add", "Kept meanwhile."]);
    return answer;
  };
  const { backup } = JSON.parse((await tidy([meanwhile], "--json")).stdout);
  expect(JSON.parse(readFileSync(backup, "utf8"))).toMatchObject({ version: 1, notes: { length: 4 } });
  expect(await notes()).toEqual(["Port 80.", "Kept meanwhile.", "Use pnpm, never npm."]);
  await w.proffer(["memory", "restore"]);
  expect(await notes()).toEqual([...before, "Kept meanwhile."]);
  expect((await w.proffer(["memory", "restore"])).status).toBe(2);
});
