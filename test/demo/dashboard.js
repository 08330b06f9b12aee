// `npm run demo -- --dashboard`: the real dashboard on scripted sessions. Other arguments go to `proffer dashboard`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { stage } from "./stage.js";

const args = process.argv.slice(2).filter((arg) => !["--dashboard", "--no-open"].includes(arg));
const stopped = new Promise((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
});

console.log("A SCRIPTED gateway plays the model. Everything else is the real product, in two throw-away repositories.");
const { world, dashboard, close } = await stage({ args, onTask: (task) => console.log(`  ${task}`) });
console.log(`\n${dashboard.url}\n\nThe repositories are in ${world.dir}. Ctrl+C ends the demo and removes them.`);
if (args.some((arg) => arg.startsWith("--host"))) console.log(dashboard.child.output.stderr);
if (!process.argv.includes("--no-open")) {
  // A second `proffer dashboard` opens the running one. The browser needs the user's own HOME and desktop.
  const env = { ...process.env, PROFFER_HOME: world.data };
  await once(spawn(process.execPath, [world.bin, "dashboard"], { cwd: world.dir, env, stdio: "ignore" }), "exit");
}
await Promise.race([stopped, dashboard.child.finished]);
await close();
