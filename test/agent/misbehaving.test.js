import { describe, expect, test } from "vitest";
import { Repetition } from "../../src/agent/repetition.ts";
import { holdsCall } from "../../src/agent/text-calls.ts";
import { repaired } from "../../src/tools/repair.ts";
import { call, done, say, world } from "../support/index.js";

const args = '["write","n","x"]';
const input = `{"args":${args}}`;
const report = "Title: Parse calls\nStatus: done\n";

describe("loops", () => {
  test("the model is told of a repeated call, and then the run ends with its work saved", async () => {
    const w = await world();
    const stuck = ({ mayCall }) => (mayCall ? call("replace", "a.txt", "absent", "x") : say("Title: Stuck"));
    const run = await w.run((request) => (request.number === 0 ? call("write", "b.txt", "b") : stuck(request)));
    expect(run.requests.findIndex(({ raw }) => raw.includes("the same call 4 times"))).toBe(5);
    expect(run.result).toMatchObject({ status: "incomplete", exit_code: 5, turns: 10, verdict: "partial" });
    expect(w.git("show", run.result.commit)).toMatch(/the same call 8 times.*\+b/s);
  });

  test.each([
    ["a cycle of three", (n) => [`c${n % 3}`, "same"], 24],
    ["only the output's number changes", (n) => ["c", `[folded: expand agent-output-${n}]`], 8],
    ["only the time changes", (n) => ["c", `1 failed in 0.${n}s (${n} ms)\n# duration_ms ${n}.5`], 8],
    ["polling", (n) => ["c", `${n} of 99 steps`], undefined],
    ["polling that shows only an age", (n) => ["sleep 5; kubectl get pods", `web Pending ${n * 5}s`], undefined],
    ["a countdown", (n) => ["c", `ETA ${99 - n}s`], undefined],
    ["the same check between different edits", (n) => [n % 2 ? "test" : `edit ${n}`, "same"], undefined],
  ])("%s", (_, turn, endsAt) => {
    const repetition = new Repetition();
    let warnings = 0;
    const ended = Array.from({ length: 60 }, (_, n) => n + 1).find((n) => {
      const [command, text] = turn(n);
      if (repetition.add([[{ name: "proffer", input: { args: [command] } }, { text }]])) warnings++;
      return repetition.verdict;
    });
    expect([ended, warnings]).toEqual([endsAt, endsAt ? 1 : 0]);
  });

  test.each([
    ["still running after 5 s, in the background.", 200],
    ["s1 is still working: it has made no call yet", 200],
    ["There is nothing to wait for.", 8],
  ])("waits that give %j end a run after %i", (text, endsAt) => {
    const repetition = new Repetition();
    let waits = 0;
    for (; !repetition.verdict; waits++) repetition.add([[{ name: "proffer", input: { args: ["wait"] } }, { text }]]);
    expect(waits).toBe(endsAt);
  });
});

describe("calls written as text", () => {
  const forms = [
    `<function=proffer><parameter=args>${args}</parameter></function>`,
    `<tool_call>\n{"name":"proffer","arguments":${input}}\n</tool_call>`,
    `<tool_call>proffer\n<arg_key>args</arg_key><arg_value>${args}</arg_value></tool_call>`,
    `[TOOL_CALLS]proffer[ARGS]${input}`,
    `<invoke name="proffer"><parameter name="args">${args}</parameter></invoke>`,
    `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>proffer<｜tool▁sep｜>${input}<｜tool▁call▁end｜>`,
    `<|tool_calls_section_begin|><|tool_call_begin|>functions.proffer:0<|tool_call_argument_begin|>${input}`,
    `<|channel|>commentary to=functions.proffer <|constrain|>json<|message|>${input}<|call|>`,
    input,
    args,
    '{\n  "name": "proffer",\n  "arguments": {\n    "args": ["write", "n", "cut o',
  ];

  test.each(forms)("%s", (form) => {
    const fenced = `\`\`\`\n${form}\n\`\`\``;
    const asCalls = [form, fenced, `I will write it.\n${fenced}`, `${form}\n${report}`, `${report}${form}`];
    expect(asCalls.filter((text) => !holdsCall(text))).toEqual([]);
    const line = form.replaceAll("\n", " ");
    const quoted = [`${report}It parses:\n${fenced}`, `${report}> ${line}`, `It parses \`${line}\` now.`];
    expect(quoted.filter(holdsCall)).toEqual([]);
  });

  test.each([
    "The parser looks for <tool_call> and [TOOL_CALLS] in the text.",
    '{"name": "proffer", "version": "1.0.0"}',
    'Use this:\n```json\n{"command": "node", "args": ["server.js"]}\n```',
    'For example:\n```json\n{"name": "get_weather", "arguments": {}}\n```',
  ])("an answer passes: %s", (text) => expect(holdsCall(text)).toBe(false));

  test("it is asked for again, and is never a success", async () => {
    const w = await world();
    const run = await w.run([say(forms[0]), call("write", "n", "x"), done()]);
    expect([run.result.status, run.requests[1].raw]).toEqual(["proposal", expect.stringContaining("Nothing was run")]);
    expect((await w.run(() => say(forms[0]))).result).toMatchObject({ exit_code: 3, turns: 4, final_answer: null });
  });
});

describe("mangled calls", () => {
  const write = JSON.parse(args);

  test.each([
    ["proffer", { args }, write],
    ["proffer", { arguments: { args: write } }, write],
    ["proffer", { name: "proffer", arguments: input }, write],
    ["proffer", { args: [write] }, write],
    ["proffer", { args: ["proffer", ...write] }, write],
    ["functions_proffer", { args: write }, write],
    ["mcp__tools__Proffer", { args: write }, write],
    ["write", { args: ["n", "x"] }, write],
    ["Write", { args: write }, write],
    ["write", { args: ["write", "x"] }, ["write", "write", "x"]],
    ["bash_smart", { args: ["--timeout", 1.5, "sleep", 2] }, ["bash-smart", "--timeout", "1.5", "sleep", "2"]],
  ])("%s %j runs", (name, given, meant) => {
    expect(repaired({ name, input: given })).toEqual({ name: "proffer", input: { args: meant } });
  });

  test.each([
    ["proffer", { args: '["write","n","x' }],
    ["proffer", { args: "write n x" }],
    ["proffer", { args: ["write", "n", 1.1] }],
    ["proffer", { args: ["write", "n", null] }],
    ["proffer", { args: write, cwd: "sub" }],
    ["search", { args: ["search", "src"] }],
    ["other", { args: write }],
  ])("%s %j is left as it is", (name, given) => {
    expect(repaired({ name, input: given })).toEqual({ name, input: given });
  });

  test("events and hooks see the repaired call, and the history keeps the one that was sent", async () => {
    const w = await world();
    w.write({
      [`${w.data}/extensions/guard.js`]: `export default (p) =>
        p.gate((args) => (args[1] === "secret" ? "Not that one." : undefined));`,
    });
    const sent = (file) => JSON.stringify({ args: JSON.stringify([file, "x"]) });
    const run = await w.run([{ name: "write", calls: [sent("n"), sent("secret")] }, done()]);
    expect(run.events.find(({ type }) => type === "tool_start")).toMatchObject({ name: "proffer", args: write });
    expect(run.results).toEqual([expect.stringContaining("Created"), expect.stringContaining("Not that one.")]);
    expect(run.requests[1].body.messages[1].content[0]).toMatchObject({ name: "write", input: JSON.parse(sent("n")) });
  });
});

test.each(["pause_turn", "tool_use", "never_seen"])("a reply that stops with %s is not the last word", async (stop) => {
  const w = await world();
  const run = await w.run(() => say("Next I will", { stop }));
  expect(run.result).toMatchObject({ exit_code: 3, turns: 4 });
  expect(run.stderr).toContain("broke off");
});
