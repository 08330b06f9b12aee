import { oneLine } from "../base/text.ts";
import { type Message, wordsOf } from "../model/messages.ts";
import { summarise } from "../tools/definition.ts";
import { repaired } from "../tools/repair.ts";
import { type SessionRecord, subagentNotesOf } from "./records.ts";

/** One thing that happened in a session, ready for a terminal or a page. Its text is not yet made printable. */
export interface Passage {
  kind: "prompt" | "note" | "thinking" | "answer" | "call" | "result" | "event";
  /** The heading is a single line. */
  heading: string;
  body: string;
}

function passagesOfMessage(message: Message): Passage[] {
  if (message.role === "tool") {
    const heading = `${message.failed ? "failed" : "result"} agent-output-${message.number}`;
    return [{ kind: "result", heading, body: message.text }];
  }
  if (message.role === "user") {
    const images = message.content.flatMap((part) => (part.type === "image" ? [`[${part.mediaType}]`] : []));
    const body = [wordsOf(message), ...images].join("\n");
    return [{ kind: message.source ? "prompt" : "note", heading: message.source ?? "proffer", body }];
  }
  return message.content.flatMap((part): Passage[] => {
    if (part.type === "text") return [{ kind: "answer", heading: message.model, body: part.text }];
    if (part.type === "thinking" && part.thinking)
      return [{ kind: "thinking", heading: "thinking", body: part.thinking }];
    if (part.type !== "call") return [];
    const { input } = repaired(part);
    const { args } = input;
    const body = Array.isArray(args) ? args.join("\n") : JSON.stringify(input);
    return [{ kind: "call", heading: summarise(input), body }];
  });
}

function ownPassagesOf(record: SessionRecord): Passage[] {
  const event = (heading: string, body = ""): Passage[] => [{ kind: "event", heading, body }];
  switch (record.type) {
    case "session":
      return event(`session ${record.session_id} in ${record.project}, started ${record.time}`);
    case "run":
      return event(`run ${record.run_id} with ${[record.engine, record.model].filter(Boolean).join(", ")}`);
    case "message":
      return passagesOfMessage(record.message);
    case "context":
      return event("older messages were shortened for the model", record.summary);
    case "checkpoint":
      return event(record.commit ? `proposal ${record.run_id} at ${record.commit.slice(0, 12)}` : "no changes");
  }
}

export function passagesOf(record: SessionRecord): Passage[] {
  const started = subagentNotesOf(record).filter(({ state }) => state === "started");
  const named = started.map(
    ({ id, agent, task }): Passage => ({
      kind: "event",
      heading: oneLine(`subagent ${id} (${agent}): ${task}`),
      body: "",
    }),
  );
  return [...named, ...ownPassagesOf(record)];
}
