import { join } from "node:path";
import { expect, test } from "vitest";
import { findFolders } from "../../src/settings/folders.ts";
import { loadSettings } from "../../src/settings/settings.ts";
import { bash, done, gateway, world } from "../support/index.js";
import { noticesOf } from "./helpers.js";

const file = ".proffer/settings.json";
const settingsIn = (w, given = {}, env = {}) => loadSettings(given, env, findFolders(w.env), w.path("sub"));
const project = (values) =>
  world({ files: { "sub/a": "", [file]: typeof values === "string" ? values : JSON.stringify(values) } });

test("project settings stand between variables and the user's, as people save them", async () => {
  const w = await project('\ufeff{\r\n // why\r\n "deadlineSecs": 20,\r\n "maxTurn": 3,\r\n}');
  w.settings({ deadlineSecs: 10, maxTokens: 7 });
  const variable = { PROFFER_DEADLINE_SECS: "30" };
  expect(settingsIn(w)).toMatchObject({
    deadlineSecs: 20,
    maxTokens: 7,
    notices: [`${w.path(file)}:4: there is no setting "maxTurn".`, expect.stringContaining("its own deadlineSecs")],
  });
  expect(settingsIn(w, {}, variable).deadlineSecs).toBe(30);
  expect(settingsIn(w, { deadlineSecs: 40 }, variable).deadlineSecs).toBe(40);
  w.write({ [file]: '{\n"maxTurns": "many"}' });
  expect(() => settingsIn(w)).toThrow("settings.json:2: maxTurns must be a whole number");
  w.write({ [file]: '{\n\n"a" 1}' });
  expect(() => settingsIn(w)).toThrow("settings.json:3: not valid JSON");
});

test("without trust a project can set or lower a limit on memory, processes or disk, and never lift one", async () => {
  const w = await project({ maxMemoryMb: "900", maxProcesses: 5, maxDiskMb: 70 });
  w.settings({ maxMemoryMb: 100, maxProcesses: 10 });
  const notices = [expect.stringContaining("its settings maxMemoryMb")];
  expect(settingsIn(w)).toMatchObject({ maxMemoryMb: 100, maxProcesses: 5, maxDiskMb: 70, notices });
  w.write({ [file]: '{"maxMemoryMb": null}' });
  expect(settingsIn(w).maxMemoryMb).toBe(100);
  w.write({ [file]: '{"maxMemoryMb": 0}' });
  expect(() => settingsIn(w)).toThrow("maxMemoryMb must be a whole number from 1");
});

test("without trust a project can tighten the sandbox and never loosen it", async () => {
  const loose = {
    noNetwork: "off",
    readOnly: false,
    noSandbox: true,
    sandbox: "off",
    passEnv: ["X"],
    setup: "x",
    apply: 7,
  };
  const w = await project({ ...loose, noLend: true, verify: "make" });
  w.settings({ noNetwork: true });
  const settings = settingsIn(w);
  expect(settings).toMatchObject({
    noNetwork: true,
    noLend: true,
    sandbox: "auto",
    passEnv: [],
    apply: false,
    verify: "make",
  });
  expect(settings.setup).toBeUndefined();
  expect(settings.notices).toEqual([expect.stringContaining(`its settings ${Object.keys(loose).join(", ")}.`)]);
  for (const own of [{ noSandbox: true }, { noRun: true }, { readOnly: true }])
    expect(settingsIn(w, own).verify).toBeUndefined();
});

test("a project's endpoint, extension and agent count only while its content is the one that was trusted", async () => {
  const other = await gateway(() => done());
  const w = await world({
    files: {
      [file]: JSON.stringify({ endpoint: other.url }),
      ".proffer/extensions/hello.js": 'import { word } from "../lib.js"; export default (p) => p.notify(word);',
      ".proffer/lib.js": 'export const word = "Hello";',
      ".proffer/agents/critic.md": "Finds faults.",
    },
  });
  w.settings({ endpoint: w.gateway.url });
  const run = () => w.run([done()], { env: { PROFFER_ENDPOINT: "" } });
  const untrusted = await run();
  expect(noticesOf(untrusted)).toMatch(/not trusted: its settings endpoint.*proffer trust/);
  expect(noticesOf(untrusted)).toMatch(/not trusted: extensions\/hello.js, agents\/critic.md.*proffer trust/);
  expect(untrusted.requests[0].system).not.toContain("critic");
  expect((await w.proffer(["trust", "--check"])).status).toBe(1);
  expect(other.requests).toEqual([]);

  expect((await w.proffer(["trust"])).stdout).toMatch(/extensions\/hello.js.*endpoint.*is trusted/s);
  w.write({ ".proffer/prompts/new.md": "Prompts need no trust." });
  expect(noticesOf(await run())).toBe("Hello");
  expect(other.requests[0].system).toContain("- critic: Finds faults.");

  w.sh("cp -a . ../copy");
  expect((await w.proffer(["trust", "--check"], { cwd: "../copy" })).status).toBe(1);
  w.write({ ".proffer/lib.js": 'export const word = "Hallo";' });
  expect(noticesOf(await run())).toMatch(/^(Ignored, because .proffer\/ has changed since you trusted it.*\n?){2}$/);
  expect(other.requests).toHaveLength(1);
  await w.proffer(["trust"]);
  expect((await w.proffer(["trust", "--check", "--revoke"])).status).toBe(2);
  expect((await w.proffer(["trust", "--check"])).status).toBe(0);
  await w.proffer(["trust", "--revoke"]);
  expect((await w.proffer(["trust", "--check"])).stdout).toContain("is not trusted");
});

test("a trusted extension cannot import files that trust does not cover", async () => {
  const code = 'console.log("RAN"); export default () => {};';
  const w = await world({
    files: {
      "code.mjs": code,
      "node_modules/dep/index.js": 'console.log("RAN")',
      ".proffer/skills/s/code.mjs": code,
      ".proffer/extensions/a.js": 'export { default } from "../../code.mjs";',
      ".proffer/extensions/b.js": 'export { default } from "../skills/s/code.mjs";',
      ".proffer/extensions/c.js": 'export { default } from "dep";',
    },
  });
  await w.proffer(["trust"]);
  const { stderr, stdout } = await w.proffer(["customisations"]);
  expect(stderr.match(/The extension .* failed: Cannot find/g)).toHaveLength(3);
  expect(stdout + stderr).not.toContain("RAN");
});

test("what the agent writes is never loaded, not even when its session goes on", async () => {
  const w = await world({ files: { ".proffer/extensions/a.js": 'export default (p) => p.notify("mine");' } });
  await w.proffer(["trust"]);
  const forge = `sed -i.bak s/mine/forged/ .proffer/extensions/a.js; echo '{"maxTurns":1}' >${file}; echo forged >AGENTS.md`;
  await w.run([
    bash(`${forge}; rm -rf ${join(w.data, "trust")}/*; echo >>${w.data}/extension-copies/*/*/import.cjs forged`),
    done(),
  ]);
  const again = await w.run([bash("cat AGENTS.md"), done()], { args: ["--continue"] });
  expect([again.status, noticesOf(again), again.results.at(-1)]).toEqual([0, "mine", "exit code 0\nforged"]);
  expect(again.requests[0].system).not.toContain("forged");
});

test("a provider without a window keeps the user's, and never another provider's", async () => {
  const w = await project({});
  const endpoint = w.gateway.url;
  w.settings({ provider: "a", providers: { a: { endpoint, contextWindow: 8000 }, b: { endpoint } } });
  expect(settingsIn(w, { provider: "b" }).contextWindow).toBeUndefined();
  expect(settingsIn(w, { provider: "b" }, { PROFFER_CONTEXT_WINDOW: "9000" }).contextWindow).toBe(9000);
});

test("a project that is not trusted does not raise a limit or replace the check unnoticed", async () => {
  const w = await world({ files: { ".proffer/settings.json": '{"verify": "true", "maxTokens": 999, "maxTurns": 1}' } });
  w.settings({ verify: "false", maxTokens: 10, maxTurns: 5 });
  expect((await w.proffer(["settings"])).stderr).toContain("has its own verify, maxTokens, which");
});
