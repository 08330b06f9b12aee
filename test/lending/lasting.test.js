// What the agent installs: it lasts for the session, and a pass that rests on an undeclared package says so.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { installCommands } from "../../src/lending/install-commands.ts";
import { linuxTiers } from "../sandbox/settings.js";
import { bash, call, done, world } from "../support/index.js";

const files = { ".gitignore": "node_modules\n", "package.json": '{"name":"app","version":"1.0.0"}\n' };
const lastWords = ({ requests }) => JSON.stringify(requests[0].body.messages.at(-1));

/** A project whose user has installed one package. `extra` and `other`, which needs `inner`, can be installed offline. */
async function project(options) {
  const w = await world({ files, ...options });
  const manifest = (name, more) => JSON.stringify({ name, version: "1.0.0", ...more });
  const feed = join(w.home, "feed");
  for (const name of ["old", "extra", "inner", "other"]) {
    const more = name === "other" ? { dependencies: { inner: `file:${feed}/inner-1.0.0.tgz` } } : {};
    w.write({ [`${feed}/${name}/package.json`]: manifest(name, more), [`${feed}/${name}/index.js`]: "" });
    w.sh(`tar czf ${name}-1.0.0.tgz ${name}`, { cwd: feed });
  }
  w.install = (name, flags = "") => `npm install --offline --no-audit ${flags} ${feed}/${name}-1.0.0.tgz`;
  w.sh(w.install("old"));
  w.commit();
  return w;
}

test.each(linuxTiers)(
  "in the %s tier, a package is still there after --continue, and in no other session",
  async (tier) => {
    const w = await project({ env: { PROFFER_SANDBOX: tier } });
    const before = w.fingerprint();
    const script = `printf '#!/bin/sh\\ncat %s/where\\n' "$PWD" >node_modules/tool.sh; mkdir -p node_modules/.bin`;
    await w.run([bash(`${w.install("extra")} && ${script} && mv node_modules/tool.sh node_modules/.bin/tool`), done()]);
    for (const word of ["second", "third"]) {
      const check = `echo ${word} >where; ls node_modules; sh node_modules/.bin/tool; git status --short`;
      const next = await w.run([bash(check), done()], { args: ["--continue"] });
      expect(next.results.at(-1)).toContain(`extra\nold\n${word}\n`);
      expect(next.results.at(-1)).not.toContain("node_modules");
      expect(lastWords(next)).not.toContain("gone");
    }
    expect((await w.run([bash("ls node_modules"), done()])).results).toEqual(["exit code 0\nold"]);
    expect(w.fingerprint()).toEqual(before);
  },
);

test("a folder of packages that only the agent made lasts too, also in a folder that is new", async () => {
  const w = await world({ files });
  await w.run([bash("mkdir -p web/node_modules/dep && echo {} >web/package.json"), done()]);
  const next = await w.run([bash("ls web/node_modules"), done()], { args: ["--continue"] });
  expect(next.results.at(-1)).toBe("exit code 0\ndep");
});

test.each([
  ["the user has installed since", (w) => w.sh(w.install("inner", "--no-save")), "inner\nold", /user has installed/],
  [
    "the quota has removed them",
    (w) => {
      const caches = join(w.data, "caches");
      for (const name of readdirSync(caches).filter((one) => one.startsWith("packages-")))
        rmSync(join(caches, name), { recursive: true });
    },
    "old",
    /packages that you installed in the project are gone/,
  ],
])("when %s, the model is told that its packages are gone", async (_, change, listed, told) => {
  const w = await project();
  await w.run([bash(w.install("extra")), done()]);
  change(w);
  const next = await w.run([bash("ls node_modules"), done()], { args: ["--continue"] });
  expect(next.results.at(-1)).toBe(`exit code 0\n${listed}`);
  expect(lastWords(next)).toMatch(told);
});

test("an undeclared package is an undelivered change, also in a later run, until it is declared", async () => {
  const w = await project();
  const args = ["--verify", `node -e 'require("extra")'`, "--apply"];
  const install = `${w.install("other")} && ${w.install("extra", "--no-save")}`;
  const first = await w.run([bash(install), done()], { args });
  expect(first.result).toMatchObject({ exit_code: 4, verify: { passed: true, undelivered: ["node_modules/extra"] } });
  const second = await w.run([call("write", "b.txt", "b"), done()], { args: ["--continue", ...args] });
  expect(second.result.verify.undelivered).toEqual(["node_modules/extra"]);
  const third = await w.run([bash(w.install("extra")), done()], { args: ["--continue", ...args] });
  expect(third.result).toMatchObject({ exit_code: 0, applied: true });
  expect(third.events.map(({ message }) => message).join("\n")).toContain("run: npm install");
});

test("what was installed for a manifest is no undelivered change once that is applied, but a later patch is", async () => {
  const w = await project();
  w.sh("git rm -q --cached package-lock.json && echo package-lock.json >>.gitignore && git commit -qam Unlock");
  const undeliveredAfter = async (command) =>
    (await w.run([bash(command), done()], { args: ["--continue", "--verify", "true"] })).result.verify.undelivered;
  await w.run([bash(`${w.install("extra")} && echo upgraded >node_modules/old/index.js`), done()], {
    args: ["--apply"],
  });
  expect(await undeliveredAfter("echo 1 >b.txt")).toBeUndefined();
  expect(await undeliveredAfter("echo | tee -a b.txt node_modules/old/package.json")).toEqual([
    "node_modules/old/package.json",
  ]);
  expect(await undeliveredAfter("echo 2 >b.txt")).toEqual(["node_modules/old/package.json"]);
  // Delivering a manifest of another ecosystem does not excuse the patch either, in that run or the next.
  for (const command of ["echo flask >requirements.txt", "echo again >b.txt"])
    expect(await undeliveredAfter(command)).toEqual(["node_modules/old/package.json"]);
  w.git("checkout", "-q", "package.json");
  expect(await undeliveredAfter("echo 3 >b.txt")).toContain("node_modules/old/index.js");
});

test("installing what is declared already is no undelivered change", async () => {
  const w = await project();
  w.sh(`${w.install("other")} && rm -r node_modules package-lock.json`);
  w.commit();
  const script = [bash("npm install --offline --no-package-lock && echo b >b.txt"), done()];
  const { result } = await w.run(script, { args: ["--verify", "test -d node_modules/inner"] });
  expect(result.verify).toEqual({ command: "test -d node_modules/inner", passed: true, exit_code: 0 });
});

test.each(linuxTiers)(
  "in the %s tier, undeclared Python packages count in a virtualenv and under HOME",
  async (tier) => {
    const w = await world({
      files: { ".gitignore": ".venv\n", "requirements.txt": "Web.Server[fast]>=1\n" },
      env: { PROFFER_SANDBOX: tier },
    });
    const site = "lib/python3.12/site-packages";
    w.write({ ".venv/pyvenv.cfg": "", [`.venv/${site}/own-1.dist-info/METADATA`]: "" });
    const install = (prefix, name, needs = "") =>
      `mkdir -p ${prefix}/${site}/${name}-1.dist-info && printf '${needs}' >${prefix}/${site}/${name}-1.dist-info/METADATA`;
    const needs =
      'Requires-Dist: h11\\nRequires-Dist: uv-loop; extra == "fast"\\nRequires-Dist: pytest; extra == "dev"';
    const commands = [
      install(".venv", "web_server", needs),
      ...["h11", "uv_loop", "pytest", "pip"].map((name) => install(".venv", name)),
      install("~/.local", "yaml"),
    ];
    const { result } = await w.run([bash(`${commands.join(" && ")} && echo b >b`), done()], {
      args: ["--verify", "true"],
    });
    expect(result.verify.undelivered).toEqual([
      `.venv/${site}/pytest-1.dist-info`,
      `~/.local/${site}/yaml-1.dist-info`,
    ]);
  },
);

test("what an installer records when it builds a Python project again is no undelivered change", async () => {
  const w = await world({ files: { ".gitignore": ".venv\n*.egg-info\n" } });
  const site = ".venv/lib/python3.12/site-packages";
  const records = ["RECORD", "METADATA", "uv_cache.json"].map((name) => `${site}/own-1.dist-info/${name}`);
  const code = [`${site}/dep.py`, `${site}/own-1.dist-info/entry_points.txt`];
  const rewritten = [...records, "own.egg-info/SOURCES.txt", ...code];
  w.write(Object.fromEntries([".venv/pyvenv.cfg", ...rewritten].map((path) => [path, "old\n"])));
  const script = [bash(`echo new | tee b ${rewritten.join(" ")}`), done()];
  expect((await w.run(script, { args: ["--verify", "true"] })).result.verify.undelivered).toEqual(code);
});

test.each(linuxTiers)(
  "in the %s tier, an editable install that is made again is no undelivered change",
  async (tier) => {
    const w = await world({ files: { ".gitignore": ".venv\n" }, env: { PROFFER_SANDBOX: tier } });
    const [same, other] = ["same", "other"].map((name) => `.venv/lib/python3.12/site-packages/${name}.pth`);
    w.write({ ".venv/pyvenv.cfg": "", [same]: `${w.repo}/src\n`, [other]: `${w.repo}/src\n` });
    const script = [bash(`echo "$PWD/src" >${same} && echo "$PWD/lib" >${other} && echo b >b`), done()];
    expect((await w.run(script, { args: ["--verify", "true"] })).result.verify.undelivered).toEqual([other]);
  },
);

test("apply names the install command of the package manager that is in use", async () => {
  const w = await world({ files: { "pnpm-lock.yaml": "", "web/package.json": "{}", "my api/uv.lock": "" } });
  const commandsFor = (...paths) => installCommands(w.repo, paths);
  expect(commandsFor("web/package.json", "pnpm-lock.yaml")).toEqual(["pnpm install"]);
  expect(commandsFor("my api/pyproject.toml")).toEqual(["(cd './my api' && uv sync)"]);
  expect(commandsFor("requirements-dev.txt", "Gemfile")).toEqual([
    "pip install -r requirements-dev.txt",
    "bundle install",
  ]);
  expect(commandsFor("Cargo.toml", "src/package.js")).toEqual([]);
  await w.run([call("write", "web/package.json", '{"private":true}'), done()]);
  expect((await w.proffer(["apply", "last"])).stdout).toContain("To install what it asks for, run: pnpm install");
});

test("a patched package, and one that only a script names, stay undelivered in a later run", async () => {
  const w = await project();
  w.sh("npm pkg set scripts.test=extra && git commit -qam Script");
  const args = ["--verify", "grep patched node_modules/old/index.js"];
  await w.run([bash(`${w.install("extra", "--no-save")} && echo patched >node_modules/old/index.js`), done()], {
    args,
  });
  const { result } = await w.run([call("write", "b.txt", "b"), done()], { args: ["--continue"] });
  expect(result.verify.undelivered).toEqual(["node_modules/extra", "node_modules/old/index.js"]);
});
