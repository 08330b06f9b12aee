/** Escapes control characters (except tab and line feed) and direction overrides, so a terminal cannot act on them. */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, (character) => {
      const code = character.charCodeAt(0);
      return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
    })
    .toWellFormed();
}

/** One printable line of at most `limit` UTF-16 units. */
export function oneLine(text: string, limit = Number.POSITIVE_INFINITY): string {
  return shortened(printable(text.replace(/\s+/g, " ").trim()), limit);
}

/** Like `oneLine`, for text in which white space matters, such as a command. Line breaks and tabs become signs. */
export function exactLine(text: string, limit = Number.POSITIVE_INFINITY): string {
  const line = text
    .trim()
    .replace(/[\n\u2028\u2029]/g, "⏎")
    .replaceAll("\t", "⇥");
  return shortened(printable(line), limit);
}

function shortened(line: string, limit: number): string {
  return line.length > limit ? `${line.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, "")}…` : line;
}

/** The longest start of `text` that fits in `limit` bytes of UTF-8. */
export function firstBytes(text: string, limit: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(limit)).read);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export function byteSize(bytes: number): string {
  const step = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return step === 0 ? `${bytes} B` : `${(bytes / 1024 ** step).toFixed(1)} ${" KMG"[step]}B`;
}

/** The first few items, and how many more there are. */
export function someOf(items: readonly string[], limit = 10): string {
  const rest = items.length - limit;
  return items.slice(0, limit).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** Parses JSON. Returns undefined if the text is invalid. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** One line of JSON that line-based readers cannot split in the middle. */
export function jsonLine(value: unknown): string {
  return `${JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`)}\n`;
}

/** Quotes text so that a POSIX shell reads it as one word. */
export function shellWord(text: string): string {
  return /^[\w./:@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Shows a value from a settings file: a string as it is, and anything else as JSON. */
export const asText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
