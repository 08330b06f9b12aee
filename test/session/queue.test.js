import { expect, test } from "vitest";
import { PromptQueue } from "../../src/session/prompt-queue.ts";

/** A queue over a session whose prompts end when they are told to, or cancelled. */
function queueOf() {
  const finish = new Map();
  const log = [];
  const prompt = ({ task, source, signal }) =>
    new Promise((resolve) => {
      finish.set(task, () => resolve({ status: "clean", source }));
      signal.addEventListener("abort", () => resolve({ status: "cancelled", source }));
    });
  const queue = new PromptQueue({ prompt, id: "s1" }, ({ type, text }) =>
    log.push(`${type.replace("prompt_", "")} ${text}`),
  );
  return { queue, finish, log };
}

test("prompts and other work run one at a time, in order, and keep their source", async () => {
  const { queue, finish, log } = queueOf();
  const first = queue.send({ task: "a" });
  const between = queue.add({ text: "other" }, async () => log.push("other work"));
  const second = queue.send({ task: "b", source: "ci" });
  expect([queue.running.text, queue.waiting]).toEqual([
    "a",
    [{ text: "other" }, { prompt_id: 2, source: "ci", text: "b" }],
  ]);
  finish.get("a")();
  await between;
  await expect.poll(() => finish.has("b")).toBe(true);
  finish.get("b")();
  await queue.idle();
  expect([(await first.result).source, (await second.result).source]).toEqual(["user", "ci"]);
  expect(log).toEqual([
    ...["queued a", "start a", "queued other", "queued b", "finish a"],
    ...["start other", "other work", "finish other", "start b", "finish b"],
  ]);
});

test("an interrupt cancels only the running prompt, and a prompt's own signal only that prompt", async () => {
  const { queue, finish, log } = queueOf();
  const own = new AbortController();
  const sent = [{ task: "a" }, { task: "b", signal: own.signal }, { task: "c" }].map((one) => queue.send(one).result);
  own.abort();
  queue.interrupt();
  await expect.poll(() => finish.has("c")).toBe(true);
  finish.get("c")();
  expect((await Promise.all(sent)).map(({ status }) => status)).toEqual(["cancelled", "cancelled", "clean"]);
  expect(log).toContain("dropped b");
  expect(finish.has("b")).toBe(false);
});

test("work that fails does not stop the queue, and clearing it hands back what waited", async () => {
  const { queue } = queueOf();
  const failing = queue.add({}, () => Promise.reject(new Error("broken")));
  queue.send({ task: "a" });
  await expect(failing).rejects.toThrow("broken");
  const { result } = queue.send({ task: "b" });
  expect(queue.clear().map(({ text }) => text)).toEqual(["b"]);
  expect([queue.running.text, await result]).toMatchObject(["a", { exit_code: 130, session_id: "s1" }]);
  expect(() => queue.send({ task: " \n" })).toThrow("The prompt is empty.");
});
