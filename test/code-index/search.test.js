import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { call, done, world } from "../support/index.js";
import { indexed } from "./harness.js";

const project = {
  "docs/guide.md":
    "# Guide\n\nWelcome.\n\n## Proxies\n\n```sh\n# not a heading\n```\nA tunnel needs a certificate.\n\n## Other\n",
  "docs/old.rst": "Intro\n=====\n\nHello.\n\nColours\n-------\n\nThe palette is dark.\n",
  "pyproject.toml": '[project]\nname = "x"\n\n# Keeps the linter quiet.\n[tool.ruff]\nline-length = 99\n',
  ".github/workflows/ci.yml": "on: push\njobs:\n  publish:\n    steps:\n      - run: twine upload\n",
  Makefile: "all:\n\ttrue\n\ncoverage:\n\tgcov main\n",
  "src/net/tunnel.py": "def dig():\n    return certificate\n",
};

test.each([
  ["tunnel needs a certificate", "Proxies docs/guide.md:5 - A tunnel needs a certificate."],
  ["dark palette", "Colours docs/old.rst:6 - The palette is dark."],
  ["quiet linter", "tool.ruff pyproject.toml:5 - # Keeps the linter quiet."],
  ["upload with twine", "publish .github/workflows/ci.yml:3 - - run: twine upload"],
  ["gcov", "coverage Makefile:4 - gcov main"],
])("%s is found in its section of a document", async (description, row) => {
  expect((await indexed(project).text("semantic-search", description)).split("\n")).toContain(row);
});

test("a section has its span in JSON, follows changes, and is no symbol", async () => {
  const { json, text, write, path } = indexed(project);
  expect((await json("semantic-search", "proxy")).results).toMatchObject([
    { name: "Proxies", kind: "section", file: "docs/guide.md", line: 5, end_line: 11 },
  ]);
  expect(await text("search-symbols", "Proxies")).toBe("No definition matches.");
  write({ "docs/guide.md": `# Long\n${"filler\n".repeat(100)}a zebra\n` });
  expect(await text("semantic-search", "zebra")).toBe("Long docs/guide.md:61 - a zebra");
  rmSync(path("docs/guide.md"));
  expect(await text("semantic-search", "zebra")).toContain("No definition or document");
});

test("lock files, credentials, test data, binaries and very large documents are not searched", async () => {
  const names = ["package-lock.json", ".env", ".npmrc", "testdata/a.json", "node_modules/a/README.md", "kept.txt"];
  const files = Object.fromEntries(names.map((name) => [name, "zebra\n"]));
  const { json } = indexed({ ...files, tool: "zebra\0", "big.txt": "zebra\n".repeat(100_000) });
  expect((await json("semantic-search", "zebra")).results.map(({ file }) => file)).toEqual(["kept.txt"]);
});

test("top-level code and the end of a long function are found", async () => {
  const { text } = indexed({
    "vite.config.ts": 'import { a } from "b";\n\nexport default a({\n  sourcemap: true,\n});\n',
    "long.py": `def long():\n${"    step(1)\n".repeat(600)}    zebra()\n`,
  });
  expect(await text("semantic-search", "sourcemap")).toBe("(top level) vite.config.ts:4 - sourcemap: true,");
  expect(await text("semantic-search", "zebra")).toMatch(/^long long.py:1/);
});

test("a whole name counts for more than its words, however it is spelt", async () => {
  const { json } = indexed({
    "a.py": "def one():\n    return age, max, sha1\n",
    "b.py": "def two():\n    return MAX_AGE, sha256\n",
  });
  for (const description of ["maxAge", "--max-age", "sha256"])
    expect((await json("semantic-search", description)).results[0].name).toBe("two");
});

test("a file with many hits leaves room for others", async () => {
  const many = Array.from({ length: 500 }, (_, at) => `def zebra_${at}(): pass\n`).join("");
  const { names } = indexed({ "a.py": many, "b.py": "def other():\n    return zebra\n" });
  expect(await names("semantic-search", "zebra")).toContain("other");
});

test("--in keeps a search to a folder or a file, as a command and in a run", async () => {
  const w = await world({ files: { ...project, "docs-old/a.md": "A tunnel.\n", "empty/a.png": "" } });
  const search = (folder, cwd) => w.proffer(["semantic-search", "tunnel", "--in", folder], { cwd });
  expect((await search("docs/")).stdout).toMatch(/^Proxies docs\/guide.md:5 .*\n$/);
  expect((await search("net/tunnel.py", "src")).stdout).toBe("dig src/net/tunnel.py:1 - def dig()\n");
  expect((await search("empty")).stdout).toContain("Nothing in empty is in the index");
  expect(await search("gone")).toMatchObject({ status: 2, stderr: expect.stringContaining("does not exist") });
  expect(await search(w.home)).toMatchObject({ status: 2, stderr: expect.stringContaining("outside") });
  const { results } = await w.run([call("semantic-search", "--in", "docs", "tunnel"), done()]);
  expect(results[0]).toMatch(/^Proxies docs\/guide.md:5 .*$/);
});
