/** Runs extensions in the host process and contains their errors, so that none can lose the proposal. */
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { firstBytes, oneLine } from "../base/text.ts";
import { maxResultBytes } from "../tools/protocol.ts";
import type { ToolResult } from "../tools/tool-process.ts";
import type { RunExtensions } from "./chosen-extensions.ts";
import type {
  Asking,
  Compaction,
  CompactionAdvice,
  ExtensionApi,
  ExtensionEvent,
  VerbResult,
} from "./extension-api.ts";
import { catchStrayErrors, Guard, withTimeLimit } from "./extension-guard.ts";
import { openExtensions } from "./open-extensions.ts";
import { callable, checked, limitsMs, noRegistrations, registrar } from "./registrations.ts";
import { type ExtensionBundle, entriesOf, importFrom, stage } from "./staging.ts";

interface ExtensionHost extends Omit<RunExtensions, "choose"> {
  checkout: string;
  data: string;
  /** The names of the verbs that exist already. */
  taken: readonly string[];
  notify(message: string): void;
}

export class Extensions {
  /** The files that loaded. */
  readonly paths: string[] = [];
  readonly added = noRegistrations();
  readonly #listening = new Set<Promise<unknown>>();
  /** A clean-up counts as soon as it is registered, so it also runs if its extension then fails to load. */
  readonly #cleanUps: Array<() => Promise<unknown>> = [];
  readonly #statusLines = new Map<string, string>();
  #notifying = false;
  #closed = false;

  private constructor(private readonly host: ExtensionHost) {}

  static async load(bundles: readonly ExtensionBundle[], host: ExtensionHost): Promise<Extensions> {
    const extensions = new Extensions(host);
    catchStrayErrors();
    openExtensions.add(extensions);
    for (const bundle of bundles) {
      try {
        const copy = await stage(bundle, host.data);
        for (const entry of bundle.entries ?? entriesOf(bundle.content))
          await extensions.#loadOne(bundle.folder, copy, entry);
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

  /** Passes a result through each extension in turn. It never rejects. */
  async changeResult(args: readonly string[], result: ToolResult, asking: Asking): Promise<ToolResult> {
    let changed: VerbResult = result;
    for (const change of this.added.resultChanges) {
      changed =
        (await change(Object.freeze([...args]), { text: changed.text, failed: changed.failed }, asking)) ?? changed;
    }
    if (changed === result) return result;
    // A little may be added to a result that is at its limit already.
    const limit = Math.max(maxResultBytes, Buffer.byteLength(result.text) + maxResultBytes / 4);
    const whole = changed.text.trim() ? changed.text.toWellFormed() : "(no output)";
    const text = Buffer.byteLength(whole) > limit ? `${firstBytes(whole, limit - 6)}\n[cut]` : whole;
    return { ...result, text, failed: changed.failed };
  }

  /** What the extensions add to a prompt. It never rejects. */
  async beforePrompt(prompt: string, asking: Asking): Promise<string[]> {
    const texts: Array<string | undefined> = [];
    for (const hook of this.added.promptHooks) texts.push(await hook(prompt, asking));
    return texts.filter((text) => text !== undefined);
  }

  /** The first summary that an extension writes, or else the instructions of all. It never rejects. */
  async beforeCompaction(compaction: Compaction, asking: Asking): Promise<CompactionAdvice> {
    const instructions: string[] = [];
    for (const hook of this.added.compactionHooks) {
      const given = await hook(structuredClone(compaction), asking);
      if (given?.summary) return { summary: given.summary };
      if (given?.instructions) instructions.push(given.instructions);
    }
    return { instructions: instructions.join("\n\n") };
  }

  /** Sends the status lines again. A front end needs this after another session's extensions have removed theirs. */
  repeatStatusLines(): void {
    for (const [extension, text] of this.#statusLines) this.host.status?.(extension, text);
  }

  /** Lets each extension clean up, once. It never rejects. */
  async close(): Promise<void> {
    openExtensions.delete(this);
    await Promise.allSettled(this.#cleanUps.splice(0).map((cleanUp) => cleanUp()));
    for (const extension of [...this.#statusLines.keys()]) this.#setStatus(extension, "");
    this.#closed = true;
  }

  hear(event: ExtensionEvent): void {
    if (this.#notifying || this.#closed) return;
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

  #setStatus(extension: string, text: string): void {
    if (this.#closed || text === (this.#statusLines.get(extension) ?? "")) return;
    if (text) this.#statusLines.set(extension, text);
    else this.#statusLines.delete(extension);
    this.#notifying = true;
    this.host.status?.(extension, text || null);
    this.#notifying = false;
  }

  async listenersDone(): Promise<void> {
    await withTimeLimit(limitsMs.listening, Promise.all(this.#listening)).catch(() => {
      this.#listening.clear();
      this.#notify(`An extension's listener was still running after ${limitsMs.listening / 1000} s, and was given up.`);
    });
  }

  async #loadOne(folder: string, copy: string, entry: string): Promise<void> {
    const { host, added } = this;
    const path = join(folder, entry);
    const label = entry.replace("extensions/", "");
    const guard = new Guard({ folder, copy, path }, (message) => this.#notify(message));

    const own = noRegistrations();
    const api: ExtensionApi = {
      checkout: host.checkout,
      notify: (message) => this.#notify(oneLine(String(message), 2000)),
      ...registrar(own, { ...host, added, guard, label }),
      status: (text) => this.#setStatus(label, oneLine(String(text ?? ""), 200)),
      onClose: (cleanUp) => {
        checked(callable, cleanUp, "the argument of onClose");
        this.#cleanUps.push(() => guard.run(() => withTimeLimit(limitsMs.closing, (async () => cleanUp())())));
      },
    };
    const start = async (): Promise<unknown> =>
      checked(callable, (await importFrom(copy, entry)).default, "its default export")(api);
    try {
      await guard.run(() => withTimeLimit(limitsMs.loading, start()));
    } catch {
      // The error has been reported. Whatever the extension registered is discarded.
      this.#setStatus(label, "");
      return;
    }
    this.paths.push(path);
    added.verbs.push(...own.verbs);
    added.commands.push(...own.commands);
    added.gates.push(...own.gates);
    added.listeners.push(...own.listeners);
    added.resultChanges.push(...own.resultChanges);
    added.promptHooks.push(...own.promptHooks);
    added.compactionHooks.push(...own.compactionHooks);
    added.providers.push(...own.providers);
  }
}
