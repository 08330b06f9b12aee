import { mkdirSync, renameSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { indexed } from "./harness.js";

const app = {
  "src/retry.ts": `/** Waits longer after each failed attempt. */
export function backoff(attempt: number): number {
  return jitter(2 ** attempt);
}
function jitter(ms: number) { return Math.random() * ms; }
export const limit = 5;
`,
  "src/client.ts": `import { backoff, limit } from "./retry";
export class Client {
  tries = 0;
  send() {
    backoff(1);
    return backoff(limit);
  }
  close() {}
}
export function main() { new Client().send(); }
export const delays = [1, 2].map(backoff);
`,
  "src/file.ts":
    "export function close() {}\nexport function parseHttpHeader(line: string) { return line.split(':'); }\n",
  "test/client.test.ts": 'import { main } from "../src/client";\ntest("it runs", () => main());\n',
};

test("who-calls gives a row for each caller, its lines with --code, and a result for each call as JSON", async () => {
  const { text, json } = indexed(app);
  expect(await text("who-calls", "backoff")).toBe("Client.send src/client.ts:5 (also 6)");
  expect(await text("who-calls", "backoff", { code: true })).toContain("\n5\tbackoff(1);\n6\treturn backoff(limit);");
  expect((await json("who-calls", "backoff")).results).toMatchObject([
    { name: "send", qualified: "Client.send", file: "src/client.ts", line: 5, guess: false },
    { line: 6 },
  ]);
  expect(await text("who-calls", "limit")).toBe("No call of limit was found. find-usages has 2 other uses.");
});

test("find-usages adds imports and mentions, and callees names what leaves the repository", async () => {
  const { names, text } = indexed(app);
  expect(await names("find-usages", "backoff")).toEqual(["(top level)", "Client.send", "delays"]);
  expect(await text("callees", "backoff")).toBe("jitter src/retry.ts:5 (called at 3)");
  expect(await text("callees", "jitter")).toContain("not followed: random]");
});

test("read prints a definition with its comment, and brief adds its callers and callees", async () => {
  const { text } = indexed(app);
  const source = app["src/retry.ts"]
    .split("\n")
    .slice(0, 4)
    .map((line, index) => `${index + 1}\t${line}`);
  const definition = ["backoff src/retry.ts:2", ...source].join("\n");
  expect(await text("read", "backoff")).toBe(definition);
  expect(await text("brief", "backoff")).toBe(
    `${definition}\ncalled by:\n Client.send src/client.ts:5 (also 6)\ncalls:\n jitter src/retry.ts:5 (called at 3)` +
      '\nindirect tests:\n "it runs" test/client.test.ts:2 (3 steps away; through main)',
  );
  expect(await text("brief", "Client")).toContain(
    "methods:\n Client.send src/client.ts:4\n Client.close src/client.ts:8",
  );
});

test("impact follows users of users to the tests, and path gives the chain of calls", async () => {
  const { text, json } = indexed(app);
  const reached = (await json("impact", "jitter", { all: true })).results.map(
    ({ name, section }) => `${section} ${name}`,
  );
  expect(reached).toEqual(["direct backoff", "indirect send", "indirect delays", "indirect main", "tests it runs"]);
  expect(await text("impact", "jitter")).toContain("--all goes further");
  const chain = await json("path", { from: "main", to: "jitter" });
  expect(chain.results.map(({ name }) => name)).toEqual(["main", "send", "backoff", "jitter"]);
  expect(await text("path", { from: "jitter", to: "main" })).toBe("No chain of calls was found from jitter to main.");
});

test("a path goes through an interface, ends on recursion, and marks a step that is a guess", async () => {
  const { text } = indexed({
    "a.ts": `interface Sink { put(): void }
class Disk implements Sink { put() { sync(); this.put() } }
function sync() {}
function sure(sink: Sink) { sure(sink); sink.put() }
class Lamp { blink() {} }
function unsure(thing) { thing.blink() }`,
  });
  expect(await text("path", { from: "sure", to: "sync" })).toContain(
    "Disk.put a.ts:2 (called at 4; via Sink.put)\nsync",
  );
  expect(await text("path", { from: "unsure", to: "blink" })).toContain("Lamp.blink a.ts:5 (called at 6; guess)");
});

test("a call on an outside object is counted and not listed, unless --all asks for it", async () => {
  const { text } = indexed({
    "a.ts": 'import db from "db";\nclass Mine { flush() {} }\nfunction theirs() { db.flush() }',
  });
  expect(await text("who-calls", "flush")).toMatch(/^No call .*\n\[1 more share only the name/);
  expect(await text("who-calls", "flush", { all: true })).toBe("theirs a.ts:3 (unlikely guess)");
});

test("outline gives a file's signatures, and a folder's most used files first", async () => {
  const { text } = indexed(app);
  expect(await text("outline", "src/retry.ts")).toBe(
    "src/retry.ts\n 2-4 export function backoff(attempt: number): number\n" +
      " 5 function jitter(ms: number) { return Math.random() * ms; }\n 6 export const limit = 5",
  );
  expect(await text("outline", "src/client.ts")).toContain(" 2-9 export class Client\n  4-7 send()");
  expect((await text("outline", "")).match(/^\S+$/gm).slice(2)).toEqual(["src/file.ts"]);
});

test("search-symbols ignores case and underscores, and takes a star", async () => {
  const { names, text } = indexed(app);
  expect(await names("search-symbols", "parse_http")).toEqual(["parseHttpHeader"]);
  expect(await names("search-symbols", "p*header")).toEqual(["parseHttpHeader"]);
  expect(await names("search-symbols", "Client.clo")).toEqual(["Client.close"]);
  expect(await text("search-symbols", "bakoff")).toBe("No definition matches. Near names: backoff");
  expect(await text("search-symbols", "(((")).toBe("No definition matches.");
});

test("semantic-search finds a definition by its comment, the words of its name, related words and its path", async () => {
  const { json } = indexed(app);
  const first = async (description) => (await json("semantic-search", description)).results[0]?.name;
  expect(await first("wait between attempts that fail")).toBe("backoff");
  expect(await first("parsing HTTP headers")).toBe("parseHttpHeader");
  expect(await first("decode")).toBe("parseHttpHeader");
  expect(await first("retries")).toBe("backoff");
  expect(await first("zebra")).toBeUndefined();
});

test("a name with a few definitions is answered for each, under a heading", async () => {
  const { json, text } = indexed({ ...app, "src/use.ts": 'import { close } from "./file";\nclose();\n' });
  for (const verb of ["read", "brief", "who-calls", "callees", "find-usages", "impact"]) {
    const [method, plain] = [await text(verb, "Client.close"), await text(verb, "file.ts::close")];
    expect(await text(verb, "close")).toBe(
      `== 1 of 2: Client.close src/client.ts:8\n${method}\n== 2 of 2: close src/file.ts:1\n${plain}`,
    );
  }
  expect(await json("who-calls", "close")).toEqual({
    results: [expect.objectContaining({ file: "src/use.ts", line: 2, subject: "src/file.ts:1" })],
    notes: ["src/client.ts:8: No call of Client.close was found."],
    more: 0,
    skipped: {},
  });
  expect(await text("path", { from: "main", to: "close" })).toContain("ambiguous");
});

test("an ambiguous name lists candidates that each pick one, and an unknown one gets near names", async () => {
  const close = "def close(): pass\n";
  const { json, text, write } = indexed({ ...app, "x.py": close, "y.py": close });
  expect((await json("read", "close")).results).toHaveLength(4);
  write({ "z.py": close });
  const { results, candidates, error } = await json("brief", "close");
  expect([results, error]).toEqual([[], expect.stringContaining("ambiguous")]);
  expect(candidates.map(({ qualified }) => qualified)).toEqual(["Client.close", ...Array(4).fill("close")]);
  for (const { file, qualified, line } of candidates) {
    for (const name of [`${file}::${qualified}`, `${file}:${line}`])
      expect(await text("read", name)).toContain(`${qualified} ${file}:${line}\n`);
  }
  expect(await text("who-calls", "backOf")).toBe("Nothing is defined as backOf. Near names:\nbackoff src/retry.ts:2");
  expect(await text("who-calls", "gone.ts::backoff")).toContain("No source file matches");
});

test("a long list is cut and counted, and JSON that has to fit stays JSON", async () => {
  const callers = Array.from({ length: 300 }, (_, index) => `def caller${index}(): hub()`);
  const { text, json } = indexed({ "a.py": ["def hub(): pass", ...callers].join("\n") });
  expect(await text("who-calls", "hub")).toMatch(/\n\[260 more; --all shows them\]$/);
  expect((await json("who-calls", "hub", { all: true })).results).toHaveLength(300);
  const fitted = await text("who-calls", "hub", { all: true, json: true, maxJsonBytes: 5000 });
  expect(fitted.length).toBeLessThan(5000);
  expect(JSON.parse(fitted).results.length + JSON.parse(fitted).more).toBe(300);
});

test("once the folders are watched, new, moved, ignored and unignored files are still noticed", async () => {
  const { path, write, callers } = indexed({
    "a.py": "def hub(): pass",
    ".gitignore": "*.log\nout/\n",
    "logs/x.log": "",
    "out/o.py": "",
  });
  mkdirSync(path("empty/deeper"), { recursive: true });
  const user = (name) => `from a import hub\ndef ${name}(): hub()`;
  const after = async (change) => {
    // Longer than a change counts as too recent to trust. The second question then starts the watch.
    await sleep(60);
    await callers("hub");
    await callers("hub");
    change();
    return (await callers("hub")).join(" ");
  };
  expect(await after(() => write({ "empty/deeper/b.py": user("b"), "out/o.py": user("o") }))).toBe("b");
  expect(await after(() => write({ "logs/c.py": user("c") }))).toBe("b c");
  expect(await after(() => write({ ".gitignore": "logs/\n" }))).toBe("b o");
  expect(await after(() => renameSync(path("empty"), path("logs/empty")))).toBe("o");
});

test("a file is noticed in the last of many empty folders, and so is a change to what a tsconfig.json extends", async () => {
  const paths = (to) =>
    JSON.stringify({ compilerOptions: { paths: { lib: [`../${to}`], odd: [{ toString: 1 }, null] } } });
  const { path, write, callers } = indexed({
    ".gitignore": ".made/\n",
    "tsconfig.json": '{ "extends": ["./gone.json", "./.made/base.json"] }',
    ".made/base.json": paths("one"),
    "one.ts": "export function hub() {}",
    "two.ts": "export function hub() {}",
    "a.ts": 'import { hub } from "lib"; import { hub as odd } from "odd"; function user() { hub(); odd(); }',
  });
  for (let at = 100; at < 400; at++) mkdirSync(path(`empty/${at}`), { recursive: true });
  await sleep(60);
  expect([await callers("one.ts::hub"), await callers("two.ts::hub")]).toEqual([["user"], []]);
  write({ ".made/base.json": paths("two") });
  expect([await callers("one.ts::hub"), await callers("two.ts::hub")]).toEqual([[], ["user"]]);
  write({ "empty/399/b.ts": 'import { hub } from "lib"; function late() { hub(); }' });
  expect(await callers("two.ts::hub")).toEqual(["late", "user"]);
});

test("answers are the same once so many names were looked up that the files are sieved", async () => {
  const file = (at) => [`m${at}.py`, `from m${at + 1} import f${at + 1}\ndef f${at}(): f${at + 1}()`];
  const { callers } = indexed(Object.fromEntries(Array.from({ length: 64 }, (_, at) => file(at))));
  for (let at = 1; at < 64; at++) expect(await callers(`f${at}`)).toEqual([`f${at - 1}`]);
});

test("one caller's many calls are counted, and JSON that has to fit gives the start of a long definition", async () => {
  const { text, json } = indexed({ "a.py": `def hub(): pass\ndef busy():\n${"  hub()\n".repeat(3000)}` });
  expect(await text("who-calls", "hub")).toMatch(/^busy a\.py:3 \(also 4, .*, 14 and 2988 more\)$/);
  expect((await text("who-calls", "hub", { code: true })).split("\n")).toHaveLength(13);
  expect(await json("who-calls", "hub")).toMatchObject({ more: 2988 });
  expect((await json("who-calls", "hub", { all: true })).results).toHaveLength(3000);
  const [{ code }] = (await json("read", "busy", { maxJsonBytes: 5000 })).results;
  expect(code).toMatch(/^2\tdef busy.*\[rest: read a\.py --lines \d+:3002\]$/s);
});

test("every name that an outline prints picks its definition", async () => {
  const { names } = indexed({
    "a.js": 'class K {\n#own() {}\n"a.b"() {}\n[Symbol.iterator]() {}\n}',
    "a.rb": "class R\ndef [](i); end\ndef []=(i, v); end\ndef <=>(o); end\ndef ok?; end\nend",
    "a.cpp": "struct V {\nint operator()() {}\nV* operator->() {}\nint operator[](int i) {}\n~V() {}\n};",
  });
  const all = [
    ...(await names("outline", "a.js")),
    ...(await names("outline", "a.rb")),
    ...(await names("outline", "a.cpp")),
  ];
  expect(all).toHaveLength(14);
  for (const name of all) expect(await names("read", name)).toEqual([name]);
});

test("a name may be written as its language writes it, and a long comment does not crowd out the code", async () => {
  const { names, text } = indexed({
    "a.go": "package web\ntype Context struct{}\nfunc (c *Context) Send() {}",
    "Box.java": `${"// more\n".repeat(100)}class Box<T> {\nvoid put(T one) {}\n}`,
  });
  for (const name of ["web.Context.Send", "web.(*Context).Send"])
    expect(await names("read", name)).toEqual(["Context.Send"]);
  for (const name of ["Box<T>.put", "Box#put(java.lang.Object[])"])
    expect(await names("read", name)).toEqual(["Box.put"]);
  expect(await text("brief", "Box")).toContain(
    "20\t// more\n[rest: read Box.java --lines 21:100]\n101\tclass Box<T> {",
  );
});

describe("odd files", () => {
  const source = "function alpha() {}\n\nfunction café() { alpha() }\n";
  test("a BOM, CRLF, UTF-16, Latin-1 and a strange name change nothing", async () => {
    const files = {
      "bom.js": `\ufeff${source.replaceAll("\n", "\r\n")}`,
      "wide.js": Buffer.from(`\ufeff${source}`, "utf16le"),
      "big-endian.js": Buffer.from(`\ufeff${source}`, "utf16le").swap16(),
      "latin.js": Buffer.from(`${source.replace("\n\n", "\n// é\n")}`.replace("café", "cafe"), "latin1"),
      "😀 a\nb.js": source,
    };
    const { json } = indexed(files);
    for (const file of Object.keys(files)) {
      expect((await json("who-calls", `${file}::alpha`)).results).toMatchObject([
        { name: expect.stringMatching(/^caf[eé]$/), file, line: 3 },
      ]);
    }
  });

  test("generated, minified, binary, huge and broken files are skipped or partly read, and counted", async () => {
    const { json, text, callers, names } = indexed({
      "lib.js": "function alpha() {}",
      "broken.js": "function before() { alpha() }\n)))) @@ {{\n",
      "made.js": "// Code generated by a tool. DO NOT EDIT.\nfunction made() { alpha() }",
      "bundle.js": "function a(){alpha()};".repeat(500),
      "blob.js": "alpha()\0\x01",
      "huge.js": "alpha();\n".repeat(300_000),
      "node_modules/x/index.js": "function alpha() {}",
    });
    expect(await callers("alpha")).toEqual(["before?"]);
    expect(await names("search-symbols", "made")).toEqual(["made"]);
    expect((await json("outline", "")).skipped).toEqual({
      "partly parsed": 1,
      generated: 1,
      minified: 1,
      binary: 1,
      "too large": 1,
    });
    expect(await text("who-calls", "alpha")).toContain(
      "[files not searched: 1 binary, 1 minified, 1 too large, 1 generated]",
    );
  });

  test("definitions nested thousands deep, and names of any length, get short answers", async () => {
    const { text, callers } = indexed({
      "deep.js": `function hub() {}\n${"function f() {\n".repeat(8000)}hub();\n${"}\n".repeat(8000)}`,
      "long.js": [200, 100_000].map((length) => `function ${"a".repeat(length)}() {}\n`).join(""),
    });
    expect(await callers("hub")).toEqual([Array(40).fill("f").join(".")]);
    expect((await text("search-symbols", "aaa")).length).toBeLessThan(500);
    expect(await text("search-symbols", `${"a*".repeat(20)}b`)).toMatch(/^No definition matches/);
    expect(await text("brief", "long.js:9")).toBe("Line 9 of long.js is in no definition. outline gives their lines.");
  });

  test("cycles, deep nesting and long chains end", async () => {
    const { callers } = indexed({
      "a.ts": 'export * from "./b"; export class A extends B {} export type T = U; type U = T;',
      "b.ts": `export * from "./a"; import { A, T, gone } from "./a"; export class B extends A { ping() {} }
function cyclic(t: T) { gone(); const x = y.z, y = x.z; t.a.b(); new A().none(); new B().ping() }
function deep() { ${"(\n".repeat(3000)} new B().ping() ${")\n".repeat(3000)} }
function long() { q${".r()\n".repeat(5000)}; new B().ping() }`,
    });
    expect(await callers("ping")).toEqual(["cyclic", "deep", "long"]);
  });
});
