// Follows docs/tutorial.md as a reader would. Each `sh` block is typed into one shell, and the `text` block after it is
// the output that it must give. A block without one must print nothing.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { marked } from "marked";
import { expect } from "vitest";
import { call, projectRoot, say, world } from "../support/index.js";

const blocks = marked
  .lexer(readFileSync(join(projectRoot, "docs/tutorial.md"), "utf8"))
  .filter(({ type }) => type === "code");
const [install, ...steps] = blocks.flatMap(({ lang, text }, at) =>
  lang === "sh" ? { commands: text, output: blocks[at + 1]?.lang === "text" ? blocks[at + 1].text : "" } : [],
);

/** The page's first block, which needs the npm registry. */
export const installCommand = install.commands;

const report = (body) => say(`Title: Multiply each price by its count\nStatus: done\n${body}`);
const script = [
  call("read", "cart.js"),
  call("replace", "cart.js", "sum + item.price", "sum + item.price * item.count"),
  report("total() ignored item.count."),
  call("replace", "cart.js", "item.count", "(item.count ?? 1)"),
  report("total() ignored item.count. An item without a count counts once."),
];

/** Masks what differs between machines and runs. Ids are numbered, so the page must repeat an id where proffer does. */
function masked(transcript) {
  const ids = [...new Set(transcript.flatMap(({ output }) => output.match(/\b[0-9a-z]{12}\b/g) ?? []))];
  return transcript.map(({ commands, output }) => ({
    commands,
    output: output
      .replace(/\b[0-9a-z]{12}\b/g, (id) => `ID${ids.indexOf(id)}`)
      .replace(/\b[0-9a-f]{40}\b/g, "COMMIT")
      .replace(/ {2}\d+[sm] +/g, "  AGE ")
      .replace(/^sandbox +(namespace|landlock|seatbelt)\b.*(\n +.*)*/m, "sandbox TIER")
      .replace(/^git +\d.*?, in /m, "git VERSION, in ")
      .replace(/^disk .* in .*/m, "disk SIZE in FOLDER")
      .replace(/(?<=^usage: \d+ turns, ).*|^cost: .* tokens/gm, (counts) => counts.replace(/\d[\d.]*/g, "N"))
      .trimEnd(),
  }));
}

/** Runs all that comes after the installation, with the `proffer` in `binFolder`, and checks the final commit. */
export async function followTutorial(binFolder) {
  const gateway = { profile: "anthropic", key: "your-key", models: [{ id: "claude-sonnet-4-5" }] };
  const w = await world({ files: null, gateway });
  w.gateway.script = [...script];
  w.sh("git config --global user.name Reader; git config --global user.email reader@example.com");

  // An entry overrides the built-in provider of its name, so the page's own variables lead to the scripted gateway.
  expect(steps[0].commands).toContain("export PROFFER_PROVIDER=anthropic\n");
  const anthropic = { profile: "anthropic", endpoint: w.gateway.endpoint, apiKeyEnv: "ANTHROPIC_API_KEY" };
  w.settings({ providers: { anthropic } });
  const { PROFFER_ENDPOINT, PROFFER_MODEL, PROFFER_API_KEY, ...env } = w.env;

  const typed = [
    "exec 3>&2 2>&1 </dev/null",
    `trap 'echo "$BASH_COMMAND" >&3' ERR`,
    ...steps.flatMap(({ commands }) => [commands, "printf '\\0'"]),
  ];
  const { stdout, stderr: failedCommands } = await promisify(execFile)("bash", ["--norc", "-c", typed.join("\n")], {
    cwd: w.home,
    env: { ...env, PATH: `${binFolder}:${env.PATH}`, npm_config_update_notifier: "false" },
  });
  const outputs = stdout
    .replaceAll(w.home, "/home/you")
    .replaceAll(w.gateway.endpoint, "https://api.anthropic.com")
    .split("\0");
  expect(masked(steps.map(({ commands }, at) => ({ commands, output: outputs[at] })))).toEqual(masked(steps));
  expect(failedCommands).toBe("npm test --silent\n");
  expect([w.gateway.script, w.gateway.rejections]).toEqual([[], []]);

  const git = (...args) => w.git("-C", join(w.home, "shop-example"), ...args);
  expect(git("show", "--format=%an: %s", "--name-only", "main")).toBe(
    "Reader: Multiply each price by its count\n\ncart.js",
  );
  expect(git("show", "main:cart.js")).toContain("sum + item.price * (item.count ?? 1)");
  expect(git("diff", "main")).toMatch(/\n # Shop\n\+A sentence that I have not finished$/);
}
