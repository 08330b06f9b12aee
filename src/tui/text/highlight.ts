/** Colours code. The grammars are loaded when the first code is shown; until then it is plain. */
import type { HLJSApi } from "highlight.js";
import type { Role } from "../theme.ts";
import { type Line, linesOf, type Span } from "./line.ts";

/** Longer code is left plain, because it would hold up the keys. */
const maxLength = 8000;
const roles = new Map<string, Role>(
  (
    [
      ["keyword", "keyword selector-tag doctag meta"],
      ["string", "string regexp"],
      ["number", "number literal symbol bullet"],
      ["comment", "comment quote"],
      ["name", "title name attr attribute section built_in type selector-class"],
      ["text", "subst"],
    ] as const
  ).flatMap(([role, scopes]) => scopes.split(" ").map((scope) => [scope, role] as const)),
);
const entities: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

export class Highlighter {
  #grammars: HLJSApi | undefined;
  #loading: Promise<void> | undefined;

  /** `onLoad` is called once the grammars are loaded, so that the screen can be drawn again. */
  constructor(private readonly onLoad: () => void) {}

  get loaded(): boolean {
    return this.#grammars !== undefined;
  }

  /** Returns one styled line for each line of `code`. `language` is a name or a file's extension. */
  lines(code: string, language: string): Line[] {
    if (language) this.#loading ??= this.#load();
    if (code.length > maxLength || !this.#grammars?.getLanguage(language))
      return linesOf([{ text: code, role: "text" }]);
    const { value } = this.#grammars.highlight(code, { language, ignoreIllegals: true });
    const open: Role[] = [];
    const pieces: Span[] = [];
    for (const [token, scope] of value.matchAll(/<span class="(?:hljs-)?([^" ]*)[^>]*>|<\/span>|[^<]+/g)) {
      const role = open.at(-1) ?? "text";
      if (scope !== undefined) open.push(roles.get(scope) ?? role);
      else if (token === "</span>") open.pop();
      else pieces.push({ text: token.replace(/&[#\w]+;/g, (entity) => entities[entity] ?? entity), role });
    }
    return linesOf(pieces);
  }

  async #load(): Promise<void> {
    this.#grammars = (await import("highlight.js/lib/common")).default;
    this.onLoad();
  }
}
