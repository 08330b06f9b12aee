import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openRepository } from "../../src/git/repository.ts";
import { chooseLent } from "../../src/lending/choose.ts";
import { env, folderWith, sh } from "./folders.js";

function checkout(ignored, files, more = {}) {
  const root = folderWith({ ".gitignore": ignored, ...Object.fromEntries(files.map((name) => [name, ""])), ...more });
  sh(root, "git init -q");
  return root;
}
const lentIn = async (root) => (await chooseLent(await openRepository(root, env))).paths;

test("ignored dependency folders are lent at any depth, and nothing else that is ignored", async () => {
  const lent = [".venv", "api/venv", "node_modules", "packages/a/node_modules", "vendor"];
  const files = [...lent.map((folder) => `${folder}/x/f`), ".env", "dist/app.js", "target/debug/app", "api/app.py"];
  const root = checkout("node_modules/\n.venv\nvenv\n/vendor\n.env\ndist\ntarget\n", files);
  expect(await lentIn(root)).toEqual(lent);
});

test("a virtualenv that ignores itself is lent whole", async () => {
  expect(await lentIn(checkout("", [".venv/bin/python"], { ".venv/.gitignore": "*\n" }))).toEqual([".venv"]);
});

test("of a vendor folder that is not ignored, only the ignored part is lent", async () => {
  const root = checkout("vendor/bundle\n.env\n", ["vendor/bundle/gem.rb", "vendor/.env", "lib/vendor/own.js"]);
  expect(await lentIn(root)).toEqual(["vendor/bundle"]);
});

test(".worktreeinclude adds what it matches, if that is ignored", async () => {
  const files = [".env", ".env.production", "config/local.json", "data/a.csv", "data/b.bin", "notes.txt", "gen/x/y"];
  const root = checkout(".env*\nconfig/local.json\ndata\ngen/x\n", files, {
    ".worktreeinclude": "# for tests\n.env*\n!.env.production\nlocal.json\n*.csv\nnotes.txt\ngen/\n",
  });
  expect(await lentIn(root)).toEqual([".env", "config/local.json", "data/a.csv", "gen/x"]);
});

test(".worktreeinclude works with a BOM, CRLF, stray spaces and a leading ./", async () => {
  const root = checkout("*.env\n", ["a.env", "b.env", "c.env"], {
    ".worktreeinclude": "\ufeffa.env \r\n  ./b.env\r\n",
  });
  expect(await lentIn(root)).toEqual(["a.env", "b.env"]);
});

test.each(["../secrets", "a/../../b", "~/.ssh", ".."])("the pattern %s is refused with its line", async (pattern) => {
  const root = checkout("", [], { ".worktreeinclude": `.env\n${pattern}\n` });
  await expect(lentIn(root)).rejects.toThrow(`points outside the repository in line 2: ${pattern}`);
});

test("a .worktreeinclude that is a link out of the repository, a FIFO or huge is refused", async () => {
  const [linked, fifo] = [checkout("", []), checkout("", [])];
  symlinkSync(join(folderWith({ list: ".env" }), "list"), join(linked, ".worktreeinclude"));
  await expect(lentIn(linked)).rejects.toThrow("outside the repository");
  sh(fifo, "mkfifo .worktreeinclude");
  await expect(lentIn(fifo)).rejects.toThrow("not a text file");
  await expect(lentIn(checkout("", [], { ".worktreeinclude": "x\n".repeat(40_000) }))).rejects.toThrow("64 KB");
});

test("each ecosystem's convention is lent, and the other ignored paths are listed as absent", async () => {
  const lent = [".bundle", ".pnp.cjs", ".yarn/cache", "Gemfile.lock", "app/deps", "env3", "infra/.terraform/providers"];
  const files = [
    ...[".bundle/config", ".pnp.cjs", ".yarn/cache/a.zip", ".yarn/patches/a.patch", "Gemfile.lock", "ios/Pods/A/a.h"],
    ...["app/deps/a/a.ex", "app/mix.exs", "deps/notes", "env3/pyvenv.cfg", ".env", "ios/Podfile", "infra/main.tf"],
    ...["infra/.terraform/providers/p", "infra/.terraform/terraform.tfstate"],
  ];
  const root = checkout(
    ".bundle\n.pnp.*\n.yarn/*\n!.yarn/patches\n*.lock\nPods\ndeps\nenv3\n.env\n.terraform\n",
    files,
  );
  const { paths, absent } = await chooseLent(await openRepository(root, env));
  expect([paths, absent]).toEqual([
    [...lent, "ios/Pods"],
    [".env", "deps"],
  ]);
});
