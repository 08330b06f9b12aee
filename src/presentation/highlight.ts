import type { HLJSApi } from "highlight.js";

export interface Highlighted {
  text: string;
  /** The class names of the spans around the text, the outermost first. */
  classes: string[];
}

const entities: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

/** Turns the HTML of highlight.js into plain data, so that no part of a file is ever parsed as HTML. */
export function highlight(grammars: HLJSApi, code: string, language: string): Highlighted[] {
  const html = grammars.highlight(code, { language, ignoreIllegals: true }).value;
  const pieces: Highlighted[] = [];
  let classes: string[] = [];
  for (const [token, className] of html.matchAll(/<span class="([^"]*)">|<\/span>|[^<]+/g)) {
    if (className !== undefined) classes = [...classes, className];
    else if (token === "</span>") classes = classes.slice(0, -1);
    else pieces.push({ text: token.replace(/&[#\w]+;/g, (entity) => entities[entity] ?? entity), classes });
  }
  return pieces;
}
