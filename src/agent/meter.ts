import { count } from "../base/text.ts";
import { type AssistantMessage, inputTokens, noUsage, type Usage } from "../model/messages.ts";
import type { Rates } from "../model/prices.ts";

type Metered = Pick<AssistantMessage, "usage" | "cost" | "model" | "content">;

const bytesPerToken = 3;

/** Counts what replies cost. What a meter counts, its parent counts too, so that several agents can share a budget. */
export class Meter {
  readonly usage = noUsage();
  /** The cost in US dollars. It is null until a reply has a known price. */
  cost: number | null = null;
  /** Prices the replies that come without a cost. These estimates count only towards the cap. */
  rates: Rates | undefined;
  /** What counts towards the caps, estimates included. */
  readonly #spent = { tokens: 0, dollars: 0 };
  #lastTokens = 0;

  constructor(
    private readonly parent?: Meter,
    private readonly caps: { maxTokens?: number; maxCost?: number } = {},
  ) {}

  /**
   * `tokens` counts towards the cap. It is an estimate where the gateway reports no usage. A request with neither, such
   * as one for a summary, is taken to be as large as the one before it.
   */
  add(reply: Metered, tokens = inputTokens(reply.usage) + reply.usage.output || this.#lastTokens): void {
    this.#lastTokens = tokens;
    this.#count(
      reply,
      tokens,
      (inputTokens(reply.usage) > 0 ? reply.cost : undefined) ?? this.#estimate(reply, tokens),
    );
  }

  /** The cap that has been reached, by this meter or a parent, in words such as "500 tokens". */
  get reachedCap(): string | undefined {
    const { maxTokens, maxCost } = this.caps;
    if (maxTokens !== undefined && this.#spent.tokens >= maxTokens) return count(maxTokens, "token");
    if (maxCost !== undefined && this.#spent.dollars >= maxCost) return `$${maxCost}`;
    return this.parent?.reachedCap;
  }

  #count(reply: Metered, tokens: number, dollars: number): void {
    this.#spent.tokens += tokens;
    this.#spent.dollars += dollars;
    for (const name of Object.keys(this.usage) as Array<keyof Usage>) this.usage[name] += reply.usage[name];
    if (reply.cost !== undefined) this.cost = (this.cost ?? 0) + reply.cost;
    if (this.parent) this.parent.#count(reply, tokens, dollars);
  }

  /** Estimates a reply's cost in US dollars, assuming that nothing was cached. */
  #estimate({ model, content, usage, cost = 0 }: Metered, tokens: number): number {
    const rate = this.rates?.get(model);
    if (!rate) return cost;
    const output = usage.output || Buffer.byteLength(JSON.stringify(content)) / bytesPerToken;
    return Math.max(0, tokens - output) * rate.input + output * rate.output;
  }
}
