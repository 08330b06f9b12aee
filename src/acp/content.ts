/** Converts an editor's content blocks into a task and its attachments. */
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { ProfferError } from "../base/errors.ts";
import { attempt } from "../base/files.ts";
import { imageTypeOf, maxImageBytes } from "../base/images.ts";
import { byteSize } from "../base/text.ts";
import type { UserContent } from "../model/messages.ts";
import { maxLineBytes } from "../rpc/json-rpc.ts";

function refusal(message: string): ProfferError {
  return new ProfferError("usage", message, "Put it in the folder, and name the file in the prompt.");
}

/** The tools take paths. A fragment, such as a range of lines, is kept. */
function nameOf(uri: string): string {
  return attempt(() => fileURLToPath(uri) + new URL(uri).hash) ?? uri;
}

function imageOf(data: string): UserContent {
  const bytes = Buffer.from(data, "base64");
  const mediaType = imageTypeOf(bytes);
  if (!mediaType) throw refusal("An attachment is neither text nor a PNG, JPEG, GIF or WebP image.");
  if (bytes.length > maxImageBytes) throw refusal(`An image is over the limit of ${byteSize(maxImageBytes)}.`);
  return { type: "image", mediaType, data: bytes.toString("base64") };
}

/** What stands for a block in the task's text, and what it attaches. */
function partsOf(block: ContentBlock): [words: string, attached?: UserContent] {
  switch (block.type) {
    case "text":
      return [block.text];
    case "resource_link":
      return [nameOf(block.uri)];
    case "image":
      return ["[image]", imageOf(block.data)];
    case "resource": {
      const { resource } = block;
      const name = nameOf(resource.uri);
      if ("blob" in resource) return [name, imageOf(resource.blob)];
      return [name, { type: "text", text: `The attached file ${name}:\n${resource.text}` }];
    }
    default:
      throw refusal(`A prompt cannot hold ${block.type}.`);
  }
}

export function taskOf(blocks: readonly ContentBlock[]): { task: string; attachments: UserContent[] } {
  const parts = blocks.map(partsOf);
  const task = parts
    .map(([words]) => words)
    .reduce((all, words) => all + (/\S$/.test(all.slice(-1)) && /^\S/.test(words) ? " " : "") + words, "");
  const attachments = parts.flatMap(([, attached]) => attached ?? []);
  const texts = [task, ...attachments.map((part) => (part.type === "text" ? part.text : ""))];
  if (Buffer.byteLength(texts.join("")) > maxLineBytes) {
    throw refusal(`The prompt's text is over the limit of ${byteSize(maxLineBytes)}.`);
  }
  if (!task.trim()) throw new ProfferError("usage", "The prompt is empty.", "Say what to do.");
  return { task, attachments };
}
