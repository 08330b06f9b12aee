import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { call, calls, done, world } from "../support/index.js";

test("calls that only read run at once, and all others keep their order", async () => {
  // No page is served until both have been asked for.
  const waiting = [];
  const server = createServer((request, response) => {
    if (waiting.push([request.url, response]) < 2) return;
    for (const [url, one] of waiting.splice(0).reverse()) one.setHeader("content-type", "text/plain").end(url);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const page = (path) => ["fetch", `http://127.0.0.1:${server.address().port}${path}`];
  const w = await world();
  const turn = [
    page("/x"),
    ["search", "one"],
    ["search", "-l", "one"],
    page("/y"),
    ["write", "a.txt", "two\n"],
    ["read", "a.txt"],
    ["bash-smart", "cat a.txt"],
  ];
  const { results, events } = await w.run([calls(...turn), done()]);
  expect(results).toEqual([
    expect.stringMatching(/\/x$/),
    "== a.txt\n1:one",
    "a.txt",
    expect.stringMatching(/\/y$/),
    expect.stringContaining("Overwrote"),
    "1\ttwo",
    "exit code 0\ntwo",
  ]);
  const reported = events.filter(({ type }) => type.startsWith("tool_")).map(({ type }) => type);
  expect(reported).toEqual(turn.flatMap(() => ["tool_start", "tool_finish"]));
});

test("the prompt names the rarer verbs, help explains them, and prompt and schema stay under 3,000 bytes", async () => {
  const w = await world();
  const { requests, results } = await w.run([call("help", "delegate"), call("help"), done()]);
  const { system, body } = requests[0];
  expect(Buffer.byteLength(JSON.stringify([body.system, body.tools]))).toBeLessThan(3000);
  expect(system).not.toContain("--chain");
  expect(results[0]).toMatch(/^delegate .*--chain/);
  for (const line of results[1].split("\n")) expect(system).toContain(line.split(" ")[0]);
});

test("an extension's verb takes the place of a built-in one that was added later", async () => {
  const w = await world();
  const verb = (name) => `proffer.verb({ name: "${name}", about: "mine", run: () => "my ${name}" });`;
  w.write({
    [`${w.data}/extensions/mine.js`]: `export default (proffer) => { ${["git", "help", "wait"].map(verb).join("")} };`,
  });
  const { results } = await w.run([calls(["git", "log"], ["help"], ["wait"]), done()]);
  expect(results).toEqual(["my git", "my help", "my wait"]);
});

test("a command that never ends does not hold up a run", async () => {
  const w = await world();
  w.settings({ commandTimeoutSecs: 1 });
  const run = await w.run([call("write", "b.txt", "kept"), call("bash-smart", "sleep 6000"), done()]);
  expect([run.status, run.results[1]]).toEqual([0, expect.stringContaining("wait 2")]);
  expect(w.git("show", `${run.result.proposal_ref}:b.txt`)).toBe("kept");
});
