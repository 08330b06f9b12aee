// Runs the test commands of real projects in their checkouts and in proffer's worktree, against the scripted gateway,
// and compares the results. Exits 1 if one differs.
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { javaHomeFolder, toolchainEnv } from "../ecosystem/toolchains.js";
import { bash, done } from "../support/gateway.js";
import { createWorld, fingerprint, nobody } from "../support/world.js";

const usage = `Usage: npm run bench -- real-projects [FLAGS] LIST.jsonl FOLDER
Each line of the list has:
  repository   a path or a git URL
  commit
  setup        what its user runs once in the checkout, unconfined
  test         its test command
  summary      a pattern for \`grep -oE\` that picks the counts out of that command's output
FOLDER keeps a home folder and the output for each project. A project that is already there is not prepared again.
  --only TEXT     only the repositories whose names hold TEXT
  --tiers NAMES   default: namespace,landlock. With "" the projects are only prepared.`;
const options = { only: { type: "string", default: "" }, tiers: { type: "string", default: "namespace,landlock" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
if (positionals.length !== 2) {
  console.error(usage);
  process.exit(2);
}
const projects = readFileSync(positionals[0], "utf8")
  .split("\n")
  .filter((line) => line.trim())
  .map((line) => JSON.parse(line))
  .filter(({ repository }) => repository.includes(values.only));
const tiers = values.tiers.split(",").filter(Boolean);
mkdirSync(positionals[1], { recursive: true });
const root = realpathSync(positionals[1]);

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
/** The output goes to a file as well, since proffer folds a long one. */
const commandsOf = ({ test, summary }) => ({
  test: `{ ${test}; } 2>&1 | tee "$TMPDIR/output"; echo "status \${PIPESTATUS[0]}" >"$TMPDIR/status"`,
  result: `cat "$TMPDIR/status"; grep -aoE ${quoted(summary)} "$TMPDIR/output" | LC_ALL=C sort`,
});
const linesOf = (text) => text.trim().split("\n");

/** Clones the project into a new home folder, sets it up, and records what its tests give in the checkout. */
function prepare(world, project, { folder, home, checkout }) {
  const asCaller = { uid: process.getuid(), gid: process.getgid(), cwd: root };
  world.exec("rm", ["-rf", folder], asCaller);
  mkdirSync(dirname(checkout), { recursive: true });
  world.exec("git", ["clone", "-q", "--no-local", "--no-checkout", project.repository, checkout], asCaller);
  if (process.getuid() === 0) world.exec("chown", ["-hR", `${nobody}:${nobody}`, home], asCaller);
  const inCheckout = { cwd: checkout };
  world.exec("git", ["checkout", "-q", "-B", "work", project.commit], inCheckout);
  writeFileSync(join(folder, "setup.log"), world.sh(`exec 2>&1; ${project.setup}`, inCheckout));

  const { test, result } = commandsOf(project);
  const withScratch = (command) => world.sh(`export TMPDIR=${quoted(world.home)}; ${command}`, inCheckout);
  writeFileSync(join(folder, "checkout.log"), withScratch(test));
  const found = linesOf(withScratch(result));
  if (found.length < 2) throw new Error(`The summary matches nothing in ${join(folder, "checkout.log")}.`);
  writeFileSync(join(folder, "checkout.json"), JSON.stringify(found));
}

/** Returns what is different about a first run in `tier`, or nothing. */
async function compare(world, project, { folder, home, checkout }, tier, expected) {
  const before = fingerprint(home);
  const script = [...Object.values(commandsOf(project)).map(bash), done()];
  const env = { PROFFER_SANDBOX: tier, PROFFER_HOME: join(world.data, tier) };
  const { results, stdout, stderr } = await world.run(script, { cwd: checkout, env });
  writeFileSync(join(folder, `${tier}.log`), [...results, stderr, stdout].join("\n\n"));
  if (results.length < 2) return "the run ended early";
  const found = linesOf(results[1]).slice(1);
  if (!isDeepStrictEqual(found, expected)) return found.join("; ");
  const after = fingerprint(home);
  const changed = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
  return changed.length > 0 ? `the user's files changed: ${changed.slice(0, 5).join(", ")}` : undefined;
}

let same = 0;
for (const project of projects) {
  const folder = join(root, project.commit);
  const home = join(folder, "home");
  const place = { folder, home, checkout: join(home, "code", "project") };
  const env = { ...toolchainEnv, ...javaHomeFolder(home), HOME: home };
  const world = await createWorld({ uid: nobody, files: null, env });
  console.log(`\n${project.repository} ${project.commit.slice(0, 7)}: ${project.test}`);
  try {
    if (!existsSync(join(folder, "checkout.json"))) prepare(world, project, place);
    const expected = JSON.parse(readFileSync(join(folder, "checkout.json"), "utf8"));
    console.log(`  checkout: ${expected.join("; ")}`);
    let differs = false;
    for (const tier of tiers) {
      const difference = await compare(world, project, place, tier, expected);
      console.log(`  ${tier}: ${difference ? `DIFFERENT: ${difference}` : "the same"}`);
      differs ||= difference !== undefined;
    }
    if (!differs) same++;
  } catch (error) {
    console.log(`  FAILED: ${error.message}\n${error.stdout?.slice(-2000) ?? ""}`);
  } finally {
    await world.close();
  }
}
const verdict = tiers.length > 0 ? `give the same result in the worktree (${tiers.join(", ")})` : "are prepared";
console.log(`\n${same} of ${projects.length} ${verdict}.`);
process.exitCode = same === projects.length && same > 0 ? 0 : 1;
