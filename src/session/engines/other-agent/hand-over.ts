/** Works out what another agent still knows of a session, and words the rest for it. */
import { firstBytes } from "../../../base/text.ts";
import { type AgentMark, type Message, type UserContent, wordsOf } from "../../../model/messages.ts";
import { messagesIn } from "../../../sessions/reader.ts";
import { summarise } from "../../../tools/definition.ts";
import type { History } from "../../history.ts";

const maxTranscriptBytes = 60_000;
const maxMessageBytes = 8000;
const maxResultBytes = 400;

const markOf = (message: Message): AgentMark | undefined => (message.role === "assistant" ? message.agent : undefined);

/**
 * The agent's own session to go on in, and the index of the first message that it lacks. There is none after a fork, or
 * after a rewind that left some of its replies behind: the agent would remember work that the files no longer have.
 */
export function lastHeard(history: History, engine: string): { mark: AgentMark; from: number } | undefined {
  const [present, all] = [messagesIn(history.branch), messagesIn(history.records)];
  const at = present.findLastIndex((message) => markOf(message)?.engine === engine);
  const last = present[at];
  const mark = last && markOf(last);
  if (mark?.owner !== history.id || all.findLast((one) => markOf(one)?.session === mark.session) !== last)
    return undefined;
  return { mark, from: at + (present[at + 1]?.role === "tool" ? 2 : 1) };
}

function cut(text: string, limit: number): string {
  const start = firstBytes(text, limit);
  return start.length < text.length ? `${start} […]` : text;
}

function linesOf(message: Message): string[] {
  if (message.role === "tool") return [`${message.failed ? "Failed" : "Result"}: ${cut(message.text, maxResultBytes)}`];
  const words = cut(wordsOf(message), maxMessageBytes);
  if (message.role === "user") return [`${message.source ? "User" : "proffer"}: ${words}`];
  const calls = message.content.flatMap((part) => (part.type === "call" ? `Call: ${summarise(part.input)}` : []));
  return [...(words ? [`Agent: ${words}`] : []), ...calls];
}

/** The first task stays, and as much of the end as fits. */
function transcriptOf(messages: readonly Message[]): string {
  const [first = "", ...rest] = messages.flatMap(linesOf);
  let room = maxTranscriptBytes;
  const start = rest.findLastIndex((line) => {
    room -= Buffer.byteLength(line);
    return room < 0;
  });
  const lines = [first, ...(start < 0 ? [] : ["[Some messages are left out here.]"]), ...rest.slice(start + 1)];
  const lead = "This happened earlier in the session. It is done, and the files show what became of it.";
  return `${lead}\n<earlier>\n${lines.join("\n\n")}\n</earlier>`;
}

/** Whatever follows the last reply is passed on whole, and what came before as a transcript. */
export function promptFrom(unheard: readonly Message[], takesImages: boolean): UserContent[] {
  const end = unheard.findLastIndex(({ role }) => role !== "user") + 1;
  const said = unheard.slice(end).flatMap((message) => (message.role === "user" ? message.content : []));
  return [
    ...(end > 0 ? [{ type: "text" as const, text: transcriptOf(unheard.slice(0, end)) }] : []),
    ...said.filter(({ type }) => type === "text" || takesImages),
  ];
}
