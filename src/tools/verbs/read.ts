import { isUtf8 } from "node:buffer";
import { ProfferError } from "../../base/errors.ts";
import { attempt, entryAt } from "../../base/files.ts";
import { imageTypeOf, maxImageBytes } from "../../base/images.ts";
import { byteSize } from "../../base/text.ts";
import type { Format } from "../../code-index/protocol.ts";
import { labelOf, type Sketched, spanOf } from "../../code-index/sketch.ts";
import { parseRange, refusal, wrongCall } from "../arguments.ts";
import { definitionsIn } from "../definitions-in.ts";
import { checkedText, navigate, symbolName } from "../navigation.ts";
import { LineFile } from "../output/line-file.ts";
import { fitting, page, pageBytes } from "../output/page.ts";
import { namedPath, readablePath } from "../paths.ts";
import { maxReadBytes } from "../protocol.ts";
import { parseRead, type Target } from "../read-targets.ts";
import type { Answer, Verb, VerbContext } from "../verb.ts";

const maxTargets = 40;
const maxUtf16Bytes = 32 * 1024 * 1024;
/** A file or a range of up to this size is shown whole, since a second page would cost a turn. */
const wholeBytes = 26_000;
/** Of a longer source file, what is wanted is rarely at the top. It gets only its start, and an outline of the rest. */
const startBytes = 3000;
const outlineBytes = 2500;
/** Within the result, this is kept free for headings and notes. */
const spareBytes = 5000;

export const read: Verb = {
  name: "read",
  usage: "read FILE|FILE:A-B|FILE::NAME|NAME…",
  about: "files, line ranges or definitions, many at once; or an image",
  details:
    "FILE:A-B,C-D gives two ranges, and FILE:N the lines around N. NAME may be Type.name. " +
    "FILE --lines A:B and --symbol NAME work too.",
  effect: "reads",
  listed: true,
  usesIndex: (args) =>
    attempt(() => parseRead(args.slice(1), () => false).targets.some(({ isSymbol }) => isSymbol)) ?? false,
  async run(args, context) {
    const exists = (name: string): boolean => attempt(() => entryAt(namedPath(name, context))) !== undefined;
    const { targets, flags } = parseRead(args, exists);
    if (targets.length > maxTargets) throw wrongCall(`One call reads at most ${maxTargets} things.`);
    const [only] = targets;
    if (only && targets.length === 1) return readOne(only, flags, context, wholeBytes);

    const sections: string[] = [];
    let room = context.unpaged ? Number.POSITIVE_INFINITY : maxReadBytes - spareBytes;
    let failures = 0;
    for (const [at, target] of targets.entries()) {
      const answer = await readOne(target, flags, context, Math.min(room, wholeBytes)).catch(asAnswer);
      const text = answer.image ? `${answer.text} Read it alone to see it.` : answer.text;
      const isFull = room < outlineBytes;
      room -= Buffer.byteLength(text) + target.name.length;
      if (isFull || room < -outlineBytes - 1000) {
        const left = targets.slice(at).map(({ name, lines }) => (lines ? `${name}:${lines}` : name));
        sections.push(`[no room for the rest: read ${left.join(" ")}]`);
        break;
      }
      if (answer.failed) failures++;
      sections.push(target.isSymbol || answer.failed ? text : `== ${target.name}\n${text}`);
    }
    return { text: sections.join("\n"), failed: failures === targets.length };
  },
};

function asAnswer(error: unknown): Answer {
  if (!(error instanceof ProfferError)) throw error;
  return { text: [error.message, error.hint].filter(Boolean).join(" "), failed: true };
}

async function readOne(target: Target, flags: Partial<Format>, context: VerbContext, bytes: number): Promise<Answer> {
  const { name } = target;
  if (target.isSymbol) {
    return navigate({ verb: "read", name: symbolName(checkedText(name, "NAME"), "NAME", context) }, flags, context);
  }
  const range = parseRange(target);
  const { path, stats } = readablePath(name, context);
  if (stats.isDirectory()) throw refusal(`${name} is a folder.`, `List it with: ls ${name}`);

  return LineFile.with(path, (stored): Answer => {
    const opening = stored.bytes(0, 8000);
    const mediaType = imageTypeOf(opening);
    const size = byteSize(stored.size);
    if (mediaType && stored.size > maxImageBytes) {
      throw refusal(`${name} is an image of ${size}; the limit is ${byteSize(maxImageBytes)}.`, "Read a smaller copy.");
    }
    if (mediaType) {
      const data = stored.bytes(0, stored.size).toString("base64");
      return { text: `${name} (${mediaType}, ${size})`, image: { mediaType, data } };
    }
    const encoding =
      stored.size <= maxUtf16Bytes && { fffe: "utf-16le", feff: "utf-16be" }[opening.toString("hex", 0, 2)];
    if (!encoding && opening.includes(0)) return { text: `${name} is binary (${size}), and is not shown.` };
    const file = encoding
      ? new LineFile(Buffer.from(new TextDecoder(encoding).decode(stored.bytes(0, stored.size))))
      : stored;
    const isLong = !target.lines && !context.forProgram && file.size > wholeBytes;
    const definitions = target.lines || context.forProgram || file.size < bytes / 2 ? [] : definitionsIn(path, file);
    const limit = isLong ? Math.min(bytes, definitions.length >= 10 ? startBytes : pageBytes) : bytes;
    const text = page(file, { call: `read ${name}`, kind: "file", numbered: true, bytes: limit }, range);
    if (context.forProgram) return { text };
    const next = Number(/; next page: .* --lines (\d+):\d*\]$/.exec(text.slice(text.lastIndexOf("\n")))?.[1]);
    const notes = [
      next && definitionsFrom(next, definitions),
      encoding && `[${name} is UTF-16, which replace and patch refuse]`,
      text.includes("\ufffd") &&
        !isUtf8(file.bytes(0, maxUtf16Bytes)) &&
        `[${name} is not UTF-8: \ufffd stands for a byte that replace and patch keep, and write would lose]`,
    ];
    return { text: [text, ...notes].filter(Boolean).join("\n") };
  });
}

/** Names what the rest of a long file defines, so that the next call can ask for just that. */
function definitionsFrom(line: number, definitions: readonly Sketched[]): string {
  const later = definitions.filter((one) => one.last >= line && one.last > one.line && !one.parent?.parent);
  const entryOf = (one: Sketched): string => `${one.titled ? labelOf(one) : one.name} ${spanOf(one)},`;
  const outer = later.filter(({ parent }) => !parent);
  // Where the members do not fit, the types are still all named.
  const fits = fitting(later.map(entryOf), outlineBytes).length === later.length;
  const shown = fitting((fits || outer.length < 8 ? later : outer).map(entryOf), outlineBytes);
  const more = later.length > shown.length ? ` and ${later.length - shown.length} more` : "";
  return shown.length > 0 ? `[further on: ${shown.join(" ").slice(0, -1)}${more}]` : "";
}
