import { count } from "../base/text.ts";
import { type AssistantMessage, inputTokens, noUsage, type Usage } from "../model/messages.ts";

/** Counts what replies cost. What a meter counts, its parent counts too, so that several agents can share a budget. */
export class Meter {
  readonly usage = noUsage();
  /** In US dollars; null while no reply had prices. */
  cost: number | null = null;
  #tokens = 0;

  constructor(
    private readonly parent?: Meter,
    private readonly caps: { maxTokens?: number; maxCost?: number } = {},
  ) {}

  /** `tokens` counts towards the cap. It is an estimate where the gateway reports no usage. */
  add(reply: Pick<AssistantMessage, "usage" | "cost">, tokens = inputTokens(reply.usage) + reply.usage.output): void {
    this.#tokens += tokens;
    for (const name of Object.keys(this.usage) as Array<keyof Usage>) this.usage[name] += reply.usage[name];
    if (reply.cost !== undefined) this.cost = (this.cost ?? 0) + reply.cost;
    this.parent?.add(reply, tokens);
  }

  /** The cap that has been reached, here or above, in words such as "500 tokens". */
  get reachedCap(): string | undefined {
    const { maxTokens, maxCost } = this.caps;
    if (maxTokens !== undefined && this.#tokens >= maxTokens) return count(maxTokens, "token");
    if (maxCost !== undefined && (this.cost ?? 0) >= maxCost) return `$${maxCost}`;
    return this.parent?.reachedCap;
  }
}
