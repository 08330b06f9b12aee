import { expect, test } from "vitest";
import { withThinkTags } from "../../src/model/think-tags.ts";

/** Plays a reply in pieces of one size, and gives what was streamed and what is stored. */
async function play(text, size = text.length, gateway = {}) {
  const streamed = { thinking: "", text: "" };
  const add = (kind) => (piece) => {
    streamed[kind] += piece;
  };
  const wire = async (_gateway, _request, { onText }) => {
    for (let at = 0; at < text.length; at += size) onText(text.slice(at, at + size));
    return { content: [{ type: "text", text }] };
  };
  const { content } = await withThinkTags(wire)(gateway, {}, { onText: add("text"), onThinking: add("thinking") });
  const stored = (kind) => content.map((part) => part[kind] ?? "").join("");
  return { streamed: [streamed.thinking.trim(), streamed.text], stored: [stored("thinking"), stored("text")] };
}

const quoted = [
  "The parser now strips <think>a</think> from replies.",
  "It ends at </think> and no later.",
  'It looks for "</think>" and `a</think>`.',
  "Example:\n```\n<think>\na\n</think>\n```\nDone.",
  "Example:\n```\n</think>\n```",
  "Two changes.\n<think> tags are stripped.",
  "\n<thinker>a</thinker>",
  "<thi",
];

test.each([
  ["<think>a < b</think>\n\nDone.", "a < b", "Done."],
  [" \n<thinking>\na\n</thinking>Done.", "a", "Done."],
  ["<think></think><think>a</think> Done.", "a", "Done."],
  ["First.\n<think>\na\n</think>\nDone.", "a", "First.\nDone."],
  ["<think>a</think>It strips <think> and </think>.", "a", "It strips <think> and </think>."],
  ["<think>Title: Draft</thi", "Title: Draft</thi", ""],
  ...quoted.map((text) => [text, "", text]),
])("%j is sorted alike in pieces of every size", async (reply, thinking, text) => {
  for (let size = 1; size <= reply.length; size++) {
    expect(await play(reply, size)).toEqual({ streamed: [thinking, text], stored: [thinking, text] });
  }
});

test.each(["A draft.\n</think>\n\nDone.", "A draft.</think>Done."])("%j lost its opening tag", async (reply) => {
  const gateway = {};
  const sorted = ["A draft.", "Done."];
  expect((await play(reply, 3, gateway)).stored).toEqual(sorted);
  expect(await play(reply, 3, gateway)).toEqual({ streamed: sorted, stored: sorted });
  expect(await play("Plain.", 3, gateway)).toEqual({ streamed: ["Plain.", "Plain."], stored: ["", "Plain."] });
  expect((await play("Plain.", 3, gateway)).streamed).toEqual(["", "Plain."]);
});
