/** The built-in providers: where each is, how it is spoken to, and where it differs from its wire format. */

export const apis = ["anthropic", "openai", "responses"] as const;
export type Api = (typeof apis)[number];

/** How a key is sent: as `Authorization: Bearer`, in the header of that name, or as Bearer and `x-api-key` at once. */
export const authStyles = ["bearer", "x-api-key", "api-key", "both", "none"] as const;
export type AuthStyle = (typeof authStyles)[number];

export interface Profile {
  /** A cloud has none, because its endpoint depends on the user's resource, region or project. */
  endpoint?: string;
  api: Api;
  auth: AuthStyle;
  /** The variables in which this vendor's key is usually kept. A local server has none. */
  keyVariables: readonly string[];
  /** The cloud whose SDK signs the requests when there is no key. */
  cloud?: "azure" | "bedrock" | "vertex";
}

const chat = (endpoint: string, ...keyVariables: string[]): Profile => ({
  endpoint,
  api: "openai",
  auth: "bearer",
  keyVariables,
});

const table = {
  anthropic: { ...chat("https://api.anthropic.com", "ANTHROPIC_API_KEY"), api: "anthropic", auth: "x-api-key" },
  openai: { ...chat("https://api.openai.com/v1", "OPENAI_API_KEY"), api: "responses" },
  gemini: chat("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
  openrouter: chat("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
  deepseek: chat("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
  groq: chat("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
  mistral: chat("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
  xai: chat("https://api.x.ai/v1", "XAI_API_KEY"),
  cerebras: chat("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
  kimi: chat("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
  zai: chat("https://api.z.ai/api/paas/v4", "ZAI_API_KEY"),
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
