// Enough of a CI runner to run action.yml and the documented workflows: their scripts, with a runner's variables.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parse } from "yaml";
import { projectRoot } from "../support/index.js";
import { token } from "./forge.js";

export const readYaml = (path) => parse(readFileSync(join(projectRoot, path), "utf8"));

export function runScript(w, script, env) {
  const args = ["--noprofile", "--norc", "-eo", "pipefail", "-c", script];
  return new Promise((resolve) => {
    const end = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, log: stdout + stderr });
    execFile("bash", args, { cwd: w.repo, env: { ...w.env, CI: "true", ...env } }, end).stdin.end();
  });
}

/** `context` is flat, as in `{ "github.sha": … }`. A name that it lacks is a mistake in the test or the file. */
function expand(text, context) {
  return String(text).replace(/\$\{\{ (.+?) \}\}/g, (_, name) => {
    if (!(name in context)) throw new Error(`The runner knows no ${name}`);
    return context[name];
  });
}

const expandAll = (values = {}, context) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, expand(value, context)]));

export async function runAction(w, given, actionPath = projectRoot) {
  const action = readYaml("action.yml");
  const temp = mkdtempSync(join(w.dir, "temp-"));
  const context = { "github.token": token };
  for (const name of Object.keys(given)) if (!action.inputs[name]) throw new Error(`There is no input ${name}`);
  for (const [name, input] of Object.entries(action.inputs)) {
    context[`inputs.${name}`] = given[name] ?? expand(input.default ?? "", context);
  }
  const [GITHUB_OUTPUT, GITHUB_STEP_SUMMARY] = [join(temp, "output"), join(temp, "summary")];
  const runner = { GITHUB_ACTIONS: "true", GITHUB_ACTION_PATH: actionPath, RUNNER_TEMP: temp, GITHUB_TOKEN: undefined };
  const ran = { status: 0, log: "" };
  for (const { id, run, env, with: upload } of action.runs.steps) {
    if (upload) {
      const { name, path } = expandAll(upload, context);
      if (path) ran.artifacts = { [name]: path };
      continue;
    }
    w.write({ [GITHUB_OUTPUT]: "" });
    const variables = { ...runner, GITHUB_OUTPUT, GITHUB_STEP_SUMMARY, ...expandAll(env, context) };
    const { status, log } = await runScript(w, expand(run, context), variables);
    Object.assign(ran, { status, log: ran.log + log });
    for (const [, name, value] of w.read(GITHUB_OUTPUT).matchAll(/^(.+?)=(.*)$/gm)) {
      context[`steps.${id}.outputs.${name}`] = value;
    }
    if (status !== 0 && id !== "publish") throw new Error(`A step failed before the last: ${log}`);
  }
  const outputs = Object.entries(action.outputs).map(([name, { value }]) => [name, expand(value, context)]);
  return { ...ran, outputs: Object.fromEntries(outputs), summary: w.read(GITHUB_STEP_SUMMARY) };
}

/** Runs every step of a job, whatever its `if`. The actions of others are played by a line of git or a copy. */
export async function runJob(w, job, given, branch) {
  const [temp, artifacts] = [mkdtempSync(join(w.dir, "temp-")), join(w.dir, "artifacts")];
  const context = { "github.token": token, "runner.temp": temp, ...given };
  mkdirSync(artifacts, { recursive: true });
  for (const { id, uses = "", run, env, ...step } of job.steps) {
    const inputs = expandAll(step.with, context);
    let ran = { status: 0 };
    if (run) ran = await runScript(w, expand(run, context), { RUNNER_TEMP: temp, ...expandAll(env, context) });
    else if (uses.includes("/proffer@")) ran = await runAction(w, inputs);
    else if (uses.includes("/upload-artifact@")) cpSync(inputs.path, join(artifacts, basename(inputs.path)));
    else if (uses.includes("/download-artifact@")) cpSync(artifacts, inputs.path, { recursive: true });
    else if (uses.includes("/checkout@")) {
      w.checkOutAsCi(branch);
      const header = `AUTHORIZATION: basic ${btoa(`x-access-token:${token}`)}`;
      if (inputs["persist-credentials"] !== "false") w.git("config", `http.${w.forge.url}/.extraheader`, header);
    } else throw new Error(`The runner cannot play ${uses}`);
    if (ran.status !== 0) throw new Error(`${uses || run} exited ${ran.status}: ${ran.log}`);
    for (const [name, value] of Object.entries(ran.outputs ?? {})) context[`steps.${id}.outputs.${name}`] = value;
  }
}
