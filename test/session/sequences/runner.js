// Draws, runs and shrinks sequences. A step is an action's name and its words, such as `prompt a1 b-`.
import assert from "node:assert/strict";
import fc from "fast-check";
import { actions } from "./actions.js";
import { checkState } from "./checks.js";
import { Model } from "./model.js";
import { Product } from "./product.js";

export const usualLength = 14;
const isPossible = (name, model) => !actions[name].when || Boolean(actions[name].when(model));

function randomFrom(seed, length) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: length * 10 });
  const below = (limit) => numbers.pop() % limit;
  return { below, of: (list) => list[below(list.length)] };
}

/** Each step is drawn once the earlier ones have run, so that it is possible. */
function* drawSteps(seed, length, model, without) {
  const random = randomFrom(seed, length);
  for (let count = 0; count < length; count++) {
    const possible = Object.keys(actions).filter((name) => !without.includes(name) && isPossible(name, model));
    const name = random.of(possible.flatMap((one) => Array(actions[one].weight).fill(one)));
    yield [name, ...(actions[name].draw?.(model, random) ?? [])].join(" ");
  }
  // The last step shows what the agent has after all the others.
  yield "question";
}

/**
 * Runs the given `steps`, but for those that are impossible, or else those that `seed` draws from the actions that are
 * not in `without`. Returns the `steps` that ran, how each went in `outcomes`, and the `error` that ended them, if any.
 */
export async function runSequence({ seed, length = usualLength, steps: given, bin, without = [] }) {
  const [model, product] = [new Model(), await Product.create(bin)];
  const [steps, outcomes] = [[], []];
  try {
    for (const step of given ?? drawSteps(seed, length, model, without)) {
      const [name, ...words] = step.trim().split(" ");
      assert.ok(actions[name], `There is no action named ${name}.`);
      if (!isPossible(name, model)) continue;
      const context = { model, product, number: steps.push(step.trim()) };
      const outcome = await actions[name].run(context, words);
      checkState(context);
      outcomes.push(name, ...(outcome ? [`${name}, ${outcome}`] : []));
    }
    return { steps, outcomes };
  } catch (error) {
    return { steps, outcomes, error };
  } finally {
    await product.world.close();
  }
}

/** Which check failed. */
export const kindOf = (error) => error.message.split(":")[0];

/** Removes each step in turn, from the last to the first, if the same check still fails without it. */
export async function shrink(failure, bin) {
  let shortest = failure;
  for (let at = failure.steps.length - 2; at >= 0; at = Math.min(at, shortest.steps.length - 1) - 1) {
    const tried = await runSequence({ steps: shortest.steps.toSpliced(at, 1), bin });
    if (tried.error && kindOf(tried.error) === kindOf(failure.error)) shortest = tried;
  }
  return shortest;
}

export const describeFailure = ({ steps, error }) =>
  `${error.message}\nReplay it with: npm run bench -- sequences --steps "${steps.join("; ")}"`;
