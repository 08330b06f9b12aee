/** Splits a bash script into its simple commands. If in doubt, it reports too many rather than too few. */

export interface SimpleCommand {
  /** As it was written, with its quotes and redirections. */
  text: string;
  /** Without their quotes. An expansion stays as it was written. */
  words: string[];
  /** The files of `<` and of `>`. */
  reads: string[];
  writes: string[];
  /** Its here-documents and here-strings. */
  input: string[];
}

export class TooDeep extends Error {}

const maxDepth = 32;
const redirection = /\d*(<<<|<<-|<<|&>>|&>|>>|>\||<>|>&|<&|<|>)/y;
const plainText = /[^\s;&|()<>"'`$\\]+/y;
const escapes: Record<string, string> = { n: "\n", t: "\t", r: "\r" };

const decodeEscapes = (text: string): string =>
  text.replace(/\\(?:x([\da-f]{1,2})|([0-7]{1,3})|(.))/gis, (_, hex, octal, other) =>
    other ? (escapes[other] ?? other) : String.fromCharCode(Number.parseInt(hex ?? octal, hex ? 16 : 8)),
  );

class Scanner {
  #at = 0;
  #documents: Array<{ end: string; expands: boolean; stripsTabs: boolean; of: SimpleCommand }> = [];

  constructor(
    private readonly text: string,
    private readonly found: SimpleCommand[],
    private depth: number,
  ) {}

  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.text);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }

  /** Reads commands to the end of the text, or with `nested` to the parenthesis that closes them. */
  list(nested: boolean, isArithmetic = false): void {
    if (++this.depth > maxDepth) throw new TooDeep();
    for (let cases = 0; this.#at < this.text.length; ) {
      const { words } = this.#command(isArithmetic);
      const keyword = words.find((word) => !/^(do|then|else|\{)$/.test(word));
      cases += keyword === "case" ? 1 : keyword === "esac" ? -1 : 0;
      const separator = this.text[this.#at++];
      if (separator === "\n") this.#readDocuments();
      else if (separator === "(") this.list(true, isArithmetic || this.text[this.#at] === "(");
      // In a `case`, it ends a pattern.
      else if (separator === ")" && nested && cases <= 0) break;
    }
    this.depth--;
  }

  #command(isArithmetic: boolean): SimpleCommand {
    const command: SimpleCommand = { text: "", words: [], reads: [], writes: [], input: [] };
    const start = this.#at;
    let end = start;
    for (; this.#at < this.text.length; end = this.#at) {
      this.#take(/(?:[^\S\n]|\\\n)*/y);
      this.#take(/#.*/y);
      if (this.#take(/[<>]\(/y)) {
        this.list(true);
        continue;
      }
      const operator = this.#take(redirection)?.[1];
      if (operator) this.#take(/[^\S\n]*/y);
      const from = this.#at;
      const word = this.#word();
      if (!operator && this.#at === from) break;
      if (!operator) command.words.push(word);
      else if (isArithmetic) continue;
      else if (operator === "<<<") command.input.push(word);
      else if (operator.startsWith("<<")) {
        const expands = !/["'\\]/.test(this.text.slice(from, this.#at));
        this.#documents.push({ end: word, expands, stripsTabs: operator === "<<-", of: command });
      } else if (word && !(operator.endsWith("&") && /^[\d-]+$/.test(word)))
        (operator.includes(">") ? command.writes : command.reads).push(word);
    }
    command.text = this.text.slice(start, end).trim();
    if (command.text) this.found.push(command);
    return command;
  }

  #word(): string {
    let word = "";
    for (let next = this.text[this.#at]; next && !/[\s;&|()<>]/.test(next); next = this.text[this.#at]) {
      const quoted = this.#take(/'([^']*)'?/y);
      const escaped = quoted ? null : this.#take(/\$'((?:[^'\\]|\\.)*)'?/sy);
      if (quoted) word += quoted[1];
      else if (escaped) word += decodeEscapes(escaped[1] ?? "");
      else if (this.#take(/\$?"/y)) word += this.expanding('"');
      else word += this.#take(plainText)?.[0] ?? this.#special();
    }
    return word;
  }

  /** Reads text in which only expansions and backslashes count, up to `closer`. */
  expanding(closer?: string): string {
    let text = "";
    while (this.#at < this.text.length && this.text[this.#at] !== closer)
      text += this.#take(/[^"`$\\]+|\\(?![\n"`$\\])/y)?.[0] ?? this.#special();
    this.#at++;
    return text;
  }

  /** Reads an escape, a substitution or else one character. */
  #special(): string {
    const start = this.#at;
    const escaped = this.#take(/\\(.)/sy)?.[1];
    if (escaped) return escaped === "\n" ? "" : escaped;
    const inner = this.#take(/`((?:[^`\\]|\\.)*)`?/sy)?.[1];
    if (inner !== undefined) new Scanner(inner.replace(/\\([`$\\])/g, "$1"), this.found, this.depth).list(false);
    else if (this.#take(/\$\(/y)) this.list(true, this.text[this.#at] === "(");
    else if (!this.#take(/\$\{[^}"'`$\\]*\}/y)) this.#at++;
    return this.text.slice(start, this.#at);
  }

  #readDocuments(): void {
    for (const { end, expands, stripsTabs, of } of this.#documents.splice(0)) {
      const lines: string[] = [];
      while (this.#at < this.text.length) {
        const line = this.#take(/([^\n]*)\n?/y)?.[1] ?? "";
        if ((stripsTabs ? line.replace(/^\t+/, "") : line) === end) break;
        lines.push(line);
      }
      of.input.push(lines.join("\n"));
      if (expands) new Scanner(lines.join("\n"), this.found, this.depth).expanding();
    }
  }
}

/** It includes those in subshells, substitutions, functions and loops. It throws `TooDeep` if they nest too deeply. */
export function simpleCommandsIn(script: string, depth = 0): SimpleCommand[] {
  const found: SimpleCommand[] = [];
  new Scanner(script, found, depth).list(false);
  return found;
}
