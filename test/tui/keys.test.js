import { StringDecoder } from "node:string_decoder";
import fc from "fast-check";
import { expect, test } from "vitest";
import { bind, keysFor } from "../../src/tui/input/bindings.ts";
import { KeyDecoder } from "../../src/tui/input/keys.ts";
import { update } from "../../src/tui/input/update.ts";
import { newState } from "../../src/tui/state.ts";
import { Highlighter } from "../../src/tui/text/highlight.ts";
import { EntryRows } from "../../src/tui/view/entries.ts";
import { frameOf } from "../../src/tui/view/frame.ts";

const seeded = { seed: 7, numRuns: 2000 };

/** Typed text is given letter by letter, since chunks decide how it is grouped. */
function decode(...chunks) {
  const decoder = new KeyDecoder();
  const inputs = [...chunks.flatMap((chunk) => decoder.push(chunk)), ...decoder.flush()];
  return inputs.flatMap((input) =>
    input.kind === "text" ? [...input.text] : input.kind === "key" ? `<${input.name}>` : input,
  );
}

const known = [
  ["\r", "<enter>"],
  ["\n", "<ctrl+j>"],
  ["\x1b\r", "<alt+enter>"],
  ["\x1b[13;2u", "<shift+enter>"],
  ["\x1b[27;2;13~", "<shift+enter>"],
  ["\x1b[57414u", "<enter>"],
  ["\x03", "<ctrl+c>"],
  ["\x1b[99;5u", "<ctrl+c>"],
  ["\x1b[99;69u", "<ctrl+c>"],
  ["\x1b[1089::99;5u", "<ctrl+c>"],
  ["\x1b[27;5;99~", "<ctrl+c>"],
  ["\x1b[27;2;65~", "A"],
  ["\x1b[32;2u", " "],
  ["\x1f", "<ctrl+_>"],
  ["\x7f", "<backspace>"],
  ["\x1b\x7f", "<alt+backspace>"],
  ["\x1bb", "<alt+b>"],
  ["\x1b[Z", "<shift+tab>"],
  ["\x1b[A", "<up>"],
  ["\x1bOA", "<up>"],
  ["\x1b[1;5D", "<ctrl+left>"],
  ["\x1b\x1b[D", "<alt+left>"],
  ["\x1b[4~", "<end>"],
  ["\x1b[5~", "<pageup>"],
  ["\x1b[15~", "<f5>"],
  ["\x1b[27u", "<escape>"],
  ["\x1b[<65;10;3M", "<wheeldown>"],
  ["\x1b[<0;10;3M", { kind: "click", row: 2, column: 9 }],
  ["\x1b[Ma*#", "<wheeldown>"],
  ["\x1b[M *#", { kind: "click", row: 2, column: 9 }],
  ["\x1b[[A", "<f1>"],
  ["\x1b]11;rgb:1e1e/1e1e/2e2e\x07", { kind: "background", light: false }],
  ["\x1b[200~\ufeffa\r\n\x03\x1b[A\x1b[201~", { kind: "paste", text: "a\n\x03\x1b[A" }],
  ["語", "語"],
  ["🎉", "🎉"],
];

test("each terminal's way of sending a key gives that key", () => {
  expect(known.map(([sent]) => [sent, ...decode(sent)])).toEqual(known);
});

test("a lone Esc is a key, unknown reports are dropped, and a paste without its end is kept", () => {
  expect(decode("\x1b")).toEqual(["<escape>"]);
  expect(decode("a\x1b[?1;2c\x1b[I\x1b[<0;1;1m\x1b[99;9u\x1b[99999999ub\x1b[1;")).toEqual(["a", "b"]);
  expect(decode("\x1b[200~cut off")).toEqual([{ kind: "paste", text: "cut off" }]);
});

function cutAt(text, places) {
  const points = [...text];
  const cuts = [0, ...places.map((place) => place % (points.length + 1)).sort((one, other) => one - other)];
  return cuts.map((cut, at) => points.slice(cut, cuts[at + 1]).join(""));
}

test("any row of keys is decoded rightly, wherever the stream is cut", () => {
  const property = fc.property(fc.array(fc.constantFrom(...known)), fc.array(fc.nat()), (pairs, places) => {
    const sent = pairs.map(([text]) => text).join("");
    expect(decode(...cutAt(sent, places))).toEqual(pairs.map(([, meaning]) => meaning));
  });
  fc.assert(property, seeded);
});

test("noise never types a control character, reads the same however it is cut, and leaves the decoder fit", () => {
  const pieces = [
    "\x1b",
    "\x1b[",
    "\x1b]",
    "O",
    ";",
    ":",
    "<",
    "u",
    "~",
    "M",
    "[",
    "\\",
    "\x07",
    "27",
    "200~",
    "201~",
    "1".repeat(40),
  ];
  const noise = fc.array(
    fc.oneof(
      fc.constantFrom(...pieces),
      fc.string({ unit: "binary-ascii", maxLength: 3 }),
      fc.string({ unit: "binary", maxLength: 1 }),
    ),
    { size: "medium" },
  );
  const property = fc.property(noise, fc.array(fc.nat()), (parts, places) => {
    const sent = parts.join("");
    const inputs = decode(sent);
    expect(decode(...cutAt(sent, places))).toEqual(inputs);
    expect(inputs.filter((input) => typeof input === "string" && /\p{Cc}/u.test(input))).toEqual([]);
    const decoder = new KeyDecoder();
    decoder.push(sent);
    decoder.flush();
    expect(decoder.push("\x03")).toEqual([{ kind: "key", name: "ctrl+c" }]);
  });
  fc.assert(property, seeded);
});

/** The editor's text after the terminal has sent `bytes`, in chunks of the `sizes` in turn. */
function editorAfter(bytes, sizes) {
  const [state, utf8, decoder] = [newState(), new StringDecoder(), new KeyDecoder()];
  const frame = () => frameOf(state, { columns: 40, rows: 10 }, new EntryRows(new Highlighter(() => {})), 0);
  const inputs = [];
  for (let at = 0, turn = 0; at < bytes.length; at += sizes[turn++ % sizes.length])
    inputs.push(...decoder.push(utf8.write(bytes.subarray(at, at + sizes[turn % sizes.length]))));
  for (const input of [...inputs, ...decoder.flush()]) update(state, input, frame);
  return state.editor.text;
}

const chunkSizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });

test("a sequence that is bound to nothing leaves no trace between the letters around it", () => {
  const unbound = fc
    .oneof(
      fc.stringMatching(/^\[[?>=][0-9;]{0,30}\$?[a-z]$/), // reports of modes and devices
      fc.stringMatching(/^\[[0-9;]{0,12}[EGIORnt]$/), // focus, cursor and window reports
      fc.stringMatching(/^\[(1[1-9]|2[1-9]|3[0-4])(;[2-8])?~$/), // function keys
      fc.stringMatching(/^\[\[[A-E]$/), // those of Linux's console
      fc.stringMatching(/^O[a-dP-Sj-y]$/), // rxvt's Ctrl and an arrow, and the keypad
      fc.stringMatching(/^\[<\d{1,2};\d{1,3};\d{1,3}[Mm]$/), // the mouse
      fc.stringMatching(/^\[M[ -~]{3}$/), // the mouse of a terminal that lacks mode 1006
      fc
        .tuple(fc.stringMatching(/^\]\d;[ -~]{0,40}$/), fc.constantFrom("\x07", "\x1b\\"))
        .map((parts) => parts.join("")),
    )
    .map((rest) => `\x1b${rest}`);
  const pairs = fc.array(fc.tuple(unbound, fc.constantFrom("a", "M", "[", "~", "é", "語", "🎉")));
  const property = fc.property(pairs, chunkSizes, (sent, sizes) => {
    expect(editorAfter(Buffer.from(sent.flat().join("")), sizes)).toBe(sent.map(([, letter]) => letter).join(""));
  });
  fc.assert(property, { ...seeded, numRuns: 500 });
});

test("any bytes, valid UTF-8 or not, type the same in any chunks, and no control character but a new line", () => {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from("\x1b\x1b\x1b[[O]M;1~u\x9b語🎉")));
  const property = fc.property(fc.array(byte, { size: "medium" }), chunkSizes, (bytes, sizes) => {
    const text = editorAfter(Buffer.from(bytes), sizes);
    expect(text).toBe(editorAfter(Buffer.from(bytes), [bytes.length]));
    expect([text.isWellFormed(), text.match(/[^\P{Cc}\n]/gu)]).toEqual([true, null]);
  });
  fc.assert(property, { ...seeded, numRuns: 500 });
});

test("bindings are read as people write them, and a wrong one leaves the default", () => {
  const { bindings, problems } = bind({
    unfold: [" Shift + Ctrl + T", "F2"],
    review: "ctrl+g",
    send: "x",
    undo: "hyper+z",
  });
  expect(keysFor(bindings, "unfold")).toEqual(["Ctrl+Shift+T", "F2"]);
  expect([bindings.get("ctrl+o"), bindings.get("ctrl+g"), bindings.get("enter")]).toEqual([
    undefined,
    "review",
    "send",
  ]);
  expect(problems).toEqual([expect.stringContaining("keys.send"), expect.stringContaining("keys.undo")]);
});
