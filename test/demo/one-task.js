// `npm run demo`: one task from start to finish, with the real command, in a repository that it makes and removes.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { bash, call, say } from "../support/gateway.js";
import { createWorld } from "../support/world.js";

const files = {
  "package.json": '{ "type": "module", "scripts": { "test": "node --test --test-reporter=dot" } }\n',
  "prices.js": "export function total(items) {\n  return items.reduce((sum, item) => sum + item.price, 0);\n}\n",
  "prices.test.js": `import assert from "node:assert";
import test from "node:test";
import { total } from "./prices.js";

test("counts each item as often as it was bought", () => {
  assert.equal(total([{ price: 3, count: 2 }, { price: 5, count: 1 }]), 11);
});
`,
  "README.md": "# Shop\n",
};

const script = [
  bash("npm test"),
  call("read", "prices.js"),
  call("replace", "prices.js", "sum + item.price", "sum + item.price * item.count"),
  say("Title: Multiply each price by its count\nStatus: done\ntotal() left out item.count (prices.js:2)."),
];

const world = await createWorld({ files });
const step = (text) => console.log(`\n== ${text}`);

async function show(program, args, env = world.env) {
  console.log(`$ ${program} ${args.map((arg) => (arg.includes(" ") ? `"${arg}"` : arg)).join(" ")}`);
  const command = program === "proffer" ? [process.execPath, [world.bin, ...args]] : [program, args];
  const options = { cwd: world.repo, env: { ...env, GIT_PAGER: "cat" }, stdio: ["ignore", "inherit", "inherit"] };
  return (await once(spawn(...command, options), "exit"))[0];
}

function ensure(holds, claim) {
  if (!holds) throw new Error(`Not true: ${claim}`);
  console.log(`Checked: ${claim}`);
}

/** The model that the user's variables or settings name, if any. */
function configuredModel() {
  const options = { cwd: world.repo, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] };
  return JSON.parse(execFileSync(process.execPath, [world.bin, "settings", "--json"], options)).model;
}

try {
  const model = configuredModel();
  world.gateway.script = script;
  console.log(
    model
      ? `This demo uses your model, ${model}.`
      : "No model is configured, so a SCRIPTED gateway plays the model. Everything else is the real product.",
  );

  step("A repository with a failing test, an edited file and an untracked one");
  world.write({ "README.md": "# Shop\n\nHalf a sentence that I am still\n", "notes.txt": "my notes\n" });
  await show("git", ["status", "--short"]);
  ensure(spawnSync("npm", ["test"], { cwd: world.repo, env: world.env }).status !== 0, "`npm test` fails.");

  step("proffer works in a private copy");
  const before = world.fingerprint();
  const task = ["-p", "The test fails. Fix the code.", "--verify", "npm test", "--no-session"];
  ensure((await show("proffer", task, model ? process.env : world.env)) === 0, "the run succeeded.");
  ensure(isDeepStrictEqual(world.fingerprint(), before), "the checkout and its index are byte for byte as they were.");

  step("The proposal holds the fix and none of the uncommitted work");
  await show("git", ["show", ...world.proposals()]);

  step("Apply it");
  await show("proffer", ["agent", "apply", "last"]);
  await show("git", ["status", "--short"]);
  ensure((await show("npm", ["test"])) === 0, "`npm test` passes.");
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await world.close();
}
