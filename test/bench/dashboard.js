// How soon the dashboard's views can be used at scale, and how much script the first one loads. It needs Chromium.
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser, launchDashboard, quitSessions } from "../support/dashboard.js";
import { bash, calls, done, say } from "../support/gateway.js";
import { createWorld, until } from "../support/world.js";
import { addProposals, filesToChange } from "./many-proposals.js";
import { expectStatus, median, row } from "./measure.js";

const rounds = 5;
const browser = await launchBrowser();

/** Runs in the page. Gives the time from the start of the navigation until `text` is painted `times` times. */
async function usableAfter({ text, times = 1 }) {
  const frame = () => new Promise(requestAnimationFrame);
  while ((document.querySelector("main")?.textContent ?? "").split(text).length <= times) {
    if (performance.now() > 60_000) throw new Error(`The page never showed "${text}".`);
    await frame();
  }
  await frame();
  await new Promise(setTimeout);
  const ms = performance.now();
  const scripts = performance.getEntriesByType("resource").filter(({ name }) => name.endsWith(".js"));
  return { ms, scriptBytes: scripts.reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0) };
}

/** Each round has a new dashboard and a new browser profile, so nothing is cached in either. */
async function measure(label, world, pathIn, wanted) {
  const samples = [];
  for (let round = 0; round < rounds; round++) {
    const dashboard = await launchDashboard(world);
    const [project] = (await dashboard.api("/api/projects")).projects;
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    await sleep(500);
    await page.goto(dashboard.url.replace("/?", `${pathIn(`/p/${project.id}`)}?`), { waitUntil: "commit" });
    const first = await page.evaluate(usableAfter, wanted);
    await page.reload({ waitUntil: "commit" });
    samples.push({ ...first, againMs: (await page.evaluate(usableAfter, wanted)).ms });
    await page.close();
    await dashboard.stop();
  }
  const middle = (name) => median(samples.map((sample) => sample[name]));
  row(`${label}: ms at first, on a reload`, `${middle("ms").toFixed(0)}, ${middle("againMs").toFixed(0)}`, "1000");
  row("  compressed script, KB", (middle("scriptBytes") / 1000).toFixed(0), "400");
}

const cases = {
  async sessions(world) {
    // Each reply stops in the middle, so every session stays at work.
    world.gateway.script = () => ({ ...say("I am reading the code."), events: (all) => all.slice(0, -3), hang: true });
    const dashboard = await launchDashboard(world);
    const [{ id }] = (await dashboard.api("/api/projects")).projects;
    for (let at = 1; at <= 32; at++)
      await dashboard.api(`/api/projects/${id}/sessions`, { task: `Task number ${at}.` });
    await until(() => world.gateway.count === 32);
    await dashboard.stop();
    await sleep(3000);
    await measure("32 live sessions", world, () => "/", { text: "Writing…", times: 32 });
  },

  async proposals(world) {
    world.write(filesToChange());
    world.commit();
    addProposals(world, 1000);
    await measure("1,000 proposals", world, () => "/", { text: "Change 999" });
  },

  async transcript(world) {
    let turns = 0;
    const turn = () => ({ ...bash(`seq -f 'turn ${turns} line %g' 55`), text: `This is **turn ${turns}**.` });
    world.gateway.script = ({ mayCall }) => (!mayCall ? say("A summary.") : ++turns < 2500 ? turn() : done());
    expectStatus(await world.proffer(["-p", "Work for long", "--context-window", "32000"]));
    const [{ id }] = JSON.parse((await world.proffer(["sessions", "list", "--json"])).stdout);
    await measure("5,000 messages", world, (project) => `${project}/s/${id}`, { text: "This is turn 2499." });
  },

  async diff(world) {
    const text = (word) =>
      Array.from({ length: 250 }, (_, at) => `export const ${word}${at} = sum(${at}, "text");\n`).join("");
    const paths = Array.from({ length: 20 }, (_, at) => `src/file-${at}.js`);
    world.write(Object.fromEntries(paths.map((path) => [path, text("before")])));
    world.commit();
    const run = await world.run([calls(...paths.map((path) => ["write", path, text("after")])), done()]);
    expectStatus(run);
    await measure("a diff of 10,000 lines", world, (project) => `${project}/r/${run.result.run_id}`, {
      text: "const after0 =",
    });
  },
};

try {
  for (const name of process.argv[2] ? process.argv.slice(2) : Object.keys(cases)) {
    const world = await createWorld({ gateway: { keep: false } });
    try {
      await cases[name](world);
    } finally {
      await quitSessions(world);
      await world.close();
    }
  }
} finally {
  await browser.close();
}
