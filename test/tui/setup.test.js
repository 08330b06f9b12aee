import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, gateway, say, world } from "../support/index.js";
import { keys, open, ui } from "./harness.js";

const settingsFile = (w) => join(w.data, "settings.json");

/** Picks an item of the open menu and answers it. */
async function change(t, label, answer) {
  await t.sees("Each change is saved");
  t.send(label);
  await t.loses("Each change is saved");
  t.type(keys.ctrl("u"), answer, keys.enter);
}

test("a first start leads from nothing to a checked gateway, a stored key and a model, and then does the task", async () => {
  const w = await world({ env: { PROFFER_MODEL: undefined, PROFFER_API_KEY: undefined } });
  const own = await gateway([say("At your service."), say("Headless too.")], {
    models: [{ id: "small" }, { id: "large" }],
  });
  const closed = await gateway();
  closed.close();
  w.write({ [settingsFile(w)]: '\ufeff// mine\r\n{\r\n\t"maxTurns": 9, // keep\r\n}\r\n' });
  const t = open(w, ["agent", "Say hello"]);
  await t.sees("Set up a gateway");
  t.send("Messages API");
  await t.sees("The gateway's URL");
  t.send("not a url");
  await t.sees("must be a URL");
  t.type(keys.ctrl("u"), closed.url, keys.enter, keys.enter);
  await t.sees(/The check failed[\s\S]*cannot be reached/);
  t.type(keys.enter, keys.ctrl("u"), own.url, keys.enter, keys.paste("typed-dummy-key\n"));
  await t.sees("•••••••••••••••");
  t.type(keys.enter);
  await t.sees("offers 2 models");
  t.send("lar");
  await t.settles("At your service.");
  expect(own.requests[0]).toMatchObject({ body: { model: "large" }, headers: { "x-api-key": "typed-dummy-key" } });
  expect(t.output).not.toContain("typed-dummy-key");
  expect(t.text()).toContain("PROFFER_ENDPOINT is set, and will beat the saved endpoint next time.");
  expect(w.read(settingsFile(w))).toMatch(/^\/\/ mine\r\n\{\r\n\t"maxTurns": 9,[\s\S]*\/\/ keep/);
  expect(statSync(settingsFile(w)).mode & 0o777).toBe(0o600);

  const { stdout } = await w.proffer(["-p", "Again"], { env: { PROFFER_ENDPOINT: own.url } });
  expect(stdout).toContain("Headless too.");
  expect(own.requests[1].headers["x-api-key"]).toBe("typed-dummy-key");
});

test("the set-up never shows an endpoint's query, which may hold a key", async () => {
  const w = await world({ env: { PROFFER_ENDPOINT: undefined } });
  w.settings({ endpoint: `${w.gateway.url}/v1?key=query-dummy-key` });
  const t = open(w, ["agent"]);
  await t.sees("◇");
  t.send("/setup");
  await t.sees("Each change is saved");
  t.send("Gateway");
  await t.sees("The present one");
  expect(t.output).not.toContain("query-dummy-key");
});

test("leaving the first set-up saves nothing and keeps the task", async () => {
  const { w, t } = await ui([], { env: { PROFFER_MODEL: undefined }, args: ["agent", "My task"] });
  await t.sees("Set up a gateway");
  t.type("\x1b");
  await t.sees(/› My task[\s\S]*no model: \/setup/);
  expect(w.exists(settingsFile(w))).toBe(false);
});

test("what /setup changes is saved, and reaches a session that is under way", async () => {
  const { w, t } = await ui([call("write", "b.txt", "b\n"), say("One."), say("Zwei.")]);
  t.send("one");
  await t.settles("One.");
  const accent = t.cellAt("/diff ·").getFgColor();
  t.send("/setup");
  await change(t, "Quota", "lots");
  await t.sees("must be a whole number");
  t.type(keys.ctrl("u"), "500\r");
  const answers = {
    "Answer language": "German",
    Sandbox: "off",
    "Self-check": "off",
    Worktree: "copy",
    Theme: "light",
  };
  for (const [label, answer] of Object.entries(answers)) await change(t, label, answer);
  await t.sees(/Theme +light/);
  t.type(keys.esc);
  await t.settles(/Proposal 1 file.*\n.*no sandbox/);
  expect(t.cellAt("/diff ·").getFgColor()).not.toBe(accent);
  expect(JSON.parse(w.read(settingsFile(w)))).toEqual({
    ...{ quotaMb: 500, language: "German", sandbox: "off" },
    ...{ skipSelfcheck: true, worktreeBackend: "copy", theme: "light" },
  });
  t.send("two");
  await t.sees("Zwei.");
  expect(w.gateway.requests.at(-1).said.join()).toContain("Answer in German");
});

test("a data folder that cannot be used is refused, and one that can gets the next session", async () => {
  const { w, t } = await ui([say("Stored.")], { env: { PROFFER_HOME: undefined } });
  t.send("/setup");
  await change(t, "Data folder", join(w.repo, "a.txt", "below"));
  await t.sees("Cannot use the data folder");
  t.type(keys.ctrl("u"), "~/elsewhere\r");
  await t.sees(/Data folder +~\/elsewhere/);
  t.type(keys.esc, "Go\r");
  await t.settles("Stored.");
  expect(w.sh("ls ~/elsewhere/agent-sessions/repo")).toContain(".jsonl");
});

test("theme files and key bindings are used, and /reload tells what is wrong with them", async () => {
  const { w, t } = await ui([say("Sent.")]);
  const theme = join(w.data, "themes", "mine.json");
  w.write({ [theme]: '{"colors": {"accent": "#ff0000"}}' });
  w.settings({ theme: "mine", keys: { send: "Ctrl+S", newLine: "enter", jump: "f2" } });
  t.send("/reload");
  await t.sees('keys: there is no action "jump".');
  expect(t.cellAt("/help").getFgColor()).toBe(196);
  t.type("a\rb", keys.ctrl("s"));
  await t.settles("Sent.");
  expect(w.gateway.requests[0].said).toEqual(["a\nb"]);
  w.write({ [theme]: '{"colors": {"accent": "sparkly"}}' });
  t.type("/reload", keys.ctrl("s"));
  await t.sees(/is not a theme \(colors.accent/);
});

test("the theme follows a light terminal, and NO_COLOR leaves no colour", async () => {
  const { w, t } = await ui([call("write", "b.txt", "b\n"), say("```js\nconst a = 1;\n```")]);
  const dark = t.cellAt("/help").getFgColor();
  t.type("\x1b]11;rgb:ffff/ffff/ffff\x1b\\");
  await t.waitFor(() => t.cellAt("/help").getFgColor() !== dark);
  const plain = open(w, ["agent", "Go"], { env: { NO_COLOR: "1" } });
  await plain.settles("Proposal");
  const styles = plain.output.split("\x1b[").flatMap((rest) => /^([\d;]*)m/.exec(rest)?.[1] ?? []);
  expect(styles).toContain("1");
  expect(styles.filter((style) => !/^[14]?$/.test(style))).toEqual([]);
});

test("switching embeddings on fetches their model, and switching them off removes it", async () => {
  const hub = await gateway();
  const { w, t } = await ui([], { env: { HF_ENDPOINT: hub.url } });
  t.send("/setup");
  await change(t, "Embeddings", "on");
  await t.settles(/Cannot download[\s\S]*404/);
  const model = join(w.data, "index", "embedder", "model.onnx");
  expect(w.exists(join(model, ".."))).toBe(true);
  w.write({ [model]: "weights" });
  t.send("/setup");
  await change(t, "Embeddings", "off");
  await t.settles("Embeddings are off.");
  expect(w.exists(model)).toBe(false);
});
