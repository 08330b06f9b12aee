// What the gateway plays under each profile: paths, authentication, error bodies, overflow wording and the model list.
// Overflow wordings are those that pi-ai 1.10 records in utils/overflow.js.
import * as chat from "./chat.js";
import { claudeFault, claudeListing, claudeReply } from "./claude.js";

const bearer = (headers) => /^Bearer (.+)/.exec(headers.authorization ?? "")?.[1];
const claude = { replacesBasicCheck: true, fault: claudeFault, reply: claudeReply };
const paths = { anthropic: "/messages", openai: "/chat/completions", responses: "/responses" };

/**
 * `base` is the path of the endpoint that a user sets, and `root` the path below which the API is. `wires` has the rules
 * of each API that the vendor serves, the usual one first. `keyOf` finds the key, and is absent where none is needed.
 */
const openAiLike = (base, more) => ({
  base,
  root: base,
  wires: { openai: {} },
  keyOf: bearer,
  routeOf(url) {
    return { api: Object.keys(this.wires).find((api) => url.pathname === this.root + paths[api]) };
  },
  errorBody: ({ message, type = "invalid_request_error", code = null, more }) => ({
    error: { message, type, param: null, code, ...more },
  }),
  listing: (model) => ({ object: "model", created: 1, owned_by: "vendor", ...model }),
  list(models, { window }) {
    return { object: "list", data: models.map((model) => this.listing(model, window)) };
  },
  ...more,
});

const withWindowIn = (field) => (model, window) => ({ object: "model", [field]: window ?? 131_072, ...model });

// platform.claude.com/docs/en/api/errors
const errorTypes = { 401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error" };
const anthropic = openAiLike("", {
  root: "/v1",
  model: "claude-opus-5-5",
  wires: { anthropic: claude },
  keyOf: (headers) => headers["x-api-key"] ?? bearer(headers),
  // A key of an organisation names its workspace in a header (manage-claude/api-keys).
  headerFault: (headers, { workspace }) =>
    workspace && headers["anthropic-workspace-id"] !== workspace
      ? "anthropic-workspace-id is required when the API key is not scoped to a workspace."
      : undefined,
  errorBody: ({ status, message, more }) => ({
    type: "error",
    error: { type: errorTypes[status] ?? "invalid_request_error", message, ...more },
    request_id: "req_1",
  }),
  overflow: (tokens, window) => `prompt is too long: ${tokens} tokens > ${window} maximum`,
  listing: claudeListing,
  list: (models, { window }) => ({
    data: models.map((model) => claudeListing(model, window)),
    has_more: false,
    first_id: models[0]?.id,
    last_id: models.at(-1)?.id,
  }),
});

const openai = openAiLike("/v1", {
  model: "gpt-6.2-sol",
  wires: { responses: chat.openAiResponses, openai: chat.openAiChat },
  overflow: () => ({
    message: "Your input exceeds the context window of this model. Please adjust your input and try again.",
    code: "context_length_exceeded",
  }),
});

const googleStatus = { 400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED" };
const googleError = ({ status, message }) => [{ error: { code: status, message, status: googleStatus[status] } }];

/** Ollama drops the oldest messages that do not fit, but never a system message or the last one (its server/prompt.go). */
function dropOldest(body, window, tokensOf) {
  const messages = [...body.messages];
  while (tokensOf(JSON.stringify({ ...body, messages })) > window) {
    const oldest = messages.findIndex(({ role }) => role !== "system");
    if (oldest < 0 || oldest === messages.length - 1) break;
    messages.splice(oldest, 1);
  }
  return { ...body, messages };
}

/** Ollama's own API. Only /api/ps has the window in use, and only once the model is loaded. */
function ollamaPage(path, body, state) {
  const names = state.models.map(({ id }) => ({ name: id, model: id }));
  if (path === "/api/version") return { version: "0.0.0" };
  if (path === "/api/tags") return { models: names };
  if (path === "/api/ps")
    return { models: [...state.loaded].map((id) => ({ name: id, model: id, context_length: state.window })) };
  if (path === "/api/show") {
    const model_info = { "general.architecture": "qwen3", "qwen3.context_length": 262_144 };
    return { parameters: "temperature 0.6", capabilities: ["completion", "tools", "thinking"], model_info };
  }
  // A request without a prompt only loads the model.
  if (/^\/api\/(generate|chat)$/.test(path) && body && !body.prompt && !body.messages?.length) {
    state.loaded.add(body.model);
    return { model: body.model, done: true, done_reason: "load" };
  }
}

/** The gateway without a profile: every wire, any key, and only the rules that all vendors share. */
export const plain = openAiLike("", {
  root: "/v1",
  wires: { anthropic: {}, openai: {}, responses: {} },
  keyOf: undefined,
  errorBody: ({ status, message }) => ({
    type: "error",
    error: { type: status === 400 ? "invalid_request_error" : "api_error", message },
  }),
  countsReply: true,
  overflow: (tokens, window, api) =>
    api === "anthropic"
      ? anthropic.overflow(tokens, window)
      : `This model's maximum context length is ${window} tokens. However, you requested ${tokens} tokens.`,
  list: (data) => ({ data }),
});

export const vendors = {
  anthropic,
  openai,
  gemini: openAiLike("/v1beta/openai", {
    model: "gemini-3.8-flash",
    wires: { openai: chat.gemini },
    errorBody: googleError,
    overflow: (tokens, window) =>
      `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`,
    listing: (model) => ({ object: "model", owned_by: "google", ...model, id: `models/${model.id}` }),
  }),
  openrouter: openAiLike("/api/v1", {
    model: "anthropic/claude-opus-5.5",
    wires: { openai: chat.openRouter },
    // The cause of an upstream error is only in `metadata.raw` (pi-ai reads it there).
    errorBody: ({ status, message, upstream }) => ({
      error: upstream
        ? {
            code: status,
            message: "Provider returned error",
            metadata: { raw: JSON.stringify({ error: { message } }) },
          }
        : { code: status, message },
    }),
    countsReply: true,
    overflow: (tokens, window) =>
      `This endpoint's maximum context length is ${window} tokens. However, you requested about ${tokens} tokens.`,
    listing: withWindowIn("context_length"),
  }),
  deepseek: openAiLike("", {
    model: "deepseek-v4-pro",
    // DeepSeek serves the same API with and without /v1.
    alias: "/v1",
    wires: { openai: chat.reasoningContent },
    countsReply: true,
    overflow: (tokens, window) =>
      `This model's maximum context length is ${window} tokens. However, you requested ${tokens} tokens.`,
  }),
  groq: openAiLike("/openai/v1", {
    model: "openai/gpt-oss-120b",
    wires: { openai: chat.groq },
    overflow: () => "Please reduce the length of the messages or completion.",
    listing: withWindowIn("context_window"),
  }),
  mistral: openAiLike("/v1", {
    model: "mistral-large-latest",
    wires: { openai: chat.mistral },
    errorBody: ({ message, type = "invalid_request_error" }) => ({ object: "error", message, type, param: null }),
    overflow: (tokens, window) =>
      `Prompt contains ${tokens} tokens and 0 draft tokens, too large for model with ${window} maximum context length`,
    listing: withWindowIn("max_context_length"),
  }),
  xai: openAiLike("/v1", {
    model: "grok-4.7",
    wires: { openai: {}, responses: chat.openAiResponses },
    errorBody: ({ message }) => ({ code: "Client specified an invalid argument", error: message }),
    overflow: (tokens, window) =>
      `This model's maximum prompt length is ${window} but the request contains ${tokens} tokens.`,
  }),
  cerebras: openAiLike("/v1", {
    model: "gpt-oss-120b",
    wires: { openai: chat.reasoningField },
    errorBody: ({ message, type = "invalid_request_error", code }) => ({ message, type, param: "", code }),
    overflow: () => ({ message: "the prompt does not fit (sent without a body)", bodyless: true }),
  }),
  kimi: openAiLike("/v1", {
    model: "kimi-k3",
    wires: { openai: chat.reasoningContent },
    overflow: (tokens, window) =>
      `Invalid request: Your request exceeded model token limit: ${window} (requested: ${tokens})`,
    listing: withWindowIn("context_length"),
  }),
  zai: openAiLike("/api/paas/v4", {
    model: "glm-5.4",
    errorBody: ({ message, code = "1210" }) => ({ error: { code, message } }),
    overflow: () => ({ message: "Prompt exceeds max length", code: "1261" }),
  }),
  ollama: openAiLike("", {
    root: "/v1",
    model: "qwen3:8b",
    wires: { openai: chat.reasoningField },
    keyOf: undefined,
    // ollama/ollama, docs/context-length.mdx
    window: 4096,
    truncate: dropOldest,
    page: ollamaPage,
  }),
  llamacpp: openAiLike("", {
    root: "/v1",
    model: "model.gguf",
    wires: { openai: {}, responses: {} },
    keyOf: undefined,
    // As llama-server's clients read it.
    errorBody: ({ status, message, type = "invalid_request_error", more }) => ({
      error: { code: status, message, type, ...more },
    }),
    overflow: (tokens, window) => ({
      message: "the request exceeds the available context size, try increasing it",
      type: "exceed_context_size_error",
      more: { n_prompt_tokens: tokens, n_ctx: window },
    }),
    listing: (model, window = 131_072) => ({
      object: "model",
      meta: { n_ctx: window, n_ctx_train: 262_144 },
      ...model,
    }),
    page: (path, _, { window = 131_072 }) => path === "/props" && { default_generation_settings: { n_ctx: window } },
  }),
  cliproxy: {
    ...anthropic,
    wires: { anthropic: claude, openai: {}, responses: chat.openAiResponses },
    // Other vendors' ids are disguised for a client of the Messages API (its internal/client/claude/models/models.go).
    list(models, state, headers) {
      if (!headers["anthropic-version"]) return openai.list(models, state);
      const disguise = (id) => (id.startsWith("claude-") ? id : `claude-fable-5-dd-${[...id].reverse().join("")}`);
      const data = models.map((model) => ({ ...claudeListing(model, state.window), capabilities: undefined }));
      return { data: data.map((model) => ({ ...model, id: disguise(model.id) })), has_more: false };
    },
  },
  azure: {
    ...openai,
    base: "/openai/v1",
    root: "/openai/v1",
    keyOf: (headers) => headers["api-key"] ?? bearer(headers),
    // The paths without /v1 need `api-version` (azure.js of the `openai` package).
    routeOf(url) {
      const dated = /^\/openai\/(responses|deployments\/[^/]+\/chat\/completions)$/.exec(url.pathname);
      if (!dated || !url.searchParams.has("api-version")) return openai.routeOf.call(this, url);
      return { api: dated[1] === "responses" ? "responses" : "openai" };
    },
    errorBody: ({ status, message, code = String(status) }) => ({ error: { code, message } }),
  },
  // Bedrock's Messages endpoint takes a key or a signature (mantle-client.js of @anthropic-ai/bedrock-sdk).
  bedrock: {
    ...anthropic,
    base: "/anthropic",
    root: "/anthropic/v1",
    model: "anthropic.claude-opus-5-5",
    env: { AWS_REGION: "us-east-1" },
    keyOf: (headers) =>
      anthropic.keyOf(headers) ?? /^AWS4-HMAC-SHA256 Credential=([^/]+)\/.*Signature=/.exec(headers.authorization)?.[1],
    // Clients report that it refuses two at once.
    headerFault: (headers) =>
      headers.authorization && headers["x-api-key"]
        ? { status: 401, message: "request must not include both 'authorization' and 'x-api-key' headers" }
        : undefined,
    overflow: () => "Input is too long for requested model.",
    list: undefined,
  },
  // The model is in the path and the version in the body (client.js of @anthropic-ai/vertex-sdk).
  vertex: {
    ...anthropic,
    base: "/v1",
    env: {
      ANTHROPIC_VERTEX_PROJECT_ID: "test-project",
      GOOGLE_CLOUD_PROJECT: "test-project",
      CLOUD_ML_REGION: "global",
    },
    keyOf: bearer,
    routeOf({ pathname }) {
      const route =
        /^\/v1\/projects\/[^/]+\/locations\/[^/]+\/publishers\/anthropic\/models\/([^/]+):streamRawPredict$/;
      const [, model] = route.exec(pathname) ?? [];
      return model ? { api: "anthropic", model: decodeURIComponent(model) } : {};
    },
    wires: {
      anthropic: {
        ...claude,
        fault(request, model) {
          if ("model" in JSON.parse(request.raw)) return "model: Extra inputs are not permitted";
          if (request.body.anthropic_version !== "vertex-2023-10-16") return "anthropic_version: Field required";
          return claudeFault({ ...request, headers: { ...request.headers, "anthropic-version": "2023-06-01" } }, model);
        },
      },
    },
    errorBody: (fault) => (fault.status === 400 ? anthropic.errorBody(fault) : googleError(fault)),
    list: undefined,
  },
};
