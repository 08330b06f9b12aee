import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readYaml, runAction } from "../forge/runner.js";
import { bash, done, projectRoot, world } from "../support/index.js";
import { program } from "./tools.js";

const read = (path) => readFileSync(join(projectRoot, path), "utf8");
const workflows = readdirSync(join(projectRoot, "docs/workflows")).filter((name) => name !== "gitlab-ci.yml");

/** As a local action, its inputs and outputs are checked too. */
async function lint(workflow) {
  const local = workflow.replace("OWNER/proffer@COMMIT", "./action");
  const w = await world({ files: { "action/action.yml": read("action.yml"), ".github/workflows/one.yml": local } });
  const args = ["-no-color", "-pyflakes=", `-shellcheck=${program("shellcheck")}`];
  return spawnSync(program("actionlint"), args, { cwd: w.repo, encoding: "utf8" });
}

test.each(workflows)("actionlint accepts %s, and would notice an input that the action lacks", async (name) => {
  const workflow = read(`docs/workflows/${name}`);
  expect(await lint(workflow)).toMatchObject({ status: 0, stdout: "" });
  expect((await lint(workflow.replace("verify:", "check:"))).stdout).toContain('input "check" is not defined');
});

test.each([
  ["action.yml", "github-actions"],
  ["docs/workflows/gitlab-ci.yml", "gitlab-ci"],
])("%s fits the schema for %s", (path, schema) => {
  const args = ["--builtin-schema", `vendor.${schema}`, join(projectRoot, path)];
  const { status, stdout } = spawnSync(program("check-jsonschema"), args, { encoding: "utf8" });
  expect(status, stdout).toBe(0);
});

test("the action builds itself from the bare sources that a runner downloads", async () => {
  // The package manager needs its usual settings and cache, so this one step is not sealed.
  const w = await world();
  const sources = join(w.dir, "action");
  for (const name of [
    "package.json",
    "package-lock.json",
    ".npmrc",
    "build.js",
    "build-page.js",
    "tsconfig.json",
    "src",
    "native-sandbox",
  ]) {
    cpSync(join(projectRoot, name), join(sources, name), {
      recursive: true,
      filter: (path) => !path.endsWith("/build"),
    });
  }
  const { run } = readYaml("action.yml").runs.steps[0];
  const built = spawnSync("bash", ["-ec", run], {
    env: { ...process.env, GITHUB_ACTION_PATH: sources },
    encoding: "utf8",
  });
  expect(built.status, built.stdout + built.stderr).toBe(0);
  w.gateway.script = [bash("echo 1 > b"), done()];
  const { outputs } = await runAction(w, { task: "Task", publish: "none" }, sources);
  expect(outputs).toMatchObject({ status: "proposal", ref: w.proposals()[0], url: "" });
});
