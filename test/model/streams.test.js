import { describe, expect, test } from "vitest";
import { OpenAiAssembly } from "../../src/model/openai-stream.ts";
import { bash, call, calls, done, refuse, say, world } from "../support/index.js";

describe.each(["anthropic", "openai", "responses"])("with --api %s", (api) => {
  const open = () => world({ env: { PROFFER_API: api } });

  test("a call that the output limit cut never runs, even where its JSON is whole, and those before it do", async () => {
    const w = await open();
    const cut = { ...calls(["write", "whole.txt", "x"], ["write", "cut.txt", "x"]), stop: "max_tokens" };
    const run = await w.run([cut, { calls: ['{"args":["write","cut.txt","ab'], stop: "max_tokens" }, done()]);
    expect(run.status).toBe(0);
    expect(w.git("show", "--format=", "--name-only", run.result.commit)).toBe("whole.txt");
    expect(run.requests[1].said.at(-1)).toContain("smaller pieces");
  });

  test("a model that keeps hitting the output limit is asked a bounded number of times", async () => {
    const w = await open();
    const run = await w.run(() => ({ calls: ['{"args":["wri'], stop: "max_tokens" }));
    expect([run.status, run.requests.length]).toEqual([3, 4]);
  });

  test("a reused index, no usage at the start and unknown events are accepted", async () => {
    const w = await open();
    const quirks = (events) =>
      [{ type: "novelty" }, ...events]
        .filter((event) => event.type !== "content_block_stop")
        .map((event) =>
          JSON.parse(
            JSON.stringify(event, (key, value) => (key === "index" ? 0 : key === "usage" ? undefined : value)),
          ),
        );
    const run = await w.run([
      { text: "Two.", ...calls(["write", "b", "1"], ["write", "c", "2"]), events: quirks },
      done(),
    ]);
    expect(w.git("show", "--format=", "--name-only", run.result.commit)).toBe("b\nc");
  });

  test("blank text, half an emoji, broken input, a wrong tool and repeated ids leave the next request valid", async () => {
    const w = await open();
    const sameId = (events) => JSON.parse(JSON.stringify(events).replace(/"(toolu|call)_\d+_\d+"/g, '"same"'));
    const run = await w.run([
      { text: " \n", ...bash("yes 😀 | tr -d '\\n' | head -c 100001"), events: sameId },
      { text: "half \ud83d", calls: ['{"args":["search","\\ud83d"]}'], events: sameId },
      { calls: ["{not json", "[1]"] },
      { name: "bash", calls: ['{"command":"ls"}'] },
      done(),
    ]);
    expect(w.gateway.rejections).toEqual([]);
    expect(run.status).toBe(0);
    expect(run.results.slice(2)).toEqual([
      expect.stringContaining("The input must be"),
      expect.stringContaining("The input must be"),
      expect.stringContaining("There is no tool bash"),
    ]);
  });

  test("the prices of a provider's model are not those of another", async () => {
    const w = await open();
    w.settings({
      providers: { p: { endpoint: w.gateway.url, api, model: "large", prices: { input: 3, output: 15 } } },
    });
    const costWith = async (model) =>
      (await w.run([say("Done")], { args: ["--provider", "p", "--model", model] })).result.cost;
    expect([await costWith("large"), await costWith("small")]).toEqual([expect.any(Number), null]);
  });

  test("text is streamed, and usage and cost add up", async () => {
    const w = await open();
    w.settings({ providers: { p: { endpoint: w.gateway.url, api, prices: { input: 3, output: 15 } } } });
    const usage = { input: 1000, output: 100 };
    const run = await w.run([{ ...bash("true"), usage }, say("one two three four five six", { usage })], {
      args: ["--provider", "p"],
    });
    const texts = run.events.filter(({ type }) => type === "text").map(({ text }) => text);
    expect(texts.length).toBeGreaterThan(1);
    expect(texts.join("")).toBe("one two three four five six");
    expect(run.result.usage).toEqual({ input: 2000, output: 200, cache_read: 0, cache_write: 0 });
    expect(run.result.cost).toBeCloseTo(0.009);
  });

  test("an image reaches the model from @FILE and from `read`", async () => {
    const png = Buffer.from("\x89PNG\r\n\x1a\nnot much of a picture", "latin1");
    const w = await open();
    w.write({ "shot.png": png });
    const run = await w.run([call("read", "shot.png"), done()], { args: ["@shot.png"] });
    expect(run.requests.map(({ raw }) => raw.split(png.toString("base64")).length - 1)).toEqual([1, 2]);
  });

  test.each([
    [[], {}, {}],
    [["--thinking", "off"], { thinking: { type: "disabled" } }, { reasoning_effort: "none" }],
    [
      ["--thinking", "xhigh"],
      { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort: "xhigh" } },
      { reasoning_effort: "xhigh" },
    ],
  ])("%j sets the thinking level", async (args, anthropic, openai) => {
    const { requests } = await (await open()).run([done()], { args });
    const { thinking, output_config, reasoning, reasoning_effort = reasoning?.effort } = requests[0].body;
    expect({ thinking, output_config, reasoning_effort }).toEqual({ anthropic, openai, responses: openai }[api]);
  });
});

test("thinking is replayed unchanged to the same model and dropped for another", async () => {
  const w = await world();
  const first = await w.run([{ thinking: "Let me look.", ...bash("true") }, done()]);
  expect(first.requests[1].body.messages[1].content[0]).toMatchObject({ type: "thinking", thinking: "Let me look." });
  expect((await w.run([done()], { args: ["--continue"] })).requests[0].raw).toContain("Let me look.");
  expect((await w.run([done()], { args: ["--continue", "--model", "other"] })).requests[0].raw).not.toContain(
    "Let me look.",
  );
});

test("requests carry cache breakpoints on the prompt and on the last two user turns", async () => {
  const { requests } = await (await world()).run([bash("true"), bash("true"), done()]);
  const { system, messages } = requests[2].body;
  const marked = [system, ...messages.map(({ content }) => content)].map((blocks) => "cache_control" in blocks.at(-1));
  expect(marked).toEqual([true, false, false, true, false, true]);
});

test("Chat Completions gets reasoning and a call's opaque data back, from the same model only", async () => {
  const w = await world({ env: { PROFFER_API: "openai" } });
  const signed = (events) =>
    JSON.parse(JSON.stringify(events).replace('"type":"function"', '$&,"extra_content":{"signature":"s"}'));
  const { requests } = await w.run([{ thinking: "Let me look.", ...bash("true"), events: signed }, done()]);
  expect(requests[1].body.messages[2]).toMatchObject({
    reasoning_content: "Let me look.",
    tool_calls: [{ extra_content: { signature: "s" } }],
  });
  expect((await w.run([done()], { args: ["--continue", "--model", "other"] })).requests[0].raw).not.toMatch(
    /Let me look|signature/,
  );
});

test("a draft between think tags stays out of the commit and of the text events", async () => {
  const w = await world({ env: { PROFFER_API: "openai" } });
  const draft = `<think>\nTitle: Draft\nStatus: blocked\n</think>\n\n${done("Add b").text}`;
  const run = await w.run([call("write", "b", "x"), say(draft)]);
  const streamed = (kind) => run.events.flatMap(({ type, text }) => (type === kind ? text : [])).join("");
  expect([run.result.verdict, w.git("log", "-1", "--format=%s", run.result.commit)]).toEqual(["done", "Add b"]);
  expect([streamed("thinking").trim(), streamed("text")]).toEqual([
    "Title: Draft\nStatus: blocked",
    done("Add b").text,
  ]);
});

test("Chat Completions calls without id or index, or with an object for arguments, stay apart", () => {
  const assembly = new OpenAiAssembly({ onText() {}, onProgress() {} });
  const tool_calls = ['{"args":["a"]}', { args: ["b"] }].map((json) => ({
    function: { name: "proffer", arguments: json },
  }));
  assembly.take(JSON.stringify({ choices: [{ delta: { tool_calls }, finish_reason: "tool_calls" }] }));
  expect(
    assembly
      .reply()
      .content.slice(1)
      .map(({ input }) => input.args),
  ).toEqual([["a"], ["b"]]);
});

test("a reply that finishes with an error is not taken for the answer", async () => {
  const w = await world({ env: { PROFFER_API: "openai" } });
  const broken = say("Now I will", { events: (all) => JSON.parse(JSON.stringify(all).replace('"stop"', '"error"')) });
  expect((await w.run([broken, say("Whole.")])).result).toMatchObject({ turns: 1, final_answer: "Whole." });
});

test.each(["anthropic", "openai"])(
  "a stream that stays open after its last event is not waited for (%s)",
  async (api) => {
    const run = await (await world({ env: { PROFFER_API: api, PROFFER_STALL_TIMEOUT_SECS: "5" } })).run([
      { ...bash("true"), hang: true },
      { ...done(), hang: true },
    ]);
    expect(run.result).toMatchObject({ exit_code: 0, turns: 2 });
  },
);

test.each(["anthropic", "openai"])("a refused image is left out from then on (%s)", async (api) => {
  const w = await world({
    env: { PROFFER_API: api },
    files: { "shot.png": Buffer.from("\x89PNG\r\n\x1a\n", "latin1") },
  });
  const blind = ({ raw, number }) =>
    number === 0
      ? call("read", "shot.png")
      : raw.includes("iVBOR")
        ? refuse(500, "image input is not supported")
        : done();
  const run = await w.run(blind);
  expect([run.status, run.requests.length, run.results[0]]).toEqual([0, 3, expect.stringContaining("left out")]);
});
