import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { call, gateway, say, world } from "../support/index.js";
import { installAgent, steps } from "../support/scripted-agent.js";
import { held, keys, open, ui } from "./harness.js";

const altM = "\x1bm";
const saved = (w) => JSON.parse(w.read(join(w.data, "settings.json")));
const entryFor = (vendor, more) => ({
  profile: vendor.profile,
  endpoint: vendor.endpoint,
  apiKey: "dummy-key",
  ...more,
});

test("the keys change the thinking level and the model while the agent works, within one run", async () => {
  const other = await gateway([call("write", "c.txt", "c\n"), say("From the other.")], { profile: "openai" });
  const first = held(call("write", "b.txt", "b\n"));
  const providers = { work: entryFor(other), keyless: { endpoint: other.url, apiKeyEnv: "NOT_SET" } };
  const settings = { providers, models: ["scripted", "keyless:any", `work:${other.model}`] };
  const { w, t } = await ui([first.step, say("Back home."), say("With thought.")], { settings });
  t.send("Write two files");
  await t.waitFor(() => w.gateway.requests.length === 1);
  t.type(keys.shiftTab, keys.shiftTab);
  await t.sees("Thinking, from the next request on: default low [medium]");
  expect(t.text()).not.toContain("[low]");
  t.type(altM);
  await t.sees(/Passed over keyless:any: NOT_SET[\s\S]*The model is work:/);
  first.release();
  await t.settles(/From the other[\s\S]*Proposal 2 files/);
  expect(other.requests[0].body).toMatchObject({ model: other.model, reasoning: { effort: "medium" } });
  expect(other.requests[0].headers.authorization).toBe("Bearer dummy-key");
  const proposals = w.proposals();
  expect(proposals).toHaveLength(1);

  t.type(altM, ...Array(5).fill(keys.shiftTab), "Again\r");
  await t.settles("Back home.");
  expect(w.gateway.requests[1].body.model).toBe("scripted");
  expect(w.gateway.requests[1].body.thinking).toBeUndefined();
  expect(w.gateway.requests[1].headers.authorization).toBe(`Bearer ${w.env.PROFFER_API_KEY}`);
  t.type(keys.shiftTab, "Once more\r");
  await t.settles("With thought.");
  expect(w.gateway.requests[2].body.thinking).toBeDefined();
  expect(w.proposals()).toEqual(proposals);
  expect([...w.gateway.rejections, ...other.rejections]).toEqual([]);
});

test("the picker lists all providers as they answer, and marks the models to cycle through", async () => {
  const priced = await gateway([say("From Claude.")], {
    profile: "anthropic",
    models: [{ id: "claude-haiku-4-5" }, { id: "claude-sonnet-4-5" }],
  });
  const down = await gateway();
  down.close();
  const silent = createServer(() => {}).listen(0, "127.0.0.1");
  await once(silent, "listening");
  onTestFinished(() => silent.close().closeAllConnections());
  const azure = await gateway([], { profile: "azure", models: [{ id: "deployed" }] });
  const w = await world({ env: { AZURE_OPENAI_ENDPOINT: azure.url, AZURE_OPENAI_API_KEY: "azure-dummy-key" } });
  const slow = { endpoint: `http://127.0.0.1:${silent.address().port}` };
  w.settings({ providers: { slow, down: { endpoint: down.url, model: "remembered" }, claude: entryFor(priced) } });
  // The flag is the first gateway's, and must not follow the user to another provider.
  const t = open(w, ["agent", "--endpoint", w.gateway.endpoint, "--api", "openai"]);
  await t.sees("◇");
  t.type(altM);
  await t.sees("You have chosen no other model.");
  t.send("/model");
  await t.sees(/claude-haiku-4-5 +claude +\d+[kM] +\$1\.00 +\$5\.00/);
  await t.sees(/remembered +down[\s\S]*Waiting for slow\n.*✗ down/);
  const endOf = (text) => t.lines()[t.rowOf(text)].indexOf(text) + text.length;
  expect([endOf("$5.00"), endOf("$15.00")]).toEqual([endOf("Output"), endOf("Output")]);

  expect(azure.lookups).toEqual([]);
  t.type("azure");
  await t.sees("AZURE_OPENAI_API_KEY is set");
  t.type(keys.enter);
  await t.sees(/deployed +azure/);

  t.type(keys.ctrl("u"), "claude son", altM);
  await t.sees("★ claude-sonnet-4-5");
  t.type(keys.ctrl("u"), "haiku", altM, altM, keys.ctrl("u"), altM);
  await t.sees("★ scripted");
  expect(saved(w).models).toEqual(["claude:claude-sonnet-4-5", "scripted"]);
  t.type("haiku\rHello\r");
  await t.settles("From Claude.");
  expect(priced.requests[0]).toMatchObject({ api: "anthropic", body: { model: "claude-haiku-4-5" } });
  expect(t.output).not.toContain("dummy-key");

  t.send("/setup");
  await t.sees("Each change is saved");
  t.send("Model");
  await t.sees("Pick a model");
  t.type("sonnet\r");
  await t.sees(/Model +claude-sonnet-4-5/);
  expect(saved(w)).toMatchObject({ provider: "claude", model: "claude-sonnet-4-5" });
});

test("under --max-cost, a model without a price cannot take over", async () => {
  const vendor = await gateway([say("One."), say("Two.")]);
  const paid = { endpoint: vendor.endpoint, model: "scripted", prices: { input: 1, output: 2 } };
  const args = ["agent", "--provider", "paid", "--max-cost", "5", "one"];
  const { t } = await ui([], { settings: { providers: { paid } }, args });
  await t.settles("One.");
  t.send("/model unpriced");
  await t.sees("--max-cost needs the price");
  t.send("two");
  await t.settles("Two.");
  expect(vendor.requests[1].body.model).toBe("scripted");
});

test("/setup puts a provider whose key is set first, and neither shows nor stores that key", async () => {
  const azure = await gateway([say("At your service.")], { profile: "azure", key: "azure-dummy-key" });
  const unset = { PROFFER_MODEL: undefined, PROFFER_API_KEY: undefined, PROFFER_ENDPOINT: undefined };
  const w = await world({ env: { ...unset, AZURE_OPENAI_ENDPOINT: azure.url, AZURE_OPENAI_API_KEY: azure.key } });
  const t = open(w, ["agent", "Say hello"]);
  await t.sees(/▸ Azure OpenAI +✓ AZURE_OPENAI_API_KEY is set\n +Anthropic/);
  t.type(keys.enter);
  await t.sees("offers 2 models");
  t.send(azure.model);
  await t.settles("At your service.");
  expect(saved(w)).toEqual({ provider: "azure", model: azure.model });
  expect(t.output).not.toContain(azure.key);
});

test("another agent gets one of its own thinking levels with the next prompt", async () => {
  const w = await world();
  const t = open(w, ["agent", "--with", `${installAgent(w)} --thinks`]);
  await t.sees("◇");
  t.type(keys.shiftTab);
  await t.sees("An agent lists its levels");
  t.type(keys.paste(steps([{ say: "Started" }, { say: " up." }])), keys.enter);
  await t.settles("Started up.");
  t.type(keys.shiftTab, keys.shiftTab, keys.paste(steps([{ reveal: true }])), keys.enter);
  await t.settles(/low \[high\][\s\S]*"capabilities"/);
  expect(t.text().replace(/\s/g, "")).toContain('"level":"high"');
});
