// A download through the proxy of --allow-host against a direct one. curl times itself, inside the sandbox.
import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { certificate, serve, useOwnNames } from "../network/servers.js";
import { bash, done } from "../support/gateway.js";
import { createWorld } from "../support/world.js";
import { expectStatus, median, row } from "./measure.js";

const [mebibytes, rounds] = [256, Number(process.argv[2] ?? 9)];
const piece = randomBytes(2 ** 20);
const answer = (_, response) =>
  Readable.from(Array(mebibytes).fill(piece)).pipe(response.setHeader("content-length", mebibytes * piece.length));

const world = await createWorld();
try {
  useOwnNames(world);
  const tls = certificate(world, "files.test");
  const servers = { https: await serve(answer, tls), http: await serve(answer) };
  const allowed = ["files.test", ...Object.values(servers).map(({ port }) => `127.0.0.1:${port}`)];
  const cases = Object.keys(servers).flatMap((scheme) => ["$TMPDIR/file", "/dev/null"].map((to) => [scheme, to]));
  const secondsOf = async (isProxied) => {
    const commands = cases.map(([scheme, to]) => {
      const url = `${scheme}://${isProxied ? "files.test" : "127.0.0.1"}:${servers[scheme].port}`;
      return `curl -fsS --cacert ${tls.file} -o ${to} -w 'took %{time_total}\\n' ${url}; rm -f $TMPDIR/file`;
    });
    // The first download warms up the proxy's code.
    const script = [commands[0], ...commands].map(bash);
    const run = await world.run([...script, done()], { args: isProxied ? ["--allow-host", allowed.join()] : [] });
    expectStatus(run);
    if (run.results.some((text) => text.includes("curl:"))) throw new Error(run.results.join("\n"));
    return run.results.slice(1).map((text) => Number(/took (\S+)/.exec(text)[1]));
  };
  const pairs = [];
  for (let round = 0; round < rounds; round++) {
    const pair = {};
    for (const way of round % 2 ? ["direct", "proxied"] : ["proxied", "direct"])
      pair[way] = await secondsOf(way === "proxied");
    pairs.push(pair);
  }
  for (const [at, [scheme, to]] of cases.entries()) {
    const speed = (way) => (mebibytes / median(pairs.map((pair) => pair[way][at]))).toFixed(0);
    const ratio = median(pairs.map(({ direct, proxied }) => proxied[at] / direct[at]));
    const label = `${scheme} to ${to === "/dev/null" ? to : "a file"} (${speed("proxied")} MiB/s, direct ${speed("direct")})`;
    row(label, `${ratio.toFixed(2)}×`, "1.5×");
  }
} finally {
  await world.close();
}
