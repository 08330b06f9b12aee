import { expect, test } from "vitest";
import { suggestedCall, tools } from "../harness.js";

test("it shows any lines of a folded output, also after the tool process was restarted", async () => {
  const t = await tools();
  await t.bash("seq 10000");
  await t.tool.stop();
  expect(await t.text("expand", "agent-output-1", "--lines", "500:501")).toBe("500\t500\n501\t501");
});

test("--grep gives numbered matches within the range, and names where more begin", async () => {
  const t = await tools();
  await t.bash("seq 5000");
  const grep = (...args) => t.text("expand", "agent-output-1", "--grep", ...args);
  expect(await grep("^\\d99$", "--lines", "700:900")).toBe("799\t799\n899\t899");
  expect(await grep(".", "--lines", "1001:")).toMatch(/1200\n\[more matches: the same call with --lines 1201:\]$/);
  expect(await grep("x")).toBe("No matches.");
});

test("a pattern that is invalid is refused, and one that would backtrack for ever is answered", async () => {
  const t = await tools();
  await t.bash(`yes ${"a".repeat(80)}! | head -n 500`);
  expect((await t.call("expand", "agent-output-1", "--grep", "(")).failed).toBe(true);
  expect(await t.text("expand", "agent-output-1", "--grep", "^(a+)+$")).toBe("No matches.");
});

test("every character of a very long line can be reached", async () => {
  const line = `${"é😀".repeat(3000)}needle${"b".repeat(9000)}end`;
  const t = await tools({ f: line });
  let text = await t.bash("cat f");
  expect(text).toMatch(/bend$/);
  let seen = text.split("\n")[1].split(" [")[0];
  for (let call = suggestedCall(text, "continues"); call; call = suggestedCall(text, "continues")) {
    text = await t.text(...call);
    seen += text.slice("1\t".length).split(" [")[0];
  }
  expect(seen).toBe(line);
  expect(await t.text("expand", "agent-output-1", "--grep", "needle")).toMatch(/^1\t….*😀needleb/);
});

test("a call that stored nothing is expanded from the session's copy of its result", async () => {
  const t = await tools();
  const earlier = (number) => (number === 40 ? "one\ntwo" : undefined);
  expect((await t.callWith({ earlier }, "expand", "--lines", "2", "agent-output-40")).text).toBe("2\ttwo");
  expect((await t.callWith({ earlier }, "expand", "agent-output-41")).text).toContain("There is no agent-output-41");
  expect(await t.text("expand", "../lock")).toContain("Usage: expand");
});
