// Comparisons of the product with the model.
import assert from "node:assert/strict";
import { filesFrom, same } from "./files.js";

export function expectSame(what, actual, expected) {
  assert.ok(same(actual, expected), `${what}: is ${JSON.stringify(actual)}, should be ${JSON.stringify(expected)}`);
}

function checkMessage(what, text, { subject, body, verdict, verify }) {
  if (subject !== undefined) expectSame(`${what}'s subject`, text.split("\n")[0], subject);
  if (body !== undefined) expectSame(`${what}'s body`, text.match(/^Details .*/gm), [body]);
  if (verdict !== undefined) expectSame(`${what}'s verdict`, text.match(/(?<=^Status: ).*/gm), [verdict]);
  if (verify !== undefined) expectSame(`${what}'s check`, text.match(/^Proffer-Verify: (.*)/m)?.[1] ?? null, verify);
}

/** What must hold after every step. */
export function checkState({ model, product }) {
  expectSame("the checkout", product.checkout(), model.checkout);
  expectSame("what the gateway rejected", product.world.gateway.rejections, []);
  const found = product.proposals();
  for (const proposal of model.proposals) {
    const { run, baseline, files, changed, message } = proposal;
    const what = proposal === model.standing ? "the proposal" : "an earlier proposal";
    const { message: text, ...changes } = found[product.runIds[run]] ?? {};
    const touched = (side) => filesFrom((name) => changed.includes(name) && side[name]);
    expectSame(`${what}'s changes`, changes, { before: touched(baseline), after: touched(files) });
    checkMessage(what, text, message);
    delete found[product.runIds[run]];
  }
  expectSame("the proposals that should not exist", Object.values(found), []);
}

/** What the agent was given at the start of a prompt. The model is still as it was before that prompt. */
export function checkWhatAgentSaw(model, text, { request, files }) {
  expectSame("the agent's files", files, model.agent);
  expectSame("the model's name", request.body.model, model.modelName);
  const prompts = request.said.filter((said) => /^Prompt \d+\.$/.test(said));
  expectSame("the conversation", prompts, [...model.branch.map((prompt) => prompt.text), text]);
  const { subject } = model.message;
  if (subject) {
    const told = request.said.some((said) => said.includes(subject));
    assert.ok(told, `the standing message: the request does not show "${subject}"`);
  }
}

/** The product names the present run. Its id must be new exactly if the model has taken a snapshot. */
export function checkRunId({ model, product }, id) {
  const { runIds } = product;
  const isNew = !runIds.includes(id);
  expectSame("whether a snapshot was taken", isNew, runIds[model.run] === undefined);
  runIds[model.run] ??= id;
  expectSame("the run id", id, runIds[model.run]);
}
