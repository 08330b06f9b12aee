import fc from "fast-check";
import { expect, test } from "vitest";
import { Redactor } from "../../src/sessions/redact.ts";
import { bash, call, done, dummyKey, say, world } from "../support/index.js";

const token = `ghp_${"a1".repeat(18)}`;
const keyFile = ["-----BEGIN RSA PRIVATE", " KEY-----\nZHVtbXk=\n-----END RSA PRIVATE", " KEY-----"].join("");
const env = { MY_PASSWORD: "two (plain) words", SHORT_TOKEN: "true", NAME: "nothing secret" };

test.each([
  [`token ${token}.`, "token [redacted]."],
  [`key ${keyFile} end`, "key [redacted] end"],
  ["cut: two (plain) wo…", "cut: [redacted]…"],
  [`${keyFile.split("\n")[0]} starts a key, and this stays`, null],
  [`${keyFile.split("\n")[0]}\n2\t${"QUJD".repeat(16)}\n[folded]`, "[redacted]\n[folded]"],
  ["it is two (plain) words!", "it is [redacted]!"],
  ["postgres://me:hunter2@db/x", "postgres://me:[redacted]@db/x"],
  [`{"refresh_token": "rt_${"a1".repeat(12)}"}`, '{"refresh_token": "[redacted]"}'],
  [`{\\"accessToken\\":\\"${"a1".repeat(12)}\\"}`, '{\\"accessToken\\":\\"[redacted]\\"}'],
  [`ya29.${"a1".repeat(20)} 1//0${"a1".repeat(20)}`, "[redacted] [redacted]"],
  ['{"id": "01f858bb-597a-481c-9f02-8e37510fead4", "access_token": "example"}', null],
  ["true, nothing secret, task-management-system-overview, http://host:80/a@b", null],
])("%j is stored as %j", (text, redacted) => {
  expect(new Redactor(env).text(text)).toBe(redacted ?? text);
});

test("however streamed text is cut into pieces, it is redacted as the whole would be", () => {
  const redactor = new Redactor(env);
  const parts = fc.array(fc.constantFrom(token, keyFile, env.MY_PASSWORD, "a://u:pw@h", "two", "漢字😀"), {
    maxLength: 6,
  });
  const property = fc.property(parts, fc.integer({ min: 1, max: 20 }), (words, size) => {
    const whole = words.join(" ");
    let [shown, held] = ["", ""];
    for (let at = 0; at < whole.length; at += size) {
      held += whole.slice(at, at + size);
      const safe = redactor.safeLength(held);
      [shown, held] = [shown + redactor.text(held.slice(0, safe)), held.slice(safe)];
    }
    expect(shown + redactor.text(held)).toBe(redactor.text(whole));
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test("secrets are out of the session, log, events and message, and stay in the files and the patch", async () => {
  const w = await world({ env: { PROFFER_LOG: "debug" } });
  const secrets = `${token} ${dummyKey}`;
  const script = [
    call("write", "keys.txt", secrets),
    { thinking: `I saw ${token}`, ...bash("cat keys.txt") },
    say(`Stored ${secrets}`),
  ];
  const { result, events, results } = await w.run(script, { task: `Store ${secrets}` });
  expect([result.patch, results[1]]).toEqual([expect.stringContaining(secrets), expect.stringContaining(secrets)]);
  expect(w.git("show", `${result.commit}:keys.txt`)).toBe(secrets);
  const shown = [
    JSON.stringify(events, (key, value) => (key === "patch" ? undefined : value)),
    events.map(({ text }) => text).join(""),
    w.git("log", "-1", "--format=%B", result.commit),
    w.read(`${w.data}/agent-sessions/repo/${result.session_id}.jsonl`),
    w.read(`${w.data}/logs/${result.session_id}.log`),
  ];
  for (const text of shown)
    expect([text.includes("[redacted]"), text.includes(token), text.includes(dummyKey)]).toEqual([true, false, false]);

  const resumed = await w.run([done()], { args: ["--continue"] });
  expect([resumed.status, resumed.requests[0].raw.includes("I saw")]).toEqual([0, false]);
});

test("no part of a secret shows where a summary or a preview is cut", async () => {
  const secret = "abcdefghijklmnopqrstuvwxyz012345";
  const w = await world({ env: { MY_API_TOKEN: secret }, files: { "a.txt": "x".repeat(460) + secret } });
  const { stdout } = await w.run([bash(`: ${"x".repeat(125)} ${secret}; cat a.txt`), done()]);
  expect(stdout).not.toContain("abcdefgh");
});
