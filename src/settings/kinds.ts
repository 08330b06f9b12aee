/** The kinds of value that settings have: how each is read from text, checked, and described in an error. */
import * as z from "zod";
import { apis, authStyles, profileNames } from "../model/profiles.ts";
import { faultOf, parseEntry, showEntry } from "../network/hosts.ts";

export interface Setting<T = unknown> {
  schema: z.ZodType<T>;
  /** Completes "… must be". */
  expects: string;
  /** Turns the text of a flag or variable into what the schema takes. */
  fromText(text: string): unknown;
  /** The only values that it takes. */
  choices?: readonly string[];
  about: string;
  /** The placeholder of the flag's value; empty for a switch; undefined where there is no flag. */
  flag?: string;
  variable?: string;
  short?: string;
  /** Whether each use of the flag adds one item to a list. */
  repeats?: boolean;
}

type Kind<T> = Pick<Setting<T>, "schema" | "expects" | "fromText" | "choices">;

// Most schemas are lazy, since building them all slows every start and a run is given few settings.
const asTyped = (text: string): string => text;
const switchWords = new Map([
  ...["1", "true", "yes", "on"].map((word) => [word, true] as const),
  ...["0", "false", "no", "off"].map((word) => [word, false] as const),
]);

export const toggle: Kind<boolean> = {
  schema: z.boolean(),
  expects: "true or false (1 or 0)",
  fromText: (text) => switchWords.get(text.trim().toLowerCase()),
};
export const word: Kind<string> = { schema: z.string().trim().min(1), expects: "some text", fromText: asTyped };
export const words: Kind<string[]> = {
  schema: z.array(word.schema),
  expects: "a list of names",
  fromText: (text) => text.split(","),
};
export const url: Kind<string> = {
  schema: word.schema
    .refine((text) => /^https?:\/\/[^@?#\s]+(\?[^#\s]*)?$/i.test(text) && URL.canParse(text))
    .transform((text) => (text.includes("?") ? text : text.replace(/\/+$/, ""))),
  expects: "a URL that starts with http:// or https://, without a password or a fragment",
  fromText: asTyped,
};
export const number = (least: number): Kind<number> => ({
  schema: z.lazy(() => z.int().min(least)),
  expects: `a whole number from ${least}`,
  fromText: (text) => (/^\s*\d+\s*$/.test(text) ? Number(text) : text),
});
export const choice = <const T extends string>(values: readonly T[]): Kind<T> => ({
  schema: z.lazy(() => z.enum(values)),
  choices: values,
  expects: `one of ${values.join(", ")}`,
  fromText: (text) => text.trim().toLowerCase(),
});

const price = z.number().min(0);
const providerFields = z.lazy(() =>
  z.strictObject({
    profile: z.enum(profileNames).optional(),
    endpoint: url.schema.optional(),
    api: z.enum(apis).optional(),
    model: word.schema.optional(),
    apiKeyEnv: word.schema.optional(),
    apiKey: word.schema.optional(),
    apiKeyCommand: word.schema.optional(),
    auth: z.enum(authStyles).optional(),
    headers: z
      .record(
        z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/),
        z
          .string()
          .trim()
          .regex(/^[ -~]*$/, "must be one line of ASCII"),
      )
      .optional(),
    contextWindow: z.int().min(1000).optional(),
    prices: z
      .strictObject({ input: price, output: price, cacheRead: price.optional(), cacheWrite: price.optional() })
      .optional(),
  }),
);
const providerSchema = providerFields.refine(({ endpoint, profile }) => endpoint ?? profile, {
  path: ["endpoint"],
  error: "needed where there is no profile",
});
export type Provider = z.infer<typeof providerSchema> & {
  /** The checkout whose settings hold the entry, which is where its `apiKeyCommand` runs. */
  checkout?: string;
};

export const providers: Kind<Record<string, Provider>> = {
  schema: z.lazy(() => z.record(z.string(), providerSchema)),
  expects: 'like {"NAME": {"profile", "endpoint", "api", "model", "apiKeyEnv", "headers", …}}',
  fromText: asTyped,
};

export const keys: Kind<Record<string, string | string[]>> = {
  schema: z.lazy(() => z.record(z.string(), z.union([z.string(), z.array(z.string())]))),
  expects: 'like {"ACTION": "ctrl+o"}, with one key or a list for each action',
  fromText: asTyped,
};

const serviceSchema = z.lazy(() =>
  z.strictObject({
    command: word.schema,
    ready: word.schema.optional(),
    timeoutSecs: z.int().min(1).max(3600).optional(),
    env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string().regex(/^[^\0]*$/)).optional(),
  }),
);
export const services: Kind<Record<string, z.infer<typeof serviceSchema>>> = {
  schema: z.lazy(() => z.record(z.string().regex(/^[A-Za-z][\w-]{0,31}$/), serviceSchema)),
  expects: 'like {"NAME": {"command", "ready", "timeoutSecs", "env"}}, with names of letters, digits, - and _',
  fromText: asTyped,
};

const webSearchSchema = z.lazy(() =>
  z.discriminatedUnion("provider", [
    z.strictObject({ provider: z.literal("searxng"), url: url.schema }),
    z.strictObject({
      provider: z.literal("brave"),
      url: url.schema.optional(),
      apiKeyEnv: word.schema.optional(),
      apiKey: word.schema.optional(),
    }),
  ]),
);
export const webSearch: Kind<z.infer<typeof webSearchSchema>> = {
  schema: webSearchSchema,
  expects: 'like {"provider": "searxng", "url": "http://…"} or {"provider": "brave"}',
  fromText: asTyped,
};

/** Each entry is checked by itself when a session opens, so that a bad one stops nothing else. */
export const mcpServers: Kind<Record<string, unknown>> = {
  schema: z.lazy(() => z.record(z.string(), z.unknown())),
  expects: 'like {"NAME": {"command", "args", "env"}} or {"NAME": {"url", "headers"}}',
  fromText: asTyped,
};

/** Each item may be a list with commas. The entries come out in one form, and without the password of a URL. */
export const hosts: Kind<string[]> = {
  schema: z.lazy(() =>
    z
      .array(z.string())
      .transform((items) =>
        items.flatMap((item) =>
          item
            .trim()
            .replace(/,$/, "")
            .split(/\s*,\s*/),
        ),
      )
      .pipe(z.array(z.string().refine((text) => !faultOf(text), { error: ({ input }) => faultOf(String(input)) })))
      .transform((texts) => texts.flatMap((text) => parseEntry(text) ?? []).map(showEntry)),
  ),
  expects: "a list of HOST, HOST:PORT, *.DOMAIN or `registries`",
  fromText: (text) => [text],
};

const rules = z.array(z.string()).optional();
export const permissions: Kind<{ deny?: string[]; ask?: string[]; allow?: string[] }> = {
  schema: z.lazy(() => z.strictObject({ deny: rules, ask: rules, allow: rules })),
  expects: 'like {"deny": ["Read(./secrets/**)"], "ask": ["Bash(git push *)"]}',
  fromText: asTyped,
};
