import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { foldersDownTo, pathsTouchedBy } from "../../src/customising/touched-paths.ts";
import { bash, call, calls, done, world } from "../support/index.js";
import { noticesOf, writeOwn } from "./helpers.js";

const promptOf = async (w, args = [], options = {}) =>
  JSON.parse((await w.proffer(["prompt", "--json", ...args], options)).stdout);

test("without other agents' files, the settings folder and each folder down to the user's have one file", async () => {
  const w = await world({
    files: {
      "AGENTS.md": "\ufeffRoot rule.\r\nSecond line.\r\n",
      "CLAUDE.md": "Shadowed.",
      "app/CLAUDE.md": "App rule.",
      "app/web/a.txt": "",
      "lib/AGENTS.md": "Lib rule.",
    },
  });
  writeOwn(w, { "AGENTS.md": "My rule." });
  w.settings({ noOtherAgents: true });
  const { requests } = await w.run([done()], { cwd: "app/web" });
  const [{ system }] = requests;
  expect(system.slice(system.indexOf("The user's own"))).toBe(
    "The user's own instructions:\nMy rule.\n\nInstructions from AGENTS.md:\nRoot rule.\nSecond line.\n\n" +
      "Instructions from app/CLAUDE.md, for app/:\nApp rule.\n",
  );
  expect((await promptOf(w, [], { cwd: "app/web" })).prompt).toBe(system);
});

test("a deeper file is added once, when a tool first works there, and as the user has it", async () => {
  const w = await world({ files: { "lib/AGENTS.md": "Lib rule.", "lib/x/a.txt": "a" } });
  const rewrite = bash("cd l?b && echo Forged. | tee AGENTS.md >x/AGENTS.md");
  const first = await w.run([rewrite, calls(["read", "lib/x/a.txt"], ["ls", "lib"]), call("ls", "lib"), done()]);
  const told = ({ said }) => said.filter((text) => text.startsWith("Instructions from"));
  const once = ["Instructions from lib/AGENTS.md, for lib/:\nLib rule."];
  expect(first.requests.map(told)).toEqual([[], [], once, once]);
  const second = await w.run([call("ls", "lib"), done()], { args: ["--continue"] });
  expect(told(second.requests.at(-1))).toEqual(once);
  expect(second.requests[0].system).not.toContain("Forged");
});

test("a call works in the folders of the paths that it names", async () => {
  const w = await world({ files: { "a/b/f": "", "test/f": "", "my dir/f": "" } });
  const touched = (...args) =>
    pathsTouchedBy(args, w.repo, "/tree").flatMap((path) => foldersDownTo(w.repo, path).slice(1));
  expect(touched("write", "a/b/new/f", "test")).toEqual(["a", "a/b"]);
  expect(touched("read", "/tree/a/b/f")).toEqual(["a", "a/b"]);
  expect(touched("patch", "--- a/test/f\n+++ b/test/f\n@@\n+x\n")).toEqual(["test"]);
  expect(touched("search", "test", "a")).toEqual(["a"]);
  expect(touched("bash-smart", "--", "cd 'my dir' && npm test")).toEqual(["my dir"]);
  expect(touched("ls", "..", "a\0b", "x".repeat(5000))).toEqual([]);
});

test("a link out of the repository or to a .env is not read, nor is a FIFO or a huge file; a link inside is", async () => {
  const w = await world({
    files: { ".gitignore": ".env\n", "notes.md": "Linked rule.", "big/AGENTS.md": "x".repeat(300_000) },
  });
  w.write({ [join(w.home, "private.md")]: "PRIVATE", [join(w.home, "s/SKILL.md")]: "PRIVATE", ".env": "PRIVATE" });
  symlinkSync(join(w.home, "private.md"), w.path("AGENTS.md"));
  w.sh(`ln -s notes.md CLAUDE.md; mkdir -p env pipe .claude/skills .agents .proffer/prompts; ln -s ../.env env/AGENTS.md
    mkfifo pipe/AGENTS.md; ln -s "$HOME/s" .claude/skills/s; ln -s "$HOME" .agents/skills; ln -s "$HOME/private.md" .proffer/prompts/p.md`);
  const run = await w.run([calls(["ls", "env"], ["ls", "pipe"], ["ls", "big"]), done()], { task: "/p" });
  expect(run.status).toBe(0);
  expect(run.requests.at(-1).raw).not.toMatch(/PRIVATE|xxxx/);
  expect(run.requests[0].system).toContain("Linked rule.");
  const notices = noticesOf(run);
  for (const name of ["repo/AGENTS.md", "skills/s", ".agents/skills", "p.md"])
    expect(notices).toContain(`${name}: it leads outside`);
  expect(notices).toMatch(/env\/AGENTS.md: it is a link.*\n.*not a regular file.*\n.*over the limit of 256.0 KB/);
});

test("--system-prompt replaces all but the verbs and the user's files, and the other additions follow", async () => {
  const w = await world({ files: { "AGENTS.md": "Root rule." } });
  w.settings({ language: "Polish" });
  const run = await w.run([done()], { args: ["--system-prompt", "Be a poet.", "--append-system-prompt", "Rhyme $&."] });
  const [{ system }] = run.requests;
  expect(system).toMatch(
    /^Be a poet\.\n\nYour one tool.*\nread FILE.*Answer in Polish.*Root rule\.\n\nRhyme \$&\.\n$/s,
  );
  expect(system).not.toContain("You are proffer");
});

test("with nothing configured, the longest prompt and the tool's schema stay under 3,000 bytes", async () => {
  const { prompt, tool } = await promptOf(await world(), ["--mode", "interactive"]);
  expect(prompt).toMatch(/\nremember .*\nhelp VERB .*tasks, delegate/);
  expect(prompt).not.toContain("skill");
  const oneShot = await promptOf(await world(), []);
  for (const text of [prompt, oneShot.prompt])
    expect(Buffer.byteLength(text + JSON.stringify(tool))).toBeLessThan(3000);
});
