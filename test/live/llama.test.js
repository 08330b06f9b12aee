// A real model behind a server that is not ours. It is far too small to solve tasks: these test the protocol.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { world } from "../support/index.js";
import { installed, listenOn, serve, useProvider } from "./servers.js";

const window = 4096;
const longestReply = 100;
let server;
beforeAll(async () => {
  const folder = installed();
  const args = [
    "-m",
    `${folder}/SmolLM2-360M-Instruct.gguf`,
    ...["--chat-template-file", `${import.meta.dirname}/tools.jinja`],
    ...`--alias smol -c ${window} -t 1 -np 1 --temp 0 -n ${longestReply}`.split(" "),
  ];
  server = await serve(`${folder}/llama/bin/llama-server`, "/health", (port) => ({
    args: [...args, ...listenOn(port)],
  }));
});
afterAll(() => server?.stop());

describe.each(["anthropic", "openai", "responses"])("llama-server with --api %s", (api) => {
  const open = async () =>
    useProvider(
      await world(),
      { profile: "llamacpp", endpoint: server.url, api, model: "smol" },
      { maxOutputTokens: longestReply },
    );
  const faultsOf = ({ events }) => events.filter(({ type }) => type === "error" || type === "retry");

  test("a run and its follow-up end cleanly, with streamed text and counted tokens", async () => {
    const w = await open();
    const before = w.fingerprint();
    for (const more of [[], ["--continue"]]) {
      const run = await w.run([], {
        task: "Create the file hello.txt with the word hello.",
        args: ["--max-turns", "1", ...more],
      });
      const { status, turns, usage, final_answer } = run.result;
      const calls = run.events.filter(({ type }) => type === "tool_start").map(({ summary }) => summary);
      console.log(api, JSON.stringify({ status, turns, usage, calls, final_answer }));
      expect(faultsOf(run)).toEqual([]);
      expect([0, 5]).toContain(run.status);
      expect(Math.min(usage.input + usage.cache_read, usage.output)).toBeGreaterThan(0);
      expect(run.events.some(({ type }) => type === "text" || type === "tool_start")).toBe(true);
    }
    expect(w.fingerprint()).toEqual(before);
  });

  test("`doctor --live` proves a tool call, a replay and a resume", async () => {
    const { stdout } = await (await open()).proffer(["workspace", "doctor", "--live", "--json"]);
    expect(JSON.parse(stdout).live).toMatchObject({ ok: true, report: null });
  });

  test("`proffer models` reads its list", async () => {
    const { stdout } = await (await open()).proffer(["models", "--json"]);
    expect(JSON.parse(stdout)).toEqual([{ id: "smol", context_window: window }]);
  });

  test("its own words for an overflow are understood", async () => {
    const run = await (await open()).run([], { task: "Count these. ".repeat(window) });
    expect([run.status, run.stderr]).toEqual([3, expect.stringContaining("Shorten the task")]);
  });
});
