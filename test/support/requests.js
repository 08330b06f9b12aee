// A request as a script sees it, whatever its format.
import { itemsOf } from "./responses.js";

const flatText = (content) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");

const asMessage = (item) => (item.type === "function_call_output" ? { role: "tool", content: item.output } : item);

const orientationPattern = /(^|\n\n)About the repository:\n.*/s;

/**
 * What the model reads in a body: the system prompt, the tool results, the `orientation` that follows the first task, and
 * all else that the user `said`.
 */
export function contentOf(api, body) {
  const messages = api === "responses" ? itemsOf(body).map(asMessage) : (body.messages ?? []);
  const parts = (role) => messages.filter((message) => message.role === role).map(({ content }) => content);
  const userBlocks = parts("user").flatMap((content) => (typeof content === "string" ? [{ text: content }] : content));
  const results =
    api === "anthropic"
      ? userBlocks.filter(({ type }) => type === "tool_result").map(({ content }) => flatText(content))
      : parts("tool").map(flatText);
  const texts = userBlocks.flatMap((block) => block.text ?? []);
  const orientation = texts.map((text) => orientationPattern.exec(text)?.[0].trim()).find(Boolean);
  const said = texts.flatMap((text) => text.replace(orientationPattern, "") || []);
  const mayCall = body.tool_choice !== "none" && body.tool_choice?.type !== "none";
  const system = flatText(body.system ?? body.instructions ?? parts("system")[0] ?? parts("developer")[0]);
  return { system, results, result: results.at(-1), said, orientation, mayCall };
}
