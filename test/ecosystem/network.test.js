// Real package managers behind --allow-host. Their registry is the test's own, under a name that only the proxy knows.
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { certificate, serve, useOwnNames } from "../network/servers.js";
import { runCommands } from "../sandbox/settings.js";
import { world } from "../support/index.js";
import { needsNamespaces } from "../support/machine.js";
import { javaHomeFolder, toolchainEnv } from "./toolchains.js";

const pom = (name, more) =>
  `<project><modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>${name}</artifactId><version>1</version><packaging>pom</packaging>${more}</project>`;
const crate = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;

/** Publishes a package `calc` for each client below `site`, laid out as that client's registry is. */
function publish(w, site, { secure, plain }) {
  const write = (files) =>
    w.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [join(site, name), text])));
  write({
    "package/package.json": '{"name": "calc", "version": "1.0.0"}',
    "calc-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: calc\nVersion: 1.0\n",
    "calc-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "calc-1.0.dist-info/RECORD": "",
    "simple/calc/index.html": '<a href="/calc-1.0-py3-none-any.whl">calc-1.0-py3-none-any.whl</a>',
    "calc-1.0.0/Cargo.toml": crate("calc"),
    "calc-1.0.0/src/lib.rs": "",
    "cargo/config.json": JSON.stringify({ dl: `${secure}/{crate}.crate` }),
    "maven/example/calc/1/calc-1.pom": pom("calc", ""),
    "go/example.test/calc/@v/v1.0.0.mod": "module example.test/calc\n",
    "go/example.test/calc/@v/list": "v1.0.0\n",
    "go/example.test/calc/@v/v1.0.0.info": '{"Version": "v1.0.0"}',
  });
  w.sh(
    `tar czf calc.tgz package; tar czf calc.crate calc-1.0.0; python3 -m zipfile -c calc-1.0-py3-none-any.whl calc-1.0.dist-info
    git clone -q --bare ${w.repo} calc.git; git -C calc.git update-server-info`,
    { cwd: site },
  );
  const cksum = createHash("sha256")
    .update(readFileSync(join(site, "calc.crate")))
    .digest("hex");
  const version = { name: "calc", version: "1.0.0", dist: { tarball: `${secure}/calc.tgz` } };
  write({
    "npm/calc": JSON.stringify({
      name: "calc",
      "dist-tags": { latest: "1.0.0" },
      versions: { "1.0.0": version },
      time: { "1.0.0": "2020-01-01T00:00:00Z" },
    }),
    "cargo/ca/lc/calc": JSON.stringify({ name: "calc", vers: "1.0.0", deps: [], cksum, features: {}, yanked: false }),
  });
  const parent = "<parent><groupId>example</groupId><artifactId>calc</artifactId><version>1</version></parent>";
  w.write({
    "rust/Cargo.toml": `${crate("app")}[dependencies]\ncalc = "1"\n`,
    "rust/src/lib.rs": "",
    "maven/pom.xml": pom("app", parent),
    "gradle/settings.gradle": "",
    "gradle/build.gradle": `repositories { maven { url = "${plain}/maven"; allowInsecureProtocol = true } }
configurations { used }
dependencies { used "example:calc:1@pom" }
tasks.register("get") { def files = configurations.used; doLast { println files.singleFile } }`,
  });
}

test("package managers and git download through the proxy, from the mirrors that `registries` finds", async () => {
  needsNamespaces();
  const own = Object.entries(toolchainEnv).filter(([name]) => !/proxy$|INDEX_URL$|CERT|CA_/i.test(name));
  const w = await world({ env: Object.fromEntries(own) });
  const site = join(w.dir, "site");
  const answer = ({ url }, response) => {
    const file = join(site, url.replace(/\?.*/, "").replace(/\/$/, "/index.html"));
    response.setHeader("content-type", file.endsWith(".html") ? "text/html" : "application/json");
    if (existsSync(file)) response.end(readFileSync(file));
    else response.writeHead(404).end();
  };
  const tls = certificate(w, "mirror.test");
  const servers = [await serve(answer, tls), await serve(answer)];
  const [secure, plain] = servers.map(({ port }, at) => `${at ? "http" : "https"}://mirror.test:${port}`);
  publish(w, site, { secure, plain });
  w.write({
    // The run cannot reach this proxy of the user's, and npm must not try to.
    [join(w.home, ".npmrc")]:
      `registry=${secure}/npm/\nhttps-proxy=http://127.0.0.1:9\ncafile=${tls.file}\nfetch-retries=0\n`,
    [join(w.home, ".config/pip/pip.conf")]: `[global]\nindex-url = ${secure}/simple\n`,
    [join(w.home, ".cargo/config.toml")]:
      `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+${secure}/cargo/"\n`,
    [join(w.home, ".m2/settings.xml")]:
      `<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>${plain}/maven</url></mirror></mirrors></settings>`,
  });
  const trusting = ["NODE_EXTRA_CA_CERTS", "PIP_CERT", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO", "SSL_CERT_FILE"];
  Object.assign(w.env, Object.fromEntries(trusting.map((name) => [name, tls.file])), javaHomeFolder(w.home));
  useOwnNames(w);
  const inNew = (command) => `cd $(mktemp -d) && echo {} >package.json && ${command} && test -e node_modules/calc`;
  const commands = {
    npm: inNew("npm install --no-audit calc"),
    pnpm: inNew("pnpm add calc"),
    yarn: inNew(`YARN_NPM_REGISTRY_SERVER=${secure}/npm YARN_NODE_LINKER=node-modules yarn add calc`),
    bun: inNew("bun add calc"),
    pip: "python3 -m venv $TMPDIR/venv && $TMPDIR/venv/bin/pip install calc",
    uv: `uv pip install --python python3 --target $TMPDIR/uv --index-url ${plain}/simple calc`,
    git: `git clone ${secure}/calc.git $TMPDIR/clone && test -e $TMPDIR/clone/a.txt`,
    cargo: "cd rust && cargo fetch",
    go: `GOPROXY=${secure}/go GOSUMDB=off go list -m -versions example.test/calc | grep v1.0.0`,
    maven: "cd maven && mvn -B -q validate",
    gradle: "cd gradle && gradle --no-daemon -q get",
  };
  const hosts = ["registries", ...servers.map(({ port }) => `127.0.0.1:${port}`)];
  const { worked, outputs, result } = await runCommands(w, commands, { args: ["--allow-host", hosts.join()] });
  const transcript = Object.entries(outputs).map(([step, output]) => `\n--- ${step}\n${output}`);
  expect(worked, transcript.join("")).toEqual(Object.keys(commands));
  expect(result.refused_hosts).toEqual([]);
  const seen = servers.flatMap((server) => server.seen.map((line) => line.split(" ")[2]));
  expect(seen).toEqual(expect.arrayContaining(["/calc.tgz", "/calc.crate", "/maven/example/calc/1/calc-1.pom"]));
});
