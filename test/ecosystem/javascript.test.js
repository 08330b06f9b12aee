import { describeProject } from "./project.js";

const json = (value) => JSON.stringify({ version: "1.0.0", type: "module", ...value });
const packages = (range) => ({
  ".gitignore": "node_modules/\n",
  "packages/sum/package.json": json({ name: "sum", main: "index.js" }),
  "packages/sum/index.js": "export const sum = (a, b) => a + b;\n",
  "packages/app/package.json": json({ name: "app", dependencies: { sum: range } }),
  "packages/app/app.test.js": `import { sum } from "sum";
import { expect, test } from "vitest";
test("adds", () => expect(sum(3, 2)).toBe(5));
`,
});
const root = { name: "root", private: true, scripts: { test: "vitest run" }, devDependencies: { vitest: "^4.1.0" } };
const broken = { source: "packages/sum/index.js", failure: /expected 1 to be 5/ };

describeProject("npm workspaces with vitest", {
  files: { ...packages("*"), "package.json": json({ ...root, workspaces: ["packages/*"] }) },
  install: "npm install --no-audit",
  check: "npm test",
  ...broken,
  more: { reinstalls: "rm -rf node_modules && npm install --no-audit" },
});

describeProject("a pnpm workspace", {
  files: { ...packages("workspace:*"), "package.json": json(root), "pnpm-workspace.yaml": "packages: [packages/*]\n" },
  install: "pnpm install",
  check: "pnpm test",
  ...broken,
  more: {
    installs: "pnpm install",
    adds: "pnpm add -w is-number && git checkout .",
    reinstalls: "rm -rf node_modules packages/*/node_modules && pnpm install",
  },
});

/** A workspace whose test needs one package of its own and one from the registry. `runner` is where `test` comes from. */
const smallWorkspace = (runner, script) => ({
  "package.json": JSON.stringify({
    name: "root",
    private: true,
    workspaces: ["packages/*"],
    scripts: { test: script },
    dependencies: { sum: "workspace:*", "is-number": "7.0.0", "acorn-jsx": "5.3.2", acorn: "8.14.0" },
  }),
  "packages/sum/package.json": JSON.stringify({ name: "sum", version: "1.0.0" }),
  "packages/sum/index.js": "exports.sum = (a, b) => a + b;\n",
  "sum.test.js": `const assert = require("node:assert");
require("${runner}").test("adds", () => {
  // This package has a peer, so Yarn gives it a virtual path.
  require("acorn-jsx");
  const found = require("sum").sum(3, 2);
  assert(require("is-number")(found) && found === 5, "got " + found);
});
`,
});

for (const linker of ["pnp", "node-modules"]) {
  describeProject(`Yarn with the ${linker} linker and a token in .yarnrc.yml`, {
    files: {
      ...smallWorkspace("node:test", "node --test"),
      ".gitignore": "node_modules/\n.pnp.*\n.yarn/\n",
      // Yarn refuses to start if a variable that this file names is not set. No package of the scope is ever asked for.
      ".yarnrc.yml": `nodeLinker: ${linker}
npmRegistryServer: https://registry.npmjs.org
npmScopes:
  internal:
    npmAuthToken: "\${NPM_TOKEN}"
`,
    },
    env: () => ({ NPM_TOKEN: "dummy-registry-token" }),
    install: "yarn install",
    check: "yarn test",
    source: "packages/sum/index.js",
    failure: /got 1/,
    more: {
      lacksToken: "! { env; yarn config get npmScopes --no-redacted; } | grep 'dummy-registry-[t]oken'",
      adds: "yarn add ms@2.1.3 && yarn node -e 'require(\"ms\")' && yarn remove ms && git checkout .",
    },
  });
}

describeProject("Bun", {
  files: { ...smallWorkspace("bun:test", "bun test"), ".gitignore": "node_modules/\n" },
  install: "bun install",
  check: "bun run test",
  source: "packages/sum/index.js",
  failure: /got 1/,
  more: {
    adds: "bun add ms@2.1.3 && bun -e 'require(\"ms\")' && git checkout .",
    reinstalls: "rm -rf node_modules && bun install",
  },
});
