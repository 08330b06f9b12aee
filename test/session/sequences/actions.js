// Everything that can happen in a sequence. To add an action, add an entry to `actions`:
//   weight   how often it is drawn
//   when     whether it is possible in the model's present state; always, if left out
//   draw     its words, from the model and a source of random choices
//   run      does it to both the model and the product. It may return a word for how it went, which is counted.
// The checks that hold after every step are in checks.js.
import { until } from "../../support/world.js";
import { checkRunId, checkWhatAgentSaw, expectSame } from "./checks.js";
import { edited, filesFrom, merge, names, same } from "./files.js";

const checks = {
  always: { command: "true", passes: () => true },
  withoutC: { command: "test ! -e c", passes: (files) => !files.c },
};

const isLive = (model) => model.live;
const hasConversation = (model) => model.branch.length > 0;
const hasPending = ({ standing }) => standing && !standing.applied && !standing.dropped;
const earlierProposals = (model) => model.proposals.filter((one) => one !== model.standing && !one.applied);

/** A word that picks from a list. It wraps around, so that it still fits when shrinking has removed steps. */
const drawIndex = (list, random) => [String(random.below(list.length))];
const picked = (list, [index]) => list[Number(index) % list.length];

function drawEdits(files, random) {
  const chosen = new Set([random.of(names), ...(random.below(3) === 0 ? [random.of(names)] : [])]);
  return [...chosen].map((name) => name + random.of(files[name] ? ["0", "1", "2", "0", "-"] : ["0"]));
}

const drawAgentEdits = (model, random) => drawEdits(model.agent, random);

/** A session of `agent rpc` that never had a prompt is not kept, so the next command starts another. */
function ended({ model, product }) {
  model.live = false;
  if (model.prompts.length > 0) return;
  model.check = undefined;
  product.sessionId = undefined;
}

async function leave({ model, product }) {
  if (model.live) await product.leave();
  ended({ model, product });
}

async function serve(context, args = [], options = {}) {
  const { model, product } = context;
  await leave(context);
  const status = await product.serve(["--model", model.modelName, ...args], options);
  model.snapshot();
  model.live = true;
  checkRunId(context, status.run_id);
  // The new run may write its proposal at once. Otherwise the earlier one stands until the first prompt.
  if (status.proposal_ref?.endsWith(status.run_id)) model.save();
}

/**
 * What a prompt's edits lead to. Those that start with `+` are a background subagent's, and with the word `wait` its
 * parent waits for it. A file in which the two conflict stays the parent's.
 */
function planEdits({ model, number }, words) {
  const own = edited(
    model.agent,
    words.filter((word) => /^\w[\d-]$/.test(word)),
    `agent${number}`,
  );
  const delegated = words.flatMap((word) => (word.startsWith("+") ? word.slice(1) : []));
  if (delegated.length === 0) return { own, files: own, conflicts: [] };
  const subagent = { files: edited(model.agent, delegated, `subagent${number}`), waits: words.includes("wait") };
  return { own, subagent, ...merge(model.agent, subagent.files, own) };
}

/** A subagent whose changes conflict leaves a proposal with all of its files. Dropping that changes nothing else. */
async function dropSubagentsProposal({ model, product }, { subagent, conflicts }) {
  if (conflicts.length === 0) return;
  const [id, { after } = {}] = Object.entries(product.proposals()).find(([id]) => id.startsWith("child-")) ?? [];
  const differs = (name) => !same(subagent.files[name], model.baseline[name]);
  expectSame(
    "the subagent's proposal",
    after ?? {},
    filesFrom((name) => differs(name) && subagent.files[name]),
  );
  if (id) await product.command(["proposals", "drop", id]);
}

const drawDelegation = (model, random) => [
  ...drawAgentEdits(model, random),
  ...drawAgentEdits(model, random).map((edit) => `+${edit}`),
];

/** Sends a prompt to the served session, or runs `-p` if there is none. */
async function prompt(context, edits, verdict) {
  const { model, product, number } = context;
  if (model.live) model.catchUp();
  else model.snapshot();
  const text = `Prompt ${number}.`;
  const plan = planEdits(context, edits);
  const { own, files, subagent } = plan;
  const answer = { subject: `Answer ${number} of the model`, body: `Details ${number}.`, verdict };
  const report = `Title: ${answer.subject}\nStatus: ${verdict}\n${answer.body}`;
  const seen = product.script(text, model.agent, own, report, subagent);
  const result = model.live
    ? await product.request("send", { text, wait: true })
    : await product.promptOnce(text, ["--model", model.modelName]);
  expectSame("the prompt's answer", result.final_answer?.includes(answer.body), true);
  checkWhatAgentSaw(model, text, seen);
  checkRunId(context, result.run_id);
  const changes = !same(files, model.agent);
  if (changes) expectSame("the exit code", result.exit_code, model.check?.passes(files) === false ? 6 : 0);
  model.prompt(text, files, answer);
  model.save();
  expectSame("the result's ref", result.proposal_ref, model.standing ? `refs/proffer/agent/${result.run_id}` : null);
  await dropSubagentsProposal(context, plan);
  if (subagent) return plan.conflicts.length > 0 ? "with conflicts" : "merged";
  return model.live ? "served" : "with -p";
}

/** Sends a prompt, and returns once its edits are made and the model hangs. `result` resolves with the prompt. */
async function startPrompt(context, edits) {
  const { model, product, number } = context;
  model.catchUp();
  const text = `Prompt ${number}.`;
  const plan = planEdits(context, edits);
  const { own, files, subagent } = plan;
  const seen = product.script(text, model.agent, own, undefined, subagent);
  const result = product.request("send", { text, wait: true });
  result.catch(() => {});
  await until(() => seen.files && (!subagent || seen.subagentHasEdited));
  checkWhatAgentSaw(model, text, seen);
  checkRunId(context, (await product.request("status")).run_id);
  model.prompt(text, files);
  return { result, plan };
}

async function interrupt(context, edits) {
  const { result, plan } = await startPrompt(context, edits);
  await context.product.request("interrupt");
  expectSame("the exit code", (await result).exit_code, 130);
  context.model.save();
  await dropSubagentsProposal(context, plan);
}

/** Whether the user has changed a file of the pending proposal in a way of their own. */
const isDisputed = ({ standing, checkout }, name) =>
  [standing.baseline, standing.files].every((side) => !same(side[name], checkout[name]));

async function apply({ model, product }, proposal, ...flags) {
  const applies = model.apply(proposal);
  await product.command(["agent", "apply", product.runIds[proposal.run], ...flags], applies ? 0 : 4);
  return applies ? "written" : "refused";
}

async function drop({ model, product }, proposal) {
  model.drop(proposal);
  await product.command(["agent", "proposals", "drop", product.runIds[proposal.run]]);
}

export const actions = {
  prompt: {
    weight: 22,
    draw: drawAgentEdits,
    run: (context, edits) => prompt(context, edits, context.number % 4 === 0 ? "partial" : "done"),
  },
  question: { weight: 6, run: (context) => prompt(context, [], "blocked") },
  interruptedPrompt: { weight: 2, when: isLive, draw: drawAgentEdits, run: interrupt },
  backgroundDelegation: {
    weight: 6,
    draw: (model, random) => [...drawDelegation(model, random), ...random.of([[], ["wait"]])],
    run: (context, words) => prompt(context, words, "done"),
  },
  interruptedDelegation: { weight: 2, when: isLive, draw: drawDelegation, run: interrupt },
  killedPrompt: {
    weight: 3,
    when: isLive,
    draw: drawAgentEdits,
    async run(context, edits) {
      await startPrompt(context, edits);
      await context.product.kill();
      Object.assign(context.model, { live: false, unsaved: true });
    },
  },
  kill: {
    weight: 2,
    when: isLive,
    async run(context) {
      const { model, product } = context;
      await product.kill();
      ended(context);
      if (!model.standing || model.standing.run === model.run) return;
      // The run has only the changes of the standing proposal. A rescue may repeat that one, unless it was dropped.
      await product.collectGarbage();
      if (!model.standing.dropped && product.proposals()[product.runIds[model.run]]) model.save();
    },
  },
  gc: {
    weight: 15,
    when: (model) => model.unsaved,
    async run({ model, product }) {
      await product.collectGarbage();
      model.rescue();
    },
  },

  userEdit: {
    weight: 12,
    draw: (model, random) => drawEdits(model.checkout, random),
    run({ model, product, number }, edits) {
      const files = edited(model.checkout, edits, `user${number}`);
      product.writeCheckout(model.checkout, files);
      model.checkout = files;
    },
  },
  userCommit: { weight: 4, run: ({ product }) => void product.world.commit() },

  apply: { weight: 14, when: hasPending, run: (context) => apply(context, context.model.standing) },
  applyPart: {
    weight: 10,
    when: (model) =>
      hasPending(model) && !model.unsaved && model.standing.run === model.run && model.standing.changed.length > 1,
    draw: (model, random) => drawIndex(model.standing.changed, random),
    async run({ model, product }, words) {
      const { standing } = model;
      const rejected = picked(standing.changed, words);
      const applies = model.applyExcept(standing, rejected);
      await product.command(["apply", product.runIds[standing.run], "--except", rejected], applies ? 0 : 4);
      return applies ? "written" : "refused";
    },
  },
  applyAndCommit: {
    weight: 3,
    when: hasPending,
    async run({ model, product }) {
      const { world } = product;
      world.commit();
      const outcome = await apply({ model, product }, model.standing, "--commit");
      expectSame("what is uncommitted", world.git("status", "--short"), "");
      return outcome;
    },
  },
  /** The model does not change, since the session must go on as if nothing had been applied. */
  applyAndUndo: {
    weight: 3,
    when: (model) =>
      hasPending(model) &&
      model.standing.changed.every((name) => same(model.standing.baseline[name], model.checkout[name])),
    async run({ model, product }) {
      await product.command(["apply", product.runIds[model.standing.run]]);
      await product.command(["undo"]);
    },
  },
  resolve: {
    weight: 4,
    when: (model) =>
      hasPending(model) &&
      !model.unsaved &&
      model.standing.run === model.run &&
      model.standing.changed.some((name) => isDisputed(model, name)),
    async run(context) {
      const { model, product, number } = context;
      await leave(context);
      const id = product.runIds[model.standing.run];
      const conflicts = model.snapshot();
      const text = `Prompt ${number}.`;
      const files = edited(
        model.agent,
        [...new Set([...conflicts, "a"])].map((name) => `${name}0`),
        `agent${number}`,
      );
      const answer = { subject: `Answer ${number} of the model`, body: `Details ${number}.`, verdict: "done" };
      const seen = product.script(text, model.agent, files, `Title: ${answer.subject}\nStatus: done\n${answer.body}`);
      const command = ["resolve", id, text, "--model", model.modelName];
      const { result } = await product.world.run(product.world.gateway.script, { command });
      const settled = (all) => filesFrom((name) => !conflicts.includes(name) && all?.[name]);
      expectSame("the files without a conflict", settled(seen.files), settled(model.agent));
      checkRunId(context, result.run_id);
      model.prompt(text, files, answer);
      model.save();
      return conflicts.length > 0 ? "with conflicts" : "merged";
    },
  },
  applyEarlier: {
    weight: 4,
    when: (model) => earlierProposals(model).length > 0,
    draw: (model, random) => drawIndex(earlierProposals(model), random),
    run: (context, words) => apply(context, picked(earlierProposals(context.model), words)),
  },
  drop: {
    weight: 4,
    when: ({ standing, unsaved }) => standing && !standing.dropped && !unsaved,
    run: (context) => drop(context, context.model.standing),
  },
  dropEarlier: {
    weight: 1,
    when: (model) => model.proposals.some((one) => one !== model.standing),
    run: (context) =>
      drop(
        context,
        context.model.proposals.find((one) => one !== context.model.standing),
      ),
  },

  leave: { weight: 3, when: isLive, run: leave },
  /** Starts the session, or resumes it. */
  serve: { weight: 30, when: (model) => !model.live, run: (context) => serve(context) },
  fork: {
    weight: 2,
    when: hasConversation,
    async run(context) {
      await serve(context, [], { fork: true });
      context.model.fork();
    },
  },
  changeModel: {
    weight: 2,
    when: hasConversation,
    run(context) {
      context.model.modelName = `model-${context.number}`;
      return serve(context);
    },
  },
  verify: {
    weight: 3,
    draw: (model, random) => [random.of([...Object.keys(checks), ...(model.check ? ["none", "none"] : [])])],
    async run(context, [name]) {
      await serve(context, checks[name] ? ["--verify", checks[name].command] : ["--no-verify"]);
      context.model.check = checks[name];
    },
  },

  sync: {
    weight: 6,
    when: isLive,
    async run(context) {
      const { model, product } = context;
      const isDue = model.outdated || !same(model.checkout, model.baseline);
      const conflicts = isDue ? model.snapshot() : [];
      expectSame("the conflicts", (await product.request("sync")).conflicts, conflicts);
      const { run_id } = await product.request("status");
      // A commit that changes no file may or may not count as a change of the checkout.
      const isNew = run_id !== product.runIds[model.run];
      if (isNew && !isDue) model.snapshot();
      checkRunId(context, run_id);
      if (isNew) model.save();
      return conflicts.length > 0 ? "with conflicts" : isDue ? "merged" : "nothing new";
    },
  },
  rewind: {
    weight: 12,
    when: (model) => model.live && model.prompts.length > 0,
    draw: (model, random) => drawIndex(model.prompts, random),
    async run(context, words) {
      const { model, product } = context;
      const { points } = await product.request("rewind");
      const expected = model.prompts.map((one) => [one.text, !model.branch.includes(one)]);
      expectSame(
        "the points to rewind to",
        points.map(({ prompt, abandoned }) => [prompt, abandoned]),
        expected,
      );
      const point = picked(points, words);
      const status = await product.request("rewind", { to: point.id });
      model.catchUp();
      model.rewind(picked(model.prompts, words));
      checkRunId(context, status.run_id);
      model.save();
      return point.abandoned ? "to an abandoned prompt" : "back";
    },
  },
  rewindInUi: {
    weight: 1,
    when: hasConversation,
    draw: (model, random) => drawIndex(model.branch, random),
    async run(context, words) {
      const { model, product } = context;
      await leave(context);
      const target = picked(model.branch, words);
      await product.rewindInUi(target.text, ["--model", model.modelName]);
      model.snapshot();
      model.rewind(target);
      model.save();
      product.runIds[model.run] = Object.keys(product.proposals()).find((id) => !product.runIds.includes(id));
    },
  },
};
