import type { HLJSApi } from "highlight.js";
import { createElement, memo, type ReactNode, useEffect, useState } from "react";

/** Longer text stays plain, because colouring it would hold up the page. */
const maxColouredLength = 100_000;
const entities: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

/** Rebuilds the highlighter's spans as elements, so that no part of a file is ever parsed as HTML. */
function spansOf(html: string): ReactNode {
  const open: string[] = [];
  const spans: ReactNode[] = [];
  for (const [piece, className] of html.matchAll(/<span class="([^"]*)">|<\/span>|[^<]+/g)) {
    if (className !== undefined) open.push(className);
    else if (piece === "</span>") open.pop();
    else {
      const text = piece.replace(/&#?\w+;/g, (entity) => entities[entity] ?? entity);
      spans.push(open.length > 0 ? createElement("span", { key: spans.length, className: open.at(-1) }, text) : text);
    }
  }
  return spans;
}

export const Code = memo(function Code({ text, path }: { text: string; path: string }): ReactNode {
  const [grammars, setGrammars] = useState<HLJSApi>();
  useEffect(() => {
    // Without the grammars the text is shown all the same.
    import("highlight.js/lib/common").then(
      (loaded) => setGrammars(loaded.default),
      () => {},
    );
  }, []);
  const language = path.split(/[./]/).at(-1) ?? "";
  const code = text.replace(/\r\n/g, "\n").replace(/\n$/, "");
  const isColoured = grammars?.getLanguage(language) && code.length <= maxColouredLength;
  return (
    <div className="files-code">
      <pre aria-hidden>
        {code
          .split("\n")
          .map((_, at) => at + 1)
          .join("\n")}
      </pre>
      <pre>
        {grammars && isColoured ? spansOf(grammars.highlight(code, { language, ignoreIllegals: true }).value) : code}
      </pre>
    </div>
  );
});
