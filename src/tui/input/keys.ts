/** Decodes terminal input: xterm's sequences, its modifyOtherKeys, kitty's protocol, pastes and the mouse. */

export type Input =
  /** `name` is like `enter`, `ctrl+c` or `ctrl+alt+shift+left`, with the modifiers in that order. */
  | { kind: "key"; name: string }
  | { kind: "text"; text: string }
  | { kind: "paste"; text: string }
  | { kind: "paste-too-large" }
  | { kind: "click"; row: number; column: number }
  | { kind: "background"; light: boolean };

export const maxPasteLength = 4 * 1024 * 1024;
const maxSequenceLength = 64;
const esc = "\x1b";
const pasteEnd = `${esc}[201~`;

const byFinal: Record<string, string> = { A: "up", B: "down", C: "right", D: "left", F: "end", H: "home" };
const functionKeys: Record<string, string> = { P: "f1", Q: "f2", R: "f3", S: "f4" };
const byNumber: Record<string, string> = {
  ...{ 1: "home", 2: "insert", 3: "delete", 4: "end", 5: "pageup", 6: "pagedown", 7: "home", 8: "end" },
  ...Object.fromEntries([11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24].map((code, at) => [code, `f${at + 1}`])),
};
const keypad = ["left", "right", "up", "down", "pageup", "pagedown", "home", "end", "insert", "delete"];
const byCode: Record<number, string> = {
  ...{ 8: "backspace", 9: "tab", 13: "enter", 27: "escape", 32: "space", 127: "backspace", 57414: "enter" },
  ...Object.fromEntries(keypad.map((name, at) => [57417 + at, name])),
};
export const namedKeys = new Set([byFinal, byNumber, byCode].flatMap(Object.values)).add("wheelup").add("wheeldown");

const [shift, alt, ctrl] = [1, 2, 4];

function key(name: string | undefined, modifiers = 0): Input | undefined {
  const prefix =
    (modifiers & ctrl ? "ctrl+" : "") + (modifiers & alt ? "alt+" : "") + (modifiers & shift ? "shift+" : "");
  // Bits 8 to 32 are Super, Hyper and Meta, which belong to the desktop. Those above are the locks.
  return name === undefined || modifiers & 56 ? undefined : { kind: "key", name: prefix + name };
}

/** Decodes a key that is reported by its code point. */
function coded(point: number, modifiers: number): Input | undefined {
  if (byCode[point] && (point !== 32 || modifiers & (ctrl | alt))) return key(byCode[point], modifiers);
  const character = point <= 0x10ffff ? String.fromCodePoint(point) : "";
  if (!/^[^\p{Cc}\p{Co}\p{Cs}]$/u.test(character)) return undefined;
  if (modifiers & (56 | ctrl | alt)) return key(character.toLowerCase(), modifiers);
  return { kind: "text", text: modifiers & shift ? character.toUpperCase() : character };
}

/** Decodes one character, either on its own or after Esc. */
function single(point: number, modifiers: number): Input | undefined {
  if (point === 0) return key("space", modifiers | ctrl);
  if (point >= 32 || byCode[point]) return coded(point, modifiers | (point >= 65 && point <= 90 ? shift : 0));
  return key(String.fromCharCode(point + 64).toLowerCase(), modifiers | ctrl);
}

function mouse([button = 0, column = 1, row = 1]: number[], final: string): Input | undefined {
  if (button & 64) return key(["wheelup", "wheeldown"][button & 3]);
  return button === 0 && final === "M" ? { kind: "click", row: row - 1, column: column - 1 } : undefined;
}

function controlSequence(parameters: string, final: string, more: number): Input | undefined {
  if (/^<\d+;\d+;\d+$/.test(parameters)) return mouse(parameters.slice(1).split(";").map(Number), final);
  if (!/^[\d;:]*$/.test(parameters)) return undefined;
  const [[code = 0, , latin] = [], [held = 1] = [], [third = 0] = []] = parameters
    .split(";")
    .map((parameter) => parameter.split(":").map(Number));
  const modifiers = Math.max(0, held - 1) | more;
  // With another alphabet, kitty also names the key that lies there on a Latin keyboard.
  if (final === "u") return coded(code > 0x24f && latin ? latin : code, modifiers);
  if (final === "~") return code === 27 ? coded(third, modifiers) : key(byNumber[code], modifiers);
  return final === "Z" ? key("tab", shift) : key(byFinal[final] ?? functionKeys[final], modifiers);
}

function background(report: string): Input | undefined {
  const [, ...parts] = /^11;rgba?:(\w\w)\w*\/(\w\w)\w*\/(\w\w)/.exec(report) ?? [];
  const [red = 0, green = 0, blue = 0] = parts.map((part) => Number.parseInt(part, 16));
  return parts.length > 0 ? { kind: "background", light: 0.3 * red + 0.6 * green + 0.1 * blue > 128 } : undefined;
}

type Found = [length: number, input: Input | "paste" | undefined];

/** Two sequences go on after their final letter: the mouse without mode 1006, and F1 to F5 on Linux's console. */
function overlong(rest: string): Found | undefined {
  const [whole, report, letter = ""] = /^\[(?:M(.{3})|\[(.))/su.exec(rest) ?? [];
  if (!whole) return undefined;
  const numbers = [...(report ?? "")].map((one) => (one.codePointAt(0) ?? 0) - 32);
  return [
    whole.length + 1,
    report ? mouse(numbers, "M") : key(/[A-E]/.test(letter) ? `f${"ABCDE".indexOf(letter) + 1}` : undefined),
  ];
}

/** Decodes the sequence that starts with Esc. Returns undefined if more input is needed to tell. */
function escaped(text: string, modifiers = 0): Found | undefined {
  const rest = text.slice(1);
  if (/^\[[M[]/.test(rest)) return overlong(rest);
  const [whole, parameters = "", final = ""] = /^\[([ -?]*)([@-~])/.exec(rest) ?? /^O(\d?)([A-Za-z])/.exec(rest) ?? [];
  if (whole === "[200~") return [whole.length + 1, "paste"];
  if (whole) return [whole.length + 1, whole === "OM" ? key("enter") : controlSequence(parameters, final, modifiers)];
  const [report] = /^\]\d[ -~]*/.exec(rest) ?? [];
  const after = rest.slice(report?.length);
  const ending = report && ["\x07", `${esc}\\`].find((one) => after.startsWith(one));
  if (ending) return [1 + report.length + ending.length, background(report.slice(1))];
  const open = /^(\[[ -?]*|O\d?|\])?$/.test(rest) || (report && esc.startsWith(after));
  if (open) return text.length < maxSequenceLength ? undefined : [text.length, undefined];
  if (rest.startsWith(esc)) {
    // Some terminals send Alt and an arrow as Esc and the arrow.
    if (/^(\[|O)?$/.test(rest.slice(1))) return undefined;
    return /^[[O][A-D]/.test(rest.slice(1)) ? [4, escaped(rest, alt)?.[1]] : [1, key("escape")];
  }
  const point = rest.codePointAt(0) ?? 0;
  return [point > 0xffff ? 3 : 2, single(point, alt)];
}

/** Turns a stream into inputs. The result does not depend on how the stream is cut into chunks. */
export class KeyDecoder {
  #held = "";
  #paste: string | undefined;

  /** How long to wait for more input before calling `flush`. It is undefined when no sequence is unfinished. */
  get patienceMs(): number | undefined {
    return this.#paste !== undefined ? 3000 : this.#held.length > 2 ? 500 : this.#held ? 40 : undefined;
  }

  push(chunk: string): Input[] {
    const text = this.#held + chunk;
    const inputs: Input[] = [];
    const plain = /\P{Cc}+/uy;
    let at = 0;
    while (at < text.length) {
      if (this.#paste !== undefined) {
        const end = text.indexOf(pasteEnd, at);
        const upTo = end >= 0 ? end : Math.max(at, text.length - pasteEnd.length + 1);
        if (this.#paste.length <= maxPasteLength) this.#paste += text.slice(at, upTo);
        at = end >= 0 ? end + pasteEnd.length : upTo;
        if (end < 0) break;
        inputs.push(this.#endPaste(""));
        continue;
      }
      plain.lastIndex = at;
      const [typed] = plain.exec(text) ?? [];
      const found: Found | undefined = typed
        ? [typed.length, { kind: "text", text: typed }]
        : text[at] === esc
          ? escaped(text.slice(at, at + maxSequenceLength))
          : [1, single(text.charCodeAt(at), 0)];
      if (!found) break;
      const [length, input] = found;
      at += length;
      if (input === "paste") this.#paste = "";
      else if (input) inputs.push(input);
    }
    this.#held = text.slice(at);
    return inputs;
  }

  /** Ends the wait for more input: a lone Esc is the key, a paste ends here, and half a sequence is dropped. */
  flush(): Input[] {
    const held = this.#held;
    this.#held = "";
    if (this.#paste !== undefined) return [this.#endPaste(held)];
    if (held === esc || held === esc + esc) return [...held].flatMap(() => key("escape") ?? []);
    return held.length === 2 ? [single(held.charCodeAt(1), alt) ?? []].flat() : [];
  }

  #endPaste(rest: string): Input {
    const text = this.#paste + rest;
    this.#paste = undefined;
    if (text.length > maxPasteLength) return { kind: "paste-too-large" };
    return { kind: "paste", text: text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n") };
  }
}
