import { printable } from "../base/text.ts";
import type { SessionRecord } from "./records.ts";
import type { SessionInfo } from "./store.ts";
import { type Passage, passagesOf } from "./transcript.ts";

const style = `
:root { color-scheme: light dark; --dim: #80868f; --tint: #8882 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.4rem } h2 { font-size: 1.1rem; margin-top: 2rem }
h3, .event, .note, .thinking, .result summary { color: var(--dim); font-size: .85rem }
h3 { margin: 0 } section { margin: 1rem 0 } summary { cursor: pointer }
pre { margin: .25rem 0; white-space: pre-wrap; font: 13px/1.45 ui-monospace, monospace }
section pre { font: inherit } details pre, .diff { background: var(--tint); padding: .5rem; border-radius: 4px }
.prompt { border-left: 3px solid #4a86e8; background: var(--tint); padding: .5rem .75rem }
.call summary { font: 13px ui-monospace, monospace } .result { margin: 0 0 .4rem 1rem }
.added { background: #2ea04333 } .removed { background: #f8514933 } .place { color: #4a86e8 }`;

const html = (text: string): string => printable(text).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

function show({ kind, heading, body }: Passage): string {
  if (!body) return `<p class="${kind}">${html(heading)}</p>`;
  const text = `<pre>\n${html(body)}</pre>`;
  return kind === "prompt" || kind === "answer"
    ? `<section class="${kind}"><h3>${html(heading)}</h3>${text}</section>`
    : `<details class="${kind}"><summary>${html(heading)}</summary>${text}</details>`;
}

function showDiffLine(line: string): string {
  const kind = /^(diff |@@|\+\+\+ |--- )/.test(line) ? "place" : { "+": "added", "-": "removed" }[line.charAt(0)];
  return kind ? `<span class="${kind}">${html(line)}</span>` : html(line);
}

/** Builds a self-contained page. It has no script, and its security policy forbids scripts and requests. */
export function sessionPage(info: SessionInfo, branch: readonly SessionRecord[], patch: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${html(info.title)}</title>
<style>${style}</style>
<h1>${html(info.title || info.id)}</h1>
${branch.flatMap(passagesOf).map(show).join("\n")}
<h2>Diff</h2>
<pre class="diff">${patch.split(/\r?\n/).map(showDiffLine).join("\n")}</pre>
</html>
`;
}
