/** Words a server's tools and results for the model. */
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { byteSize, oneLine } from "../base/text.ts";
import { checkedImage, type ToolResult } from "../tools/tool-process.ts";

/** As `name(required, optional?): description`. */
export function toolLine({ name, description = "", inputSchema }: Tool, length: number): string {
  const { properties = {}, required = [] } = inputSchema;
  const inputs = Object.keys(properties).map((input) => (required.includes(input) ? input : `${input}?`));
  return [oneLine(`${name}(${inputs.join(", ")})`, 400), oneLine(description, length)].filter(Boolean).join(": ");
}

export function toolPage({ name, description, inputSchema: { $schema: _, ...schema } }: Tool): string {
  const title = [name, description?.trim()].filter(Boolean).join(": ");
  // A model may have meant to call a tool that needs no input.
  const reminder = schema.required?.length ? "" : "\nIt was not called. To call it without input, add {}.";
  return `${title}\nInput schema: ${JSON.stringify(schema)}${reminder}`;
}

/** A result holds one image. Other binary parts are only named. */
export function resultOf({ content = [], structuredContent, isError = false }: CallToolResult): ToolResult {
  let image: ToolResult["image"];
  const binary = (data: string, type = "binary data", uri?: string): string => {
    const label = oneLine([uri, type, byteSize(Buffer.byteLength(data, "base64"))].filter(Boolean).join(", "), 400);
    const found = checkedImage(data);
    if (!found) return `[not shown: ${label}]`;
    if (image) return `[not shown, since a result holds one image: ${label}]`;
    image = found;
    return `[${label}]`;
  };
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return `[link: ${[part.uri, part.description ?? part.name].join(" ")}]`;
    if (part.type !== "resource") return binary(part.data, part.mimeType);
    const { resource } = part;
    return "text" in resource
      ? `[${resource.uri}]\n${resource.text}`
      : binary(resource.blob, resource.mimeType, resource.uri);
  });
  // The protocol asks a server to repeat structured content as text, and a binary part would be there in Base64.
  const isTold = content.some((part) => part.type !== "text" || part.text.trim());
  if (structuredContent !== undefined && !isTold) parts.push(JSON.stringify(structuredContent));
  return { text: parts.join("\n"), failed: isError, image };
}
