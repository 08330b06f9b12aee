// What customising costs before the first request. Run `node build.js` first. Exits 1 over a target.
// The yardstick is a second build from the same source, with the session's `Customisations`, its commands and the project's
// settings cut out. Runs take turns, and each figure is the median of the differences within a round.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { done } from "../support/gateway.js";
import { createWorld, projectRoot } from "../support/world.js";
import { expectStatus, median, row } from "./measure.js";

const rounds = Number(process.argv[2] ?? 41);

const stubs = {
  "src/cli/commands/customising.ts": "export const customisingCommands = [];",
  "src/settings/project.ts": "export const projectLayer = () => ({});",
  "src/session/customisations.ts": `
    import { buildPrompt } from "../agent/prompt.ts";
    import { verbsFor } from "../tools/verb-table.ts";
    export const projectAround = () => {};
    export const Customisations = {
      open: () => ({
        system: buildPrompt("one-shot", { verbs: verbsFor("full"), additions: [] }),
        expand: (task) => task, verbsOf: () => verbsFor("full"), collection: {}, finish() {},
      }),
    };`,
};

function buildWithout(folder) {
  for (const path of ["src", "test/support", "native-sandbox", "build.js", "package.json", "tsconfig.json"]) {
    cpSync(join(projectRoot, path), join(folder, path), { recursive: true });
  }
  symlinkSync(join(projectRoot, "node_modules"), join(folder, "node_modules"));
  for (const [path, source] of Object.entries(stubs)) writeFileSync(join(folder, path), source);
  execFileSync(process.execPath, [join(folder, "build.js")]);
  return join(folder, "dist/proffer.cjs");
}

const skill = (at) => [
  `skills/skill-${at}/SKILL.md`,
  `---\nname: skill-${at}\ndescription: ${"Does one thing well. ".repeat(14)}\nlicense: MIT\n---\n${"A step to take.\n".repeat(500)}`,
];
const setUps = {
  without: {},
  plain: {},
  skills: Object.fromEntries(Array.from({ length: 100 }, (_, at) => skill(at))),
  extension: { "extensions/todos.ts": readFileSync(join(projectRoot, "docs/examples/todos.ts")) },
};
const shows = { without: /^(?!.*delegate)/s, plain: /delegate/, skills: /skill-99/, extension: /todos/ };

const worlds = {};
try {
  for (const [name, files] of Object.entries(setUps)) {
    const w = await createWorld({ env: { PROFFER_CONTEXT_WINDOW: "200000" } });
    worlds[name] = w;
    for (const [path, text] of Object.entries(files)) w.write({ [join(w.data, path)]: text });
  }
  worlds.without.bin = buildWithout(join(worlds.without.dir, "build"));

  const samples = [];
  // The first round fills the pool of worktrees.
  for (let round = -1; round < rounds; round++) {
    const sample = {};
    const order = Object.entries(worlds);
    for (const [name, w] of round % 2 ? order.reverse() : order) {
      const started = performance.now();
      const run = await w.run([done()]);
      expectStatus(run);
      if (!shows[name].test(run.requests[0].system)) throw new Error(`The prompt is not that of "${name}".`);
      sample[name] = run.requests[0].at - started;
    }
    if (round >= 0) samples.push(sample);
  }

  const added = (name, to) => median(samples.map((sample) => sample[name] - sample[to]));
  const base = median(samples.map(({ without }) => without));
  const growth = (100 * added("plain", "without")) / base;
  const { prompt, tool } = JSON.parse(
    (await worlds.plain.proffer(["prompt", "--mode", "interactive", "--json"])).stdout,
  );
  const bytes = Buffer.byteLength(prompt + JSON.stringify(tool));
  row(`first request without customising, median of ${rounds}`, `${base.toFixed(0)} ms`);
  row("with it, nothing configured", `${growth.toFixed(1)} %`, "under 5 % more");
  row("100 skills of 8 KB add", `${added("skills", "plain").toFixed(0)} ms`, "under 30 ms");
  row("one TypeScript extension adds", `${added("extension", "plain").toFixed(0)} ms`);
  row("the interactive prompt and the tool's schema", `${bytes} B`, "under 5,000 B");
  process.exitCode = growth < 5 && added("skills", "plain") < 30 && bytes < 5000 ? 0 : 1;
} finally {
  await Promise.all(Object.values(worlds).map((w) => w.close()));
}
