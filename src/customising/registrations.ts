import * as z from "zod";
import { oneLine } from "../base/text.ts";
import type { Provider } from "../settings/kinds.ts";
import { builtInNamed } from "../settings/providers.ts";
import { settingsTable } from "../settings/table.ts";
import type { VerbSummary } from "../tools/host-verbs.ts";
import type { RunExtensions } from "./chosen-extensions.ts";
import type {
  Asking,
  Compaction,
  CompactionAdvice,
  ExtensionApi,
  ExtensionEvent,
  VerbContext,
  VerbResult,
} from "./extension-api.ts";
import type { Guard } from "./extension-guard.ts";

export interface Registrations {
  verbs: Array<VerbSummary & { run(args: string[], context: VerbContext): Promise<VerbResult> }>;
  commands: Array<{ name: string; about: string; run(typed: string, context: Asking): Promise<unknown> }>;
  gates: Array<(args: readonly string[], context: Asking) => Promise<string | undefined>>;
  listeners: Array<(event: ExtensionEvent) => Promise<unknown> | undefined>;
  /** The next three kinds of hook return undefined if they fail. */
  resultChanges: Array<
    (args: readonly string[], result: VerbResult, context: Asking) => Promise<VerbResult | undefined>
  >;
  promptHooks: Array<(prompt: string, context: Asking) => Promise<string | undefined>>;
  compactionHooks: Array<(compaction: Compaction, context: Asking) => Promise<CompactionAdvice | undefined>>;
  providers: Array<[name: string, provider: Provider]>;
}

export const limitsMs = { loading: 10_000, listening: 5000, closing: 5000, hook: 30_000, compaction: 120_000 };
const usualPatienceSecs = 600;
const maxAddedBytes = 64 * 1024;

const name = z.string().regex(/^[a-z][\w-]{0,63}$/i, "must be one word that starts with a letter");
const line = z.string().transform((text) => oneLine(text, 500));
export const callable = z.custom<(...args: unknown[]) => unknown>(
  (run) => typeof run === "function",
  "must be a function",
);
const addition = z.object({ name, usage: line.optional(), about: line, run: callable });
const verbResult = z.union([
  z.string().transform((text) => ({ text, failed: false })),
  z.object({ text: z.string(), failed: z.boolean().default(false) }),
]);
const changedResult = z.union([z.string(), z.object({ text: z.string(), failed: z.boolean().optional() })]).nullish();
const addedText = z
  .string()
  .refine((text) => Buffer.byteLength(text) <= maxAddedBytes, "must be at most 64 KB")
  .transform((text) => text.trim().toWellFormed() || undefined)
  .nullish();
const advice = z.strictObject({ instructions: addedText, summary: addedText }).nullish();

export function checked<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw new Error(`${[what, ...(error.issues[0]?.path ?? [])].join(" ")}: ${error.issues[0]?.message}`);
  return data;
}

export const noRegistrations = (): Registrations => ({
  verbs: [],
  commands: [],
  gates: [],
  listeners: [],
  resultChanges: [],
  promptHooks: [],
  compactionHooks: [],
  providers: [],
});

interface RegistrarOptions extends Pick<RunExtensions, "patienceSecs"> {
  /** The names of the built-in verbs. */
  taken: readonly string[];
  /** What the extensions that were loaded before this one have registered. */
  added: Registrations;
  guard: Guard;
  /** The extension's name in messages. */
  label: string;
}

/** Returns the methods of the API that add to `own`. */
export function registrar(
  own: Registrations,
  { taken, added, guard, label, patienceSecs = usualPatienceSecs }: RegistrarOptions,
): Omit<ExtensionApi, "checkout" | "notify" | "status" | "onClose"> {
  const patienceMs = patienceSecs * 1000;
  const hookMs = Math.min(patienceMs, limitsMs.hook);
  return {
    verb(given) {
      const { name, usage = name, about } = checked(addition, given, "the verb's");
      if ([...taken, ...[...added.verbs, ...own.verbs].map((verb) => verb.name)].includes(name)) {
        throw new Error(`there is a verb ${name} already`);
      }
      const run = (args: string[], context: VerbContext): Promise<VerbResult> =>
        guard.within(patienceMs, context, async (timed) =>
          checked(verbResult, await given.run(args, timed), `the result of ${name}`),
        );
      own.verbs.push({ name, usage, about, run });
    },
    command(given) {
      const { name, about } = checked(addition, given, "the command's");
      own.commands.push({
        name,
        about,
        run: (typed, context) => guard.within(patienceMs, context, (timed) => given.run(typed, timed)),
      });
    },
    gate(gate) {
      checked(callable, gate, "the gate");
      own.gates.push(async (args, context) => {
        const reason = await guard.within(patienceMs, context, (timed) => gate(args, timed));
        return reason ? `Refused by the extension ${label}: ${reason}` : undefined;
      });
    },
    changeResult(change) {
      checked(callable, change, "the argument of changeResult");
      const optional = guard.optional("changeResult", hookMs);
      own.resultChanges.push((args, result, context) =>
        optional(context, async (timed) => {
          const { failed } = result;
          const given = checked(changedResult, await change(args, result, timed), "the changed result");
          if (typeof given === "string") return { text: given, failed };
          return given ? { text: given.text, failed: given.failed ?? failed } : undefined;
        }),
      );
    },
    beforePrompt(add) {
      checked(callable, add, "the argument of beforePrompt");
      const optional = guard.optional("beforePrompt", hookMs);
      own.promptHooks.push((prompt, context) =>
        optional(context, async (timed) => checked(addedText, await add(prompt, timed), "the added text") ?? undefined),
      );
    },
    beforeCompaction(advise) {
      checked(callable, advise, "the argument of beforeCompaction");
      const optional = guard.optional("beforeCompaction", Math.min(patienceMs, limitsMs.compaction));
      own.compactionHooks.push((compaction, context) =>
        optional(context, async (timed) => {
          const given = checked(advice, await advise(compaction, timed), "the result of beforeCompaction");
          return { instructions: given?.instructions ?? undefined, summary: given?.summary ?? undefined };
        }),
      );
    },
    provider(given, provider) {
      checked(name, given, "the provider's name");
      if (builtInNamed(given) || [...added.providers, ...own.providers].some(([other]) => other === given)) {
        throw new Error(`there is a provider ${given} already`);
      }
      own.providers.push(
        ...Object.entries(checked(settingsTable.providers.schema, { [given]: provider }, "the provider")),
      );
    },
    on(type, listener) {
      checked(callable, listener, "the listener");
      own.listeners.push((event) =>
        event.type === type ? guard.run(() => listener(structuredClone(event))).catch(() => {}) : undefined,
      );
    },
  };
}
