import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findFolders } from "../../src/settings/folders.ts";
import { gatewayOf } from "../../src/settings/gateways.ts";
import { loadSettings } from "../../src/settings/settings.ts";
import { done, world } from "../support/index.js";

function load(file, env = {}, given = {}) {
  const home = mkdtempSync(join(tmpdir(), "proffer-settings-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  writeFileSync(join(home, "settings.json"), typeof file === "string" ? file : JSON.stringify(file));
  const settings = loadSettings(given, env, findFolders({ HOME: home, PROFFER_HOME: home }), home);
  return { ...settings, gateway: gatewayOf(settings, env) };
}

test("a flag beats a variable, which beats the file", () => {
  const file = { model: "file", maxTurns: 3 };
  expect(load(file).model).toBe("file");
  expect(load(file, { PROFFER_MODEL: "" }).model).toBe("file");
  expect(load(file, { PROFFER_MODEL: " variable\r" }).model).toBe("variable");
  expect(load(file, { PROFFER_MODEL: "variable" }, { model: "flag" })).toMatchObject({ model: "flag", maxTurns: 3 });
  expect(load({ noSandbox: true }, { PROFFER_SANDBOX: "landlock" }).sandbox).toBe("landlock");
  expect(load({ noSandbox: true }, { PROFFER_NO_SANDBOX: "0" }).sandbox).toBe("auto");
});

test("a file with a BOM, CRLF, comments, a trailing comma and stray spaces reads like a clean one", () => {
  const messy = '\ufeff{\r\n  // mine\r\n  "endpoint": " http://host:1/ ",\r\n  "maxTurns": "7",\r\n}\r\n';
  expect(load(messy)).toEqual(load({ endpoint: "http://host:1", maxTurns: 7 }));
  expect(load("")).toEqual(load({}));
});

test.each([
  ['{\n"model": "m"\n"maxTurns": 1}', /settings.json:3: not valid JSON \(comma expected\)/],
  ['{\n"maxTurns": -1}', /settings.json:2: maxTurns must be a whole number from 1/],
  ['{"providers": {"a": {"endpoint": "http://a", "prices": {"input": 1}}}}', /providers must be.*a\.prices\.output/],
  ['{"provider": "nope"}', /There is no provider "nope"/],
  ["[]", /expected an object/],
])("%j is refused with its place", (file, message) => {
  expect(() => load(file)).toThrow(message);
});

test("an unknown setting is noted and does not stop a run", () => {
  expect(load('{\n"modle": "m"}').notices).toEqual([
    expect.stringMatching(/settings.json:2: there is no setting "modle"/),
  ]);
});

test("ANTHROPIC_API_KEY picks Anthropic's endpoint when none is set, and goes to no other", () => {
  const env = { ANTHROPIC_API_KEY: "dummy-anthropic" };
  expect(load({}).gateway).toMatchObject({ endpoint: "http://127.0.0.1:8317", apiKey: undefined });
  expect(load({}, env).gateway).toMatchObject({ endpoint: "https://api.anthropic.com", apiKey: "dummy-anthropic" });
  for (const endpoint of ["http://127.0.0.1:1", "http://api.anthropic.com", "https://api.anthropic.com.example"]) {
    expect(load({ endpoint }, env).gateway.apiKey).toBeUndefined();
  }
});

test("a provider's key goes only to its own endpoint, and no other key does", () => {
  const providers = {
    a: { endpoint: "http://a", api: "openai", model: "m", apiKeyEnv: "A" },
    b: { endpoint: "http://b" },
  };
  const env = { A: "dummy-a", PROFFER_API_KEY: "dummy-own", PROFFER_ENDPOINT: "http://own" };
  expect(load({ providers }, env, { provider: "a" }).gateway).toMatchObject({
    endpoint: "http://a",
    api: "openai",
    model: "m",
    apiKey: "dummy-a",
  });
  expect(load({ providers }, env, { provider: "b" }).gateway.apiKey).toBeUndefined();
  expect(load({ providers, provider: "a" }, env).gateway).toMatchObject({
    endpoint: "http://own",
    apiKey: "dummy-own",
  });
  expect(() => load({ providers }, {}, { provider: "a" })).toThrow("A, the key for http://a, is not set");
});

test("without PROFFER_HOME, data goes to the platform's folder, for the owner alone", async () => {
  const w = await world({ env: { PROFFER_HOME: undefined } });
  await w.run([done()]);
  const usual = process.platform === "darwin" ? ".proffer-data" : ".local/share/proffer";
  expect(statSync(join(w.home, usual)).mode & 0o777).toBe(0o700);
});
