/** The built-in providers: where each is, how it is spoken to, and where it differs from its wire format. */

export const apis = ["anthropic", "openai", "responses"] as const;
export type Api = (typeof apis)[number];

/** How a key is sent: as `Authorization: Bearer`, in the header of that name, or as Bearer and `x-api-key` at once. */
export const authStyles = ["bearer", "x-api-key", "api-key", "both", "none"] as const;
export type AuthStyle = (typeof authStyles)[number];

/** Where a vendor differs from OpenAI. docs/reference/providers.md has the same as a table. */
export interface Quirks {
  /** The levels of `--thinking` that its models know, where these are not all. */
  efforts?: readonly string[];
  /**
   * How Chat Completions asks for thinking, if not by `reasoning_effort` alone: `nested` is `reasoning.effort`, `switch`
   * adds `thinking.type`, and `either` takes the effort or the switch, depending on the model.
   */
  thinking?: "nested" | "switch" | "either";
  /** The only field in which it takes earlier thinking. `content` means chunks in front of the text. */
  reasoningField?: "reasoning_content" | "reasoning" | "content";
  /** Every assistant turn needs that field, empty if the model did not think. */
  reasoningOnEveryTurn?: boolean;
  /** Call ids must be nine letters or digits. */
  shortCallIds?: boolean;
  noUserAfterTool?: boolean;
  /** The first call of each turn needs a thought signature. */
  signedCalls?: boolean;
  /** It passes cache breakpoints on to Claude, which caches nothing without them. */
  claudeBreakpoints?: boolean;
  /** Fields to add to a request for Chat Completions. One that is undefined is left out. */
  fields?: Readonly<Record<string, unknown>>;
  /** Its Chat Completions takes `prompt_cache_key`. */
  cacheKey?: boolean;
}

export interface Profile {
  /** A cloud has none, because its endpoint depends on the user's resource, region or project. */
  endpoint?: string;
  api: Api;
  auth: AuthStyle;
  /** The variables in which this vendor's key is usually kept. A local server has none. */
  keyVariables: readonly string[];
  /** The cloud whose SDK signs the requests when there is no key. */
  cloud?: "azure" | "bedrock" | "vertex";
  quirks?: Quirks;
}

const chat = (endpoint: string, ...keyVariables: string[]): Profile => ({
  endpoint,
  api: "openai",
  auth: "bearer",
  keyVariables,
});

const upToHigh = ["low", "medium", "high"];
const lowHighMax = ["low", "high", "max"];

const table = {
  anthropic: { ...chat("https://api.anthropic.com", "ANTHROPIC_API_KEY"), api: "anthropic", auth: "x-api-key" },
  openai: { ...chat("https://api.openai.com/v1", "OPENAI_API_KEY"), api: "responses", quirks: { cacheKey: true } },
  gemini: {
    ...chat("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    quirks: { signedCalls: true },
  },
  openrouter: {
    ...chat("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    quirks: { thinking: "nested", claudeBreakpoints: true },
  },
  deepseek: {
    ...chat("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    quirks: {
      thinking: "switch",
      efforts: lowHighMax,
      reasoningField: "reasoning_content",
      reasoningOnEveryTurn: true,
    },
  },
  groq: {
    ...chat("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    quirks: { efforts: upToHigh, reasoningField: "reasoning" },
  },
  mistral: {
    ...chat("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    quirks: {
      efforts: lowHighMax,
      reasoningField: "content",
      shortCallIds: true,
      noUserAfterTool: true,
      cacheKey: true,
      fields: { stream_options: undefined },
    },
  },
  xai: { ...chat("https://api.x.ai/v1", "XAI_API_KEY"), api: "responses", quirks: { efforts: [...upToHigh, "xhigh"] } },
  cerebras: {
    ...chat("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    quirks: { efforts: upToHigh, reasoningField: "reasoning" },
  },
  kimi: {
    ...chat("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
    quirks: {
      thinking: "either",
      efforts: lowHighMax,
      reasoningField: "reasoning_content",
      reasoningOnEveryTurn: true,
    },
  },
  // Without `tool_stream` a call arrives in one piece at its end, and a long one looks like a stall.
  zai: {
    ...chat("https://api.z.ai/api/paas/v4", "ZAI_API_KEY"),
    quirks: { thinking: "switch", efforts: lowHighMax, fields: { tool_stream: true } },
  },
  ollama: chat("http://127.0.0.1:11434"),
  llamacpp: chat("http://127.0.0.1:8080"),
  cliproxy: { ...chat("http://127.0.0.1:8317"), api: "anthropic", auth: "both" },
  azure: { api: "responses", auth: "api-key", keyVariables: ["AZURE_OPENAI_API_KEY"], cloud: "azure" },
  bedrock: { api: "anthropic", auth: "x-api-key", keyVariables: ["AWS_BEARER_TOKEN_BEDROCK"], cloud: "bedrock" },
  vertex: { api: "anthropic", auth: "bearer", keyVariables: [], cloud: "vertex" },
} satisfies Record<string, Profile>;

export type ProfileName = keyof typeof table;
export const profiles: Readonly<Record<ProfileName, Profile>> = table;
export const profileNames = Object.keys(table) as ProfileName[];

export const quirksOf = ({ profile }: { profile?: ProfileName }): Quirks => (profile && profiles[profile].quirks) ?? {};

/** Whether this is a vendor's service, rather than a server that the user runs. */
export const isHosted = (profile?: ProfileName): boolean =>
  profile !== undefined && !profiles[profile].endpoint?.startsWith("http:");
