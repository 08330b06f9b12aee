// The wordings of an overflow are those that pi-ai 1.10 records in utils/overflow.js.
import { expect, test } from "vitest";
import { explain } from "../../src/model/explain.ts";
import { replyError } from "../../src/model/faults.ts";

const errorOf = (status, body) => replyError(status, typeof body === "string" ? body : JSON.stringify(body));
const saying = (status, message, more) => errorOf(status, { error: { message, ...more } });
const nested = JSON.stringify({ error: { message: "the cause" } });

test.each([
  [[{ error: { code: 400, message: "the cause" } }], "the cause"],
  [{ detail: "the cause" }, "the cause"],
  [{ message: { detail: [{ loc: ["body", "x"], msg: "the cause", input: "an echo" }] } }, "body.x: the cause"],
  [{ errors: [{ message: "one" }, { message: "two" }] }, "one; two"],
  [{ error: { message: nested } }, "the cause"],
  [{ error: { message: "Provider returned error", metadata: { raw: nested } } }, "Provider returned error; the cause"],
  [{ code: "Invalid argument", error: "the cause" }, "the cause"],
  [{ error: { message: { odd: "the cause" } } }, '{"error":{"message":{"odd":"the cause"}}}'],
  [{ error: { message: "expected <tool_call>" } }, "expected <tool_call>"],
  ["<html><style>p { top: 0 }</style><h1>the cause</h1></html>", "the cause"],
  ["", "the reply gives no reason"],
])("the cause is found in %j", (body, cause) => {
  expect(errorOf(400, body)).toMatchObject({ message: `HTTP 400: ${cause}`, details: { status: 400 } });
});

test.each([
  ["The input token count (9000) exceeds the maximum number of tokens allowed (8192)", 8192],
  ["This model's maximum prompt length is 8192 but the request contains 9000 tokens", 8192],
  ["Prompt contains 9000 tokens, too large for model with 8192 maximum context length", 8192],
  ["Your request exceeded model token limit: 8192 (requested: 9000)", 8192],
  ["Input length 9000 exceeds the maximum allowed input length of 8,192 tokens.", 8192],
  ["The input (9000 tokens) is longer than the model's context length (8192 tokens).", 8192],
  ["prompt token count of 9000 exceeds the limit of 8192", 8192],
  ["Please reduce the length of the messages or completion", undefined],
  ["Prompt exceeds max length", undefined],
  ["Prompt too long", undefined],
])("%s is an overflow", (words, window) => {
  expect(saying(400, words)).toMatchObject({ fault: "overflow", details: { window } });
});

test.each([
  ["transient", 429, "Too many tokens, please wait before trying again."],
  ["transient", 400, "ThrottlingException: Too many tokens"],
  ["transient", undefined, "Token limit exceeded", { code: "rate_limit_exceeded" }],
  ["transient", 429, "You exceeded your current quota", { status: "RESOURCE_EXHAUSTED" }],
  ["transient", 400, "Failed to call a function.", { code: "tool_use_failed", failed_generation: "context window" }],
  ["exhausted", 400, "You have reached your specified workspace API usage limits."],
  ["exhausted", 429, "Paused.", { details: { error_code: "enforced_spend_limit_reached" } }],
  ["exhausted", 429, "Insufficient balance or no resource package."],
  // These two codes are from help.openai.com/en/articles/6614457.
  ["exhausted", 429, "Stopped.", { code: "credit_balance_exhausted" }],
  ["exhausted", 429, "Stopped.", { code: "organization_usage_limit_exceeded" }],
  ["transient", 429, "Rate limit reached for m on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000."],
  ["denied", 400, "API key not valid. Please pass a valid API key."],
  ["overflow", undefined, "Too long.", { code: "context_length_exceeded" }],
  ["invalid", undefined, "Unreadable.", { code: "invalid_image" }],
  ["invalid", 400, "Bad field.", { input: "an echo about the context window" }],
])("%s: %s %s", (fault, status, words, more) => {
  expect(saying(status, words, more).fault).toBe(fault);
});

// The wordings are from continuedev/continue#11717 and autohandai/code-cli#302.
test.each([
  [429, "Request too large for m in organization o on tokens per min (TPM): Limit 30000, Requested 37313."],
  [413, "Request too large for model `m` in organization `o` on tokens per minute (TPM): Limit 30000, Requested 34041"],
])("a request over a whole minute's limit must be shortened, with status %i", (status, words) => {
  const error = saying(status, words, { code: "rate_limit_exceeded" });
  expect(error).toMatchObject({ fault: "overflow", details: { window: 30_000 } });
});

test("the name of a model is no complaint about an image", () => {
  const about = (status, words) => saying(status, words).details.aboutImages;
  expect([about(503, "gpt-4-vision-preview is down"), about(429, "images per minute")]).toEqual([false, false]);
  expect(about(400, "This model does not support image input")).toBe(true);
});

test("Gemini's wait is read from the body", () => {
  expect(saying(429, "Quota", { details: [{ retryDelay: "12s" }] }).details.retryAfterMs).toBe(12_000);
});

test("a hint names the key in use, or the API that the model needs", () => {
  const told = (error, more) => explain(error, { endpoint: "http://h/v1?key=secret", api: "openai", ...more }, false);
  expect(told(saying(401, "No."), { profile: "groq", keySource: "GROQ_API_KEY" })).toMatchObject({
    message: "The gateway at http://h/v1 refused the request: HTTP 401: No.",
    hint: expect.stringMatching(/^Check GROQ_API_KEY,/),
  });
  expect(told(saying(401, "No.")).hint).toContain("PROFFER_API_KEY");
  expect(told(saying(404, "This model is only supported in v1/responses")).hint).toBe("Pass --api responses.");
});
