// The host takes its macOS branches here, but Seatbelt does not run.
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Lock } from "../../src/base/lock.ts";
import { restoreFixture } from "../compatibility/fixture.js";
import { bash, call, done, projectRoot, world } from "../support/index.js";

const env = {
  PROFFER_HOME: undefined,
  PROFFER_SANDBOX: "off",
  NODE_OPTIONS: `--require ${JSON.stringify(join(projectRoot, "test/macos/as-darwin.cjs"))}`,
};
const foldersOf = ({ home }) => [join(home, "Library/Application Support/proffer"), join(home, ".proffer-data")];

test("a worktree's path has no space, and a socket fits in TMPDIR however long the home's path is", async () => {
  const w = await world({ env });
  w.env.HOME = join(w.home, "h".repeat(60));
  fs.mkdirSync(w.env.HOME);
  const listen = `require("net").createServer().listen(process.env.TMPDIR + "/${"s".repeat(31)}", process.exit)`;
  const command = `pwd -P; node -e '${listen}'; ls "$TMPDIR/"; test \${#TMPDIR} -le 71`;
  const { results } = await w.run([bash(command), done()]);
  expect(results[0]).toMatch(/^exit code 0\n\S+\/\.proffer-data\/workspace\/runs\/\w+\/tree\n(.*\n)*s{31}$/m);
  expect(fs.readdirSync(w.env.HOME)).toEqual([".proffer-data"]);
});

test("what 0.1 stored in Application Support is moved once no run is live, and a killed run goes on", async () => {
  const w = await world({ files: null, env });
  const [old, data] = foldersOf(w);
  const facts = restoreFixture(w, "0.1.0", "killed", old);
  fs.writeFileSync(join(old, "settings.json"), "{}");
  const paths = async () =>
    JSON.parse((await w.proffer(["workspace", "list", "--json"])).stdout).map(({ path }) => path);

  const [runId] = fs.readdirSync(join(old, "workspace/runs"));
  const lock = await Lock.take(join(old, "workspace/runs", runId), process.env);
  expect(await paths()).toEqual([join(old, "workspace/runs", runId, "tree")]);
  expect(fs.existsSync(data)).toBe(false);
  lock.release();

  // An earlier move was killed between a rename and its link.
  fs.mkdirSync(data);
  fs.renameSync(join(old, "agent-sessions"), join(data, "agent-sessions"));
  expect(await paths()).toEqual([join(data, "workspace/runs", runId, "tree")]);
  const left = fs.readdirSync(old, { withFileTypes: true }).filter((entry) => !entry.isSymbolicLink());
  expect(left.map(({ name }) => name)).toEqual(["settings.json"]);
  expect(fs.realpathSync(join(old, "agent-sessions"))).toBe(join(data, "agent-sessions"));

  const run = await w.run([call("write", "c.txt", "c\n"), done()], { args: ["--resume", facts.session_id] });
  expect(run.status, run.stderr).toBe(0);
  await w.proffer(["agent", "apply", run.result.run_id]);
  expect(w.sh("cat a.txt b.txt c.txt")).toBe("a\nb\nc");
});
