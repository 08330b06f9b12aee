/**
 * Renders a model's Markdown as React elements, so no text ever becomes HTML. Raw HTML is shown as it was written. An
 * image becomes a link, since loading it would tell its host whatever the model put in the address.
 */
import { Image } from "lucide-react";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createElement, Fragment, memo, type ReactNode } from "react";
import { CopyButton } from "./buttons.tsx";
import "./markdown.css";

const isWebAddress = (href: string): boolean => /^(https?:\/\/|mailto:)/i.test(href);

/** The parser only ever gets the entity itself, which cannot hold a tag. */
const decodeEntities = (text: string): string =>
  text.replace(
    /&#?\w{1,32};/g,
    (entity) => new DOMParser().parseFromString(entity, "text/html").body.textContent || " ",
  );

/** Passing the elements as arguments tells React that their position is their identity. */
const list = (nodes: ReactNode[]): ReactNode => createElement(Fragment, null, ...nodes);
const all = (tokens: readonly Token[]): ReactNode => list(tokens.map((token) => render(token as MarkedToken)));

function link(href: string, content: ReactNode): ReactNode {
  if (!isWebAddress(href)) return <span title={href}>{content}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {content}
    </a>
  );
}

function table({ header, rows }: Tokens.Table): ReactNode {
  const row = (cells: Tokens.TableCell[], tag: "th" | "td"): ReactNode => (
    <tr>{list(cells.map(({ align, tokens }) => createElement(tag, { "data-align": align }, all(tokens))))}</tr>
  );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: It scrolls sideways, which the keyboard must be able to do too.
    <div className="markdown-table" tabIndex={0}>
      <table>
        <thead>{row(header, "th")}</thead>
        <tbody>{list(rows.map((cells) => row(cells, "td")))}</tbody>
      </table>
    </div>
  );
}

function render(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? all(token.tokens) : decodeEntities(token.text);
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      // A message's headings are no part of the page's outline.
      return <p className={`markdown-heading markdown-heading-${token.depth}`}>{all(token.tokens)}</p>;
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return createElement(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return createElement(token.type);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return (
        <div className="markdown-code">
          <pre>
            <code>{token.text}</code>
          </pre>
          <CopyButton text={token.text} label="Copy the code" />
        </div>
      );
    case "list":
      return token.ordered ? <ol start={token.start || undefined}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "checkbox":
      return <input type="checkbox" checked={token.checked} aria-label={token.checked ? "Done" : "To do"} disabled />;
    case "table":
      return table(token);
    case "link":
      return link(token.href, all(token.tokens));
    case "image":
      return link(token.href, list([<Image key="icon" aria-hidden />, ` ${token.text || "Image"}`]));
    case "html":
      return token.block ? <p className="markdown-raw">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function parsed(text: string): ReactNode {
  try {
    return all(Lexer.lex(text, { gfm: true, breaks: true }));
  } catch {
    // Thousands of nested quotes or lists overflow the stack.
    return <p className="markdown-raw">{text}</p>;
  }
}

export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  return <div className="markdown">{parsed(text)}</div>;
});
