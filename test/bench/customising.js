// What customising costs before the first request. Run `node build.js` first. Exits 1 over a target.
//   npm run bench -- customising [OTHER/dist/proffer.cjs]
// With another build, it also compares the two with nothing configured. ROUNDS sets the number of rounds. Runs take
// turns, and each figure is the median of the differences within a round.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { done } from "../support/gateway.js";
import { createWorld, projectRoot } from "../support/world.js";
import { expectStatus, median, row } from "./measure.js";

const rounds = Number(process.env.ROUNDS ?? 41);
const otherBuild = process.argv[2] && resolve(process.argv[2]);

const skill = (at) => [
  `skills/skill-${at}/SKILL.md`,
  `---\nname: skill-${at}\ndescription: ${"Does one thing well. ".repeat(14)}\nlicense: MIT\n---\n${"A step to take.\n".repeat(500)}`,
];
const tenServers = JSON.stringify({
  mcpServers: Object.fromEntries(
    Array.from({ length: 10 }, (_, at) => [
      `server-${at}`,
      { command: process.execPath, args: [join(projectRoot, "test/mcp-client/small-server.js")] },
    ]),
  ),
});
/** `own` is what the settings folder holds, and `shows` is what the prompt must then have. */
const setUps = {
  ...(otherBuild && { other: { bin: otherBuild, shows: /delegate/ } }),
  plain: { shows: /delegate/ },
  servers: { own: { "settings.json": tenServers }, shows: /server-9/ },
  teamServers: { files: { "a.txt": "one\n", ".mcp.json": tenServers }, shows: /server-9/ },
  skills: { own: Object.fromEntries(Array.from({ length: 100 }, (_, at) => skill(at))), shows: /skill-99/ },
  extension: {
    own: { "extensions/todos.ts": readFileSync(join(projectRoot, "docs/examples/todos.ts")) },
    shows: /todos/,
  },
};

const worlds = {};
try {
  for (const [name, { bin, files, own = {} }] of Object.entries(setUps)) {
    const w = await createWorld({ bin, files, env: { PROFFER_CONTEXT_WINDOW: "200000" } });
    worlds[name] = w;
    for (const [path, text] of Object.entries(own)) w.write({ [join(w.data, path)]: text });
    if (files) expectStatus(await w.proffer(["trust"]));
  }

  const samples = [];
  // The first rounds fill the pool of worktrees and the code cache.
  for (let round = -3; round < rounds; round++) {
    const sample = {};
    const order = Object.entries(worlds);
    // The order turns, since a run can pay for what the kernel cleans up after the one before it.
    for (const [name, w] of order.map((_, at) => order.at((at + round) % order.length))) {
      const started = performance.now();
      const run = await w.run([done()]);
      expectStatus(run);
      if (!setUps[name].shows.test(run.requests[0].system)) throw new Error(`The prompt is not that of "${name}".`);
      sample[name] = run.requests[0].at - started;
    }
    if (round >= 0) samples.push(sample);
  }

  const added = (name, to) => median(samples.map((sample) => sample[name] - sample[to]));
  const timeOf = (name) => median(samples.map((sample) => sample[name]));
  const growth = (name, to) => (100 * added(name, to)) / timeOf(to);
  const { prompt, tool } = JSON.parse(
    (await worlds.plain.proffer(["prompt", "--mode", "interactive", "--json"])).stdout,
  );
  const bytes = Buffer.byteLength(prompt + JSON.stringify(tool));
  row(`first request with nothing configured, median of ${rounds}`, `${timeOf("plain").toFixed(0)} ms`);
  const growths = [
    ...(otherBuild ? [["later than the other build", growth("plain", "other")]] : []),
    ["ten idle MCP servers in the settings add", growth("servers", "plain")],
    ["ten in a trusted .mcp.json add", growth("teamServers", "plain")],
  ];
  for (const [label, percent] of growths) row(label, `${percent.toFixed(1)} %`, "5 %");
  row("100 skills of 8 KB add", `${added("skills", "plain").toFixed(0)} ms`, "under 30 ms");
  row("one TypeScript extension adds", `${added("extension", "plain").toFixed(0)} ms`);
  row("the interactive prompt and the tool's schema", `${bytes} B`, "under 3,000 B");
  process.exitCode =
    growths.every(([, percent]) => percent <= 5) && added("skills", "plain") < 30 && bytes < 3000 ? 0 : 1;
} finally {
  await Promise.all(Object.values(worlds).map((w) => w.close()));
}
