import { join } from "node:path";
import { expect, test } from "vitest";
import { say, world } from "../support/index.js";
import { keys, open } from "./harness.js";

test("/setup saves a built-in provider by its name, and the doctor reaches it", async () => {
  const unset = { PROFFER_MODEL: undefined, PROFFER_API_KEY: undefined, PROFFER_ENDPOINT: undefined };
  const w = await world({ env: unset, gateway: { profile: "ollama", window: 64_000 } });
  w.env.OLLAMA_HOST = new URL(w.gateway.url).host;
  w.gateway.script = [say("At your service.")];
  const t = open(w, ["agent", "Say hello"]);
  await t.sees("Set up a gateway");
  t.send("ollama");
  await t.sees("The gateway's URL");
  t.type(keys.enter, keys.enter);
  await t.sees("offers 2 models");
  t.send("qwen3");
  await t.settles("At your service.");
  expect(JSON.parse(w.read(join(w.data, "settings.json")))).toEqual({ provider: "ollama", model: "qwen3:8b" });
  const { gateway } = JSON.parse((await w.proffer(["workspace", "doctor", "--json"])).stdout);
  expect(gateway).toMatchObject({ endpoint: w.gateway.url, problem: null });
});
