/** Colours code. The grammars are loaded when the first code is shown; until then it is plain. */
import type { HLJSApi } from "highlight.js";
import { highlight } from "../../presentation/highlight.ts";
import type { Role } from "../theme.ts";
import { type Line, linesOf } from "./line.ts";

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

/** The innermost class that has a role decides. */
const roleOf = (classes: readonly string[]): Role =>
  classes.map((name) => roles.get(name.replace(/^hljs-| .*/g, ""))).findLast(Boolean) ?? "text";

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
    return linesOf(
      highlight(this.#grammars, code, language).map(({ text, classes }) => ({ text, role: roleOf(classes) })),
    );
  }

  async #load(): Promise<void> {
    this.#grammars = (await import("highlight.js/lib/common")).default;
    this.onLoad();
  }
}
