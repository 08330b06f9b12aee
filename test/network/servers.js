// Servers on loopback that stand for other hosts, and the names that lead to them. It needs no test runner.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";

/** Has proffer resolve names below `.test` to loopback. Returns a function that lists the names it has looked up. */
export function useOwnNames(world) {
  const [script, log] = ["names.cjs", "lookups"].map((name) => join(world.home, name));
  world.write({ [script]: readFileSync(join(import.meta.dirname, "names.cjs")), [log]: "" });
  Object.assign(world.env, { NODE_OPTIONS: `--require ${script}`, TEST_LOOKUPS: log });
  return () => [...new Set(world.read(log).split("\n").filter(Boolean))].sort();
}

/** A certificate for these names that signs itself. `file` is where a run finds it. */
export function certificate(world, ...names) {
  const [key, file] = ["test.key", "test.crt"].map((name) => join(world.home, name));
  const alternatives = [...names.map((name) => `DNS:${name}`), "IP:127.0.0.1"].join(",");
  world.sh(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${names[0]} \\
    -addext subjectAltName=${alternatives} -keyout ${key} -out ${file}`);
  return { key: readFileSync(key), cert: readFileSync(file), file };
}

/** With a certificate it speaks HTTPS. It gains `port`, and `seen` with the method, host and URL of each request. */
export async function serve(answer, tls) {
  const server = tls ? createSecureServer(tls, answer) : createServer(answer);
  server.seen = [];
  server.on("request", ({ method, headers, url }) => server.seen.push(`${method} ${headers.host} ${url}`));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return Object.assign(server, { port: server.address().port });
}
