// How pi and Codex are installed, and how each is pointed at a gateway that plays a profile.
import { installPinned } from "../support/pinned.js";
import { dummyKey } from "../support/world.js";

/** Installs the peers, and gives the folder of their commands. */
export const install = () =>
  installPinned("pinned", ["@earendil-works/pi-coding-agent@1.10.0", "@openai/codex@0.177.3"]);

/** pi's own provider of that name, which brings what pi knows of the vendor. Only the address is changed. */
const builtIn = (provider, model, path) => (gateway) => ({
  provider,
  model: model ?? gateway.model,
  entry: { baseUrl: path === undefined ? gateway.endpoint : gateway.url + path },
});
/** A provider that a user of pi would define. */
const custom = (api, path) => (gateway) => ({
  provider: "custom",
  model: gateway.model,
  entry: {
    api,
    baseUrl: gateway.url + path,
    models: [{ id: gateway.model, reasoning: true, compat: { forceAdaptiveThinking: true } }],
  },
});

export const peers = {
  pi: {
    // pi reaches Gemini and Vertex only through Google's own API, which the gateway does not play.
    profiles: {
      anthropic: builtIn("anthropic"),
      openai: builtIn("openai"),
      openrouter: builtIn("openrouter", "google/gemini-3.8-flash"),
      deepseek: builtIn("deepseek"),
      groq: builtIn("groq"),
      mistral: builtIn("mistral", undefined, ""),
      xai: builtIn("xai"),
      cerebras: builtIn("cerebras"),
      kimi: builtIn("moonshotai"),
      zai: builtIn("zai"),
      azure: builtIn("azure"),
      ollama: custom("openai-completions", "/v1"),
      llamacpp: custom("openai-completions", "/v1"),
      cliproxy: custom("anthropic-messages", ""),
      bedrock: custom("anthropic-messages", "/anthropic"),
    },
    shell: (command) => ({ name: "bash", calls: [JSON.stringify({ command })] }),
    prepare({ gateway, home, write }, task) {
      const { provider, model, entry } = this.profiles[gateway.profile](gateway);
      const providers = { [provider]: { ...entry, apiKey: dummyKey } };
      write({ [`${home}/.pi/agent/models.json`]: JSON.stringify({ providers }) });
      return ["--offline", "--provider", provider, "--model", model, "-p", task];
    },
  },
  codex: {
    // Codex speaks only Responses. The value is the path of that API.
    profiles: { openai: "/v1", azure: "/openai/v1", xai: "/v1", llamacpp: "/v1", cliproxy: "/v1" },
    shell: (cmd) => ({ name: "exec_command", calls: [JSON.stringify({ cmd })] }),
    prepare({ gateway, home, write }, task) {
      write({
        [`${home}/.codex/config.toml`]: `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics = { enabled = false }
features = { plugins = false }
[model_providers.scripted]
name = "${gateway.profile}"
base_url = "${gateway.url}${this.profiles[gateway.profile]}"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
`,
      });
      return ["exec", "-s", "workspace-write", task];
    },
  },
};
