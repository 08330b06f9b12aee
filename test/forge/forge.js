// A forge on loopback: a real bare repository behind git's own smart HTTP backend, and a mock of the API.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { bash, done, world } from "../support/index.js";
import { gitHub, gitLab } from "./mock.js";

export const token = "dummy-forge-token";

async function serveGit(w, request, url, response) {
  const password = atob(request.headers.authorization?.replace(/^basic /i, "") ?? "").split(":")[1];
  if (password !== token) return response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
  const env = {
    ...{ PATH: process.env.PATH, GIT_PROJECT_ROOT: join(w.dir, "forge"), GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "ci" },
    ...{
      REQUEST_METHOD: request.method,
      QUERY_STRING: url.search.slice(1),
      GIT_PROTOCOL: request.headers["git-protocol"],
    },
    ...{ CONTENT_TYPE: request.headers["content-type"], HTTP_CONTENT_ENCODING: request.headers["content-encoding"] },
    // Every owner's fork is the one repository.
    PATH_INFO: url.pathname.replace(/^\/\w+/, ""),
  };
  const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
  request.pipe(backend.stdin.on("error", () => {}));
  const output = await buffer(backend.stdout);
  const end = output.indexOf("\r\n\r\n");
  const lines = output.toString("latin1", 0, end).split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
  response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
}

/**
 * `pulls` is its state and `calls` what the API was asked. `fault(call, proceed)` may answer a call itself, with
 * `[status, body, headers]`.
 */
async function startForge(w) {
  const bare = join(w.dir, "forge", "widgets.git");
  w.git("clone", "-q", "--bare", w.repo, bare);
  const forge = {
    bare,
    pulls: [],
    issues: {},
    /** Each has `path`, `line`, `body` and `resolved`. */
    threads: [],
    /** GitHub's reviews, as its API lists them. */
    reviews: [],
    /** Each has `name`, `failed` and `log`. Without a log, that has expired. */
    checks: [],
    statuses: [],
    calls: [],
    git: (...args) => w.git("-C", bare, ...args),
    tip: (branch) => forge.git("for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`),
    branches: () => forge.git("branch", "--format=%(refname:short)").split("\n"),
    add: (one) => forge.pulls[forge.pulls.push({ number: forge.pulls.length + 1, state: "open", ...one }) - 1],
  };
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, forge.url);
    if (url.pathname.startsWith("/storage/")) {
      forge.storageSaw = request.headers;
      return response.end(forge.checks[url.pathname.split("/")[2]].log);
    }
    if (!url.pathname.startsWith("/api/")) return serveGit(w, request, url, response);
    const raw = await text(request);
    const call = { method: request.method, url, headers: request.headers, body: raw ? JSON.parse(raw) : undefined };
    const proceed = () => {
      if (call.headers.authorization !== `Bearer ${token}`) return [401, { message: "Bad credentials" }];
      return (url.pathname.startsWith("/api/v4") ? gitLab : gitHub)(forge, call);
    };
    const [status, reply, headers] = forge.fault?.(call, proceed) ?? proceed();
    forge.calls.push({ ...call, status, reply });
    response
      .writeHead(status, { "content-type": "application/json", ...headers })
      .end(Buffer.isBuffer(reply) ? reply : JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  // The same server, as another origin.
  forge.storage = `http://localhost:${server.address().port}/storage`;
  forge.url = `http://127.0.0.1:${server.address().port}`;
  return forge;
}

export const lines = (amount) => Array.from({ length: amount }, (_, at) => `line ${at + 1}\n`).join("");

/** A world whose `origin` is a forge of that kind. With `http`, git too goes through the server and needs the token. */
export async function forgeWorld({ kind = "github", http = false, files = { "a.txt": lines(20) } } = {}) {
  const w = await world({ files });
  const forge = await startForge(w);
  w.git("remote", "add", "origin", forge.bare);
  w.sh("git fetch -q origin && git branch -q -u origin/main");
  if (http) w.git("remote", "set-url", "origin", `${forge.url}/acme/widgets.git`);
  const variables = {
    github: { GITHUB_API_URL: `${forge.url}/api/v3`, GITHUB_TOKEN: token, GITHUB_REPOSITORY: "acme/widgets" },
    gitlab: { CI_API_V4_URL: `${forge.url}/api/v4`, GITLAB_TOKEN: token, CI_PROJECT_ID: "7" },
  };
  Object.assign(w.env, variables[kind]);
  return Object.assign(w, {
    forge,
    /** Runs a task that is one shell command. */
    propose: (command, args = [], answer = done()) => w.run([bash(command), answer], { args }),
    /** `proffer pr last`. Also gives what it printed as `json`. */
    async pr(args = [], options = {}) {
      const finished = await w.proffer(["agent", "pr", "last", "--json", ...args], options);
      return { ...finished, json: finished.stdout && JSON.parse(finished.stdout) };
    },
    /** Someone else changes a branch of the forge. Returns its new tip. */
    elsewhere(branch, command) {
      w.sh(`rm -rf ../other && git clone -q -b ${branch} ${forge.bare} ../other && cd ../other
        ${command}
        git push -qf origin HEAD`);
      return forge.tip(branch);
    },
    /** Replaces the checkout by what CI has: one commit, a detached HEAD and no credentials. */
    checkOutAsCi(branch = "main") {
      w.sh(`find . -mindepth 1 -delete && git init -q && git remote add origin ${forge.url}/acme/widgets.git
        git fetch -q --depth=1 file://${forge.bare} +${branch}:refs/remotes/origin/${branch}
        git checkout -q --detach origin/${branch}`);
    },
  });
}
