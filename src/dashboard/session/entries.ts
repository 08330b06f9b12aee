/** Builds the entries of a transcript, and shortens them for the page. */
import { oneLine } from "../../base/text.ts";
import { wordsOf } from "../../model/messages.ts";
import { diffOfEdit, looseDiff } from "../../presentation/short-diff.ts";
import type { SessionRecord } from "../../sessions/records.ts";
import { summarise } from "../../tools/definition.ts";
import type { CallEntry, Entry, EntryBody } from "./shapes.ts";

const brief = { characters: 1500, diffLines: 24, lineLength: 400 };

export function callEntry(given: unknown, state: CallEntry["state"]): CallEntry {
  const args = Array.isArray(given) ? given.map(String) : [];
  const [verb = "call", ...rest] = args;
  const call = { kind: "call", verb, state, output: "" } as const;
  const diff = verb === "patch" ? looseDiff(rest[0] ?? "") : diffOfEdit(args, { sign: "@", text: "⋯" });
  if (diff) {
    const [added = 0, removed = 0] = ["+", "-"].map((wanted) => diff.filter(({ sign }) => sign === wanted).length);
    return { ...call, title: summarise({ args }).replace(verb, "").trim(), diff, size: { added, removed } };
  }
  if (verb === "tasks") return { ...call, title: "", input: rest.join("\n") };
  const input = verb === "bash-smart" ? rest.join(" ").replace(/^(--timeout[ =]\S+ )?(-- )?/, "") : rest.join("\n");
  const title = oneLine(input, 200);
  return { ...call, title, ...(title.length < input.length && { input }) };
}

/** The entries of a record other than a reply or a result. */
export function entriesOf(record: SessionRecord): EntryBody[] {
  if (record.type === "checkpoint")
    return record.commit ? [{ kind: "proposal", run: record.run_id, commit: record.commit }] : [];
  if (record.type === "context")
    return [{ kind: "note", title: "Older messages were shortened for the model", text: record.summary }];
  if (record.type !== "message" || record.message.role !== "user") return [];
  const { content, source, steers } = record.message;
  const asNote = (text: string): EntryBody => ({ kind: "note", title: oneLine(text, 160), text });
  if (source === undefined) return [asNote(wordsOf(record.message))];
  const [text = "", ...attached] = content.flatMap((part) => (part.type === "text" ? part.text : []));
  const images = content.flatMap(({ type }, at) => (type === "image" ? `${record.id}.${at}` : []));
  return [{ kind: "prompt", text, source, steers, images, time: record.time }, ...attached.map(asNote)];
}

const start = (text: string, length = brief.characters): string => text.slice(0, length).toWellFormed();

/** What is folded on the page is sent in part, so that a long session opens quickly. */
export function shortened(entry: Entry): Entry {
  if (entry.kind === "note" && entry.text.length > brief.characters)
    return { ...entry, text: start(entry.text), isCut: true };
  if (entry.kind !== "call") return entry;
  const { output, input = "", diff = [] } = entry;
  const isLong = Math.max(output.length, input.length) > brief.characters && entry.state !== "running";
  const lines = diff.slice(0, brief.diffLines);
  if (!isLong && lines.length === diff.length && lines.every(({ text }) => text.length <= brief.lineLength))
    return entry;
  // A command's last lines say how it went.
  const isCommand = entry.verb === "bash-smart" || entry.verb === "verify";
  return {
    ...entry,
    output: isCommand ? output.slice(-brief.characters).toWellFormed() : start(output),
    input: entry.input && start(input),
    diff: entry.diff && lines.map((line) => ({ ...line, text: start(line.text, brief.lineLength) })),
    isCut: true,
  };
}
