/** Finds the faults that keep a reply from counting as the final answer, and says how to ask again. */
import { oneLine } from "../base/text.ts";
import { type AssistantMessage, callsOf, wordsOf } from "../model/messages.ts";
import { holdsCall } from "./text-calls.ts";

export interface Flaw {
  kind: "cut" | "empty" | "call as text" | "broke off";
  /** The rest of a sentence that starts with "The reply". */
  what: string;
  /** What the model is asked to do. */
  request: string;
  /** How many such replies are asked for again before the run fails. */
  maxRepeats: number;
  hint: string;
}

const goOn = {
  request: "Go on with the task, or give your report.",
  hint: "Go on with `proffer --continue -p TASK`, or try another model.",
};

const cut: Flaw = {
  kind: "cut",
  what: "was cut off at the output limit",
  request: "A cut call is not run. Use smaller pieces.",
  maxRepeats: 3,
  hint: "Raise the maxOutputTokens setting, or ask for a smaller change.",
};

const callAsText: Flaw = {
  kind: "call as text",
  what: "held a tool call written as text",
  request:
    "Nothing was run. Make the call through the tool interface. " +
    "If you only meant to quote it, give your report again with the quotation in backticks.",
  maxRepeats: 3,
  hint: "Check that the server parses this model's tool calls (its chat template or tool parser), or try another model.",
};

/** Stop reasons that say that the model ended by itself. Servers of open models pass on several words for it. */
const normalEnd = /^(end_turn|stop_sequence|stop|end|eos|eos_token|completed?)$/i;

export function flawOf(reply: AssistantMessage): Flaw | undefined {
  if (reply.stop === "max_tokens") return cut;
  if (callsOf(reply).length > 0) return undefined;
  const words = wordsOf(reply);
  if (holdsCall(words)) return callAsText;
  if (!normalEnd.test(reply.stop)) {
    const why = reply.stop === "tool_use" ? "for a tool call that never came" : `with "${oneLine(reply.stop, 40)}"`;
    return { kind: "broke off", what: `broke off ${why}`, maxRepeats: 3, ...goOn };
  }
  return words ? undefined : { kind: "empty", what: "was empty", maxRepeats: 1, ...goOn };
}
