// Plays the demo's scenes with the real command, in repositories that it makes.
import { join } from "node:path";
import { launchDashboard, quitSessions } from "../support/dashboard.js";
import { createWorld } from "../support/world.js";
import { play, projects, scenes } from "./scenes.js";

/** Gives the `world`, the running `dashboard`, and `close`, which ends all and removes the files. */
export async function stage({ args, onTask } = {}) {
  const env = { npm_config_update_notifier: "false" };
  const world = await createWorld({ files: null, env, gateway: { keep: false } });
  // The prices are made up, so that there are costs to show.
  world.useProvider({ api: "anthropic", model: "scripted", prices: { input: 3, output: 15 } });
  world.gateway.script = play;
  const close = async () => {
    await quitSessions(world);
    await world.close();
  };
  const folderOf = (project) => join(world.dir, project);
  try {
    for (const [project, files] of Object.entries(projects)) {
      const cwd = folderOf(project);
      world.write(Object.fromEntries(Object.entries(files).map(([path, text]) => [join(cwd, path), text])));
      world.sh("git init -q -b main && git config user.name Demo && git config user.email demo@example.com", { cwd });
      world.sh("git add -A && git commit -q -m First", { cwd });
    }
    for (const { project, task, args } of scenes.filter((scene) => scene.args)) {
      onTask?.(task);
      await world.proffer(["-p", task, ...args], { cwd: folderOf(project) });
    }
    const dashboard = await launchDashboard(world, { args, cwd: folderOf("shop") });
    for (const { project, task } of scenes.filter((scene) => !scene.args)) {
      onTask?.(task);
      const known = (await dashboard.api("/api/projects")).projects.find(({ name }) => name === project);
      await dashboard.api(`/api/projects/${known.id}/sessions`, { task });
    }
    // The program that started them is no device of the user's.
    await dashboard.signOut();
    return { world, dashboard, close };
  } catch (error) {
    await close();
    throw error;
  }
}
