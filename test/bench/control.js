// A served session: how quick `status` is, what watchers cost, and memory over many prompts (1,000, or the argument).
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { peerAt, serve, socketTo } from "../control/served.js";
import { bash, call, done, say } from "../support/gateway.js";
import { createWorld, until } from "../support/world.js";
import { bareNodeMs, expectStatus, median, row, timed } from "./measure.js";

const prompts = Number(process.argv[2] ?? 1000);
const attach = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "attach" })}\n`;

async function withHost({ flags = [], probed }, measure) {
  const world = await createWorld({ gateway: { keep: false } });
  try {
    // It lets the benchmark ask the host for a collection and for the size of what is left.
    const probe = join(world.dir, "probe.cjs");
    world.write({
      [probe]: 'process.on("SIGUSR2", () => { gc(); console.error("heap", process.memoryUsage().heapUsed) })',
    });
    const served = await serve(world, flags, { env: probed ? { NODE_OPTIONS: `--expose-gc --require ${probe}` } : {} });
    const peer = await peerAt(served.path);
    const prompt = async (text) => {
      const { exit_code } = await peer.result("send", { text, wait: true });
      if (exit_code !== 0) throw new Error(served.host.output.stderr.slice(-2000));
      peer.heard.length = 0;
    };
    await measure({ world, peer, prompt, ...served });
  } finally {
    await world.close();
  }
}

await withHost({}, async ({ remote }) => {
  const [node, status] = [[], []];
  for (let round = 0; round < 31; round++) {
    node.push(bareNodeMs());
    const { ms, value } = await timed(() => remote("status"));
    expectStatus(value);
    status.push(ms);
  }
  row(
    `agent status (${median(status).toFixed(0)} ms) against node -e 0`,
    `${(median(status) / median(node)).toFixed(1)}×`,
    "4×",
  );
});

/** Forty shell turns with 8 KB of streamed text each, which is more than a stalled client's socket holds. */
async function runWatchedBy(watchers) {
  let ms;
  await withHost({}, async ({ world, path, peer, prompt }) => {
    world.gateway.script = [bash("true"), done()];
    await prompt("Warm up");
    const sockets = await Promise.all(Array.from({ length: watchers }, () => socketTo(path)));
    for (const socket of sockets) socket.write(attach);
    for (const socket of sockets.slice(1)) socket.resume();
    await until(async () => (await peer.result("status")).attached === watchers);
    const turn = { ...bash("date +%N | tee -a log.txt"), text: "Eight b ".repeat(1000) };
    world.gateway.script = [...Array(40).fill(turn), done()];
    ({ ms } = await timed(() => prompt("Work")));
    for (const socket of sockets) socket.destroy();
  });
  return ms;
}

const ratios = [];
for (let round = 0; round < 9; round++) {
  const times = {};
  for (const watchers of round % 2 ? [0, 32] : [32, 0]) times[watchers] = await runWatchedBy(watchers);
  ratios.push(times[32] / times[0]);
}
const percent = (ratio) => `${((ratio - 1) * 100).toFixed(0)}%`;
row("a run with 32 clients, one stalled: slower by", percent(median(ratios)), "under 20%");
row("  least and most of 9 pairs", `${percent(Math.min(...ratios))}, ${percent(Math.max(...ratios))}`);

await withHost({ flags: ["--context-window", "32000"], probed: true }, async ({ world, host, path, prompt }) => {
  const stalled = await socketTo(path);
  stalled.write(attach);
  let turn = 0;
  world.gateway.script = ({ mayCall }) =>
    !mayCall ? say("A summary.") : ++turn % 2 ? call("write", "b.txt", `${turn}\n`) : done();
  for (let number = 1; number <= prompts; number++) {
    await prompt(`Prompt ${number}`);
    if (![0.1, 0.5, 1].some((share) => Math.round(share * prompts) === number)) continue;
    host.output.stderr = "";
    host.kill("SIGUSR2");
    const [, heap] = await until(() => /heap (\d+)\n/.exec(host.output.stderr));
    const resident = /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${host.pid}/status`, "utf8"))[1] / 1024;
    const files = readdirSync(`/proc/${host.pid}/fd`).length;
    row(
      `after ${number} prompts: MiB resident, MiB live heap, open files`,
      `${resident.toFixed(0)}, ${(heap / 2 ** 20).toFixed(1)}, ${files}`,
      "flat",
    );
  }
  stalled.destroy();
});
