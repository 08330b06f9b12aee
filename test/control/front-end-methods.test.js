import { expect, test } from "vitest";
import { call, say, until, world } from "../support/index.js";
import { peerAt, serve, stalls } from "./served.js";

const start = Buffer.from("GIF89a").toString("base64");

test("an image comes in pieces, belongs to its connection and has a limit", async () => {
  const w = await world();
  w.gateway.script = [say("Seen.")];
  const { path } = await serve(w);
  const [peer, other] = [await peerAt(path), await peerAt(path)];
  const refusal = async (from, ...request) => (await from.ask(...request)).error?.message;
  const piece = Buffer.alloc(600_000, 1).toString("base64");
  const { upload_id } = await peer.result("upload", { data: start });
  for (const data of [piece, piece]) await peer.result("upload", { upload_id, data });
  const prompt = { text: "Look", images: [upload_id], wait: true };
  expect(await refusal(other, "send", prompt)).toContain("There is no upload");
  expect(await peer.result("send", prompt)).toMatchObject({ final_answer: "Seen." });
  expect(w.gateway.requests[0].raw.includes(start + piece + piece)).toBe(true);
  expect(await refusal(peer, "send", prompt)).toContain("There is no upload");

  const text = await peer.result("upload", { data: btoa("words") });
  expect(await refusal(peer, "send", { ...prompt, images: [text.upload_id] })).toContain("not an image");
  expect(await refusal(peer, "upload", { data: "not Base64!" })).toContain("data:");
  const large = await peer.result("upload", { data: start });
  for (let sent = 0; sent < 6; sent++) await peer.result("upload", { ...large, data: piece });
  expect(await refusal(peer, "upload", { ...large, data: piece })).toContain("over the limit");
});

test("only a prompt with hold_questions keeps its questions without a client", async () => {
  const w = await world();
  w.gateway.script = [call("write", "b.txt", "x\n"), say("Written."), call("write", "c.txt", "x\n"), say("Denied.")];
  const { path } = await serve(w, ["--approve", "edits"]);
  const sender = await peerAt(path);
  await sender.result("attach", { questions: true });
  await sender.result("send", { text: "Write", hold_questions: true });
  const peer = await peerAt(path);
  const { question_id } = await until(async () => (await peer.result("status")).questions[0]);
  sender.socket.end();
  await until(() => sender.socket.writableFinished);
  sender.socket.destroy();
  await peer.result("status");
  expect(await peer.result("answer", { question_id, yes: true })).toEqual({ answered: true });
  await peer.result("send", { text: "Again", wait: true });
  expect(w.gateway.requests.at(-1).result).toContain("nobody can answer");
});

test("a brief replay lacks only the pieces of complete replies, and events say how many records came before", async () => {
  const w = await world();
  w.gateway.script = [{ ...call("ls"), text: "I will look first." }, stalls];
  const { path } = await serve(w, ["Look"]);
  const [whole, brief] = [await peerAt(path), await peerAt(path)];
  const textOf = (peer) =>
    peer
      .events()
      .flatMap(({ type, text }) => (type === "text" ? text : []))
      .join("");
  await whole.result("attach", { since_start: true });
  await until(() => textOf(whole) === "I will look first.Thinking about ");
  await brief.result("attach", { since_start: true, brief: true });
  await until(() => textOf(brief) === "Thinking about ");
  const others = (peer) => peer.events().filter(({ type }) => type !== "text");
  expect(others(brief)).toEqual(others(whole));
  const storedAt = (wanted) => whole.events().find(({ type }) => type === wanted).stored;
  expect(storedAt("tool_finish")).toBe(storedAt("tool_start") + 1);
  expect(await brief.result("status")).toMatchObject({ stored: storedAt("tool_finish") });
});
