/**
 * Finds the names that code mentions, with their receivers and arguments. It reads tokens because the syntax tree has
 * no expressions inside macros or in code that failed to parse. The tree only says what to skip.
 */
import { firstArgumentList, notCalled, step, uncounted } from "../facts.ts";
import type { Language } from "../languages.ts";
import type { Structure } from "./structure.ts";
import { type Dialect, dialectOf, numberType, opensTypes } from "./tokens.ts";

/** The last step of an expression such as `a.b().c`. */
export class Term {
  /** For a name: how many arguments it is called with. */
  arguments = notCalled;
  /** The arguments of the call. An entry is undefined unless the argument is a simple expression. */
  passed: (Term | undefined)[] | undefined;

  constructor(
    readonly step: string,
    readonly at: number,
    readonly on?: Term,
  ) {}

  get isName(): boolean {
    return !'<(["'.includes(this.step.charAt(0));
  }
}

/** An open bracket. Commas separate its contents into items. */
class Frame {
  readonly items: (Term | undefined)[] = [];
  countable = true;
  /** The current item's state: the type of a cast, whether it has an operator, and a string that is concatenated. */
  cast: Term | undefined;
  mixed = false;
  joined: Term | undefined;

  constructor(
    readonly closer: string,
    readonly at: number,
    /** The expression before the bracket. */
    readonly subject: Term | undefined,
    /** A `group` evaluates to its contents. `member` marks type arguments between a dot and a name. */
    readonly role: "group" | "member" | "other",
  ) {}

  /** Ends an item whose last operand is `last`. */
  end(last: Term | undefined): void {
    this.items.push(this.mixed ? (this.joined ?? stringIn(last)) : (this.cast ?? last));
    this.cast = this.joined = undefined;
    this.mixed = false;
  }
}

const stringIn = (term: Term | undefined): Term | undefined =>
  term?.step === `${step.literal}string` ? term : undefined;

/** Returns every name in order. It also sets each key of `values` to the expression that ends at that offset. */
export function mentionsIn(
  text: string,
  language: Language,
  structure: Structure,
  values: Map<number, Term | undefined>,
): Term[] {
  const scanner = new Scanner(text, language, structure, values);
  while (scanner.next());
  return scanner.names;
}

class Scanner {
  readonly names: Term[] = [];
  readonly #dialect: Dialect;
  readonly #declared = new Set<number>();
  readonly #skips: Uint32Array;
  readonly #frames: Frame[] = [];
  #nextSkip = 0;
  /** The expression that ends with the previous token. */
  #current: Term | undefined;
  /** Set between a separator and the member after it. */
  #receiver: Term | undefined;
  /** Set if the previous token closed a group. */
  #group: Frame | undefined;
  #previous = "";
  #previousEnd = 0;

  constructor(
    private readonly text: string,
    private readonly language: Language,
    private readonly structure: Structure,
    private readonly values: Map<number, Term | undefined>,
  ) {
    this.#dialect = dialectOf(language);
    this.#dialect.token.lastIndex = 0;
    this.#skips = Uint32Array.from([...structure.skipped.keys(), text.length]).sort();
    for (const { kind, nameAt } of structure.declarations) if (kind !== "test") this.#declared.add(nameAt);
  }

  /** Reads one token. Returns false at the end of the text. */
  next(): boolean {
    const { token } = this.#dialect;
    const match = token.exec(this.text);
    if (!match) return false;
    const [word, at] = [match[0], match.index];
    const skipEnd = this.#skippedTo(token.lastIndex);
    token.lastIndex = Math.max(token.lastIndex, Math.abs(skipEnd));
    // A comment leaves the state unchanged, since it may appear in the middle of a chain.
    if (skipEnd <= 0) {
      const [on, group] = [this.#receiver, this.#group];
      this.#receiver = this.#group = undefined;
      if (group) this.#noteCast(group, word);
      this.#current =
        skipEnd < 0 ? new Term(step.literal + (word === "'" ? "char" : "string"), at) : this.#take(word, at, on);
      this.#previous = skipEnd < 0 ? '"' : word;
      if (this.#current && this.values.has(token.lastIndex)) this.values.set(token.lastIndex, this.#current);
    }
    this.#previousEnd = token.lastIndex;
    return true;
  }

  /** Returns the end of a skipped range that starts before `end`, negated for a literal, or zero if there is none. */
  #skippedTo(end: number): number {
    while ((this.#skips[this.#nextSkip] as number) < this.#previousEnd) this.#nextSkip++;
    const start = this.#skips[this.#nextSkip] as number;
    return start < end ? (this.structure.skipped.get(start) ?? 0) : 0;
  }

  /** Treats a group that is followed by an operand as a cast, as in `(Type) x`. */
  #noteCast(group: Frame, word: string): void {
    const frame = this.#frames.at(-1);
    const isOperand = /^[\w$]/.test(word) && (word === "null" || !this.#dialect.keywords.has(word));
    if (isOperand && frame?.closer === ")" && /[\s(]/.test(this.text.charAt(group.at - 1)))
      frame.cast ??= this.#current;
  }

  /** Handles a token and returns the expression that ends with it. */
  #take(word: string, at: number, on: Term | undefined): Term | undefined {
    if (/^[#@]*[A-Za-z_$\u00aa-\ufefe]/.test(word)) return this.#name(word, at, on);
    const frame = this.#frames.at(-1);
    if (frame?.closer === word) return this.#close(frame, at);
    if (word === "(" || word === "[" || word === "{") this.#open(word, at, on);
    else if (this.language.separators.includes(word)) {
      this.#receiver = this.#current ?? new Term(word === "\\" || word === "::" ? step.global : step.unknown, at);
    } else if (word === "<" && (on || (this.#current && at === this.#previousEnd)) && opensTypes(this.text, at)) {
      this.#frames.push(new Frame(">", at, on ?? this.#current, this.#previous === "." ? "member" : "other"));
    } else if (/^[\d"'`]/.test(word)) return this.#literal(word, at);
    else if ((word === "!" || word === "?") && at === this.#previousEnd) return this.#postfix(word, at);
    else if (frame) this.#operator(word, frame);
    return undefined;
  }

  #name(word: string, at: number, on: Term | undefined): Term | undefined {
    if (this.#declared.has(at)) return undefined;
    if (!on && this.#dialect.keywords.has(word))
      return word === "true" || word === "false" ? new Term(`${step.literal}bool`, at) : undefined;
    if (on && word === "await" && this.language.modules === "rust") return on;
    // In `Point { x: 1 }`, x is a member.
    const frame = this.#frames.at(-1);
    const end = at + word.length;
    const isKey =
      !on && frame?.closer === "}" && this.text.charAt(end) === ":" && !":=".includes(this.text.charAt(end + 1));
    const term = new Term(word, at, isKey ? frame.subject : on);
    if (this.structure.called.has(at) || (this.language.traits.includes("bare-calls") && /^[a-z_]/.test(word)))
      term.arguments = uncounted;
    this.names.push(term);
    return term;
  }

  #literal(word: string, at: number): Term {
    if (word === '"' && this.language.traits.includes("preprocessor")) {
      this.#dialect.token.lastIndex += /^(?:[^"\\\n]|\\.)*"/.exec(this.text.slice(at + 1, at + 1000))?.[0].length ?? 0;
    }
    return new Term(step.literal + numberType(word), at);
  }

  /** `x!` and `x?` are still x, and `x![…]` calls a macro. */
  #postfix(word: string, at: number): Term | undefined {
    const current = this.#current;
    const isMacro = word === "!" && this.language.modules === "rust" && /^ ?[[{]/.test(this.text.slice(at + 1, at + 3));
    if (isMacro && current?.isName) current.arguments = uncounted;
    return current;
  }

  #operator(word: string, frame: Frame): void {
    if (word === ",") frame.end(this.#current);
    // The branches of an `#if` can leave brackets open, so a closing brace closes all of them.
    else if (word === "}")
      this.#frames.length = Math.max(
        0,
        this.#frames.findLastIndex(({ closer }) => closer === "}"),
      );
    // The commas in the closure parameters `|a, b|` do not separate arguments.
    else if (!this.#current) frame.countable &&= word !== "|";
    else if (word !== "?" && word !== ":") {
      frame.mixed = true;
      frame.joined = word === "+" ? (frame.joined ?? stringIn(this.#current)) : undefined;
    }
  }

  #open(word: string, at: number, on: Term | undefined): void {
    const touches = at === this.#previousEnd;
    const sharesLine = touches || !this.text.slice(this.#previousEnd, at).includes("\n");
    // `a?.(b)` calls a, and Go's `a.(T)` is a T.
    let subject = on && this.#previous !== "." ? on : sharesLine ? this.#current : undefined;
    if (word === "{" && !(subject?.isName && (touches || /^[A-Z]/.test(subject.step)))) subject = undefined;
    // The `(a)` of `if (a)` is not a group: what follows it is a statement, not arguments or a cast operand.
    const isGroup = word === "(" && !subject && !/^(if|while|for|foreach|switch|catch)$/.test(this.#previous);
    this.#frames.push(
      new Frame(word === "(" ? ")" : word === "[" ? "]" : "}", at, subject, isGroup ? "group" : "other"),
    );
  }

  #close(frame: Frame, at: number): Term | undefined {
    const { closer, subject, role } = frame;
    this.#frames.pop();
    if (role === "member") this.#receiver = subject;
    else if (closer === "]") return new Term(subject ? step.element : step.literal, at, subject);
    else if (closer !== ")") return subject;
    else if (subject) return this.#call(subject, frame, at);
    else if (role === "group") {
      this.#group = frame;
      return frame.items.length > 0 ? undefined : ((frame.mixed ? undefined : frame.cast) ?? this.#current);
    }
    return undefined;
  }

  #call(subject: Term, frame: Frame, end: number): Term {
    const { modules, traits } = this.language;
    if (modules === "node" && !subject.on && (subject.step === "require" || subject.step === "import")) {
      const module = /^\s*["']([^"'\n]+)["']\s*$/.exec(this.text.slice(frame.at + 1, end))?.[1];
      if (module) return new Term(step.module + module, subject.at);
    }
    if (this.#previous !== "(" && this.#previous !== ",") frame.end(this.#current);
    // Go writes type arguments as an index.
    const callee = subject.step === step.element && modules === "go" ? (subject.on ?? subject) : subject;
    if (callee.isName) {
      callee.arguments = frame.countable && frame.items.length < firstArgumentList ? frame.items.length : uncounted;
      if (callee.arguments > 0 && traits.includes("overloads")) callee.passed = frame.items;
    }
    return new Term(step.call, end, callee);
  }
}
