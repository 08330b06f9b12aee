import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { call, calls, done, dummyKey, world } from "../support/index.js";
import { site } from "./helpers.js";

test("tasks replaces the list, as an event", async () => {
  const w = await world();
  const run = await w.run([
    calls(["tasks", "[x] Read", "- [>] Write\n[ ] Test \x1b[2J", "Ship"], ["tasks"], ["nope"]),
    done(),
  ]);
  expect(run.events.filter(({ type }) => type === "tasks").map(({ tasks }) => tasks)).toEqual([
    [
      { text: "Read", status: "done" },
      { text: "Write", status: "active" },
      { text: "Test \\x1b[2J", status: "pending" },
      { text: "Ship", status: "pending" },
    ],
    [],
  ]);
  expect(run.results[0]).toBe("1 of 4 tasks done.");
  expect(run.results[2]).toMatch(/There is no verb "nope".*\nread FILE.*\ntasks ITEM/s);
});

test("remember is off in a headless run until a setting allows it, and notes are per project and per user", async () => {
  const w = await world();
  const notes = async (options) => JSON.parse((await w.proffer(["memory", "--json"], options)).stdout);
  const off = await w.run([call("remember", "No."), done()]);
  expect(off.results[0]).toContain("remember is off");
  expect(await notes()).toEqual([]);

  w.settings({ memory: true });
  const fact = ["remember", `Tests need\n${dummyKey}`];
  const on = await w.run([
    calls(fact, fact, ["remember", "--user", "Likes tabs"], ["remember", "x".repeat(501)]),
    done(),
  ]);
  expect(on.results[3]).toContain("1 to 500 characters");
  const [user, project, third] = await notes();
  expect([user.text, project.scope, third]).toEqual(["Likes tabs", "project", undefined]);
  expect(project.text).not.toContain(dummyKey);
  expect((await w.run([done()])).requests[0].system).toContain("- (user) Likes tabs\n- (project) Tests need ");

  w.sh("git worktree add -q ../linked; git init -q ../other");
  expect(await notes({ cwd: "../linked" })).toEqual([user, project]);
  expect(await notes({ cwd: "../other" })).toEqual([user]);
  expect((await w.proffer(["memory", "remove", user.id, "nope"])).status).toBe(2);
  await w.proffer(["memory", "remove", project.id]);
  expect(await notes()).toEqual([user]);
  w.settings({ memory: false });
  expect((await w.proffer(["prompt", "--mode", "interactive"])).stdout).not.toMatch(/remember|Likes tabs/);
});

const pages = {
  "/moved": [302, { location: "page" }],
  "/loop": [302, { location: "/loop" }],
  "/file": [302, { location: "file:///a.txt" }],
  "/page": [
    200,
    { "content-type": "text/html; charset=iso-8859-1", "content-encoding": "gzip" },
    gzipSync(
      Buffer.from(
        '<body><script>bad()</script><nav>Menu</nav><h1>Caf\xe9</h1><p>A &amp; <a href="/b">B</a></p><pre>if x:\n  y</pre><table><tr><td>1<td>2</table>',
        "latin1",
      ),
    ),
  ],
  "/long": [200, {}, Array.from({ length: 1000 }, (_, at) => `row ${at + 1}`.padStart(30)).join("\n")],
  "/huge": [200, { "content-encoding": "gzip" }, gzipSync(Buffer.alloc(20_000_000, "a"))],
  "/binary": [200, { "content-type": "application/zip" }, "PK\0\0"],
};

test("fetch gives a page as text, and says what is wrong with one that it cannot", async () => {
  const w = await world();
  const url = await site((request, response) => {
    const [status, headers, body] = pages[request.url] ?? [404, {}, "Not here"];
    response.writeHead(status, headers).end(body);
  });
  const fetches = ["long", "moved", "gone", "loop", "file", "huge", "binary"].map((name) => [
    "fetch",
    `${url}/${name}`,
  ]);
  const { results } = await w.run([calls(...fetches, ["expand", "agent-output-1", "--lines", "1000"]), done()]);
  expect(results).toEqual([
    expect.stringMatching(/row \d+\n\[1000 lines in all; next page: expand agent-output-1 --lines \d+:\d+\]$/),
    `200 ${url}/page\nCafé\n\nA & B [/b]\n\nif x:\n  y\n\n1 | 2 | `,
    `404 ${url}/gone\nNot here`,
    expect.stringContaining("redirects more than 10 times"),
    expect.stringContaining("is not a URL that starts with http"),
    expect.stringContaining("over the limit of 5.0 MB"),
    expect.stringContaining("is binary (application/zip"),
    `1000\t${"row 1000".padStart(30)}`,
  ]);
  expect((await w.proffer(["fetch", `${url}/long`])).stdout).toMatch(/row 1000\n$/);
});

test("fetch goes through the user's proxy, without the key, and not at all with --no-network", async () => {
  const w = await world();
  const asked = [];
  const origin = "http://site.localhost";
  const proxy = await site((request, response) => {
    asked.push(JSON.stringify([request.url, request.headers]));
    response.end("proxied");
  });
  const env = { HTTP_PROXY: proxy };
  const script = [call("fetch", `${origin}/a`), done()];
  expect((await w.run(script, { env })).results[0]).toContain("proxied");
  const offline = await w.run(script, { env, args: ["--no-network"] });
  expect(offline.results[0]).toContain("this run is --no-network");
  expect(offline.requests[0].system).not.toContain("fetch URL");
  expect(asked).toEqual([expect.stringContaining(`${origin}/a`)]);
  expect(asked[0]).not.toContain(dummyKey);
});
