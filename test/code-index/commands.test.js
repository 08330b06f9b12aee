import * as fs from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { world } from "../support/index.js";

const files = {
  "src/sum.py": "def add(a, b):\n    return a + b\n",
  "src/main.py": "from sum import add\n\ndef total():\n    return add(1, 2)\n",
  ".gitignore": "build/\n",
};
const summary = async (w, ...flags) => JSON.parse((await w.proffer(["index", "--json", ...flags])).stdout);
const packsIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(".pack"))
    .map((name) => join(folder, name));

test("the read-only verbs work on the checkout from a subfolder, see uncommitted files and write nothing there", async () => {
  const w = await world({ files });
  w.write({ "src/new.py": "import sum\ndef fresh(): sum.add(1, 1)\n", "build/old.py": "def add(): pass\n" });
  const before = w.fingerprint();
  const output = async (...args) => (await w.proffer(args, { cwd: "src" })).stdout;
  expect(await output("who-calls", "add")).toBe("total src/main.py:4\nfresh src/new.py:2\n");
  expect(JSON.parse(await output("callees", "total", "--json")).results).toMatchObject([
    { name: "add", file: "src/sum.py", line: 1 },
  ]);
  expect(await output("outline", "sum.py")).toBe("src/sum.py\n 1-2 def add(a, b)\n");
  expect(await output("read", "src/sum.py", "--symbol", "add")).toContain("2\t    return a + b");
  expect(await output("callees", "../src/main.py:3")).toBe("add src/sum.py:1 (called at 4)\n");
  expect(await output("search", "-F", "a + b")).toBe("src/sum.py:2:    return a + b\n");
  expect(await output("ls")).toBe("main.py\nnew.py\nsum.py\n");
  expect(w.fingerprint()).toEqual(before);
});

test("a wrong call, an unknown name and a folder without a repository exit 2 and say what to do", async () => {
  const w = await world({ files });
  const refused = (text) => ({ status: 2, stdout: "", stderr: expect.stringContaining(text) });
  expect(await w.proffer(["path", "--from", "add"])).toMatchObject(refused("Usage: proffer path --from A --to B"));
  expect(await w.proffer(["outline", "gone.py"])).toMatchObject(refused("gone.py does not exist"));
  expect(await w.proffer(["brief", "totl"])).toMatchObject(refused("total src/main.py:3"));
  expect(await w.proffer(["semantic-search", "x".repeat(3000)])).toMatchObject(refused("longer than 2000"));
  expect(await w.proffer(["index"], { cwd: w.home })).toMatchObject(refused("not in a git repository"));
});

test("only changed files are parsed again, and a moved file is not", async () => {
  const w = await world({ files });
  expect((await w.proffer(["index"])).stdout).toMatch(/^Indexed 2 definitions in 2 files \(2 Python\)\.\nParsed 2 /);
  w.sh("mv src/main.py src/moved.py; echo 'def more(): pass' >>src/sum.py");
  expect(await summary(w)).toMatchObject({ files: 2, definitions: 3, parsed: { files: 1 } });
  const warmed = await summary(w, "--agent-worktree");
  expect(warmed.parsed.files).toBe(0);
  expect(w.exists(join(warmed.worktree, "src/moved.py"))).toBe(true);
});

test("a pack that is torn, changed or no file at all is made again", async () => {
  const w = await world({ files });
  const { folder } = await summary(w);
  for (const damage of [
    (pack) => fs.truncateSync(pack, 100),
    (pack) => fs.writeFileSync(pack, fs.readFileSync(pack, "latin1").replaceAll("total", "wrong"), "latin1"),
    (pack) => w.sh(`rm ${pack}; mkdir ${pack}`),
  ]) {
    packsIn(folder).forEach(damage);
    expect((await w.proffer(["who-calls", "add"])).stdout).toBe("total src/main.py:4\n");
    expect((await summary(w)).parsed.files).toBe(0);
  }
});

test("where the index cannot be saved, a question is still answered and `index` says why", async () => {
  const w = await world({ files });
  w.write({ [join(w.data, "index")]: "" });
  expect((await w.proffer(["who-calls", "add"])).stdout).toBe("total src/main.py:4\n");
  expect(await w.proffer(["index"])).toMatchObject({ status: 3, stderr: expect.stringContaining("cannot be saved") });
});

test("a terminal gets a progress bar, which is gone at the end", async () => {
  const { spawn } = await import("@lydell/node-pty");
  const w = await world({ files });
  const terminal = spawn(process.execPath, [w.bin, "index"], { cwd: w.repo, env: w.env });
  let shown = "";
  terminal.onData((text) => {
    shown += text;
  });
  await new Promise((resolve) => terminal.onExit(resolve));
  expect(shown).toMatch(/parsing \[#+-*\] \d\/2 files/);
  expect(shown).toContain("\r\x1b[KIndexed");
});

test("--semantic says what is wrong with a model folder or a download, and search by words goes on", async () => {
  const hub = createServer((_, response) => response.writeHead(404).end()).listen(0, "127.0.0.1");
  onTestFinished(() => hub.close());
  const w = await world({ files });
  const env = { HF_ENDPOINT: `http://127.0.0.1:${hub.address().port}` };
  expect(await w.proffer(["index", "--model-folder", "src"], { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("has no tokenizer.json"),
  });
  expect(await w.proffer(["index", "--semantic"], { env })).toMatchObject({
    status: 3,
    stderr: expect.stringMatching(/status 404\n.*--model-folder/),
  });
  expect((await w.proffer(["semantic-search", "totals"])).stdout).toMatch(/^total src\/main.py:3/);
});
