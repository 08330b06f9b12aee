/** Notices a model that makes the same calls again and again, and gets the same results. */
import type { Call } from "../model/messages.ts";
import type { ToolResult } from "../tools/tool-process.ts";

/** The longest cycle that is detected, in turns. */
const longestCycle = 5;
/** How often a cycle may repeat before the model is warned, and before the run is ended. */
const warnAt = 4;
const stopAt = 8;
/** Repeated waits are normal, but a server never ends and turns have no cap by default, so waits have their own limit. */
const maxIdleWaits = 200;

/** Times differ between two runs of a command although nothing has changed. A countdown is progress, and is not matched. */
const timings = new RegExp(
  [
    /(?<![\w.]|eta:? )(\d+m ?)?\d+(\.\d+)? ?([nµm]?s|secs?|seconds?)\b(?! (left|remaining))/,
    /\b(duration(_ms)?|elapsed( time)?|time|start at):? +\d[\d:.]*/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gi",
);

/** The result without what differs on every run. A command that sleeps is polling, and there a changed time is progress. */
function comparable({ input }: Call, { text }: ToolResult): string {
  const unnumbered = text.replace(/agent-output-\d+/g, "");
  return /\bsleep \d/.test(JSON.stringify(input)) ? unnumbered : unnumbered.replace(timings, "");
}

/** Whether the call has waited for a command or a subagent that is still at work. */
function isWaiting([{ input }, { text, failed }]: [Call, ToolResult]): boolean {
  const isWait = Array.isArray(input.args) && input.args[0] === "wait";
  return isWait && !failed && /^(still running after|s\d+ is still working)/m.test(text);
}

export class Repetition {
  /** Each recent turn's calls and results, as one text. */
  #turns: string[] = [];
  /** The last turn that waited, and how often in a row it has been the same. */
  #wait = { facts: "", times: 0 };
  /** The reason for ending the run. It is set once a cycle has repeated too often. */
  verdict: string | undefined;

  /** Takes the calls of one turn. Returns what the model should be told, if anything. */
  add(turn: ReadonlyArray<[Call, ToolResult]>): string | undefined {
    const facts = turn.map(([call, result]) => [call.name, call.input, comparable(call, result), result.image?.data]);
    if (turn.some(isWaiting)) return this.#addWait(JSON.stringify(facts));
    this.#wait.times = 0;
    this.#turns = [JSON.stringify(facts), ...this.#turns.slice(0, longestCycle * stopAt)];
    for (let length = 1; length <= longestCycle; length++) {
      const repeated = this.#turns.findIndex((one, at) => one !== this.#turns[at % length]);
      const rounds = (repeated < 0 ? this.#turns.length : repeated) / length;
      if (rounds < warnAt) continue;
      const s = length > 1 || turn.length > 1 ? "s" : "";
      const what = `the same call${s} ${Math.floor(rounds)} times with the same result${s}`;
      if (rounds >= stopAt) this.verdict = `the model made ${what}`;
      if (rounds > warnAt) return undefined;
      return (
        `You have made ${what}. Do something different, or report what blocks you. ` +
        "To wait for something, wait inside one command. If you go on repeating yourself, the run will be ended."
      );
    }
    return undefined;
  }

  #addWait(facts: string): undefined {
    this.#wait = { facts, times: facts === this.#wait.facts ? this.#wait.times + 1 : 1 };
    if (this.#wait.times >= maxIdleWaits) this.verdict = `the model waited ${maxIdleWaits} times, and nothing changed`;
  }

  forget(): void {
    this.#wait.times = 0;
    this.#turns = [];
    this.verdict = undefined;
  }
}
