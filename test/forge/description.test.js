import fc from "fast-check";
import { expect, test } from "vitest";
import { aroundOwnPart, describe } from "../../src/forge/description.ts";
import { commitMessage, describe as describeProposal } from "../../src/proposal/message.ts";

const pieces = [
  "```",
  "````",
  "\n",
  "\r",
  " ",
  "/merge",
  "@all",
  "<!-- proffer: to here -->",
  "😀",
  "word ".repeat(30),
];
const text = fc.array(fc.constantFrom(...pieces), { maxLength: 80, size: "max" }).map((all) => all.join(""));

test("no report, command or path can leave its block, be a quick action or pass the limit", () => {
  const holds = (answer, other) => {
    const trailers = { Run: "run", Model: "model", Verify: `passed: x${other.slice(0, 40)}` };
    const message = commitMessage(
      describeProposal({ answer: `Title: T\nReport\n${answer}`, task: "", cutShort: null }),
      trailers,
    );
    const flags = [{ path: other.slice(0, 40), reason: "install script" }];
    const body = describe({ message, flags, sawMore: false }, 1200).text;
    expect(Buffer.byteLength(body)).toBeLessThanOrEqual(1200);
    expect(body.match(/^ {0,3}```.*/gm)).toEqual(["```text", "```"]);
    expect(body).not.toMatch(/^\/|\r/m);
    expect(aroundOwnPart(`before${body}after`)).toEqual(["before", "after"]);
  };
  fc.assert(fc.property(text, text, holds), { seed: 1, numRuns: 300 });
});
