// Whole runs of the built command in large repositories, against an instant scripted gateway, beside plain git.
// Usage: node test/bench/large-repository.js [targets] [files] [changes] [size]. The last needs about 6 GB of disk.
import { rmSync } from "node:fs";
import { bash, done } from "../support/replies.js";
import { createWorld } from "../support/world.js";

const median = (values) => values.toSorted((one, other) => one - other)[Math.floor(values.length / 2)];
const ms = (value) => `${value.toFixed(0)} ms`.padStart(9);

async function timed(action) {
  const started = performance.now();
  await action();
  return performance.now() - started;
}

/** `count` committed files of about 1 KB, 25 in a folder, with one edited and one untracked. */
async function withFiles(count, use) {
  const w = await createWorld({ files: null });
  try {
    const files = Array.from({ length: count }, (_, at) => {
      const content = `export const value${at} = ${at};\n`.repeat(35);
      const path = `p${Math.floor(at / 1000)}/d${Math.floor(at / 25) % 40}/f${at}.js`;
      return `M 100644 inline ${path}\ndata ${content.length}\n${content}\n`;
    });
    w.git("init", "-q", "-b", "main");
    w.exec("git", ["fast-import", "--quiet"], {
      input: `commit refs/heads/main\ncommitter t <t> 1 +0000\ndata 0\n${files.join("")}`,
    });
    // The pause lets git trust the files' times, as it does in a checkout that is not brand new.
    w.sh("git reset -q --hard; echo >> p0/d0/f1.js; echo > untracked; sleep 1.1; git status; sync");
    await use(w);
  } finally {
    await w.close();
  }
}

/** `tool` is the time until a first call has run and been answered, `exit` that from the last answer on. */
async function run(w, script = "echo >> p0/d0/f2.js; echo > new.js") {
  const started = performance.now();
  const { requests, result, stderr } = await w.run([bash("true"), bash(script), done()]);
  const exit = performance.now() - requests.at(-1).at;
  if (result.status !== "proposal") throw new Error(`The run gave no proposal: ${stderr}`);
  return { request: requests[0].at - started, tool: requests[1].at - started, exit };
}

async function apply(w) {
  return timed(async () => {
    const { status, stderr } = await w.proffer(["agent", "apply", "last"]);
    if (status !== 0) throw new Error(stderr);
  });
}

async function besideGit(w, rounds) {
  const samples = [];
  for (let round = 0; round < rounds; round++) {
    // Nothing is deleted between rounds: on ext4, that slows the making of files for a while.
    w.env.PROFFER_HOME = `${w.dir}/data-${round}`;
    const add = await timed(() => w.git("worktree", "add", "-q", "--detach", `../worktree-${round}`));
    w.sh("sync");
    const first = await run(w);
    w.sh("sync");
    await run(w);
    const status = await timed(() => w.git("status"));
    const warm = await run(w);
    samples.push({ add, status, first: first.tool, ...warm });
  }
  const of = (name) => median(samples.map((sample) => sample[name]));
  console.log(`  git worktree add ${ms(of("add"))}, git status ${ms(of("status"))}`);
  const row = (label, name, yardstick, target) => {
    const ratio = median(samples.map((sample) => sample[name] / sample[yardstick]));
    const verdict = target ? ` (target ${target}: ${ratio <= target ? "met" : "MISSED"})` : "";
    const against = yardstick === "add" ? "git worktree add" : "git status";
    console.log(`  ${label.padEnd(32)}${ms(of(name))}  ${ratio.toFixed(2)}× ${against}${verdict}`);
  };
  return row;
}

const benchmarks = {
  targets: () =>
    withFiles(50_000, async (w) => {
      console.log("50,000 files, medians of 5");
      const row = await besideGit(w, 5);
      row("warm, until the first request", "request", "status");
      row("warm, until a tool has run", "tool", "status", 4);
      row("first run, until a tool has run", "first", "add", 1.2);
      row("last answer to exit", "exit", "status", 3);
    }),
  files: () =>
    withFiles(200_000, async (w) => {
      console.log("200,000 files, once");
      const row = await besideGit(w, 1);
      row("warm, until a tool has run", "tool", "add");
      row("first run, until a tool has run", "first", "add");
      row("last answer to exit", "exit", "status");
    }),
  async changes() {
    for (const thousands of [1, 10]) {
      await withFiles(20_000, async (w) => {
        const script = `for f in p[0-${thousands - 1}]/*/*; do echo "// $f" >> $f; done`;
        const { exit } = await run(w, script);
        const applied = await apply(w);
        console.log(`${thousands},000 changed files: saved in ${ms(exit)}, applied in ${ms(applied)}`);
      });
    }
  },
  size: () =>
    withFiles(100, async (w) => {
      w.sh("head -c 1073741824 /dev/urandom > large; sleep 1.1; git -c core.compression=0 add large");
      w.commit();
      console.log("a tracked file of 1 GB that does not compress");
      console.log(`  first run, until a tool has run ${ms((await run(w)).tool)}`);
      await run(w);
      const warm = await run(w);
      console.log(`  warm, until a tool has run      ${ms(warm.tool)}, last answer to exit ${ms(warm.exit)}`);
      const { exit } = await run(w, "echo >> large");
      rmSync(w.data, { recursive: true });
      console.log(`  changed: saved in ${ms(exit)}, applied in ${ms(await apply(w))}`);
    }),
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks)) await benchmarks[name]();
