// Reads the command line and the gateway's variables.
import { resolve } from "node:path";
import { agents as known } from "./agents.js";

const usage = `Usage: npm run eval -- TASKS.jsonl OUT_FOLDER [FLAGS] [proffer's run flags]
  --agents NAMES   proffer (the default), pi, or proffer,pi
  --set NAME       only the tasks of that set
  --only ID,…      only those tasks
  --bin FILE       another build of proffer
  --commands FILE  a JSON object that gives the "setup" and "test" for each task's id
  --check          use no model, and check that each task's tests fail before its fix and pass after it
pi, and the count of request bytes, need PROFFER_ENDPOINT, PROFFER_API_KEY and PROFFER_MODEL, and follow PROFFER_API.
With pi, each agent has a throw-away HOME, a cleared environment and its default settings.
pi runs UNCONFINED: the model's commands can read and change whatever you can. Use a machine that you can throw away.`;

const valued = ["agents", "set", "only", "bin", "commands"];

/** The gateway that the variables name, unless a provider or a flag picks another, which only proffer can follow. */
function gatewayOf(env, flags) {
  const { PROFFER_ENDPOINT: endpoint, PROFFER_API_KEY: key, PROFFER_MODEL: model, PROFFER_API: api } = env;
  const overridden = env.PROFFER_PROVIDER || flags.some((flag) => /^--(endpoint|provider|model|api)(=|$)/.test(flag));
  if (!endpoint || !key || !model || overridden) return undefined;
  return { endpoint, key, model, api: api || "anthropic" };
}

/** Whatever is not a flag of the evaluation is left in `flags`, for proffer. */
export function parseOptions([file, folder, ...rest], env) {
  if (!folder || [file, folder].some((path) => path.startsWith("--"))) throw new Error(usage);
  const values = {};
  const flags = [];
  while (rest.length > 0) {
    const word = rest.shift();
    const [, name, inline] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (word === "--check") values.check = true;
    else if (!valued.includes(name)) flags.push(word);
    else {
      values[name] = inline ?? rest.shift();
      if (!values[name]) throw new Error(`--${name} needs a value.\n${usage}`);
    }
  }
  const agents = [...new Set((values.agents ?? "proffer").split(","))];
  const unknown = agents.find((name) => !Object.hasOwn(known, name));
  if (unknown !== undefined) throw new Error(`There is no agent "${unknown}".\n${usage}`);
  const gateway = gatewayOf(env, flags);
  const cleared = agents.includes("pi");
  if (cleared && !gateway) {
    throw new Error(
      "pi needs the gateway in PROFFER_ENDPOINT, PROFFER_API_KEY and PROFFER_MODEL, with no provider or flag that picks another.",
    );
  }
  const path = (name) => name && resolve(env.INIT_CWD ?? ".", name);
  const paths = { file: path(file), folder: path(folder), bin: path(values.bin), commands: path(values.commands) };
  return { ...values, ...paths, agents, gateway, cleared, flags };
}
