import { explain } from "../model/explain.ts";
import { GatewayError } from "../model/faults.ts";
import { type AssistantMessage, inputTokens } from "../model/messages.ts";
import { gatewayErrorIn, type Model } from "../model/model.ts";
import type { Question } from "../model/wire.ts";
import { type Asking, Compactor, share } from "./compaction.ts";
import type { Conversation } from "./conversation.ts";
import { bytesOf, bytesPerToken, sizeOf, TokenEstimate } from "./token-estimate.ts";
import { TruncationWatch } from "./truncation.ts";

/** Below this many tokens the window is not looked up. The limit is higher for the first request, to start sooner. */
const surelyFits = { first: 4000, later: 2500 };
/** A window below this is too small for most tasks, so the user is told how to raise it. */
const comfortableWindow = 32_000;
const maxOverflows = 5;

/** Servers word an overflow in many ways. It can hide behind any rejection, and behind status 500. */
const mayBeOverflow = ({ fault, details }: GatewayError): boolean =>
  fault === "invalid" || (fault === "transient" && details.status === 500);

/** A failure that may have been an overflow, and the ways to take back what is changed on that assumption. */
interface OverflowGuess {
  bytes: number;
  /** An earlier request failed in the same way, and none of its size has been answered since. */
  isRepeat: boolean;
  restoreWindow(): void;
  restoreConversation(): void;
}

/** Asks the model with as much of the conversation as its window holds, and finds out how large that window is. */
export class ContextBudget {
  readonly #estimate = new TokenEstimate();
  /** The size of the largest request that was answered. */
  #answeredBytes = 0;
  /** The size of the last request that failed for no stated reason, after which a shorter one was answered. */
  #suspectedBytes = 0;
  #watch = new TruncationWatch();
  /** What the last request was made from, to tell whether the next one extends it. */
  #watched: { adaptation?: unknown; conversation?: unknown; compaction?: unknown; takesImages?: boolean } = {};
  #toldOfWindow = false;
  /** The tokens of the last request and its reply. */
  tokensInUse = 0;

  constructor(
    public model: Model,
    public conversation: Conversation,
  ) {}

  async ask(asking: Asking, mayCall: boolean): Promise<AssistantMessage> {
    const compactor = this.#compactorFor(asking);
    let guess: OverflowGuess | undefined;
    try {
      for (let overflows = 0; ; overflows++) {
        await this.#makeRoom(compactor, asking);
        const question = { ...compactor.viewOf(), mayCall };
        const bytes = bytesOf(question);
        try {
          const reply = await this.#askOnce(question, asking, guess && 0);
          if (guess) await this.#settle(guess, asking);
          return reply;
        } catch (error) {
          const cause = gatewayErrorIn(error);
          if (!cause || overflows === maxOverflows) throw error;
          if (cause.fault !== "overflow") {
            if (!mayBeOverflow(cause) || !this.#exceedsAllAnswered(bytes, compactor)) throw error;
            guess ??= this.#guessOverflow(bytes);
          }
          if (!this.#narrowWindow(cause, bytes) && !(await compactor.shrink(overflows > 0))) throw error;
          asking.emit({ type: "retry", attempt: overflows + 1, wait_ms: 0, reason: cause.message });
        }
      }
    } catch (error) {
      guess?.restoreWindow();
      guess?.restoreConversation();
      throw error;
    }
  }

  /** Summarises all that has been said, as the user asked. False when there is nothing to summarise. */
  compact(asking: Asking): Promise<boolean> {
    return this.#compactorFor(asking).summarise(this.conversation.messages.length);
  }

  #compactorFor(asking: Asking): Compactor {
    return new Compactor(this.model, this.conversation, this.#estimate, asking);
  }

  async #makeRoom(compactor: Compactor, asking: Asking): Promise<void> {
    const tokens = compactor.tokensWith();
    const { adaptation, gateway } = this.model;
    const unchecked = gateway.profile === "ollama" ? 0 : surelyFits[this.#answeredBytes ? "later" : "first"];
    if (tokens < unchecked && !adaptation.window) return;
    const room = await compactor.room();
    if (!this.#toldOfWindow && (adaptation.localWindow ?? comfortableWindow) < comfortableWindow) {
      await this.#tellOfWindow(`The server gives ${gateway.model} a small window`, asking);
    }
    if (tokens > share.shrinkAt * room) await compactor.shrink(false);
  }

  /** A reply to a request that the server cut is thrown away, since the model may not have seen its task. */
  async #askOnce(question: Question, asking: Asking, maxRetries?: number): Promise<AssistantMessage> {
    const bytes = bytesOf(question);
    const { localWindow } = this.model.adaptation;
    const isOverruled = this.model.gateway.contextWindow !== undefined;
    if (localWindow && !isOverruled && bytes / bytesPerToken.most > localWindow) throw this.#cutTo(localWindow);
    const request = async (): Promise<{ reply: AssistantMessage; tokens: number; used: number }> => {
      const reply = await this.model.ask(question, asking.signal, asking.emit, maxRetries);
      const tokens = inputTokens(reply.usage);
      const used = Math.round(tokens ? tokens + reply.usage.output : this.#estimate.of(bytes + sizeOf(reply)));
      asking.meter.add(reply, used);
      return { reply, tokens, used };
    };
    const first = await request();
    let window = await this.#windowThatCut(question, first.reply, asking.signal);
    // A server that cuts counts the same request the same again. One that counts only what it has not cached does not.
    const needsProof = window && !this.model.adaptation.localWindow;
    if (needsProof) asking.emit({ type: "retry", attempt: 1, wait_ms: 0, reason: "the server counted too few tokens" });
    const { reply, tokens, used } = needsProof ? await request() : first;
    if (tokens !== first.tokens) [this.#watch.enabled, window] = [false, undefined];
    if (window) {
      this.model.adaptation.noteCutAt(window);
      await this.#tellOfWindow("The server dropped part of the conversation without saying so", asking);
      throw this.#cutTo(window);
    }
    if (tokens > 0) this.#estimate.measured = { bytes, tokens: Math.max(tokens, bytes / bytesPerToken.most) };
    this.#answeredBytes = Math.max(this.#answeredBytes, bytes);
    this.tokensInUse = used;
    return reply;
  }

  #cutTo(window: number): Error {
    const cause = new GatewayError("overflow", `it keeps only ${window} tokens of a request`, { window });
    return explain(cause, this.model.gateway, true);
  }

  /** The server's window, if it cut this request to fit. */
  async #windowThatCut(question: Question, reply: AssistantMessage, signal: AbortSignal): Promise<number | undefined> {
    const { conversation } = this;
    const { adaptation } = this.model;
    const before = this.#watched;
    this.#watched = {
      adaptation,
      conversation,
      compaction: conversation.compaction,
      takesImages: adaptation.takesImages,
    };
    if (before.adaptation !== adaptation) this.#watch = new TruncationWatch(adaptation.gateway);
    const extendsLast =
      before.conversation === conversation &&
      before.compaction === conversation.compaction &&
      before.takesImages === adaptation.takesImages;
    // Some servers leave the tool out of the prompt when it may not be called.
    if (!extendsLast || !question.mayCall || reply.earlierThinkingDropped) this.#watch.restart();
    const { from, blankBefore } = conversation.compaction;
    const isFirstAndWhole = !before.conversation && from === 0 && blankBefore === 0;
    if (isFirstAndWhole && question.mayCall && !reply.earlierThinkingDropped) {
      this.#watch.resume(question.messages, reply.model);
    }
    const shown = await this.#watch.windowShownBy(question, inputTokens(reply.usage));
    const tokens = bytesOf(question) / bytesPerToken.most;
    if (!shown && (tokens < surelyFits.later || this.model.gateway.contextWindow)) return undefined;
    await adaptation.facts(signal);
    // A local server has said what it can hold, and does not refuse more.
    const { localWindow } = adaptation;
    return localWindow && (shown || tokens > localWindow) ? localWindow : shown;
  }

  /** In a resumed session, the request of the last reply counts as answered too. */
  #exceedsAllAnswered(bytes: number, compactor: Compactor): boolean {
    const lastReply = this.conversation.messages.findLastIndex(({ role }) => role === "assistant");
    if (lastReply < 0) return false;
    this.#answeredBytes ||= bytesOf(compactor.viewOf(undefined, lastReply));
    // Bytes only approximate tokens, so the same limit can be hit again a little earlier.
    const margin = this.#suspectedBytes > this.#answeredBytes ? 0.75 : 1;
    return bytes > margin * this.#answeredBytes && this.#estimate.of(bytes) > surelyFits.later;
  }

  #guessOverflow(bytes: number): OverflowGuess {
    const { conversation } = this;
    const { adaptation } = this.model;
    const [compaction, window, measured] = [conversation.compaction, adaptation.window, this.#estimate.measured];
    return {
      bytes,
      isRepeat: this.#suspectedBytes > this.#answeredBytes,
      restoreWindow: () => {
        adaptation.window = window;
      },
      restoreConversation: () => {
        if (conversation.compaction !== compaction) conversation.shrink(compaction);
        this.#estimate.measured = measured;
      },
    };
  }

  /** Handles a shorter request that was answered. An outage may just have ended, so only a repeat narrows the window. */
  async #settle(guess: OverflowGuess, asking: Asking): Promise<void> {
    this.#suspectedBytes = guess.bytes;
    if (guess.isRepeat) await this.#tellOfWindow("A shorter request was accepted", asking);
    else guess.restoreWindow();
  }

  /** Adopts the window that a failed request has shown. Returns true if the smaller output limit alone makes room. */
  #narrowWindow({ details }: GatewayError, bytes: number): boolean {
    const { adaptation } = this.model;
    const [tokens, outputRoom] = [this.#estimate.of(bytes), adaptation.maxOutputTokens];
    const window = Math.floor(details.window ?? Math.max(surelyFits.first, tokens));
    adaptation.window = Math.min(window, adaptation.window ?? window);
    if (adaptation.maxOutputTokens !== outputRoom && tokens <= share.summariseAt * window) return true;
    this.#estimate.measured = { bytes, tokens: Math.max(tokens, window) };
    return false;
  }

  async #tellOfWindow(finding: string, { signal, emit }: Asking): Promise<void> {
    const { adaptation } = this.model;
    const { howToRaiseWindow = "If its window is larger, pass --context-window." } = await adaptation.facts(signal);
    this.#toldOfWindow = true;
    const message = `${finding}, so proffer keeps within ${adaptation.window} tokens. ${howToRaiseWindow}`;
    emit({ type: "notice", message });
  }
}
