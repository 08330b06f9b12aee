import { expect, test } from "vitest";
import { shownText } from "../../src/dashboard/page/review/tokens.ts";
import { splitPatch } from "../../src/proposal/file-diffs.ts";

function shown(lines) {
  const [file] = splitPatch(["diff --git a/a b/a", "--- a/a", "+++ b/a", "@@ -1,2 +1,2 @@", ...lines, ""].join("\n"));
  return file.lines.filter(({ sign }) => sign !== "@").map((line) => shownText(file, line));
}

test("carriage returns are shown where line ends differ, and not in a CRLF file whose last line has no end", () => {
  expect(shown(["-a\r", "+a", " b\r"])).toEqual(["a␍", "a", "b␍"]);
  expect(shown(["-a\r", "+c\r", " b", "\\ No newline at end of file"])).toEqual(["a", "c", "b"]);
});
