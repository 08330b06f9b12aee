/** `/copy`: picks a message or one of its code blocks, and puts it on the clipboard. */
import { Marked } from "marked";
import { count, oneLine, printable } from "../../base/text.ts";
import { type Message, wordsOf } from "../../model/messages.ts";
import type { CommandContext } from "../command-context.ts";
import type { Choice } from "../state.ts";
import { span } from "../text/line.ts";
import { taskOf, tell } from "../transcript.ts";
import { withoutMarks } from "../view/preview.ts";
import { copyOnDesktop } from "./clipboard.ts";

interface Piece {
  kind: "answer" | "prompt" | "code block";
  text: string;
  language?: string;
}

function piecesOf(message: Message): Piece[] {
  const text = message.role === "assistant" ? wordsOf(message) : taskOf(message);
  if (!text) return [];
  const pieces: Piece[] = [{ kind: message.role === "assistant" ? "answer" : "prompt", text }];
  const marked = new Marked();
  marked.walkTokens(marked.lexer(text), (token) => {
    if (token.type === "code" && token.text)
      pieces.push({ kind: "code block", text: token.text, language: token.lang });
  });
  return pieces;
}

function choiceOf({ kind, text, language }: Piece, at: number): Choice {
  const preview = kind === "answer" ? withoutMarks(text.slice(0, 2000)) : text;
  const label = oneLine(preview.trimStart().slice(0, 300).split("\n", 1).join());
  const name = kind === "code block" ? `${oneLine(language ?? "", 12)} code`.trim() : kind;
  const size = name + count(text.split("\n").length, "line").padStart(11);
  const left = {
    prompt: [span("› ", "accent"), span(label)],
    answer: [span("  "), span(label)],
    "code block": [span("  └ ", "muted"), span(label, "code")],
  }[kind];
  const row = { left, right: [span(size, "muted")] };
  return { value: `${at}`, label, detail: `${name} ${text.slice(0, 20_000)}`, row, preview };
}

export async function copy(ui: CommandContext): Promise<void> {
  const { state, interactive, dialogs } = ui;
  const pieces = interactive.redactor.data(interactive.messages.flatMap(piecesOf), ["kind"]);
  if (pieces.length === 0) return tell(state, "There is no answer to copy yet.");
  const last = `${pieces.findLastIndex(({ kind }) => kind === "answer")}`;
  const piece =
    pieces[Number(await dialogs.pick({ title: "Copy a message or a code block" }, pieces.map(choiceOf), last))];
  if (!piece) return;
  // An escape sequence could end a bracketed paste early, and a shell would then run the rest.
  const text = printable(piece.text);
  ui.copy(text);
  if (await copyOnDesktop(text, interactive.context.env)) return tell(state, `Copied the ${piece.kind}.`, "good");
  const hint = "If nothing pastes, allow OSC 52 in the terminal (tmux: set-clipboard on).";
  tell(state, `Sent the ${piece.kind} to the terminal's clipboard.`, "good", hint);
}
