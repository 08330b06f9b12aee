import { describe, expect, test } from "vitest";
import { peerAt, serve } from "../control/served.js";
import { linuxTiers, processesWith, unprivileged } from "../sandbox/settings.js";
import { bash, done, world } from "../support/index.js";
import { hasNamespaces, needs } from "../support/machine.js";
import { until } from "../support/world.js";

/** The server answers with the number of requests that it has had, so a restart shows. */
const files = {
  ".gitignore": "ticks\n",
  "server.js": `let count = 0;
require("http").createServer((_, reply) => reply.end("count " + ++count)).listen(process.env.PORT, "127.0.0.1");
console.log("listening");
process.on("SIGTERM", () => { console.log("ended in order"); process.exit(0); });`,
  "get.js": "fetch(process.argv[2]).then((reply) => reply.text()).then(console.log);",
};
const services = { web: { command: "exec node server.js", env: { WEB_URL: "http://127.0.0.1:$PORT/" } } };
const get = (port) => fetch(`http://127.0.0.1:${port}/`).then((reply) => reply.text());
const noticesOf = (events) => events.flatMap(({ type, message }) => (type === "notice" ? message : [])).join("\n");

describe("a service", () => {
  const ways = [["auto", []], ...(hasNamespaces ? [["namespace", ["--no-network"]]] : [])];
  test.each(ways)("is up for commands and for --verify, with a log (%s %s)", async (tier, flags) => {
    const w = await world({ files, env: { PROFFER_SANDBOX: tier } });
    w.settings({ services });
    const verify = "node get.js $WEB_URL && grep 'ended in order' $TMPDIR/services/web/log";
    const { results, result, requests } = await w.run(
      [bash("node get.js http://127.0.0.1:$WEB_PORT; cat $TMPDIR/services/web/log; echo port=$PORT | tee new"), done()],
      { args: ["--verify", verify, ...flags] },
    );
    expect(results[0]).toMatch(flags.length > 0 ? /count 1\nlistening\nport=$/ : /count 1\nlistening\nport=\d+$/);
    expect(result.verify).toEqual({ command: verify, passed: true, exit_code: 0 });
    expect(JSON.stringify(requests[0].body.messages)).toMatch(/web \(\$WEB_PORT, \$WEB_URL; log: \S+\/web\/log\)/);
  });

  test("that has ended is started again, and the model is told", async () => {
    const w = await world({ files });
    const command = "echo $$ >$SERVICE_DIR/pid; exec node server.js";
    w.settings({ services: { web: { command, ready: "node get.js http://127.0.0.1:$PORT" } } });
    const kill = "pid=$(cat $TMPDIR/services/web/pid); kill -9 $pid; while kill -0 $pid; do sleep 0.05; done";
    const { results } = await w.run([bash(kill), bash("node get.js http://127.0.0.1:$WEB_PORT"), done()]);
    expect(results[1]).toMatch(/count 2\n\[The service web had ended, and was restarted.*\nlistening/);
  });

  test.each([
    [{ command: "echo no such role; exit 7" }, /db ended \(exit code 7\) before it was ready.*no such role/],
    [{ command: "sleep 600", ready: "false", timeoutSecs: 1 }, /db was not ready within 1 s/],
  ])("that does not get ready ends the run before any request: %j", async (db, message) => {
    const w = await world();
    w.settings({ services: { db } });
    const { status, stdout, requests } = await w.run([done()]);
    expect([status, requests.length, w.git("for-each-ref", "refs/proffer")]).toEqual([3, 0, ""]);
    expect(stdout).toMatch(message);
  });

  test("of a project starts only once the project is trusted", async () => {
    const w = await world({ files: { ".proffer/settings.json": '{"services": {"db": {"command": "exit 7"}}}' } });
    const untrusted = await w.run([done()]);
    expect([untrusted.status, noticesOf(untrusted.events)]).toEqual([0, expect.stringContaining("settings services")]);
    await w.proffer(["trust"]);
    expect((await w.run([done()])).status).toBe(3);
  });
});

test("the model is told of a daemon that was ended before a failing check, and of its own port", async () => {
  needs("setsid");
  const w = await world({ files });
  const start = "setsid sleep 601 >/dev/null 2>&1 & until grep -q ^sleep /proc/$!/cmdline; do :; done";
  const { requests, results } = await w.run([bash(`${start}; echo EADDRINUSE | tee new`), done(), done()], {
    args: ["--verify", "test -e $TMPDIR/again || ! touch $TMPDIR/again"],
  });
  expect(results[0]).toMatch(/Yours is \$PORT \(\d+\)/);
  expect(JSON.stringify(requests.at(-1).body.messages.at(-1))).toMatch(/ran without: sleep 601.*`services`/);
});

test.each(linuxTiers)("in `serve` a job outlives its prompt, and stands still for the save (%s)", async (tier) => {
  needs("setsid");
  const w = await world({ files, uid: unprivileged, env: { PROFFER_SANDBOX: tier } });
  // The job keeps two files in step, and sends SIGCONT to its group. The clean filter runs in the middle of the save.
  const marker = `job-${w.dir}`;
  const job = `setsid bash -c 'while :; do kill -CONT 0; echo >>ticks; sleep 0.02; done' ${marker} >/dev/null 2>&1 &`;
  const ticks = `${w.data}/workspace/runs/*/tree/ticks`;
  w.write({ ".gitattributes": "new filter=probe\n" });
  w.git("config", "filter.probe.clean", `cat; (cat ${ticks} | wc -l; sleep 0.3; cat ${ticks} | wc -l) >../seen`);
  const wait = "until test -s ticks && node get.js http://127.0.0.1:$PORT; do sleep 0.1; done 2>/dev/null";
  w.gateway.script = [bash(`node server.js & ${job} ${wait}; echo $PORT >new`), done()];
  const { host, path, remote } = await serve(w);
  const peer = await peerAt(path);
  const { stdout } = await remote("send", "Start it", "--wait", "--json");
  const result = JSON.parse(stdout.trim().split("\n").at(-1));
  const port = w.git("show", `${result.commit}:new`);
  expect(await get(port)).toBe("count 2");
  const [before, after] = w.read("../seen").trim().split("\n").map(Number);
  expect([before > 0, after]).toEqual([true, before]);
  await until(() => Number(w.sh(`cat ${ticks} | wc -l`)) > after);

  w.gateway.script = [bash("echo 2 >more"), done()];
  await remote("send", "Go on", "--wait");
  expect(await get(port)).toBe("count 3");
  peer.socket.destroy();
  host.kill("SIGKILL");
  await until(() => processesWith(marker).length === 0);
});
