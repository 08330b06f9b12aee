// One long task under one profile: two shrinks, a Ctrl+C, an edited AGENTS.md and a --continue, to an applied proposal.
// As a script: `node scenario.js PROFILE [OPTIONS_AS_JSON]`, through runOffline.
import { strict as assert } from "node:assert";
import { bash, done, say } from "../support/gateway.js";
import { createWorld, dummyKey, until } from "../support/world.js";

const task = "Add the greeting to the notes";
const newRule = "End every note with a full stop.";
/** These vendors do not say how large a model's window is, so the first request past it has to be refused. */
const windowIsUnlisted = ["openai", "azure", "gemini", "deepseek", "xai", "cerebras", "zai", "bedrock", "vertex"];

/** A model that fills its window until the history was shrunk, is interrupted, and does so again before it finishes. */
function scriptFor(window, seen) {
  const filler = (share) => "and some words ".repeat(Math.round((window * share * 4) / 15));
  const ending = [bash("echo Hello. >> notes.txt"), done("Add the greeting")];
  let step = 0;
  let readable = [];
  return ({ mayCall, results }) => {
    if (!mayCall) return say(`Summary ${++seen.summaries}: the notes have their heading.`);
    const now = results.flatMap((result) => /^output \d+:/m.exec(result) ?? []);
    if (readable.some((output) => !now.includes(output))) seen.shrinks++;
    readable = now;
    assert(++step < 60, "the history was not shrunk");
    if (step === 1) return bash("echo Notes > notes.txt");
    if (seen.shrinks >= 1 && !seen.interrupted) return bash("echo started-to-wait; sleep 60");
    if (seen.shrinks >= 2 && seen.summaries >= 1) return ending.shift();
    // Blanking results does not shorten the model's own words, so they bring about a summary.
    const text = `Step ${step} ${filler(seen.interrupted ? 0.09 : 0.01)}`;
    return {
      text,
      ...bash(`echo "output ${step}:"; yes 'and some words' | head -n ${Math.round(window / 30)} | xargs -n 30`),
    };
  };
}

/**
 * Throws if anything goes wrong. `bin` is an installed proffer, `repository` a clone that is copied and made dirty, and
 * `check` a command of that project which the proposal must pass too.
 */
export async function runScenario(profile, { model, bin, repository, check = "true" } = {}) {
  const window = profile === "ollama" ? 4096 : 16_000;
  const models = model && [{ id: model }];
  const files = repository ? null : { "README.md": "A project.\n" };
  const world = await createWorld({ bin, files, gateway: { profile, window, models, key: dummyKey } });
  try {
    const { gateway } = world.useProvider({ model: model ?? world.gateway.model });
    delete world.env.PROFFER_MODEL;
    if (repository) world.exec("cp", ["-a", `${repository}/.`, "."]);
    const readme = `${world.read("README.md")}An edit of the user's.\n`;
    world.write({ "README.md": readme, "untracked.txt": "new\n", "AGENTS.md": "Keep notes short.\n" });
    const before = world.fingerprint();
    const explain = (run) => `${JSON.stringify(gateway.rejections)}\n${run.stderr}\n${run.stdout.slice(-1500)}`;

    const seen = { shrinks: 0, summaries: 0, interrupted: false };
    const script = scriptFor(window, seen);
    gateway.script = script;
    const first = world.start(["-p", task, "--json"]);
    await until(() => first.exitCode !== null || first.output.stdout.includes("started-to-wait"));
    first.kill("SIGINT");
    const interrupted = await first.finished;
    assert.equal(interrupted.status, 130, explain(interrupted));
    assert.deepEqual(world.fingerprint(), before);

    seen.interrupted = true;
    world.write({ "AGENTS.md": `${newRule}\n` });
    const verify = `grep -qx Hello. notes.txt && ${check}`;
    const resumed = await world.run(script, { task: "Go on", args: ["--continue", "--verify", verify] });
    assert.equal(resumed.status, 0, explain(resumed));
    assert.equal(resumed.result.verify.passed, true);
    assert(seen.shrinks >= 2 && seen.summaries >= 1);

    const mayOverflow = windowIsUnlisted.includes(profile);
    const unexpected = gateway.rejections.filter((message) => !(mayOverflow && gateway.overflows.includes(message)));
    assert.deepEqual(unexpected, []);
    for (const { number, said, dropped } of gateway.requests) {
      assert(said.join().includes(task), `request ${number} lacks the task`);
      assert(!dropped, `the server dropped messages of request ${number}`);
    }
    for (const { number, system, said, mayCall } of resumed.requests) {
      assert(!mayCall || [system, ...said].join().includes(newRule), `request ${number} lacks the edited AGENTS.md`);
    }

    assert(!world.exists("notes.txt"));
    const applied = await world.proffer(["agent", "apply", resumed.result.proposal_ref]);
    assert.equal(applied.status, 0, applied.stderr);
    const kept = ["notes.txt", "README.md", "untracked.txt", "AGENTS.md"].map((name) => world.read(name));
    assert.deepEqual(kept, ["Notes\nHello.\n", readme, "new\n", `${newRule}\n`]);
    return { ...seen, requests: gateway.count, overflows: gateway.overflows.length };
  } finally {
    await world.close();
  }
}

if (process.argv[1] === import.meta.filename) {
  console.log(JSON.stringify(await runScenario(process.argv[2], JSON.parse(process.argv[3] ?? "{}"))));
}
