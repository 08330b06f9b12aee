import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { dummyKey, startGateway, world } from "../support/index.js";
import { installed, listenOn, serve } from "./servers.js";
import { expected, throughProxy } from "./through-proxy.js";

let [behind, server] = [];
beforeAll(async () => {
  behind = await startGateway();
  // With these two settings LiteLLM translates every wire to Chat Completions.
  const litellm_params = {
    model: "hosted_vllm/scripted",
    api_base: `${behind.url}/v1`,
    api_key: dummyKey,
    use_chat_completions_api: true,
  };
  const config = { model_list: [{ model_name: "scripted", litellm_params }], router_settings: { num_retries: 0 } };
  server = await serve(`${installed()}/python/bin/litellm`, "/health/liveliness", (port, home) => {
    writeFileSync(join(home, "config.yaml"), JSON.stringify(config));
    const env = { LITELLM_LOCAL_MODEL_COST_MAP: "True", LITELLM_MASTER_KEY: `sk-${dummyKey}` };
    return { args: ["--config", "config.yaml", ...listenOn(port)], env };
  });
});
afterAll(async () => {
  await server?.stop();
  behind.close();
});

test.each(["anthropic", "openai", "responses"])("with --api %s, a session passes through LiteLLM", async (api) => {
  const w = await world({ env: { PROFFER_API: api, PROFFER_ENDPOINT: server.url, PROFFER_API_KEY: `sk-${dummyKey}` } });
  expect(await throughProxy(w, behind)).toMatchObject(expected);
  expect(behind.requests.at(-1).api).toBe("openai");
});
