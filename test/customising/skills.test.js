import { expect, test } from "vitest";
import { parseDocument as parse } from "../../src/customising/front-matter.ts";
import { fillIn } from "../../src/customising/placeholders.ts";
import { bash, call, calls, done, world } from "../support/index.js";
import { noticesOf, skillFile, writeOwn } from "./helpers.js";

test.each([
  ["description: Use when: a PDF is named", "Use when: a PDF is named"],
  ["description: Fix issue #12, it's old", "Fix issue #12, it's old"],
  ["description: [beta] Reads: all\n  of it", "[beta] Reads: all of it"],
  ['description: "Quoted: yes" # why', "Quoted: yes"],
  ['description: "Review" or "check": both', '"Review" or "check": both'],
  ["description: 'It''s\n  quoted'", "It's quoted"],
  ["description: >-\n  Folded: one\n  two", "Folded: one two"],
  ["description: |\n  a\n\n  b", "a b"],
  ["description:\n  On the next line", "On the next line"],
  ["description:\n  Use when: it is on the next line", "Use when: it is on the next line"],
  ["description:\u00a0Pasted\nmetadata:\n\ta: 1", "Pasted"],
  ['description: "Say \\"caf\\xE9\\" \\u2014 a\\nb\\\n  c \\\\n"', 'Say "café" — a bc \\n'],
  ["description:no space", "no space"],
  ["Description: Capital: yes", "Capital: yes"],
  ["description: 1e3\nmetadata:\n  a: [1, 2,]", "1e3"],
  ["description: Does it\nwhen_to_use: Say: go\nversion: 1", "Does it"],
  ["description: old\ndescription: new", "new"],
  ['description: Goes\non here\nuser: "Hi"\n<example>\ncolor: red', 'Goes on here user: "Hi" <example>'],
  ['description: "Quoted\nand run on"', "Quoted and run on"],
  ["description: Examples:\\n\\n<example> in C:\\new", "Examples: <example> in C:\\new"],
])("the front matter %j has the description %j", async (yaml, description) => {
  expect(await parse("f", `---\nname: x\n${yaml}\n---\nBody\n---\nMore`)).toMatchObject({
    fields: { name: "x", description },
    body: "Body\n---\nMore",
  });
});

test.each([
  ["---\nname: x\nBody", "f:1: the front matter has no closing ---"],
  ["\n---\nname: x\ndescription: Goes\nverbs read\n---\n", "f:5: expected `name: value`"],
  ["---\njust words\n---\n", "f:2: expected `name: value`"],
])("%j is refused with its line", (text, message) => expect(parse("f", text)).rejects.toThrow(message));

test.each([
  ["verbs: read, ls # why", "read, ls"],
  ["verbs: [ 'read', \"ls\", ]", "read, ls"],
  ["verbs:\n- read # why\n\n# - write\n- bash-smart", "read, bash-smart"],
  ["verbs: [\n  read,\n]", "read"],
  ["verbs:\n  - **/*.ts\n  - 'src/*.{a,b}'", "**/*.ts, src/*.{a,b}"],
  ["  verbs: []", ","],
])("the list %j is %j", async (yaml, verbs) =>
  expect((await parse("f", `---\n${yaml}\n---`)).fields).toEqual({ verbs }),
);

test("skills of every folder are listed by name and description, and one bad skill stops nothing", async () => {
  const w = await world({
    files: {
      ".proffer/skills/pdf/SKILL.md": `\ufeff${skillFile("pdf", "Use when: PDFs", "Project body.").replaceAll("\n", "\r\n")}`,
      ".agents/skills/group/bare/skill.md": "# Bare\n\nHas no front matter.\n",
      ".claude/skills/c/SKILL.md": skillFile("Code Review", "Reviews"),
      ".claude/skills/deploy/SKILL.md":
        "---\ndescription: Deploys\ndisable-model-invocation: true\n---\nShip $ARGUMENTS.",
      ".claude/skills/broken/SKILL.md": "---\nname: broken\nno colon\n---\n",
      ".claude/skills/empty/SKILL.md": "",
    },
  });
  writeOwn(w, {
    "skills/pdf/SKILL.md": skillFile("pdf", "Shadowed"),
    "skills/mine/SKILL.md": skillFile("mine", "Mine"),
  });
  const run = await w.run([calls(["skill", "pdf"], ["skill", "deploy"]), done()], {
    task: "/skill:deploy to $& staging",
  });
  const [{ system, said }] = run.requests;
  expect(system.split("skill NAME\n")[1]).toBe(
    "- Code-Review: Reviews\n- bare: Has no front matter.\n- mine: Mine\n- pdf: Use when: PDFs\n",
  );
  expect(said[0]).toMatch(/\n\nShip to \$& staging\.$/);
  expect(run.results[0]).toMatch(/files are in \.proffer\/skills\/pdf;.*\n\nProject body\.$/);
  expect(run.results[1]).toContain('There is no skill "deploy"');
  expect(noticesOf(run)).toMatch(/broken\/SKILL.md:3: expected `name: value`.*\n.*empty\/SKILL.md:1: a skill needs/);
  expect((await w.run([], { task: "/skill:nope" })).status).toBe(2);
});

test("a skill's own files can be read and run, no others, and a long body comes in pages", async () => {
  const w = await world({ files: { ".gitignore": ".claude\n" } });
  const rows = Array.from({ length: 700 }, (_, at) => `Row ${at} of a long skill, with words.`);
  w.write({
    ".claude/skills/long/SKILL.md": skillFile("long", "Long", rows.join("\n")),
    ".claude/skills/long/ref/a.md": "Reference",
  });
  writeOwn(w, { "skills/tool/SKILL.md": skillFile("tool", "Tool"), "skills/tool/go.sh": "echo ran" });
  w.sh('ln -s "$PWD/.gitignore" "$PROFFER_HOME/skills/tool/out"');
  const run = await w.run([
    call("skill", "long"),
    ({ result }) => call("expand", /expand (\S+)/.exec(result)[1], "--lines", "700:"),
    calls(["skill", "long", "ref"], ["skill", "long", "ref/a.md"]),
    calls(["skill", "tool", "../../trust"], ["skill", "tool", "out"], ["skill", "tool"]),
    ({ result }) => bash(`sh ${/files are in (\S+);/.exec(result)[1]}/go.sh`),
    done(),
  ]);
  const [first, last, listing, file, above, link, , ran] = run.results;
  expect(Buffer.byteLength(first)).toBeLessThan(16_000);
  expect(first).toContain("; next page: expand agent-output-");
  expect(last).toContain("Row 699");
  expect([listing, file, ran]).toEqual(["ref/a.md", "Reference", "exit code 0\nran"]);
  expect(above).toContain("The skill has no file");
  expect(link).toContain("it leads outside");
});

test.each([
  ["$2 then $1: $ARGUMENTS", 'a "b c"', 'b c then a: a "b c"'],
  ["$1 and $2", "$2 $&", "$2 and $&"],
  ["$1|$2|$3", "don't won't", "don't|won't|"],
  ["Review $1.", "a.js  and be 'brief'", "Review a.js.\n\nand be 'brief'"],
  ["Review $1 for $2.", "a.js\n\n-old\n+new", "Review a.js for .\n\n-old\n+new"],
  ["It costs $10 or $1.50.", "more", "It costs $10 or $1.50.\n\nmore"],
])("the template %j with %j gives %j", (body, typed, text) => expect(fillIn(body, typed)).toBe(text));

test("a template works headless, and a task that only starts with a slash stays as it is", async () => {
  const w = await world({
    files: { ".proffer/prompts/review.md": "\ufeff---\r\nargument-hint: [file] [aim]\r\n---\r\nReview $1 for $2.\r\n" },
  });
  const sent = async (task) => (await w.run([done()], { task })).requests[0].said[0];
  expect(await sent('/review a.js "dead code"')).toBe("Review a.js for dead code.");
  const piped = await w.run([done()], { task: "/review a.js speed", input: "-old\n+new\n" });
  expect(piped.requests[0].said[0]).toBe("Review a.js for speed.\n\n-old\n+new");
  expect(await sent("/health returns 500")).toBe("/health returns 500");
  expect((await w.proffer(["customisations"])).stdout).toContain("review: [file] [aim] Review $1 for $2.");
});

test("a skill that is a link to the root of the repository gives none of its files", async () => {
  const w = await world({
    files: { "SKILL.md": "---\nname: s\ndescription: All\n---\nBody", ".gitignore": ".env\nprivate\n" },
  });
  w.sh("mkdir -p .claude/skills; ln -s ../.. .claude/skills/s; echo hidden | tee .env private");
  const { results } = await w.run([
    call("skill", "s"),
    ...[".env", ".git/config", "private"].map((file) => call("skill", "s", file)),
    done(),
  ]);
  expect(results).toEqual([expect.stringContaining("Body"), ...Array(3).fill(expect.stringContaining("has no file"))]);
});
