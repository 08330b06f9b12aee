/** Attaches an image from the clipboard, or one whose path was pasted or dragged in. */
import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { ProfferError } from "../../base/errors.ts";
import { attempt, withHome } from "../../base/files.ts";
import { imageTypeOf, maxImageBytes } from "../../base/images.ts";
import { byteSize } from "../../base/text.ts";
import type { SessionRecord } from "../../sessions/records.ts";
import { attach } from "../../terminal/input.ts";
import type { CommandContext } from "../command-context.ts";
import { updateCompletion } from "../input/completion.ts";
import { type Editor, imageLabel, labelImage, paste, replaceRange } from "../input/editor.ts";
import { readingsOf } from "../input/paths.ts";
import { pastedPaths } from "../input/session-keys.ts";
import { tell } from "../transcript.ts";
import { readClipboard } from "./clipboard.ts";

/** Replaces the paste before the cursor by labels, if it is nothing but paths of images. Undo brings the text back. */
export function attachPasted({ state, interactive }: CommandContext, text: string): void {
  const { editor } = state;
  const { cwd, folders, settings } = interactive.context;
  const start = editor.cursor - text.length;
  if (start < 0 || !editor.text.startsWith(text, start)) return;
  const paths = readingsOf(text)
    .map((names) => names.map((name) => resolve(cwd, withHome(name, folders.home))))
    .find((reading) => reading.every((path) => attempt(() => statSync(path).isFile())));
  const files = (paths ?? []).map((path) => ({ name: basename(path), content: attach(path, cwd, settings.rules) }));
  if (files.length === 0 || files.some(({ content }) => content.type !== "image")) return;
  const labels = files.map(({ name, content }) => `${labelImage(editor, name, content)} `);
  // An `@` that was typed before the path has done its work.
  replaceRange(editor, editor.text[start - 1] === "@" ? start - 1 : start, editor.cursor, labels.join(""));
  updateCompletion(state);
}

/** Gives the labels in a stored prompt their images again, since it may come from an earlier start of the UI. */
export function withImagesOf(record: SessionRecord | undefined, prompt: string, editor: Editor): string {
  const content = record?.type === "message" && record.message.role === "user" ? record.message.content : [];
  const images = content.filter(({ type }) => type === "image");
  const labels = [...new Set(prompt.match(imageLabel))];
  if (labels.length > images.length) return prompt;
  // The images of labels come first, and those that `@` named after them.
  const renewed = labels.map((label, at) => {
    const image = images[at];
    return image && editor.images.get(label) !== image
      ? labelImage(editor, label.replace(/^.*?: |]$/g, ""), image)
      : label;
  });
  return prompt.replace(imageLabel, (label) => renewed[labels.indexOf(label)] ?? label);
}

export async function pasteFromClipboard(ui: CommandContext): Promise<void> {
  const { state, interactive } = ui;
  const { editor } = state;
  const bytes = await readClipboard(interactive.context.env);
  const mediaType = imageTypeOf(bytes);
  if (bytes.length > maxImageBytes) {
    const message = `What the clipboard holds is over the limit of ${byteSize(maxImageBytes)}.`;
    throw new ProfferError("usage", message, "Copy a smaller part.");
  }
  if (mediaType) {
    const label = labelImage(editor, `clipboard, ${byteSize(bytes.length)}`, {
      type: "image",
      mediaType,
      data: bytes.toString("base64"),
    });
    return replaceRange(editor, editor.cursor, editor.cursor, `${label} `);
  }
  if (bytes.length === 0 || bytes.includes(0)) return tell(state, "The clipboard holds no image and no text.");
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
  paste(editor, text);
  if (pastedPaths(state, { kind: "paste", text })) attachPasted(ui, text);
}
