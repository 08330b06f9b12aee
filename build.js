// Bundles the product into dist/ and compiles the sandbox launcher.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { Script } from "node:vm";

process.chdir(import.meta.dirname);

/** Each file of dist/ and the module that it starts from. */
const entries = {
  proffer: "src/cli/start.ts",
  main: "src/cli/main.ts",
  action: "src/headless/action-main.ts",
  "tool-process": "src/tools/process-start.ts",
  tools: "src/tools/process-main.ts",
  "server-process": "src/tools/background/server-main.ts",
  "index-process": "src/code-index/process-main.ts",
  "index-worker": "src/code-index/parse/worker.ts",
  library: "src/library/index.ts",
};
const protocolSdks = Object.fromEntries(
  ["acp", "mcp", "mcp-client", "other-agents/acp-client"].map((folder) => [
    `vendor-${basename(folder)}`,
    `src/${folder}/sdk.ts`,
  ]),
);

const external = Object.keys(JSON.parse(fs.readFileSync("package.json", "utf8")).dependencies);

/** A package that the source loads with `import()` becomes a file of its own, which a plain run never reads. */
const lazyPackages = [
  ...new Set(
    fs
      .readdirSync("src", { recursive: true })
      .filter((name) => name.endsWith(".ts") && !name.startsWith("dashboard/page/"))
      .flatMap((name) => [...fs.readFileSync(join("src", name), "utf8").matchAll(/\bimport\("([^.":][^":]*)"\)/g)])
      .map(([, name]) => name),
  ),
  // Only the UI imports these, and it is itself loaded with `import()`.
  ...["blessed", "fuzzysort", "marked"],
].filter((name) => !external.includes(name));

/** Files and folders to copy, by their place in dist/. */
const assets = {
  "xterm-256color": "node_modules/blessed/usr/xterm-256color",
  queries: "src/code-index/queries",
  "grammars/web-tree-sitter.wasm": "node_modules/web-tree-sitter/web-tree-sitter.wasm",
  "grammars/LICENSE": "node_modules/@vscode/tree-sitter-wasm/LICENSE",
  ...Object.fromEntries(
    ["c-sharp", "cpp", "go", "java", "javascript", "php", "python", "ruby", "rust", "tsx", "typescript"].map((name) => [
      `grammars/tree-sitter-${name}.wasm`,
      `node_modules/@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`,
    ]),
  ),
};

// `npm install -g git+…` runs `prepare` without the dev dependencies.
if (process.argv.includes("--install-missing") && !fs.existsSync("node_modules/esbuild")) {
  const flags = ["--global=false", "--prefix", ".", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", ["ci", ...flags], { stdio: ["ignore", 2, 2] });
}
const { build } = await import("esbuild");
const { buildPage } = await import("./build-page.js");

const vendorName = (name) => `vendor-${name.replace(/\W+/g, "-").replace(/^-/, "")}`;
/** `import()` of a CommonJS file gives `module.exports` as the default, so the package's own default goes there. */
const vendorSource = (name) => `
  const all = require(${JSON.stringify(name)});
  module.exports = all.__esModule && all.default ? all.default : all;
  for (const key in all) if (!(key in module.exports)) module.exports[key] = all[key];`;
const separateLazyPackages = {
  name: "lazy packages",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^[^.]/ }, ({ path }) =>
      lazyPackages.includes(path) ? { path: `./${vendorName(path)}.cjs`, external: true } : undefined,
    ),
};

/** An sdk.ts re-exports what its folder needs from a package, and is bundled as a separate entry. */
const separateSdks = {
  name: "sdk files",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\.\/sdk\.ts$/ }, ({ resolveDir }) => ({
      path: `./vendor-${basename(resolveDir)}.cjs`,
      external: true,
    })),
};

/** The dashboard's web application is a separate entry too, since it needs Node's own Request and Response. */
const separateDashboard = {
  name: "dashboard",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\.\/server\.ts$/ }, ({ resolveDir }) =>
      basename(resolveDir) === "dashboard" ? { path: "./dashboard.cjs", external: true } : undefined,
    ),
};

/** zod keeps its locale on globalThis, where the library would change it for the program that imports it. */
const withoutGlobals = {
  name: "without globals",
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod\/v4\/core\/(core|registries)\.js$/ }, ({ path }) => ({
      contents: `const globalThis = {};\n${fs.readFileSync(path, "utf8")}`,
    })),
};

/** blessed loads its widgets by computed names, which cannot be bundled. The UI needs only the screen. */
const screenOnly = {
  name: "blessed's screen",
  setup: (bundler) =>
    bundler.onLoad({ filter: /blessed\/lib\/widget\.js$/ }, () => ({
      contents: 'exports.screen = require("./widgets/screen");',
    })),
};

const common = {
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  minify: true,
  lineLimit: 200,
  mainFields: ["module", "main"],
  metafile: true,
  platform: "node",
  format: "cjs",
  target: "node20.19",
  legalComments: "none",
  external,
  supported: { "dynamic-import": false },
  define: { "import.meta.dirname": "__dirname", "import.meta.url": "__fileUrl" },
  logLevel: "warning",
};

/** Even a check for one of Node's classes would load it. */
const withFetchClasses = {
  inject: ["src/model/fetch-classes.ts"],
  define: { ...common.define, "globalThis.Headers": "undefined", "globalThis.ReadableStream": "undefined" },
};

function licencesOf(bundles) {
  const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  return [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(fs.readFileSync(join(folder, "package.json"), "utf8"));
    const file = fs.readdirSync(folder).find((one) => /^licen[cs]e/i.test(one));
    return `${name} ${version} (${license})\n\n${file ? fs.readFileSync(join(folder, file), "utf8") : ""}`;
  });
}

fs.rmSync("dist", { recursive: true, force: true });
const bundles = await Promise.all([
  build({
    ...common,
    ...withFetchClasses,
    entryPoints: entries,
    plugins: [separateLazyPackages, separateSdks, separateDashboard, withoutGlobals],
  }),
  build({
    ...common,
    entryPoints: { dashboard: "src/dashboard/server.ts" },
    plugins: [separateLazyPackages, separateSdks, withoutGlobals],
  }),
  buildPage(),
  build({ ...common, entryPoints: protocolSdks, plugins: [separateLazyPackages, withoutGlobals] }),
  ...lazyPackages.map((name) =>
    build({
      ...common,
      outdir: undefined,
      ...(name === "openai" && withFetchClasses),
      banner: { js: '"use strict"; const __fileUrl = require("node:url").pathToFileURL(__filename).href;' },
      outfile: `dist/${vendorName(name)}.cjs`,
      stdin: { contents: vendorSource(name), resolveDir: "." },
      plugins: [screenOnly],
    }),
  ),
]);
fs.writeFileSync("dist/LICENSES.txt", licencesOf(bundles).join("\n\n----\n\n"));
for (const [to, from] of Object.entries(assets)) {
  fs.mkdirSync(dirname(join("dist", to)), { recursive: true });
  fs.cpSync(from, join("dist", to), { recursive: true });
}
const declarations = ["src/library/proffer.d.ts", "src/customising/extension-api.ts"];
fs.writeFileSync("dist/library.d.cts", declarations.map((file) => fs.readFileSync(file, "utf8")).join("\n"));
fs.chmodSync("dist/proffer.cjs", 0o755);

// src/base/cached-bundle.ts loads these. esbuild escapes all that is not ASCII, except in regular expressions.
for (const file of ["dist/main.cjs", "dist/tools.cjs"]) {
  const ascii = fs
    .readFileSync(file, "utf8")
    .replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const wrapped = `(function (module, exports, require, __dirname, __filename) {${ascii}\n})`;
  fs.writeFileSync(file, wrapped);
  fs.writeFileSync(`${file}.cache`, new Script(wrapped).createCachedData());
}

if (process.platform === "linux") {
  const launcher = `native-sandbox/build/proffer-launcher-${process.platform}-${process.arch}`;
  execFileSync("sh", ["native-sandbox/build.sh", launcher], { stdio: "inherit" });
}

// Where no run can be made, as without a sandbox, the untrained cache only makes the start slower.
await import("./test/support/train-cache.js")
  .then(async ({ trainCache }) => fs.writeFileSync("dist/main.cjs.cache", await trainCache()))
  .catch((error) => console.error(`The code cache is left untrained: ${error.message.trim()}`));
