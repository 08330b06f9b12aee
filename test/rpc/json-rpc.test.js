import fc from "fast-check";
import { expect, test } from "vitest";
import { readMessages } from "../../src/rpc/json-rpc.ts";

const seeded = { seed: 1, numRuns: 400 };
/** Above the 256 bytes at each end of a long line in which its id is looked for, as the real limits are. */
const limit = 300;
const chunkSizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 5 }), fc.integer({ min: 1, max: 900 })), {
  minLength: 1,
});

/** What is read from `bytes` in chunks of the `sizes` in turn: messages, and refusals as their code and id. */
async function read(bytes, sizes) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length)
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  const found = [];
  for await (const { message, refusal } of readMessages(chunks, limit))
    found.push(message ?? [refusal.error.code, refusal.id]);
  return found;
}

test("each line gives its message or its refusal, however the bytes are split and the lines are ended", async () => {
  const line = fc.record({
    text: fc.string({
      unit: fc.constantFrom("a", "é", "語", "🎉", "\u2028", "\n", '"id":7}'),
      maxLength: 150,
      size: "max",
    }),
    idLast: fc.boolean(),
    before: fc.constantFrom("", " ", "\ufeff"),
    after: fc.constantFrom("", "\r", " \r"),
    blankLine: fc.constantFrom("", "\n", "\r\n"),
  });
  const property = fc.asyncProperty(fc.array(line), fc.boolean(), chunkSizes, async (lines, ended, sizes) => {
    const cases = lines.map(({ text, idLast, before, after, blankLine }, id) => {
      const message = { jsonrpc: "2.0", ...(!idLast && { id }), method: "send", params: { text }, ...{ id } };
      const sent = before + JSON.stringify(message) + after;
      // An id at the end is not known yet when the line passes the limit.
      const refusals = [...(idLast ? [[-32600, null]] : []), [-32600, id]];
      return { sent: blankLine + sent, wanted: Buffer.byteLength(sent) > limit ? refusals : [message] };
    });
    const bytes = Buffer.from(cases.map(({ sent }) => sent).join("\n") + (ended ? "\n" : ""));
    expect(await read(bytes, sizes)).toEqual(cases.flatMap(({ wanted }) => wanted));
  });
  await fc.assert(property, seeded);
});

test("a line of exactly the limit is read, and one byte more is refused", async () => {
  const message = { jsonrpc: "2.0", id: 1, method: "status" };
  const padded = (length) => Buffer.from(`${JSON.stringify(message).padEnd(length)}\n`);
  expect(await read(Buffer.concat([padded(limit), padded(limit + 1)]), [7])).toEqual([message, [-32600, 1]]);
});

test("noise is read the same however it is split, and never costs the message after it", async () => {
  const pieces = [
    "\n",
    "{",
    "}",
    ",",
    '"id":',
    '"id":-',
    '"id":"a"',
    "1",
    "null",
    '"jsonrpc":"2.0"',
    '"method":"m"',
    "x".repeat(140),
  ];
  const noise = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.uint8Array({ maxLength: 3 })), { size: "medium" });
  const last = { jsonrpc: "2.0", id: "last", method: "status" };
  const property = fc.asyncProperty(noise, chunkSizes, async (parts, sizes) => {
    const bytes = Buffer.concat([...parts, `\n${JSON.stringify(last)}\n`].map((part) => Buffer.from(part)));
    const found = await read(bytes, sizes);
    expect(found).toEqual(await read(bytes, [bytes.length]));
    expect(found.at(-1)).toEqual(last);
  });
  await fc.assert(property, seeded);
});
