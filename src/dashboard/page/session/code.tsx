import { createElement, memo, type ReactNode } from "react";
import { type Highlighted, highlight } from "../../../presentation/highlight.ts";
import { useGrammars } from "../lib/grammars.ts";

/** Longer text stays plain, because colouring it would hold up the page. */
const maxColouredLength = 100_000;

const spanOf = ({ text, classes }: Highlighted, key: number): ReactNode =>
  classes.length > 0 ? createElement("span", { key, className: classes.at(-1) }, text) : text;

export const Code = memo(function Code({ text, path }: { text: string; path: string }): ReactNode {
  const grammars = useGrammars();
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
      <pre>{grammars && isColoured ? highlight(grammars, code, language).map(spanOf) : code}</pre>
    </div>
  );
});
