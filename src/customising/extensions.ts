/** Runs extensions in the host process and contains their errors, so that none can lose the proposal. */
import { AsyncLocalStorage } from "node:async_hooks";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import { onAbort } from "../base/concurrency.ts";
import { messageOf, ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { VerbSummary } from "../tools/host-verbs.ts";
import type { Asking, ExtensionApi, ExtensionEvent, VerbContext, VerbResult } from "./extension-api.ts";
import { type ExtensionBundle, entriesOf, importFrom, stage } from "./staging.ts";

interface ExtensionHost {
  checkout: string;
  data: string;
  /** The names of the verbs that exist already. */
  taken: readonly string[];
  notify(message: string): void;
}

interface Registrations {
  verbs: Array<VerbSummary & { run(args: string[], context: VerbContext): Promise<VerbResult> }>;
  commands: Array<{ name: string; about: string; run(typed: string, context: Asking): Promise<unknown> }>;
  gates: Array<(args: readonly string[], context: Asking) => Promise<string | undefined>>;
  listeners: Array<(event: ExtensionEvent) => Promise<unknown> | undefined>;
}

const loadingMs = 10_000;
const listeningMs = 5000;

const name = z.string().regex(/^[a-z][\w-]{0,63}$/i, "must be one word that starts with a letter");
const line = z.string().transform((text) => oneLine(text, 500));
const callable = z.custom<(...args: unknown[]) => unknown>((run) => typeof run === "function", "must be a function");
const addition = z.object({ name, usage: line.optional(), about: line, run: callable });
const verbResult = z.union([
  z.string().transform((text) => ({ text, failed: false })),
  z.object({ text: z.string(), failed: z.boolean().default(false) }),
]);

function checked<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw new Error(`${[what, ...(error.issues[0]?.path ?? [])].join(" ")}: ${error.issues[0]?.message}`);
  return data;
}

/** Holds the running extension's error reporter, so that a throw in its timer or promise does not end the process. */
const errorReporter = new AsyncLocalStorage<(error: unknown) => void>();

function onUncaught(error: unknown): void {
  const report = errorReporter.getStore();
  if (report) report(error);
  else if (process.listenerCount("uncaughtException") === 1) throw error;
}

/** Rejects as soon as `signal` aborts, so an extension that ignores the signal cannot block the run. */
function unlessAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(new Error("it was still running, and was given up")));
    work.then(resolve, reject).finally(stopListening);
  });
}

/** Rejects after `ms`. Unlike `AbortSignal.timeout`, its timer keeps the process alive if `work` never settles. */
function withTimeLimit<T>(ms: number, work: Promise<T>): Promise<T> {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), ms);
  return unlessAborted(timeout.signal, work).finally(() => clearTimeout(timer));
}

const noRegistrations = (): Registrations => ({ verbs: [], commands: [], gates: [], listeners: [] });

export class Extensions {
  /** The files that loaded. */
  readonly paths: string[] = [];
  readonly added = noRegistrations();
  readonly #listening = new Set<Promise<unknown>>();
  #notifying = false;

  private constructor(private readonly host: ExtensionHost) {}

  static async load(bundles: readonly ExtensionBundle[], host: ExtensionHost): Promise<Extensions> {
    const extensions = new Extensions(host);
    if (!process.listeners("uncaughtException").includes(onUncaught)) process.on("uncaughtException", onUncaught);
    for (const bundle of bundles) {
      try {
        const copy = await stage(bundle, host.data);
        for (const entry of entriesOf(bundle.content)) await extensions.#loadOne(bundle.folder, copy, entry);
      } catch (error) {
        host.notify(`The extensions of ${bundle.folder} did not load: ${messageOf(error)}`);
      }
    }
    return extensions;
  }

  /** The reason of the first gate that vetoes the call. */
  async veto(args: readonly string[], context: Asking): Promise<string | undefined> {
    for (const gate of this.added.gates) {
      const reason = await gate(Object.freeze([...args]), context).catch(messageOf);
      if (reason) return reason;
    }
    return undefined;
  }

  hear(event: ExtensionEvent): void {
    if (this.#notifying) return;
    for (const listener of this.added.listeners) {
      const pending = listener(event)?.finally(() => pending && this.#listening.delete(pending));
      if (pending) this.#listening.add(pending);
    }
  }

  /** Listeners do not get notices from or about extensions, since answering them could loop for ever. */
  #notify(message: string): void {
    this.#notifying = true;
    this.host.notify(message);
    this.#notifying = false;
  }

  async listenersDone(): Promise<void> {
    await withTimeLimit(listeningMs, Promise.all(this.#listening)).catch(() => {
      this.#listening.clear();
      this.#notify(`An extension's listener was still running after ${listeningMs / 1000} s, and was given up.`);
    });
  }

  async #loadOne(folder: string, copy: string, entry: string): Promise<void> {
    const { host, added } = this;
    const path = join(folder, entry);
    const reported = new Set<string>();
    const report = (error: unknown): string => {
      const asWritten = (text: string): string =>
        text
          .replaceAll(pathToFileURL(copy).href, folder)
          .replaceAll(copy, folder)
          .replace(/(?<=\.m?ts)\.mjs/g, "");
      const stack = asWritten((error instanceof Error && error.stack) || "");
      const place = path + (/^:\d+/.exec(stack.split(path)[1] ?? "")?.[0] ?? "");
      const message = `The extension ${place} failed: ${oneLine(asWritten(messageOf(error)), 500)}`;
      if (!reported.has(message)) this.#notify(message);
      reported.add(message);
      return message;
    };
    const guarded = <T>(action: () => T | Promise<T>, signal?: AbortSignal): Promise<T> => {
      const work = errorReporter.run(report, async () => action());
      return (signal ? unlessAborted(signal, work) : work).catch((cause) => {
        const message = signal?.aborted ? "Cancelled." : report(cause);
        throw new ProfferError(signal?.aborted ? "cancelled" : "failed", message, "Fix or remove it.", { cause });
      });
    };

    const own = noRegistrations();
    const api: ExtensionApi = {
      checkout: host.checkout,
      notify: (message) => this.#notify(oneLine(String(message), 2000)),
      verb(given) {
        const { name, usage = name, about } = checked(addition, given, "the verb's");
        if ([...host.taken, ...[...added.verbs, ...own.verbs].map((verb) => verb.name)].includes(name)) {
          throw new Error(`there is a verb ${name} already`);
        }
        const run = (args: string[], context: VerbContext): Promise<VerbResult> =>
          guarded(
            async () => checked(verbResult, await given.run(args, context), `the result of ${name}`),
            context.signal,
          );
        own.verbs.push({ name, usage, about, run });
      },
      command(given) {
        const { name, about } = checked(addition, given, "the command's");
        own.commands.push({
          name,
          about,
          run: (typed, context) => guarded(() => given.run(typed, context), context.signal),
        });
      },
      gate(gate) {
        checked(callable, gate, "the gate");
        own.gates.push(async (args, context) => {
          const reason = await guarded(() => gate(args, context), context.signal);
          return reason ? `Refused by the extension ${entry.replace("extensions/", "")}: ${reason}` : undefined;
        });
      },
      on(type, listener) {
        checked(callable, listener, "the listener");
        own.listeners.push((event) =>
          event.type === type ? guarded(() => listener(structuredClone(event))).catch(() => {}) : undefined,
        );
      },
    };
    const start = async (): Promise<unknown> =>
      checked(callable, (await importFrom(copy, entry)).default, "its default export")(api);
    try {
      await guarded(() => withTimeLimit(loadingMs, start()));
    } catch {
      // The error has been reported. Whatever the extension registered is discarded.
      return;
    }
    this.paths.push(path);
    added.verbs.push(...own.verbs);
    added.commands.push(...own.commands);
    added.gates.push(...own.gates);
    added.listeners.push(...own.listeners);
  }
}
