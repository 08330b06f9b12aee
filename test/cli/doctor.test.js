import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, calls, dummyKey, gateway, refuse, say, until, world } from "../support/index.js";
import { linuxTiers } from "../support/machine.js";
import { vendors } from "../support/vendors/index.js";

const read = { thinking: "I should read it.", ...call("read", "number.txt") };
const repeat = ({ result }) => say(result);
const live = ["workspace", "doctor", "--live"];

async function check(script, { args = [], ...options } = {}) {
  const w = await world(options);
  w.gateway.script = [...script];
  const { status, stdout } = await w.proffer([...live, "--json", ...args]);
  return { w, status, ...JSON.parse(stdout) };
}

test.each(["anthropic", "openai", "responses"])(
  "--live proves its three steps with --api %s, and leaves nothing",
  async (api) => {
    const w = await world();
    const temporary = join(w.dir, "tmp");
    mkdirSync(temporary);
    const before = w.fingerprint();
    w.gateway.script = [read, repeat, repeat].map((step) => (request) => ({
      ...(typeof step === "function" ? step(request) : step),
      usage: { input: 100, output: 7 },
    }));
    const { status, stdout } = await w.proffer([...live, "--api", api], { env: { TMPDIR: temporary } });
    expect(stdout).toMatch(
      /\ncall +ok.*\nreplay +ok.*thinking went with it.*\nresume +ok.*\ntokens +300 in, 21 out\n$/,
    );
    expect([status, w.gateway.rejections]).toEqual([0, []]);
    expect(w.gateway.requests.map(({ raw }) => raw.includes(read.thinking))).toEqual([false, true, true]);
    for (const { raw } of w.gateway.requests) expect(raw.length).toBeLessThan(2000);
    expect([readdirSync(temporary), existsSync(join(w.data, "agent-sessions"))]).toEqual([[], false]);
    expect(w.fingerprint()).toEqual(before);
  },
);

const unlisted = Object.keys(vendors).filter((name) => !vendors[name].list);

test.each(unlisted)("doctor finds no fault in %s, which has no model list", async (profile) => {
  const w = await world({ gateway: { profile } });
  w.settings({ providers: { mine: { profile, endpoint: w.gateway.endpoint, apiKey: dummyKey } } });
  const env = { ...w.gateway.env, PROFFER_ENDPOINT: undefined };
  const { status, stdout } = await w.proffer(["workspace", "doctor", "--provider", "mine"], { env });
  expect([status, stdout]).toEqual([0, expect.stringContaining("It has no model list, so only --live can check it.")]);
});

test.each(Object.keys(vendors))("doctor and --live pass under the rules of %s", async (profile) => {
  const w = await world({ gateway: { profile, key: dummyKey } });
  const { endpoint, model, env } = w.gateway;
  w.settings({ providers: { mine: { profile, endpoint, model, apiKey: dummyKey } } });
  w.gateway.script = [read, repeat, repeat];
  const unset = { PROFFER_ENDPOINT: undefined, PROFFER_MODEL: undefined, PROFFER_API_KEY: undefined };
  const { status, stdout } = await w.proffer([...live, "--json", "--provider", "mine"], { env: { ...env, ...unset } });
  expect(JSON.parse(stdout)).toMatchObject({
    gateway: { provider: profile, asked: !unlisted.includes(profile), problem: null },
    live: { report: null, steps: [{ notes: [] }, { notes: [] }, { notes: [] }] },
  });
  expect([status, w.gateway.rejections]).toEqual([0, []]);
});

test("a key in the endpoint's query is not shown", async () => {
  const w = await world();
  const { stdout } = await w.proffer([...live, "--endpoint", `${w.gateway.url}/v1?api-key=not-to-be-shown`]);
  expect(stdout).toContain("?api-key=[redacted]");
  expect(stdout).not.toContain("not-to-be-shown");
});

test("without --live no tokens are spent", async () => {
  const w = await world();
  const { stdout } = await w.proffer(["workspace", "doctor", "--json"]);
  expect(JSON.parse(stdout)).not.toHaveProperty("live");
  expect([w.gateway.requests, w.gateway.rejections]).toEqual([[], []]);
});

test("--live needs no repository, answers every call, and shows a retry", async () => {
  const script = [calls(["read", "a"], ["read", "b"]), refuse(503, "busy"), repeat, repeat];
  const { status, live } = await check(script, { files: null });
  expect([status, live.report]).toEqual([0, null]);
  expect(live.steps.map(({ notes }) => notes)).toEqual([[], [expect.stringContaining("busy")], []]);
});

test("--live does not claim a replay of thinking that was refused", async () => {
  const { live } = await check([read, refuse(400, "invalid signature in thinking block"), repeat, repeat]);
  expect(live.steps[1].notes.join()).toContain("invalid signature");
  expect(live.steps[1].detail).not.toContain("thinking went with it");
});

test("a model that calls the tool again is asked once more, with calls forbidden", async () => {
  const { w, status, live } = await check([read, read, repeat, repeat]);
  expect([status, live.steps[1].notes]).toEqual([0, [expect.stringContaining("called the tool again")]]);
  expect(w.gateway.requests.map(({ mayCall }) => mayCall)).toEqual([true, true, false, true]);
});

test.each([
  ["call", "no call", [say("I cannot.")], /valid tool call.*I cannot/],
  ["call", "a call with other arguments", [{ calls: ['{"path":"x"}'] }], /valid tool call.*"path"/],
  ["replay", "a refusal", [read, refuse(403, "not allowed")], /HTTP 403: not allowed/],
  ["replay", "a guess", [read, say("It is 7.")], /tool's result.*It is 7/],
  ["resume", "a refusal", [read, repeat, refuse(403, "not allowed")], /HTTP 403: not allowed/],
  ["resume", "a lost history", [read, repeat, say("Which number?")], /Which number/],
])("--live fails at the %s on %s", async (step, _, script, cause) => {
  const { status, ok, live } = await check(script);
  expect([status, ok, live.ok]).toEqual([3, false, false]);
  expect(live.steps.map(({ ok }) => ok)).toEqual(script.map((_, at) => at < script.length - 1));
  expect(live.report).toMatchObject({
    step,
    wire: "anthropic",
    model: "scripted",
    cause: expect.stringMatching(cause),
  });
});

test("a failure prints what to report, without the key, and no fallback hides it", async () => {
  const [w, spare] = [await world(), await gateway([read, repeat, repeat])];
  w.settings({ providers: { spare: { endpoint: spare.url } }, fallback: ["spare"] });
  w.gateway.script = () => refuse(401, `${dummyKey} is wrong`);
  const { status, stdout, stderr } = await w.proffer(live);
  expect([status, spare.requests]).toEqual([3, []]);
  expect(stdout).toMatch(/version +proffer \d.*\nprovider .*\nwire +anthropic\nmodel +scripted\n.*\nstep +call\n/);
  expect(stdout).toMatch(/cause +HTTP 401: \[redacted\] is wrong\n$/);
  expect(stdout + stderr).not.toContain(dummyKey);
});

test("Ctrl+C ends --live with no report", async () => {
  const w = await world();
  w.gateway.script = [{ text: "Hm", hang: true, events: (events) => events.slice(0, 2) }];
  const child = w.start(live);
  await until(() => w.gateway.requests.length > 0);
  child.kill("SIGINT");
  const { status, stdout } = await child.finished;
  expect([status, stdout.includes("bug report")]).toEqual([130, false]);
});

test.each(linuxTiers)("--full passes in the %s tier, with no model, and leaves nothing of its own", async (tier) => {
  const w = await world({ env: { PROFFER_SANDBOX: tier } });
  const before = w.fingerprint();
  const { status, stdout } = await w.proffer(["workspace", "doctor", "--full", "--json"]);
  const { checks, machine } = JSON.parse(stdout);
  expect([status, checks.filter((one) => one.status === "failed")]).toEqual([0, []]);
  expect(checks.filter((one) => one.status === "ok").length).toBeGreaterThanOrEqual(6);
  expect(machine.sandbox).toContain(tier);
  expect([w.fingerprint(), w.proposals(), w.gateway.requests]).toEqual([before, [], []]);
});

test("--full reports a broken machine, names none of the user's folders, and exits 3", async () => {
  const w = await world();
  w.write({ [join(w.home, "bin/bash")]: `#!/bin/sh\necho "broken in $0" >&2; exit 1\n` });
  w.sh("chmod +x ~/bin/bash");
  const env = { PATH: `${w.home}/bin:${w.env.PATH}` };
  const { status, stdout } = await w.proffer(["workspace", "doctor", "--full"], { env });
  expect([status, stdout]).toEqual([3, expect.stringMatching(/failed/i)]);
  expect(stdout).not.toContain(w.home);
});

test.each([
  ["2.9.5", true],
  ["2.35.8", true],
  ["2.36.0", false],
  ["2.100.1 (Apple Git-200)", false],
  ["3.0.0", false],
])("doctor says whether git %s is too old to sync its writes", async (version, warns) => {
  const w = await world();
  const script = `#!/bin/sh\ncase "$*" in *" version") echo "git version ${version}";; *) exec ${w.sh("command -v git")} "$@";; esac\n`;
  w.write({ "../bin/git": script });
  w.sh("chmod +x ../bin/git");
  const { status, stdout } = await w.proffer(["workspace", "doctor"], { env: { PATH: `${w.dir}/bin:${w.env.PATH}` } });
  expect([status, stdout.includes(version), stdout.includes("Use git 2.36 or later.")]).toEqual([0, true, warns]);
});
