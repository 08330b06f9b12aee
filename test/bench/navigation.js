// The figures of docs/benchmarks.md, on the checkouts that it is given. It changes nothing in them, though a language
// server may leave its caches there.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { openIndex } from "../code-index/client.js";
import { createWorld } from "../support/world.js";
import { askJavac, askServer, scoreCallers } from "./navigation/callers.js";
import { questionsFor, scoreDescriptions } from "./navigation/descriptions.js";
import { questionsFromHistory, scoreHistory, unpack } from "./navigation/history.js";
import { servers } from "./navigation/language-server.js";
import { measureScale, median } from "./navigation/scale.js";

const usage = `Usage: node test/bench/navigation.js [FLAGS] CHECKOUT…
  --only PARTS    some of callers,brief,descriptions,history,scale,memory (default: all but memory, which takes minutes)
  --answers DIR   keep the language servers' answers there, and use them again
  --embedder DIR  index/embedder of a data folder in which \`proffer index --semantic\` has run
  --misses        list what was missed`;
const options = {
  only: { type: "string" },
  answers: { type: "string" },
  embedder: { type: "string" },
  misses: { type: "boolean" },
};
const { values, positionals } = parseArgs({ options, allowPositionals: true });
if (positionals.length === 0) {
  console.error(usage);
  process.exit(2);
}
const parts = (values.only ?? "callers,brief,descriptions,history,scale").split(",");
const roots = positionals.map((path) => realpathSync(path));
const percent = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;
const tables = new Map();
const addRow = (title, row) => tables.set(title, [...(tables.get(title) ?? []), row]);

async function serverAnswers(root, language) {
  const kept = values.answers && join(values.answers, `${basename(root)}.json`);
  if (kept && existsSync(kept)) return JSON.parse(readFileSync(kept, "utf8"));
  if (!servers[language] && language !== "Java")
    throw new Error(`No language server is set up for ${language}, the main language of ${root}.`);
  const answers = language === "Java" ? askJavac(root) : await askServer(root, servers[language]);
  if (kept) {
    mkdirSync(values.answers, { recursive: true });
    writeFileSync(kept, JSON.stringify(answers));
  }
  return answers;
}

/** What a reader without the index takes in: `search -w NAME`, then the lines around each hit, or each page with one. */
async function compareBrief({ symbols }, ask, proffer, root) {
  const samples = [];
  for (const { name, file, line } of symbols.slice(0, 30)) {
    const found = await proffer("search", "-wF", "-e", name, "-g", `*.${file.split(".").at(-1)}`);
    const hits = [...found.matchAll(/^([^:\n]+):(\d+):/gm)].map(([, path, at]) => [path, Number(at)]);
    const bytesOf = (rangeAround) => {
      const read = new Map();
      for (const [path, at] of hits.slice(0, 20)) {
        const [first, last] = rangeAround(at);
        for (const [index, text] of readFileSync(join(root, path), "utf8").split("\n").entries()) {
          if (index + 1 >= first && index < last) read.set(`${path}:${index}`, `${index + 1}\t${text}\n`);
        }
      }
      return Math.min(Buffer.byteLength(found), 16_000) + Buffer.byteLength([...read.values()].join(""));
    };
    const brief = Buffer.byteLength(await ask({ verb: "brief", name: `${file}:${line}` }, {}));
    const page = (at) => [at - ((at - 1) % 400), at - ((at - 1) % 400) + 399];
    samples.push({ brief, windows: bytesOf((at) => [at - 15, at + 15]), pages: bytesOf(page) });
  }
  const middle = (name) => median(samples.map((sample) => sample[name]));
  return {
    brief: middle("brief"),
    "search, 31 lines a hit": middle("windows"),
    "search, a page a hit": middle("pages"),
  };
}

async function measure(root, world) {
  const repository = basename(root);
  const proffer = async (...args) => {
    const { status, stdout, stderr } = await world.proffer(args, { cwd: root });
    if (status !== 0) throw new Error(stderr);
    return stdout;
  };
  const { languages, folder } = JSON.parse(await proffer("index", "--json"));
  const [[language]] = Object.entries(languages).sort((a, b) => b[1] - a[1]);
  const index = openIndex(root, folder, values.embedder && realpathSync(values.embedder));
  try {
    const answers = parts.includes("callers") || parts.includes("brief") ? await serverAnswers(root, language) : null;
    if (parts.includes("callers")) {
      const { calls, found, wrong, undecided, sure, sureWrong, exact, symbols, misses } = await scoreCallers(
        answers,
        index.ask,
      );
      addRow("Callers", {
        ...{ repository, language, calls, recall: percent(found, calls), precision: percent(found, found + wrong) },
        "without guesses": `${percent(sure, calls)}, ${percent(sure, sure + sureWrong)}`,
        ...{ undecided, "exactly right": `${exact} of ${symbols}` },
      });
      if (values.misses) console.log(misses.map((miss) => JSON.stringify(miss)).join("\n"));
    }
    if (parts.includes("brief"))
      addRow("Median bytes", { repository, ...(await compareBrief(answers, index.ask, proffer, root)) });
    const questions = parts.includes("descriptions") ? questionsFor(root) : [];
    if (questions.length === 0) return;
    const row = { repository, questions: questions.length };
    for (const ranking of values.embedder ? ["words", "embeddings"] : ["words"]) {
      if (ranking === "embeddings") await index.embed();
      const { file, definition, misses } = await scoreDescriptions(questions, index.ask);
      Object.assign(row, { [`${ranking}: file`]: file, [`${ranking}: definition`]: definition });
      if (values.misses) console.log(misses.map((text) => `${ranking} missed: ${text}`).join("\n"));
    }
    addRow("In the top 10, by description", row);
  } finally {
    index.close();
  }
}

async function measureHistory(root) {
  const { base, questions } = questionsFromHistory(root);
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "proffer-history-")));
  unpack(root, base, join(scratch, "tree"));
  const index = openIndex(
    join(scratch, "tree"),
    join(scratch, "index"),
    values.embedder && realpathSync(values.embedder),
  );
  try {
    if (values.embedder) await index.embed();
    for (const [kind, asked] of Object.entries(questions)) {
      const { misses, ...score } = await scoreHistory(asked, index.ask);
      addRow(`By the titles of changes to ${kind}`, { repository: basename(root), tree: base.slice(0, 7), ...score });
      if (values.misses) console.log(misses.map((miss) => `missed: ${miss}`).join("\n"));
    }
  } finally {
    index.close();
    rmSync(scratch, { recursive: true });
  }
}

if (parts.includes("history")) for (const root of roots) await measureHistory(root);
const world = await createWorld({ files: null });
try {
  if (["callers", "brief", "descriptions"].some((part) => parts.includes(part)))
    for (const root of roots) await measure(root, world);
} finally {
  await world.close();
}
for (const [part, size] of [
  ["scale", 5000],
  ["memory", 50_000],
].filter(([part]) => parts.includes(part))) {
  const { cold, warm = [] } = await measureScale(roots, size, part === "scale");
  const { files, megabytes, seconds, cpuSeconds, peakMiB } = cold;
  const [wall, cpu] = [seconds, cpuSeconds].map((time) => (megabytes / time).toFixed(2));
  addRow("Cold index", {
    files,
    MB: megabytes.toFixed(0),
    "MB/s": wall,
    "MB per CPU second": cpu,
    "peak MiB": peakMiB.toFixed(0),
  });
  for (const row of warm) addRow(`Milliseconds inside a run, ${size} files`, row);
}
for (const [title, rows] of tables) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  const columns = Object.keys(rows[0]);
  console.log(
    [
      `\n${title}\n`,
      line(columns),
      line(columns.map(() => "---")),
      ...rows.map((row) => line(Object.values(row))),
    ].join("\n"),
  );
}
