// --allow-host with the real launcher and real clients. Every server and every name is the test's own.
import { createHash, randomBytes } from "node:crypto";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCommands, users } from "../sandbox/settings.js";
import { bash, call, done, until, world } from "../support/index.js";
import { needs, needsLinux, needsNamespaces } from "../support/machine.js";
import { keys, open } from "../tui/harness.js";
import { certificate, serve, useOwnNames } from "./servers.js";

const allowing = (...hosts) => hosts.flatMap((host) => ["--allow-host", host]);
const hello = (_, response) => response.end("hello");
const noticesOf = ({ events }) => events.flatMap(({ type, message }) => (type === "notice" ? message : []));

test.each(users)("$user reaches the listed hosts and nothing else", async ({ uid }) => {
  needsNamespaces();
  needs("curl", "openssl");
  const w = await world({ uid });
  const lookedUp = useOwnNames(w);
  const tls = certificate(w, "secure.test");
  const large = randomBytes(12_000_000);
  const digest = createHash("sha256").update(large).digest("hex");
  const answer = (request, response) => {
    if (request.method === "POST") request.pipe(response);
    else if (request.url === "/cut") response.write(large, () => response.destroy());
    else response.end(request.url === "/large" ? large : "hello");
  };
  const [plain, secure, other] = await Promise.all([serve(answer), serve(answer, tls), serve(hello)]);
  const curl = `curl -fsS --cacert ${tls.file}`;
  const https = `https://secure.test:${secure.port}`;
  const isWhole = `sha256sum | grep ${digest}`;
  const reached = {
    plain: `${curl} -H 'Host: elsewhere.test' http://a.b.wild.test:${plain.port}/plain`,
    // The reader is slow at first, so the proxy has to wait for it.
    download: `${curl} ${https}/large | (sleep 0.3; tee $TMPDIR/large) | ${isWhole}`,
    upload: `${curl} --data-binary @$TMPDIR/large ${https} | ${isWhole}`,
    chunks: `${curl} -X POST -T - http://a.wild.test:${plain.port}/up <$TMPDIR/large | ${isWhole}`,
    // Some clients ask the proxy for an HTTPS URL, and leave TLS to it.
    noTunnel: `${curl} --request-target ${https}/large http://secure.test | (sleep 0.3; cat) | ${isWhole}`,
    listedPort: `exec 3<>/dev/tcp/127.0.0.1/${plain.port}; printf 'GET /direct HTTP/1.0\\r\\n\\r\\n' >&3; grep hello <&3`,
    ownServer: `node -e 'const s = http.createServer((_, r) => r.end()).listen(${other.port}, () => child_process.exec("${curl} http://localhost:${other.port}", (e) => process.exit(e ? 1 : 0)))'`,
    // A server that ends a download early must not look as if it had finished.
    cutShort: `${curl} -o /dev/null http://a.wild.test:${plain.port}/cut; test $? = 18`,
    noChannel: 'test -z "$NODE_CHANNEL_FD" && ! readlink /proc/[0-9]*/fd/* | grep ^net:',
  };
  const refused = {
    unlisted: `${curl} https://secret-data.leak.test/`,
    apex: `curl -sS --fail-with-body http://wild.test:${plain.port}/`,
    otherPort: `${curl} https://secure.test:${other.port}/`,
    privateAddress: `${curl} http://a.wild.test:${other.port}/`,
    unlistedPort: `${curl} http://127.0.0.1:${other.port}/`,
    unlistedPortByProxy: `${curl} --noproxy '' http://127.0.0.1:${other.port}/`,
    unknownName: `${curl} http://unknown.wild.test/`,
  };
  const hosts = ["*.Wild.Test.", `${https}/path, 127.0.0.1:${secure.port}`, `localhost:${plain.port}`];
  const run = await runCommands(
    w,
    { ...reached, ...refused },
    { args: allowing(...hosts), env: { NODE_EXTRA_CA_CERTS: tls.file } },
  );

  expect(run.worked, JSON.stringify(run.outputs)).toEqual(Object.keys(reached));
  expect(other.seen).toEqual([]);
  expect(plain.seen[0]).toBe(`GET a.b.wild.test:${plain.port} /plain`);
  expect(lookedUp()).toEqual(["a.b.wild.test", "a.wild.test", "secure.test", "unknown.wild.test"]);
  expect(run.outputs.unlisted).toContain("refused a connection: secret-data.leak.test:443 is not an allowed host");
  expect(run.outputs.apex).toContain("Refused by proffer's sandbox");
  expect(run.outputs.privateAddress).toContain("leads to a private address");
  expect(run.outputs.unlistedPort).toContain(`Port ${other.port} of the user's machine is not allowed`);
  expect(run.outputs.unknownName).toContain("502");
  expect(run.result.refused_hosts.map(({ host, reason, allow }) => [host, reason, allow])).toEqual([
    ["secret-data.leak.test", "not_listed", "secret-data.leak.test"],
    ["wild.test", "not_listed", `wild.test:${plain.port}`],
    ["secure.test", "not_listed", `secure.test:${other.port}`],
    ["a.wild.test", "private_address", `127.0.0.1:${other.port}`],
    ["127.0.0.1", "not_listed", `127.0.0.1:${other.port}`],
  ]);
  expect(JSON.stringify(run.requests[0].body)).toContain("The network is closed but for *.wild.test, secure.test:");
});

test("it binds fetch, web search, MCP servers and --verify, and a follow-up is told to repeat it", async () => {
  needsNamespaces();
  needs("curl");
  const w = await world();
  const lookedUp = useOwnNames(w);
  const server = await serve(hello);
  const at = (name) => `http://${name}.test:${server.port}`;
  // It never speaks MCP. It only asks a service of the run, and then two hosts.
  const probe = `curl -s "${at("docs")}/from-server-$(curl -s localhost:$WEB_PORT)" ${at("stdio")} >&2`;
  w.settings({
    allowHosts: ["docs.test"],
    webSearch: { provider: "searxng", url: at("search") },
    services: { web: { command: `node -e 'http.createServer((_, r) => r.end("up")).listen(process.env.PORT)'` } },
    mcpServers: {
      remote: { url: at("mcp") },
      local: { command: "sh", args: ["-c", probe] },
      free: { command: "true", sandbox: false },
    },
  });
  const script = [bash("touch new"), call("fetch", at("docs")), call("fetch", "https://fetch.test/")];
  script.push(call("web-search", "x"), call("mcp", "remote"), call("mcp", "local"), done(), done());
  const verify = `curl -fs ${at("verify")}`;
  const run = await w.run(script, { args: [...allowing(`127.0.0.1:${server.port}`), "--verify", verify] });
  expect(run.results[1]).toContain("hello");
  for (const [index, name] of ["fetch", "search", "mcp", "stdio"].entries())
    expect(run.results[index + 2]).toMatch(new RegExp(`${name}\\.test:\\d+ is not an allowed host`));
  expect(JSON.stringify(run.requests.at(-1).body)).toContain("refused a connection: verify.test");
  const refused = run.result.refused_hosts.map(({ host }) => host);
  expect(refused).toEqual(["fetch.test", "search.test", "mcp.test", "stdio.test", "verify.test"]);
  expect(new Set(server.seen.map((line) => line.split(" ")[2]))).toEqual(new Set(["/", "/from-server-up"]));
  expect(lookedUp()).toEqual(["docs.test"]);
  expect(noticesOf(run).join()).toContain("an --allow-host run starts no server outside the sandbox");

  w.settings({});
  const next = await w.run([done()], { args: ["--continue", "--no-verify"] });
  expect(noticesOf(next).join()).toContain(`last ran with --allow-host 'docs.test,127.0.0.1:${server.port}', and`);
});

test("it goes through the user's own proxy, whose password the run never sees", async () => {
  needsNamespaces();
  needs("curl", "openssl");
  const w = await world();
  useOwnNames(w);
  const tls = certificate(w, "unknown-here.test");
  const [secure, plain] = await Promise.all([serve(hello, tls), serve(hello)]);
  const logins = new Set();
  const proxy = await serve((request, response) => {
    logins.add(request.headers["proxy-authorization"]);
    response.end("from the proxy");
  });
  proxy.on("connect", (request, client) => {
    proxy.seen.push(`CONNECT ${request.url}`);
    logins.add(request.headers["proxy-authorization"]);
    client.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(connect(secure.port, "127.0.0.1").on("error", () => {})).pipe(client);
  });
  const url = `http://me:pass%40word@127.0.0.1:${proxy.port}`;
  w.write({ [join(w.home, ".npmrc")]: "registry=https://unknown-here.test/npm/\r\n" });
  w.settings({ passEnv: ["HTTPS_PROXY"] });
  w.gateway.script = [
    bash(
      `curl -fsS --cacert ${tls.file} https://unknown-here.test/ http://unknown.test/a http://near.test:${plain.port}/b`,
    ),
    bash("curl -s http://inside.test/ http://other.test/; env | grep -c 'pass%40wor[d]'"),
    done(),
  ];
  const hosts = allowing("registries", "unknown.test,near.test,inside.test", `127.0.0.1:${plain.port}`);
  const env = { HTTPS_PROXY: url, http_proxy: url, NO_PROXY: "near.test" };
  const { stdout } = await w.proffer(["-p", "Do it", ...hosts], { env });
  const [reached, refused] = w.gateway.requests.at(-1).results;
  expect(reached).toContain("hellofrom the proxyhello");
  expect(refused).toMatch(/^0$/m);
  expect(proxy.seen).toEqual(["CONNECT unknown-here.test:443", "GET unknown.test http://unknown.test/a"]);
  expect([...logins]).toEqual([`Basic ${btoa("me:pass@word")}`]);
  expect(stdout).toContain("refused:  inside.test:80 (--allow-host 127.0.0.1:80 allows it)");
  expect(stdout).toContain("refused:  other.test:80 (--allow-host other.test allows it)");
});

test("the UI offers to allow a host, and the command that waits goes on", async () => {
  needsNamespaces();
  needs("curl");
  const server = await serve(hello);
  const w = await world();
  useOwnNames(w);
  const [yes, no] = ["yes", "no"].map((name) => `http://${name}.test:${server.port}`);
  w.gateway.script = [bash(`curl -s ${yes} ${no}`), bash(`curl -s ${yes} ${no}`), done()];
  const t = open(w, ["agent", ...allowing(`127.0.0.1:${server.port}`)]);
  await t.sees("◇");
  t.send("Go");
  await t.sees(/Allow this\?[\s\S]*reach\s+yes\.test[\s\S]*Yes/);
  expect(t.text()).not.toContain("Show all of it");
  t.send("yes");
  await t.sees(/Allow this\?[\s\S]*reach\s+no\.test/);
  t.type(keys.enter);
  await t.sees(/--allow-host\s+no\.test/);
  // Neither is asked about again.
  await until(() => w.gateway.requests.at(-1).results.length === 2);
  for (const result of w.gateway.requests.at(-1).results) expect(result).toMatch(/helloRefused .* no\.test/);
});

test("a tier that cannot enforce it refuses it, and the doctor says so", async () => {
  needsLinux();
  const w = await world();
  const landlock = { env: { PROFFER_SANDBOX: "landlock" } };
  for (const [args, options] of [[[], landlock], [["--no-sandbox"]]]) {
    const { status, stdout, requests } = await w.run([], { args: [...allowing("a.test"), ...args], ...options });
    expect([status, requests.length]).toEqual([2, 0]);
    expect(stdout).toContain("--allow-host cannot be enforced");
  }
  expect((await w.proffer(["workspace", "doctor"], landlock)).stdout).toContain("--allow-host are refused");
});
