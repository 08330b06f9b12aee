import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { ProfferError } from "../../src/base/errors.ts";
import { jsonLine } from "../../src/base/text.ts";
import { note } from "../../src/model/messages.ts";
import { branchTo, readRecords } from "../../src/sessions/reader.ts";
import { Redactor } from "../../src/sessions/redact.ts";
import { passagesOf } from "../../src/sessions/transcript.ts";
import { SessionWriter } from "../../src/sessions/writer.ts";

// Never regenerate this file: it stands for the sessions that users have.
const stored = readFileSync(join(import.meta.dirname, "format-1.jsonl"));
const folder = mkdtempSync(join(tmpdir(), "proffer-reader-"));
const path = join(folder, "session.jsonl");
afterAll(() => rmSync(folder, { recursive: true }));

function read(bytes) {
  writeFileSync(path, bytes);
  return readRecords(path);
}

test("a session of format 1 opens whole, also with a BOM and CRLF", async () => {
  const written = stored
    .toString()
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(await read(stored)).toEqual(written);
  expect(await read(`\ufeff${stored.toString().replaceAll("\n", "\r\n")}`)).toEqual(written);
  expect(
    branchTo(written)
      .map(({ id }) => id)
      .join(""),
  ).toBe("1234567ab");
});

test("a session of a later format asks for an upgrade", async () => {
  await expect(read('{"v":2}\n')).rejects.toThrow("newer proffer");
});

/** Some are longer than a chunk of the reader. */
const words = fc
  .tuple(fc.string({ unit: "binary" }), fc.constantFrom(1, 1, 3000))
  .map(([text, times]) => `${text}\u2028\r\n`.repeat(times));
/** Each record follows any earlier one. */
const sessions = fc.array(fc.tuple(words, fc.nat()), { minLength: 1, maxLength: 6 }).map((entries) => {
  const writer = new SessionWriter(new Redactor({}));
  for (const [text, parent] of entries)
    writer.append({ type: "message", message: note(text) }, writer.records[parent % writer.records.length]?.id);
  return writer.records;
});

async function withWriter(use) {
  const writer = new SessionWriter(new Redactor({}));
  await writer.open(path, process.env);
  const result = use(writer);
  writer.close();
  return result;
}

test("cut anywhere, a session gives the records before the cut, to a reader, a follower and the next writer", async () => {
  const property = fc.asyncProperty(sessions, fc.nat(), async (records, cut) => {
    writeFileSync(path, "");
    await withWriter((writer) => writer.adopt(records));
    const bytes = readFileSync(path);
    const start = bytes.subarray(0, bytes.length - (cut % (bytes.length + 1)));
    const whole = records.slice(0, start.filter((byte) => byte === 10).length);
    const position = { bytes: 0, lines: 0 };
    writeFileSync(path, start);
    expect(await readRecords(path, position)).toEqual(whole);
    const added = await withWriter((writer) => writer.append({ type: "message", message: note("Go on") }));
    expect([await readRecords(path), await readRecords(path, position)]).toEqual([[...whole, added], [added]]);
  });
  await fc.assert(property, { seed: 3, numRuns: 60 });
});

test("a line of garbage anywhere, or a record out of its place, is reported with that line", async () => {
  const garbage = fc
    .oneof(fc.json(), fc.string({ unit: "binary" }))
    .filter((line) => line.trim() && !line.includes("\n"));
  const property = fc.asyncProperty(
    sessions,
    fc.nat(),
    fc.option(garbage, { freq: 3 }),
    async (records, place, line) => {
      const lines = records.map(jsonLine);
      const at = place % (lines.length + 1);
      const misplaced = lines[at - 1] ?? jsonLine({ ...records[0], parent: "later" });
      await expect(read(lines.toSpliced(at, 0, line ? `${line}\n` : misplaced).join(""))).rejects.toThrow(
        `jsonl:${at + 1}: `,
      );
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 100 });
});

test("with any byte changed, a session is either readable or reported with a line", async () => {
  const property = fc.asyncProperty(fc.nat(stored.length - 1), fc.nat(255), async (at, byte) => {
    const outcome = await read(stored.with(at, byte)).then(
      (records) => branchTo(records).flatMap(passagesOf),
      (error) => error,
    );
    if (Array.isArray(outcome)) return;
    expect(outcome).toBeInstanceOf(ProfferError);
    expect(outcome.message).toMatch(/jsonl:\d+|newer proffer/);
  });
  await fc.assert(property, { seed: 4, numRuns: 300 });
});
