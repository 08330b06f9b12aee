// Runs one task: behind an agent, or with no model in order to check the task itself.
import { agents } from "./agents.js";
import { withClone } from "./clone.js";
import { startMeter } from "./meter.js";

/** A throw-away HOME and a cleared environment, but for the variables that configure proffer. */
function clearedEnv(world) {
  const own = Object.entries(process.env).filter(([name]) => name.startsWith("PROFFER_") && name !== "PROFFER_HOME");
  const env = { ...world.env, ...Object.fromEntries(own) };
  // Scoring keeps its own data folder.
  delete env.PROFFER_HOME;
  return env;
}

/** With `cleared` the agent has its default settings. Otherwise it has the caller's variables and settings. */
export async function evaluate(task, agent, { gateway, cleared, bin, flags }) {
  const score = { id: task.id, agent, set: task.set, language: task.language, solved: null };
  let prediction, testOutput;
  const meter = gateway && (await startMeter(gateway));
  try {
    await withClone(task, async ({ world, activated, test }) => {
      const start = performance.now();
      const { figures, patch, proposal } = await agents[agent]({
        world,
        task: task.task,
        env: cleared ? clearedEnv(world) : { ...process.env, ...activated },
        gateway: meter && { endpoint: meter.endpoint, api: gateway.api, model: gateway.model },
        bin,
        flags,
      });
      Object.assign(score, figures, meter?.counts, { seconds: Math.round(performance.now() - start) / 1000 });
      prediction = { instance_id: task.id, model_name_or_path: figures.model, model_patch: patch ?? "" };
      if (!task.test) return;
      if (proposal && (await world.proffer(["agent", "apply", proposal])).status !== 0)
        throw new Error("the proposal does not apply");
      const { passed, output } = await test();
      score.solved = passed;
      testOutput = output;
    });
  } catch (error) {
    score.error = error.message.trim();
  } finally {
    meter?.close();
  }
  return { score, prediction, testOutput };
}

/** A task is sound if its tests fail before the real fix and pass after it. Gives the outcome of both runs. */
export async function check(task) {
  try {
    if (!task.fix || !task.test) throw new Error('"fix" or "test" is missing');
    const before = await withClone(task, ({ test }) => test());
    const after = await withClone(task, ({ applyFix, test }) => {
      applyFix();
      return test();
    });
    return { id: task.id, sound: !before.passed && after.passed, before, after };
  } catch (error) {
    return { id: task.id, sound: false, error: error.message.trim() };
  }
}
