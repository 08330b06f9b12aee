// Which endpoint gets which key. Nothing here sends a request.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { apiRoot } from "../../src/model/gateway.ts";
import { profileNames, profiles } from "../../src/model/profiles.ts";
import { gatewaysOf } from "../../src/settings/gateways.ts";
import { loadSettings } from "../../src/settings/settings.ts";

const variables = ["PROFFER_API_KEY", ...profileNames.flatMap((name) => profiles[name].keyVariables)];
/** Each key is the name of its variable. */
const keys = Object.fromEntries(variables.map((name) => [name, name]));
const places = { AWS_REGION: "eu-west-1", GOOGLE_CLOUD_PROJECT: "p", AZURE_OPENAI_RESOURCE_NAME: "r" };
const elsewhere = "https://gateway.example.com";

function gateways(flags, { env = { ...keys, ...places }, saved = {} } = {}) {
  const config = mkdtempSync(join(tmpdir(), "proffer-test-"));
  onTestFinished(() => rmSync(config, { recursive: true }));
  const settingsFile = join(config, "settings.json");
  writeFileSync(settingsFile, JSON.stringify(saved));
  return gatewaysOf(
    loadSettings({ model: "m", ...flags }, env, { home: config, data: config, config, settingsFile }),
    env,
  );
}
const gateway = (...given) => gateways(...given)[0];

test.each(profileNames)("%s gets its own key, which goes nowhere else", (provider) => {
  const own = ["cliproxy", "llamacpp"].includes(provider) ? "PROFFER_API_KEY" : profiles[provider].keyVariables[0];
  const picked = gateway({ provider }, { saved: { endpoint: elsewhere, api: "openai" } });
  expect([picked.profile, picked.api, picked.apiKey]).toEqual([provider, profiles[provider].api, own]);
  expect(picked.endpoint).not.toBe(elsewhere);
  const moved = gateway({ provider, endpoint: elsewhere });
  expect([moved.apiKey, moved.credentials]).toEqual(["PROFFER_API_KEY", undefined]);
  const saved = { providers: { mine: { profile: provider, endpoint: elsewhere } } };
  expect(gateway({ provider: "mine" }, { saved }).apiKey).toBeUndefined();
  expect(gateways({ provider, fallback: ["mine"] }, { saved })[1].apiKey).toBeUndefined();
});

test.each([
  "https://api.openai.com.example.com",
  "http://api.openai.com",
  "https://api.openai.com:8443",
  "https://api.openai.co",
])("%s is not OpenAI", (endpoint) =>
  expect(gateway({ endpoint }, { env: { OPENAI_API_KEY: "k" } }).apiKey).toBeUndefined(),
);

test("the user's own entry wins over a built-in provider", () => {
  const saved = { providers: { openai: { endpoint: elsewhere } } };
  expect(gateway({ provider: "openai" }, { saved })).toEqual({ endpoint: elsewhere, api: "anthropic", model: "m" });
});

test.each([
  ["https://api.openai.com", "openai", "responses"],
  ["https://api.mistral.ai/v1", "mistral", "openai"],
  ["https://api.deepseek.com/anthropic", "deepseek", "anthropic"],
  ["https://openrouter.ai/api", "openrouter", "anthropic"],
  [`${elsewhere}/chat/completions`, undefined, "openai"],
  ["http://127.0.0.1:8080", undefined, "anthropic"],
])("the bare endpoint %s has the profile %s and the wire %s", (endpoint, profile, api) => {
  const found = gateway({ endpoint });
  expect([found.profile, found.api]).toEqual([profile, api]);
});

test("a key in the environment picks no provider but Anthropic, and the hint names it", () => {
  const env = { GROQ_API_KEY: "k" };
  expect(gateway({}, { env }).endpoint).toBe("http://127.0.0.1:8317");
  expect(() => gateway({ model: undefined }, { env })).toThrow(
    expect.objectContaining({ hint: expect.stringContaining("--provider groq") }),
  );
  expect(gateway({})).toMatchObject({ endpoint: "https://api.anthropic.com", apiKey: "ANTHROPIC_API_KEY" });
});

test.each([
  ["openai", "OPENAI_API_KEY"],
  ["azure", "AZURE_OPENAI_ENDPOINT"],
  ["bedrock", "AWS_REGION"],
  ["vertex", "GOOGLE_CLOUD_PROJECT"],
])("%s says that it lacks %s", (provider, variable) => {
  expect(() => gateway({ provider }, { env: {} })).toThrow(expect.objectContaining({ hint: `Set ${variable}.` }));
});

test("a fallback can be a built-in provider, and a model with such a name stays a model", () => {
  const fallback = ["openai:gpt-x", "mistral", "mistral:7b", "mistral:codestral-latest", "qwen3:8b"];
  expect(gateways({ endpoint: elsewhere, fallback }).map(({ model, apiKey }) => `${model} ${apiKey}`)).toEqual([
    "m PROFFER_API_KEY",
    "gpt-x OPENAI_API_KEY",
    "mistral PROFFER_API_KEY",
    "mistral:7b PROFFER_API_KEY",
    "codestral-latest MISTRAL_API_KEY",
    "qwen3:8b PROFFER_API_KEY",
  ]);
});

test.each([
  [{ provider: "azure" }, "https://r.openai.azure.com/openai/v1"],
  [{ provider: "bedrock" }, "https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1"],
  [{ provider: "vertex" }, "https://aiplatform.googleapis.com/v1/projects/p/locations/global"],
  [{ provider: "ollama" }, "http://127.0.0.1:11434/v1"],
  [{ endpoint: `${elsewhere}/api` }, `${elsewhere}/api/v1`],
  [{ endpoint: `${elsewhere}/v1/account/name/compat` }, `${elsewhere}/v1/account/name/compat`],
  [{ endpoint: `${elsewhere}/v1/account/name/anthropic` }, `${elsewhere}/v1/account/name/anthropic/v1`],
  [{ endpoint: `${elsewhere}/llm/chat/completions` }, `${elsewhere}/llm`],
  [{ endpoint: `${elsewhere}/openai/deployments/d?api-version=1` }, `${elsewhere}/openai/deployments/d`],
])("the API of %j is at %s", (flags, root) => expect(apiRoot(gateway(flags))).toBe(root));

test("an Azure endpoint that worked in version 0.1 gets its key in the same headers", () => {
  const authAt = (path) => gateway({ endpoint: `https://r.services.ai.azure.com${path}` }).auth;
  expect(["/anthropic", "/openai/v1", "/openai?api-version=2025-04-01"].map(authAt)).toEqual([
    "both",
    "both",
    "api-key",
  ]);
});
