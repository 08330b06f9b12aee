/** Starts and resumes sessions. All else that the dashboard does to one goes over the control protocol. */

import { isPlanning } from "../agent/plan.ts";
import { withTimeout } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { byteSize } from "../base/text.ts";
import { Client } from "../control/client.ts";
import { connectTo } from "../control/sockets.ts";
import { mainCheckoutOf } from "../git/repository.ts";
import { maxLineBytes } from "../rpc/json-rpc.ts";
import { hasRivals } from "../session/engines/entrants.ts";
import { flagsToResume } from "../session/repeated-flags.ts";
import { branchTo, messagesIn, readRecords } from "../sessions/reader.ts";
import { checkoutOf, findSession } from "../sessions/store.ts";
import { type Context, loadContext } from "../settings/context.ts";
import { flagLayer } from "../settings/layers.ts";
import { isCheckout, type Projects } from "./projects.ts";
import { startSessionProcess } from "./session-process.ts";

export interface NewTask {
  task: string;
  model?: string;
  with?: string;
  verify?: string;
  attempts?: number;
}

/** The parameters of a message from the page. As in the terminal UI, it is about the user's files as they are now. */
export const followUp = { source: "user", hold_questions: true, sync: true };

/** A host that is suspended accepts a connection and never answers. */
const patienceMs = 30_000;

export class Sessions {
  readonly #resuming = new Map<string, Promise<void>>();

  constructor(
    private readonly context: Context,
    private readonly data: string,
    private readonly projects: Projects,
  ) {}

  async start(projectId: string, { task, ...chosen }: NewTask): Promise<{ session_id: string }> {
    if (!task.trim()) throw new ProfferError("usage", "The task is empty.", "Say what to do.");
    if (Buffer.byteLength(task) >= maxLineBytes) {
      const hint = "Put the text in a file, and name that in the task.";
      throw new ProfferError("usage", `The task is over the limit of ${byteSize(maxLineBytes)}.`, hint);
    }
    const { env } = this.context;
    const cwd = (await this.projects.find(projectId)).root;
    const typed = Object.entries(chosen).map(([name, value]) => [name, String(value ?? "").trim() || undefined]);
    const given = flagLayer(Object.fromEntries(typed), ["model", "with", "verify", "attempts"]);
    const contest = hasRivals({ ...loadContext(given, cwd, env), origin: { kind: "new" } }) ? task : undefined;
    const session_id = await startSessionProcess({ cwd, given, contest }, env);
    if (contest === undefined) await this.#sendFirst(session_id, task);
    return { session_id };
  }

  /** Resolves once the session has a host that listens. It starts one only if there is none. */
  resume(id: string): Promise<void> {
    const resuming = this.#resuming.get(id) ?? this.#resume(id).finally(() => this.#resuming.delete(id));
    this.#resuming.set(id, resuming);
    return resuming;
  }

  async #sendFirst(id: string, text: string): Promise<void> {
    const client = await Client.connect(this.data, id);
    try {
      await client.ask("send", { text, source: "user", hold_questions: true });
    } catch (error) {
      await client.ask("quit").catch(() => {});
      throw error;
    } finally {
      client.close();
    }
  }

  /** A host that is closing takes no more prompts, so this waits for its end. */
  async #isHosted(id: string): Promise<boolean> {
    const connected = /^\w{1,64}$/.test(id) && (await connectTo(this.data, id));
    if (!connected) return false;
    connected.socket.destroy();
    let client: Client | undefined;
    try {
      client = await Client.connect(this.data, id, withTimeout(new AbortController().signal, patienceMs));
      const { state } = await client.ask("status");
      if (state === "idle" || state === "busy") return true;
      await client.ask("quit");
    } catch {
      // If it has not ended after all, the new host says that the session is in use.
    } finally {
      client?.close();
    }
    return false;
  }

  /** The session keeps the flags of its last run, so that a message from the page loosens nothing. */
  async #resume(id: string): Promise<void> {
    if (await this.#isHosted(id)) return;
    const session = findSession(this.data, id);

    const cwd = [checkoutOf(session), mainCheckoutOf(session.common_dir ?? "")].find(isCheckout);
    if (!cwd) {
      const hint = `If it was moved, run this there: proffer --resume ${session.id}`;
      throw new ProfferError("usage", "The session's checkout is no longer where it was.", hint);
    }
    const records = await readRecords(session.path);
    if (isPlanning(messagesIn(branchTo(records)))) {
      const message = "The session was left in plan mode, and a message from here would let it edit and run commands.";
      throw new ProfferError("refused", message, `Go on with it in the terminal: proffer --resume ${session.id}`);
    }
    const given = flagsToResume(session.id, records, { cwd, env: this.context.env });
    await startSessionProcess({ cwd, given, resume: session.id }, this.context.env);
  }
}
