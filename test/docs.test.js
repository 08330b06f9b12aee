// The manual's links, as GitHub would follow them.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked } from "marked";
import { expect, test } from "vitest";
import { projectRoot } from "./support/index.js";

const read = (path) => readFileSync(join(projectRoot, path), "utf8");
const filesIn = (folder, pattern) =>
  readdirSync(join(projectRoot, folder), { recursive: true })
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));
const manual = filesIn("docs", /\.md$/);

function tokensOf(markdown) {
  const all = [];
  marked.walkTokens(marked.lexer(markdown), (token) => void all.push(token));
  return all;
}

const plainText = ({ type, tokens, text }) => (type === "html" ? "" : (tokens?.map(plainText).join("") ?? text));

/** GitHub lowers the case, drops punctuation, turns each space into a hyphen, and numbers a repeated heading. */
function anchorsOf(markdown) {
  const anchors = [];
  for (const heading of tokensOf(markdown).filter(({ type }) => type === "heading")) {
    const slug = plainText(heading)
      .toLowerCase()
      .replace(/[^\p{L}\p{M}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-");
    let anchor = slug;
    for (let number = 1; anchors.includes(anchor); number++) anchor = `${slug}-${number}`;
    anchors.push(anchor);
  }
  return anchors;
}

/** The targets of a page's relative links and images, from the project's root. */
function linksOf(page, markdown = read(page)) {
  return tokensOf(markdown)
    .flatMap(({ type, href, text }) =>
      type === "html" ? [...text.matchAll(/\b(?:src|href)="([^"]*)"/g)].map(([, target]) => target) : (href ?? []),
    )
    .filter((href) => !/^[a-z]+:/.test(href))
    .map((href) => decodeURI(href.startsWith("#") ? page + href : join(dirname(page), href)));
}

function resolves(target) {
  const [path, anchor] = target.split("#");
  return existsSync(join(projectRoot, path)) && (anchor === undefined || anchorsOf(read(path)).includes(anchor));
}

test("headings get the anchors that GitHub gives them", () => {
  const page = "# `--verify CMD`\n## A queue, with [a check](x.md)\n## What's *new*?\n## A\n## A\n```\n# code\n```";
  expect(anchorsOf(page)).toEqual(["--verify-cmd", "a-queue-with-a-check", "whats-new", "a", "a-1"]);
});

test("a missing file or heading is found in a table, a list, an image and HTML", () => {
  const page = '| A |\n|---|\n| [a](a.md) |\n\n- [b](#b) [fine](../README.md#proffer)\n\n![c](c.png) <img src="d.png">';
  const broken = linksOf("docs/README.md", page).filter((target) => !resolves(target));
  expect(broken).toEqual(["docs/a.md", "docs/README.md#b", "docs/c.png", "docs/d.png"]);
});

test.each(["README.md", "AGENTS.md", ...manual])("every link in %s leads to a file and a heading", (page) => {
  expect(linksOf(page).filter((target) => !resolves(target))).toEqual([]);
});

test("every page that the source names exists", () => {
  const named = filesIn("src", /\.tsx?$/).flatMap(
    (file) => read(file).match(/(?<![\w/])docs\/[\w/-]+\.md\b(#[\w-]+)?/g) ?? [],
  );
  expect(named).not.toEqual([]);
  expect(named.filter((target) => !resolves(target))).toEqual([]);
});

test("every page of the manual is in its index", () => {
  const listed = ["docs/README.md", ...linksOf("docs/README.md")];
  expect(manual.filter((page) => !listed.includes(page))).toEqual([]);
});
