/** Finds a tool call that a model wrote into its text, as happens when a server does not parse the model's format. */
import { verbMeantBy } from "../tools/repair.ts";

/** Each is a marker with the start of a call after it, so that a sentence which only names the marker does not match. */
const markup = [
  /<function(=|\s+name=)["']?[\w.-]+["']?>?\s*(<|\{|\[|$)/,
  /<(\w+:)?(tool_call|tool_use|function_call)s?>\s*(<|\{|\[|```|[\w.-]+(\s*(<arg|\{)|\(|\n|$)|$)/,
  /\[TOOL_CALLS\]\s*(\[|\{|[\w.-]+(\[|\s*\{)|$)/,
  /<(\w+:|[|｜]DSML[|｜]\s?)?invoke\s+name=/,
  // DeepSeek's and Kimi's tokens, and Llama's.
  /<[|｜](tool[▁_]calls?[▁_](section_)?begin|python_tag)[|｜]>\s*(<|\{|[\w.:-]+\s*[<({]|$)/,
  // OpenAI's harmony format, with or without its tokens.
  /(<\|start\|>assistant|<\|channel\|>\w+|(assistant)?commentary)\s*to=[\w.-]+|to=functions\.[\w-]+\s*(<|\{|json)/,
  /<proffer>\s*[<{[]|(functions\.)?proffer\s*\(\s*(\{|\[|args\s*=)/,
]
  .map(({ source }) => source)
  .join("|");
const markupAnywhere = new RegExp(markup);
const markupOnItsOwnLine = new RegExp(`(?:^|\\n) {0,3}(?:${markup})`);

/** The first two capture the word that would be the verb. They do not parse, since such JSON is often broken. */
const argsInJson = /"args"\s*:\s*"?\[\s*\\?"([\w-]+)/g;
const bareList = /^\s*\[\s*"([\w-]+)"\s*,/g;
const namedCall = /"(?:name|tool)"\s*:\s*"([\w.-]+)"\s*,\s*"(?:arguments|parameters|input|args)"\s*:/;

const fence = /^ {0,3}(`{3,}|~{3,})[^\n`]*\n([\s\S]*?)(?:^ {0,3}\1|(?![\s\S]))/gm;
const inlineCode = /(`{1,2})[^`\n]+\1/g;
const reportStart = /^[#*\s]{0,6}(title\**:|status[*: ]+(done|partial|blocked)\b)/im;

function namesOurTool(text: string): boolean {
  const words = [...text.matchAll(argsInJson), ...text.matchAll(bareList), namedCall.exec(text) ?? []];
  return words.some(([, word = ""]) => /(^|\.)proffer$/i.test(word) || verbMeantBy(word));
}

const startsAsJson = (text: string): boolean => /^\s*[[{]/.test(text);

/** Checks the text before the report. There, even a fenced call counts, unless it is for some other tool. */
function isInPreamble(text: string): boolean {
  const blocks = [...text.matchAll(fence)].map(([, , body = ""]) => body);
  const prose = text.replace(fence, "").replace(inlineCode, "");
  if (!prose.trim() || startsAsJson(prose)) {
    const whole = (blocks[0] ?? text).replace(/^\s*`+/, "");
    if (markupAnywhere.test(whole) || (startsAsJson(whole) && (namedCall.test(whole) || namesOurTool(whole))))
      return true;
  }
  const isCall = (block: string): boolean =>
    markupAnywhere.test(block) ? /proffer|\bargs\b/.test(block) : startsAsJson(block) && namesOurTool(block);
  return markupAnywhere.test(prose) || namesOurTool(prose) || blocks.some(isCall);
}

/** A report may quote a call in a sentence, in code or in a block quote, but not let one stand on a line of its own. */
function isInReport(text: string): boolean {
  const prose = text.replace(fence, "");
  const json = prose.search(/^[[{]/m);
  return markupOnItsOwnLine.test(prose) || (json >= 0 && namesOurTool(prose.slice(json).split("\n\n", 1).join()));
}

export function holdsCall(text: string): boolean {
  const start = text.search(reportStart);
  return start < 0 ? isInPreamble(text) : isInPreamble(text.slice(0, start)) || isInReport(text.slice(start));
}
