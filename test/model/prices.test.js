import { expect, test } from "vitest";
import { costOf, knownWindow, requirePrices } from "../../src/model/prices.ts";
import { profileNames, profiles } from "../../src/model/profiles.ts";

const sonnet = { endpoint: "https://api.anthropic.com", profile: "anthropic", model: "claude-sonnet-4-5" };
const usage = (input, output, cache_read = 0, cache_write = 0) => ({ input, output, cache_read, cache_write });
const some = usage(1000, 100);

test("cached tokens have their own rates, and count towards the tier", async () => {
  expect(await costOf(sonnet, usage(1000, 100, 10_000, 2000))).toBeCloseTo(0.003 + 0.0015 + 0.003 + 0.0075, 8);
  expect(await costOf(sonnet, usage(1000, 100, 200_000))).toBeCloseTo(0.006 + 0.00225 + 0.12, 8);
});

test("the settings override the table", async () => {
  const own = { ...sonnet, prices: { input: 1, output: 10 }, contextWindow: 5000 };
  expect([await costOf(own, some), await knownWindow(own), await knownWindow(sonnet)]).toEqual([0.002, 5000, 200_000]);
});

test("every hosted provider has prices, also behind an endpoint of the user's own", async () => {
  const { findProvider } = await import("@pydantic/genai-prices");
  for (const profile of profileNames.filter((name) => profiles[name].endpoint?.startsWith("https:"))) {
    const { models } = findProvider({ providerApiUrl: profiles[profile].endpoint });
    const model = models.find(
      ({ id, match, prices }) => prices.input_mtok > 0 && JSON.stringify(match).includes(`"${id}"`),
    ).id;
    expect(await costOf({ endpoint: "http://127.0.0.1:1", profile, model }, some), profile).toBeGreaterThan(0);
  }
});

test.each([
  ["bedrock", "us.anthropic.claude-sonnet-4-6"],
  ["vertex", "claude-sonnet-4-5@20250929"],
  ["azure", "gpt-5"],
])("%s has prices for %s", async (profile, model) => {
  expect(await costOf({ endpoint: "https://cloud.example", profile, model }, some)).toBeGreaterThan(0);
});

test.each([
  { endpoint: "https://gateway.example", profile: undefined },
  { endpoint: "https://gateway.example", profile: "cliproxy" },
  { endpoint: "http://127.0.0.1:11434", profile: "ollama" },
  { endpoint: "https://api.z.ai/api/coding/paas/v4", profile: "zai", model: "glm-5.2" },
  { model: "unheard-of" },
])("nothing is known of %j", async (change) => {
  const gateway = { ...sonnet, ...change };
  expect([await costOf(gateway, some), await knownWindow(gateway)]).toEqual([undefined, undefined]);
});

test("a cap needs the price of every model that may be used", async () => {
  const other = { ...sonnet, model: "unheard-of" };
  const rates = await requirePrices([sonnet], [{ name: "a" }, { name: "b", model: "claude-haiku-4-5" }]);
  expect(rates.get("claude-haiku-4-5").output).toBeCloseTo(5e-6, 10);
  await expect(requirePrices([sonnet, other], [])).rejects.toThrow("a fallback, unheard-of");
  await expect(requirePrices([sonnet], [{ name: "b", model: "unheard-of" }])).rejects.toThrow("subagent b");
});
