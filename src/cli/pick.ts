/** Asks about each hunk of a proposal, with the keys of `git add -p`. */
import { createInterface } from "node:readline";
import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { ChangedFile } from "../operations/landing.ts";
import { remark, stderr } from "../terminal/print.ts";

const help = `y - take this hunk
n - reject this hunk
a - take this hunk and the rest of the file
d - reject this hunk and the rest of the file
s - split this hunk into smaller ones
q - reject this hunk and all later ones, and apply those that you took
Ctrl+C or Ctrl+D applies nothing.`;

const colours: Record<string, "green" | "red" | undefined> = { "+": "green", "-": "red" };

/** Returns the ids of the hunks that the user takes. It asks on stderr, and reads one answer a line from stdin. */
export async function pickHunks(files: readonly ChangedFile[]): Promise<string[]> {
  const input = createInterface({ input: process.stdin, terminal: false });
  const answers = input[Symbol.asyncIterator]();

  async function ask(question: string, keys: string[]): Promise<string> {
    for (;;) {
      stderr.write(`${question} [${keys.join(",")},?]? `);
      const { done, value } = await answers.next();
      if (done || !process.stdin.isTTY) remark("");
      if (done) {
        const hint = "Answer for each hunk, or end with q. Without a terminal, use --only or --except.";
        throw new ProfferError("cancelled", "Nothing was applied: the input ended before the last answer.", hint);
      }
      const key = value.trim().charAt(0).toLowerCase();
      if (keys.includes(key)) return key;
      remark(help);
    }
  }

  const picked: string[] = [];
  try {
    for (const file of files) {
      remark(oneLine(file.path), "bold");
      const hunks = [...file.hunks];
      for (let at = 0, hunk = hunks[0]; hunk; hunk = hunks[at]) {
        remark(hunk.header, "cyan");
        for (const line of hunk.lines) remark(line, colours[line.charAt(0)]);
        const keys = [..."ynad", ...(hunk.parts.length > 0 ? "s" : ""), "q"];
        const key = await ask(`(${at + 1}/${hunks.length}) Take this hunk`, keys);
        if (key === "q") return picked;
        if (key === "s") {
          hunks.splice(at, 1, ...hunk.parts);
          continue;
        }
        const answered = hunks.slice(at, "ad".includes(key) ? undefined : at + 1);
        if ("ya".includes(key)) picked.push(...answered.map(({ id }) => id));
        at += answered.length;
      }
    }
    return picked;
  } finally {
    input.close();
  }
}
