// A world in which a real agent is installed and set up, and proffer has no model of its own.
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { say, world } from "../support/index.js";
import { agents } from "./agents.js";
import { startGeminiGateway } from "./gemini-gateway.js";

if (!process.env.AGENT_COMMANDS || Object.keys(networkInterfaces()).join() !== "lo")
  throw new Error("Real agents run only in a network with nothing but loopback. Use `npm run test:agents`.");

export const agentKey = "dummy-key-of-the-agent";

export const inEveryTier = (names) => names.flatMap((name) => ["namespace", "landlock"].map((tier) => [name, tier]));

export async function agentWorld(name, tier, options) {
  const agent = agents[name];
  const made = await world({
    env: { PATH: `${process.env.AGENT_COMMANDS}:${process.env.PATH}`, PROFFER_SANDBOX: tier },
    gateway: { profile: agent.profile, key: agentKey },
    ...options,
  });
  const model = agent.profile ? made.gateway : await startGeminiGateway(agentKey);
  if (!agent.profile) onTestFinished(model.close);
  for (const variable of ["PROFFER_API_KEY", "PROFFER_MODEL"]) delete made.env[variable];
  made.writeHome = (files) =>
    made.write(Object.fromEntries(Object.entries(files).map(([path, text]) => [join(made.home, path), text])));
  const { env, files } = agent.setUp(model, agentKey);
  Object.assign(made.env, env);
  made.writeHome(files);

  /** Gives the steps to the agent's turns, which it returns as they come. Its side requests, as for a title, get none. */
  made.play = (steps) => {
    const [left, turns] = [[...steps], []];
    model.script = (request) => {
      if (!JSON.stringify(request.body.tools ?? []).includes(`"${agent.shell("").name}"`)) return say("A title");
      turns.push(request);
      const step = left.shift() ?? say("The script has ended.");
      return typeof step === "function" ? step(request) : step;
    };
    return turns;
  };
  /** Starts a `--json` run with the agent. `ended` also gives `events`, `result` and `turns`. */
  made.begin = (steps, args = [], command = ["-p", "Do the task", "--with", name]) => {
    const turns = made.play(steps);
    const child = made.start(command.toSpliced(command[0] === "exec" ? 1 : 0, 0, "--json", ...args));
    child.ended = child.finished.then((finished) => {
      const lines = finished.stdout.split("\n").filter(Boolean);
      const events = lines.map((line) => JSON.parse(line));
      return { ...finished, events, result: events.at(-1), turns };
    });
    return child;
  };
  made.work = (...given) => made.begin(...given).ended;
  return Object.assign(made, { model });
}
