/** Models whose server has no parser for their reasoning write it into the text, between tags. */
import type { Gateway } from "./gateway.ts";
import type { AssistantContent } from "./messages.ts";
import type { Listener, Wire } from "./wire.ts";

const openingTags = ["<think>", "<thinking>"];
const isFence = (line: string): boolean => /^\s*(```|~~~)/.test(line);

/**
 * Sorts text into thinking and the rest, however it is cut into pieces. A tag opens thinking at the start of the text, or
 * at the start of a line outside a code fence if a word or a line break follows it. Any other tag is being quoted.
 */
class Splitter {
  #held = "";
  /** Set while thinking is open. */
  #closingTag = "";
  #line = "";
  #fenced = false;
  #begun = false;
  #afterThinking = false;

  constructor(private readonly listener: Pick<Listener, "onText" | "onThinking">) {}

  push(piece: string): void {
    this.#held += piece;
    while (this.#held && (this.#closingTag ? this.#readThinking() : this.#readText()));
  }

  end(): void {
    if (this.#held) this.listener[this.#closingTag ? "onThinking" : "onText"](this.#held);
  }

  #take(length: number): string {
    const taken = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    return taken;
  }

  /** Returns whether the thinking has ended. What may be the start of the closing tag is held back. */
  #readThinking(): boolean {
    const tag = this.#closingTag;
    const end = this.#held.indexOf(tag);
    const last = this.#held.lastIndexOf("<");
    const certain = last >= 0 && tag.startsWith(this.#held.slice(last)) ? last : this.#held.length;
    const thinking = this.#take(end < 0 ? certain : end);
    if (thinking) this.listener.onThinking(thinking);
    if (end < 0) return false;
    this.#take(tag.length);
    this.#closingTag = "";
    this.#afterThinking = true;
    return true;
  }

  /** Reads an opening tag or up to one line. Returns false if only more text can tell which it is. */
  #readText(): boolean {
    if (this.#afterThinking) this.#held = this.#held.trimStart();
    if (!this.#line && !this.#fenced) {
      const ahead = this.#begun ? this.#held : this.#held.trimStart();
      if (openingTags.some((tag) => tag.startsWith(ahead) && (this.#begun || tag !== ahead))) return false;
      const tag = openingTags.find((one) => ahead.startsWith(one));
      if (tag && (!this.#begun || /[\p{L}\r\n]/u.test(ahead.charAt(tag.length)))) {
        this.#held = ahead.slice(tag.length);
        this.#closingTag = tag.replace("<", "</");
        return true;
      }
    }
    const text = this.#take(this.#held.indexOf("\n") + 1 || this.#held.length);
    this.listener.onText(text);
    this.#afterThinking = false;
    this.#begun ||= text.trim() !== "";
    this.#line += text;
    if (text.endsWith("\n")) {
      if (isFence(this.#line)) this.#fenced = !this.#fenced;
      this.#line = "";
    }
    return true;
  }
}

/** Some chat templates write the opening tag themselves, so that the reply has only the closing one. */
function withOpeningTag(text: string): string {
  const first = /<(\/?)(think|thinking)>/.exec(text);
  if (!first?.[1]) return text;
  const lines = text.slice(0, first.index).split("\n");
  const line = lines.at(-1) ?? "";
  const inCode = lines.filter(isFence).length % 2 === 1 || line.split("`").length % 2 === 0;
  const quoted = inCode || /[\s"'“‘([/|=]$/.test(line);
  return quoted ? text : `<${first[2]}>${text}`;
}

function partsOf(text: string): AssistantContent[] {
  const found = { thinking: "", text: "" };
  const splitter = new Splitter({
    onText: (piece) => {
      found.text += piece;
    },
    onThinking: (piece) => {
      found.thinking += piece;
    },
  });
  splitter.push(text);
  splitter.end();
  const thinking = found.thinking.trim();
  return [...(thinking ? [{ type: "thinking" as const, thinking }] : []), { type: "text", text: found.text }];
}

/** The gateways whose last reply had only a closing tag. */
const swallowsOpeningTag = new WeakSet<Gateway>();

/**
 * Thinking without an opening tag is known only at its end. It is never stored as text, but the first such reply streams
 * as text. After it, replies stream as thinking until the closing tag.
 */
export const withThinkTags =
  (wire: Wire): Wire =>
  async (gateway, request, listener) => {
    let shown = false;
    const onText = (text: string): void => {
      shown = true;
      listener.onText(text);
    };
    const splitter = new Splitter({ ...listener, onText });
    if (swallowsOpeningTag.has(gateway)) splitter.push("<think>");
    const reply = await wire(gateway, request, { ...listener, onText: (text) => splitter.push(text) });
    splitter.end();

    swallowsOpeningTag.delete(gateway);
    const thoughtApart = reply.content.some((part) => part.type === "thinking" && part.thinking);
    const content = reply.content.flatMap((part) => {
      if (part.type !== "text") return [part];
      const text = thoughtApart ? part.text : withOpeningTag(part.text);
      if (text !== part.text && text.startsWith("<think>")) swallowsOpeningTag.add(gateway);
      return partsOf(text);
    });
    // A closing tag was expected and none came, so what streamed as thinking was the answer.
    if (!shown) for (const part of content) if (part.type === "text" && part.text) listener.onText(part.text);
    return { ...reply, content };
  };
