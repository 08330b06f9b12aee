// The UI in a real pseudo-terminal of 120×40. Run `node build.js` first. Linux only. Exits 1 if a target is missed.
//   npm run bench -- ui [OTHER/dist/proffer.cjs]
// Another build takes turns with this one, which then has to stay within 10% of it.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pty from "@lydell/node-pty";
import { bash, call, done, say } from "../support/gateway.js";
import { streamOf } from "../support/replies.js";
import { createWorld } from "../support/world.js";
import { expectStatus, median, peakMiB, row, timed } from "./measure.js";

/** Prints 10 MB a second in lines of 100 bytes, and keeps to that rate on a busy machine. */
const flood = `const { writeSync } = require("node:fs");
const filler = ("compiling " + "x".repeat(89) + "\\n").repeat(999);
const start = performance.now();
let pieces = 0;
setInterval(() => {
  while (pieces < (performance.now() - start) / 10) writeSync(1, filler + String(pieces++).padEnd(99, ".") + "\\n");
}, 10);
`;
const lines = Array.from({ length: 2500 }, (_, at) => `line ${at}\n`).join("");
const bins = [undefined, ...process.argv.slice(2, 3).map((bin) => resolve(bin))];
const worlds = await Promise.all(
  bins.map((bin) => createWorld({ bin, files: { "lines.txt": lines, "flood.cjs": flood }, gateway: { keep: false } })),
);
const children = new Set();

/** No emulator reads the output, since it would compete with what is timed. */
function start(world, args) {
  const env = { ...world.env, TERM: "xterm-256color" };
  const child = pty.spawn(process.execPath, args, { cols: 120, rows: 40, cwd: world.repo, env });
  children.add(child);
  child.exited = new Promise((resolve) => child.onExit(() => resolve(children.delete(child))));
  child.prints = (text) =>
    new Promise((resolve, reject) => {
      let recent = "";
      const timer = setTimeout(() => reject(new Error(`"${text}" never came after: ${recent}`)), 60_000);
      const listener = child.onData((data) => {
        recent = recent.slice(-200) + data;
        if (!recent.includes(text)) return;
        clearTimeout(timer);
        listener.dispose();
        resolve();
      });
    });
  return child;
}

function judge(label, value, limit, digits = 1) {
  row(label, value.toFixed(digits), `${limit}`);
  if (value > limit) process.exitCode = 1;
}

const section = (at) =>
  `## Step ${at}\n\nThe **parser** reads \`item ${at}\` and hands it on, as the notes say.\n\n- one point\n- another\n\n` +
  `\`\`\`js\nconst value = parse("item", ${at}); // why\n\`\`\`\n\n`;

/** Sends a piece of some 25 characters every 5 ms, which is far faster than a model writes, until `stop` aborts. */
function streamed(stop) {
  const [head, tail] = streamOf(say("PIECE"), "anthropic", { input: 1, output: 1 }).split(
    /event: content_block_delta\n.*\n\n/,
  );
  return {
    async respond(response) {
      response.writeHead(200, { "content-type": "text/event-stream" }).write(head);
      for (let at = 0; !stop.aborted; at++) {
        for (const text of section(at).match(/.{1,25}/gs)) {
          const event = { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } };
          response.write(`event: content_block_delta\ndata: ${JSON.stringify(event)}\n\n`);
          await sleep(5);
        }
      }
      response.end(tail);
    },
  };
}

async function whileStreaming(ui, action) {
  const stop = new AbortController();
  ui.world.gateway.script = [streamed(stop.signal)];
  ui.write("\x15Write at length\r");
  await ui.prints("Writing");
  const result = await action();
  stop.abort();
  await ui.prints("Describe");
  return result;
}

async function whileFlooded(ui, action) {
  ui.world.gateway.script = [bash(`exec '${process.execPath}' flood.cjs`)];
  ui.write("\x15Build it\r");
  await ui.prints("Running");
  await sleep(1000);
  const result = await action();
  ui.write("\x03");
  await ui.prints("Describe");
  return result;
}

async function resumed(world) {
  const ui = start(world, [world.bin, "agent", "--continue", "--context-window", "10000000"]);
  await ui.prints("↓");
  return Object.assign(ui, { world });
}

async function leave(ui) {
  ui.write("\x15\x04");
  await ui.exited;
}

async function echoes(ui, keys) {
  const times = [];
  for (let key = 0; key < keys; key++) {
    // Letters that nothing else on the screen has, at gaps that do not keep step with the frames.
    const letter = String.fromCharCode(0x430 + (key % 32));
    await sleep(10 + ((key * 7) % 31));
    const echoed = timed(() => ui.prints(letter));
    ui.write(letter);
    times.push((await echoed).ms);
    if (key % 30 === 29) ui.write("\x15");
  }
  return times;
}

/** The CPU time of the UI's own process, which the kernel counts in ticks of 10 ms. */
const cpuMs = ({ pid }) =>
  readFileSync(`/proc/${pid}/stat`, "latin1")
    .split(" ")
    .slice(13, 15)
    .reduce((sum, ticks) => sum + 10 * Number(ticks), 0);

/** Returns each subject's samples. The order turns, since one can pay for what the one before it left behind. */
async function inTurns(subjects, rounds, measure) {
  const samples = subjects.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const at of subjects.map((_, place) => (place + round) % subjects.length))
      samples[at].push(await measure(subjects[at]));
  }
  return samples.map((some) => some.flat());
}

function compare(label, [own, other], { limit, digits = 1 } = {}) {
  if (limit === undefined) row(label, own.toFixed(digits));
  else judge(label, own, limit, digits);
  if (other === undefined) return;
  judge(`    over the other build's ${other.toFixed(digits)}`, own === other ? 1 : own / other, 1.1, 2);
}

const percentile95 = (times) => times.toSorted((one, other) => one - other)[Math.floor(times.length * 0.95) - 1];

try {
  const bare = [];
  const first = await inTurns(worlds, 15, async (world) => {
    bare.push((await timed(() => start(world, ["-e", "0"]).exited)).ms);
    const { ms } = await timed(() => start(world, [world.bin, "agent"]).prints("Describe"));
    await leave([...children][0]);
    return ms;
  });
  compare("first frame: median ms of 15", first.map(median), { digits: 0 });
  judge(`  as a multiple of \`node -e 0\`, ${median(bare).toFixed(0)} ms`, median(first[0]) / median(bare), 8);

  // A real run writes the session: each turn is an answer in Markdown with a call, and its result.
  const uis = [];
  for (const world of worlds) {
    let turns = 0;
    world.gateway.script = ({ mayCall }) =>
      !mayCall
        ? say("A summary.")
        : ++turns < 2500
          ? { text: section(turns), ...call("read", `lines.txt:${turns}-${turns}`) }
          : done();
    expectStatus(await world.proffer(["-p", "Work for long", "--context-window", "16000"]));
    const { ms, value: ui } = await timed(() => resumed(world));
    if (uis.push(ui) === 1) row("resuming 5,000 messages, start to transcript, ms", ms.toFixed(0));
  }
  for (const [what, during] of [
    ["text streams into them", whileStreaming],
    ["a command prints 10 MB a second", whileFlooded],
  ]) {
    const times = await inTurns(uis, 5, (ui) => during(ui, () => echoes(ui, 60)));
    compare(`echo of 300 keys while ${what}: median ms`, times.map(median), { digits: 2 });
    compare("  95th percentile", times.map(percentile95), { limit: 16 });
  }
  const busy = await inTurns(uis, 1, (ui) =>
    whileFlooded(ui, async () => {
      const before = cpuMs(ui);
      await sleep(5000);
      return cpuMs(ui) - before;
    }),
  );
  row("CPU ms in 5 s of that command, for each build", busy.join(", "));

  // V8 tidies its heap for a while after the work.
  await sleep(20_000);
  const before = uis.map(cpuMs);
  await sleep(5000);
  const idle = uis.map((ui, at) => cpuMs(ui) - before[at]);
  compare("CPU ms in 5 idle seconds", idle, { limit: 0, digits: 0 });
  await Promise.all(uis.map(leave));

  const watched = await resumed(worlds[0]);
  const streaming = whileStreaming(watched, () => sleep(5000));
  judge("peak MiB with the tool process, streaming for 5 s", await peakMiB(watched.pid, streaming), 200, 0);
  await leave(watched);
} finally {
  for (const child of children) child.kill("SIGKILL");
  for (const world of worlds) await world.close();
}
