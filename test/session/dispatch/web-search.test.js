// Every setting here has a loopback `url`, so that nothing can reach Brave's own address.
import { expect, test } from "vitest";
import { byTask, noticesOf, requestsOf, site, writeOwn } from "../../customising/helpers.js";
import { call, calls, done, say, until, world } from "../../support/index.js";
import { brave, searxng } from "../../support/search-services.js";

const key = "dummy-key-for-searching";
const search = (...words) => ["web-search", ...words];
const braveAt = async (handler, entry) => ({
  provider: "brave",
  url: `${await site(handler)}/res/v1/web/search`,
  ...entry,
});

test.each(["", "/", "/search"])("SearXNG at /searx%s gives ten results, to a read-only subagent too", async (end) => {
  const results = (query) => [
    { answer: "has no address" },
    {
      url: "https://example.com/0",
      title: query,
      content: "Vec<T>\n\u001b[31m grows",
      publishedDate: "2024-05-06T07:08:09",
    },
    ...Array.from({ length: 30 }, (_, at) => ({ url: `https://example.com/${at + 1}`, title: "More", content: null })),
  ];
  const w = await world();
  const url = await site(searxng((query) => ({ results: results(query) }), { base: "/searx" }));
  w.settings({ webSearch: { provider: "searxng", url: `${url}/searx${end}` } });
  const run = await w.run(
    byTask({
      Do: [calls(search("c++ &format=csv #ü", "-java"), ["delegate", "--agent", "explore", "Look"]), done()],
      Look: [call(...search("other")), say("ok")],
    }),
  );
  expect(run.requests[0].system).toContain("web-search QUERY");
  const [first, ...others] = run.results[0].split("\n\n");
  expect(first).toMatch(/^1\. c\+\+ &format=csv #ü -java \(2024-05-06\)\nhttps:\/\/example.com\/0\nVec<T> .*grows$/);
  expect(first).not.toContain("\u001b");
  expect([others.length, others.at(-1)]).toEqual([9, "10. More\nhttps://example.com/9"]);
  expect(requestsOf(run, "Look")[1].result).toContain("1. other");
});

test("Brave's limit for a second is waited out, and its limits for a month and a query are reported", async () => {
  const found = [
    { url: "https://example.com", title: "Rust", description: "It&#x27;s a <strong>Vec</strong>&lt;T&gt;" },
  ];
  const w = await world({ env: { BRAVE_API_KEY: `${key}\n` } });
  w.settings({ webSearch: await braveAt(brave(key, (query) => (query === "vec" ? found : []), { monthly: 2 })) });
  const run = await w.run([
    calls(search("vec"), search("none"), search("more"), search("a ".repeat(51)), search(" ")),
    done(),
  ]);
  expect(run.results).toEqual([
    "1. Rust\nhttps://example.com\nIt's a Vec<T>",
    "No results.",
    "The search with Brave failed: HTTP 429: Request rate limit exceeded for plan.",
    expect.stringContaining("at most 400 characters and 50 words"),
    expect.stringContaining("A QUERY is needed"),
  ]);
  expect(noticesOf(run)).toContain("Check the limits of your Brave plan.");
});

test.each([{ apiKeyEnv: "FINDER" }, { apiKey: key }])(
  "the key of %j reaches the service and nothing else",
  async (entry) => {
    const w = await world({ env: entry.apiKeyEnv && { FINDER: key } });
    const elsewhere = [];
    const other = await site((request, response) => elsewhere.push(request.url) && response.end());
    const service = brave(key, () => [{ url: "https://example.com", title: `Asked with ${key}` }]);
    const handler = (request, response) => {
      if (request.url.includes("q=move")) response.writeHead(302, { location: other }).end();
      else if (request.url.includes("q=quote"))
        response.writeHead(500).end(`Cannot check ${request.headers["x-subscription-token"]}`);
      else service(request, response);
    };
    w.settings({ webSearch: await braveAt(handler, entry), passEnv: ["FINDER"] });
    const look = ["bash-smart", `env; cat ${w.data}/settings.json`];
    const run = await w.run([calls(search("echo"), search("quote"), search("move"), look), done()]);
    expect(run.results.slice(0, 3)).toEqual([
      expect.stringContaining("1. Asked with [redacted]"),
      expect.stringContaining("HTTP 500: Cannot check [redacted]"),
      expect.stringContaining("redirects are not followed"),
    ]);
    const shown = await w.proffer(["settings", "--json"]);
    expect(shown.stdout).toContain("brave");
    expect(JSON.stringify([run.requests.map(({ body }) => body), run.stdout, shown.stdout])).not.toContain(key);
    expect(elsewhere).toEqual([]);
  },
);

test("it is not offered without the setting, without a key, under --no-network, or by an untrusted project", async () => {
  const w = await world();
  const asked = [];
  const webSearch = await braveAt((request, response) => asked.push(request.url) && response.end());
  const attempt = async (options) => {
    const run = await w.run([call(...search("x")), done()], options);
    expect(run.requests[0].system).not.toContain("web-search");
    return `${run.results[0]}\n${noticesOf(run)}`;
  };
  w.write({ ".proffer/settings.json": JSON.stringify({ webSearch }) });
  expect(await attempt({ env: { BRAVE_API_KEY: key } })).toMatch(
    /no search service is set up.*its settings webSearch/s,
  );
  w.settings({ webSearch });
  expect(await attempt()).toContain("Brave needs a key. Set BRAVE_API_KEY.");
  expect(await attempt({ env: { BRAVE_API_KEY: key }, args: ["--no-network"] })).toContain("this run is --no-network");
  expect(asked).toEqual([]);
});

test("a service that is set up wrongly, floods or breaks off costs one failed call, and the user gets the remedy", async () => {
  const w = await world({ env: { BRAVE_API_KEY: "a-wrong-dummy-key" } });
  const handlers = {
    html: searxng(() => ({}), { formats: ["html"] }),
    silent: searxng(() => ({ unresponsive_engines: [["google", "CAPTCHA"]] })),
    login: (_, response) => response.end("<html>Sign in</html>"),
    flood: searxng(() => ({ answers: ["x".repeat(3_000_000)] })),
    cut: (_, response) => response.write("{", () => response.destroy()),
  };
  const url = await site((request, response) => handlers[/q=(\w+)/.exec(request.url)[1]](request, response));
  w.settings({ webSearch: { provider: "searxng", url } });
  const run = await w.run([calls(...Object.keys(handlers).map((name) => search(name))), done()]);
  const reasons = [
    "HTTP 403: Forbidden",
    "did not answer: google: CAPTCHA",
    "not that service's JSON",
    "over the limit",
    "failed",
  ];
  expect(run.results).toEqual(reasons.map((reason) => expect.stringContaining(reason)));
  expect(run.events.filter(({ type, failed }) => type === "tool_finish" && failed)).toHaveLength(5);
  expect([run.status, noticesOf(run)]).toEqual([0, expect.stringContaining("Add json to search.formats")]);

  w.settings({ webSearch: await braveAt(brave(key, () => [])) });
  expect(noticesOf(await w.run([call(...search("x")), done()]))).toMatch(/token is invalid. Check the key/);
  w.settings({ webSearch: { provider: "searxng" } });
  const refused = await w.run([]);
  expect([refused.status, refused.events[0].message]).toEqual([2, expect.stringMatching(/webSearch must be.*\(url: /)]);
});

test("Ctrl+C ends a search that hangs", async () => {
  const w = await world();
  const asked = [];
  w.settings({ webSearch: { provider: "searxng", url: await site((request) => asked.push(request.url)) } });
  w.gateway.script = [call(...search("x"))];
  const child = w.start(["-p", "Do", "--json"]);
  await until(() => asked.length > 0);
  child.kill("SIGINT");
  expect(await child.finished).toMatchObject({
    status: 130,
    stdout: expect.stringContaining('"preview":"Cancelled."'),
  });
});

test("an extension's own web-search keeps working", async () => {
  const w = await world();
  writeOwn(w, {
    "extensions/s.js": 'export default (p) => p.verb({ name: "web-search", about: "x", run: () => "mine" });',
  });
  expect((await w.run([call(...search("x")), done()])).results).toEqual(["mine"]);
});
