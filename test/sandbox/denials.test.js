// A command that fails on the sandbox says so, and a variable that is withheld breaks nothing that only reads its name.
import { once } from "node:events";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { world } from "../support/index.js";
import { linuxTiers, runCommands, unprivileged } from "./settings.js";

const noticesOf = ({ events }) => events.flatMap(({ type, message }) => (type === "notice" ? message : []));

test.each(linuxTiers)(
  "in the %s tier, the model hears of a denial, and the user of the setting that lifts it",
  async (tier) => {
    const w = await world({ uid: unprivileged, env: { PROFFER_SANDBOX: tier } });
    const outside = mkdtempSync("/var/tmp/proffer-test-");
    onTestFinished(() => rmSync(outside, { recursive: true }));
    chmodSync(outside, 0o777);
    w.write({ [join(w.home, ".aws/credentials")]: "dummy" });
    const commands = {
      outside: `mkdir ${outside}/new`,
      again: `mkdir ${outside}/new`,
      hidden: `cat ${w.home}/.aws/credentials`,
      closedToTheUser: "mkdir /usr/new",
      own: 'touch own && chmod 0 own && cat "$PWD/own"; status=$?; rm -f own; exit $status',
      succeeds: `mkdir ${outside}/new; true`,
    };
    const run = await runCommands(w, commands);
    expect(run.outputs.outside).toMatch(`exit code 1\n[The sandbox blocks writing to ${outside}/new.`);
    expect(run.outputs.hidden).toMatch(/\[The sandbox hides .*credentials/);
    for (const name of ["closedToTheUser", "own", "succeeds"]) expect(run.outputs[name]).not.toContain("sandbox");
    expect(noticesOf(run)).toEqual([
      expect.stringContaining(`list ${outside} in the setting \`writable\``),
      expect.stringContaining("`passEnv`"),
    ]);
    w.settings({ writable: [outside] });
    expect((await runCommands(w, { outside: commands.outside })).worked).toEqual(["outside"]);
  },
);

test("a private registry refuses the emptied token with advice, and works with passEnv", async () => {
  const w = await world({ env: { NPM_TOKEN: "dummy-registry-token" } });
  mkdirSync(join(w.home, "package"));
  w.sh(`echo '{"name":"closed","version":"1.0.0"}' >package/package.json && tar czf closed.tgz package`, {
    cwd: w.home,
  });
  const registry = createServer(({ headers, url }, response) => {
    if (headers.authorization !== "Bearer dummy-registry-token") return response.writeHead(401).end("{}");
    if (url.endsWith(".tgz")) return response.end(readFileSync(join(w.home, "closed.tgz")));
    const version = { name: "closed", version: "1.0.0", dist: { tarball: `http://${headers.host}/closed.tgz` } };
    response.end(JSON.stringify({ name: "closed", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => registry.close());
  await once(registry, "listening");
  const host = `127.0.0.1:${registry.address().port}`;
  w.write({ ".npmrc": `registry=http://${host}\n//${host}/:_authToken=\${NPM_TOKEN}\n`, "package.json": "{}" });
  const commands = { exists: 'set -u; test -z "$NPM_TOKEN"', installs: "npm install --no-audit closed" };
  const refused = await runCommands(w, commands);
  expect(refused.worked).toEqual(["exists"]);
  expect(noticesOf(refused)).toEqual([expect.stringMatching(/NPM_TOKEN.*`passEnv`/)]);
  w.settings({ passEnv: ["NPM_TOKEN"] });
  expect((await runCommands(w, commands)).worked).toEqual(["installs"]);
});

test("a command that needs the network under --no-network is told so", async () => {
  const w = await world();
  const commands = { fetches: "echo 'curl: (6) Could not resolve host: registry.invalid'; exit 6" };
  const run = await runCommands(w, commands, { args: ["--no-network"] });
  expect(run.outputs.fetches).toContain("[The sandbox has no network.");
  expect(noticesOf(run)).toEqual([expect.stringContaining("--no-network")]);
});
