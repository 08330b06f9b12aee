import { expect, test } from "vitest";
import { bash, call, done, dummyKey, gateway, say, until, world } from "../support/index.js";
import { installAgent, report, steps } from "../support/scripted-agent.js";
import { open } from "../tui/harness.js";
import { openPage, startDashboard } from "./support.js";

async function starter(dashboard) {
  const [{ id }] = (await dashboard.api("/api/projects")).projects;
  return async (order) => {
    const { session_id } = await dashboard.api(`/api/projects/${id}/sessions`, order);
    return { id: session_id, path: `/p/${id}/s/${session_id}` };
  };
}

const isLive = (w, id) => w.exists(`${w.data}/sockets/${id}.sock`);
const statusOf = async (w, id) => JSON.parse((await w.proffer(["agent", "status", id, "--json"])).stdout);
const send = (dashboard, id, text) => dashboard.api(`/api/sessions/${id}/send`, { text });

test("a session and its question outlive the dashboard, it ends when idle, and a message resumes it", async () => {
  const w = await world();
  w.settings({ dashboardIdleSecs: 2 });
  w.gateway.script = [call("ask", "Which one?", "This", "That"), call("write", "b.txt", "two\n"), done()];
  const dashboard = await startDashboard(w);
  const start = await starter(dashboard);
  const { id } = await start({ task: "--write @b.txt", model: "chosen", verify: "test -f b.txt", with: " " });
  const { pid, questions } = await until(async () => {
    const status = await statusOf(w, id);
    return status.questions.length > 0 && status;
  });
  // Ctrl+C and a closed terminal reach the dashboard's whole process group.
  expect(w.sh(`ps -o pgid= -p ${pid}`).trim()).toBe(String(pid));
  await dashboard.restart();
  await w.proffer(["agent", "answer", id, String(questions[0].question_id), "That"]);
  await dashboard.stop();
  await until(() => !isLive(w, id));
  expect(w.gateway.requests[0].said).toEqual(["--write @b.txt"]);
  expect(w.gateway.requests[1].result).toContain("That");
  expect(w.git("show", w.proposals()[0])).toMatch(/test -f b\.txt.*\+two/s);

  await dashboard.start();
  w.gateway.script = [say("One."), say("Two.")];
  await Promise.all([send(dashboard, id, "First"), send(dashboard, id, "Second")]);
  await until(() => w.gateway.script.length === 0);
  expect(w.gateway.requests.map(({ body }) => body.model)).toEqual(Array(5).fill("chosen"));
});

test("a session is resumed in its own checkout, under the flags that limited it", async () => {
  const w = await world();
  w.git("worktree", "add", "-q", `${w.dir}/linked`);
  const args = ["--no-run", "--allow-host", "*.example.com,example.org", "--max-processes", "50"];
  const { result } = await w.run([say("Hello.")], { cwd: `${w.dir}/linked`, args });
  w.write({ [`${w.dir}/linked/a.txt`]: "of the linked checkout\n" });
  // From the checkout, this path would lead to another folder.
  const dashboard = await startDashboard(w, { cwd: w.home, env: { PROFFER_HOME: "proffer" } });
  expect((await dashboard.api("/api/projects")).projects).toMatchObject([{ name: "repo", root: w.repo }]);
  w.gateway.script = [call("read", "a.txt"), say("Read.")];
  await send(dashboard, result.session_id, "Read it");
  await until(() => w.gateway.script.length === 0);
  expect(w.gateway.requests.at(-1).result).toContain("of the linked checkout");
  expect((await statusOf(w, result.session_id)).resume_arguments).toMatch(
    /--no-run --allow-host '\*\.example\.com.*example\.org.*' --max-processes 50/,
  );
});

test("a session is resumed at the gateway and model of its flags, and within their budget", async () => {
  const w = await world();
  const local = await gateway([say("Hello."), bash("true"), say("Out of turns.")]);
  const args = ["--endpoint", local.endpoint, "--model", "on-this-machine", "--max-turns", "1"];
  const { result } = await w.run([], { args });
  await send(await startDashboard(w), result.session_id, "More");
  const ended = await until(async () => (await statusOf(w, result.session_id)).last_result);
  expect(ended.exit_code).toBe(5);
  expect(local.requests.map(({ body }) => body.model)).toEqual(Array(3).fill("on-this-machine"));
  expect(w.gateway.requests).toEqual([]);
});

test("a session that variables sent elsewhere, or whose endpoint held a secret, is not resumed", async () => {
  const w = await world();
  const local = await gateway(() => say("Hello."));
  const dashboard = await startDashboard(w);
  const cases = [
    [{ env: { PROFFER_MODEL: "on-this-machine" } }, "ran on on-this-machine"],
    [{ env: { PROFFER_ENDPOINT: local.endpoint } }, `ran on ${local.endpoint}`],
    [{ args: ["--endpoint", `${local.endpoint}?api_key=dummy-in-the-query`] }, "held a secret"],
    [{ args: ["--endpoint", `${local.endpoint}?k=dummy-in-the-query`] }, "held a secret"],
    [{ args: ["--endpoint", `${local.endpoint}?api-version=dummy-in-the-query`] }, "held a secret"],
    [{ args: ["--endpoint", `${local.endpoint}?api-version=1&k=dummy-in-the-query`] }, "held a secret"],
  ];
  for (const [options, said] of cases) {
    const { result } = await w.run([say("Hello.")], options);
    expect(w.read(`${w.data}/agent-sessions/repo/${result.session_id}.jsonl`)).not.toContain("dummy-in-the-query");
    const refusal = { status: 409, message: expect.stringContaining(said) };
    await expect(send(dashboard, result.session_id, "More")).rejects.toMatchObject(refusal);
  }
  expect([w.gateway.requests.length, local.requests.length]).toEqual([1, 5]);
});

/** Starts a session in the UI, types `command` and one more prompt, and leaves. Returns the session's id. */
async function switchedInUi(w, command, taken, beforeLeaving) {
  const t = open(w, ["agent", "First"]);
  await t.settles("One.");
  t.type(`${command}\r`);
  await t.settles(taken);
  t.send("Second");
  await t.settles("Two.");
  await beforeLeaving?.(t);
  t.send("/exit");
  await t.exited;
  return /--resume (\w+)/.exec(t.text())[1];
}

test("a session whose model was changed in the middle of its run goes on with that model", async () => {
  const w = await world();
  w.gateway.script = [say("One."), say("Two."), say("Three.")];
  const id = await switchedInUi(w, "/model private", "The model is private");
  await send(await startDashboard(w), id, "More");
  await until(() => w.gateway.requests.length === 3);
  expect(w.gateway.requests[2].body.model).toBe("private");
});

test("a change of provider holds through later runs, and each gateway gets only its own key", async () => {
  const w = await world();
  const other = await gateway(["Two.", "Three.", "Four."].map((text) => say(text)));
  w.settings({ providers: { other: { endpoint: `${other.endpoint}?tenant=mine`, apiKey: "dummy-of-the-other" } } });
  w.gateway.script = [say("One.")];
  const id = await switchedInUi(w, "/model other:private", "The model is other:private", async (t) => {
    // An edit to the checkout starts a new run.
    w.write({ "a.txt": "edited\n" });
    t.send("Third");
    await t.settles("Three.");
  });
  await send(await startDashboard(w), id, "More");
  await until(() => other.requests.length === 3);
  expect(other.requests[2]).toMatchObject({
    body: { model: "private" },
    headers: { "x-api-key": "dummy-of-the-other" },
  });
  expect(w.gateway.requests).toHaveLength(1);
  expect(w.read(`${w.data}/agent-sessions/repo/${id}.jsonl`)).not.toMatch(/dummy-of-the-other|tenant/);
});

test("a session whose endpoint was changed in the middle of its run does not go back to the first one", async () => {
  const w = await world();
  const local = await gateway([say("Two."), say("Three.")]);
  w.gateway.script = [say("One."), say("Leaked.")];
  const id = await switchedInUi(w, `/endpoint ${local.endpoint}`, "The endpoint is");
  await send(await startDashboard(w), id, "More");
  await until(() => w.gateway.requests.length + local.requests.length === 3);
  expect(w.gateway.requests).toHaveLength(1);
});

test("a change of model that an earlier release did not record is refused", async () => {
  const w = await world();
  w.gateway.script = [say("One."), say("Two.")];
  const id = await switchedInUi(w, "/model private", "The model is private");
  const path = `${w.data}/agent-sessions/repo/${id}.jsonl`;
  const older = (line) => JSON.stringify({ ...JSON.parse(line), switched: undefined });
  w.write({ [path]: w.read(path).replace(/.+/g, older) });
  const refusal = { status: 409, message: expect.stringContaining("ran on private") };
  await expect(send(await startDashboard(w), id, "More")).rejects.toMatchObject(refusal);
});

test.each([
  ["names only a version", "api-version=2025-04-01-preview", false],
  ["is in the dashboard's own variables too", "k=dummy-in-the-query", true],
])("an --endpoint is resumed with its query if that %s", async (_, query, isKnown) => {
  const w = await world();
  const local = await gateway(() => say("Hello."));
  const endpoint = `${local.endpoint}?${query}`;
  const env = isKnown ? { PROFFER_ENDPOINT: endpoint } : {};
  const { session_id } = (await w.run([], { args: ["--endpoint", endpoint], env })).result;
  await send(await startDashboard(w, { env }), session_id, "More");
  await until(() => local.requests.length === 2);
  expect(local.requests[1].url).toContain(`?${query}`);
  expect(w.read(`${w.data}/agent-sessions/repo/${session_id}.jsonl`)).not.toContain("dummy-in-the-query");
});

test("the dashboard's key does not go to an --endpoint that had another key, or none", async () => {
  const w = await world();
  const local = await gateway(() => say("Hello."));
  const dashboard = await startDashboard(w);
  for (const PROFFER_API_KEY of ["dummy-of-the-other", ""]) {
    const { result } = await w.run([], { args: ["--endpoint", local.endpoint], env: { PROFFER_API_KEY } });
    const refusal = { status: 409, message: expect.stringContaining("PROFFER_API_KEY") };
    await expect(send(dashboard, result.session_id, "More")).rejects.toMatchObject(refusal);
  }
  expect(local.requests.map(({ headers }) => headers["x-api-key"])).not.toContain(dummyKey);
});

test.each([
  [
    { allowHosts: ["a.example"], maxProcesses: 40, approve: "commands", verbs: ["read", "ls"] },
    "--allow-host a.example,c.example --verbs read --approve all --max-processes 40",
  ],
  [{ noNetwork: true, maxProcesses: 90 }, "--no-network --verbs read,search --approve edits --max-processes 50"],
])("a resumed session has the stricter of its flags and of today's settings (%#)", async (settings, expected) => {
  const w = await world();
  w.settings({ allowHosts: ["a.example", "b.example"] });
  const args = ["--allow-host", "c.example", "--max-processes", "50", "--approve", "edits", "--verbs", "read,search"];
  const { session_id } = (await w.run([say("Hello.")], { args })).result;
  w.settings(settings);
  w.gateway.script = [say("Again.")];
  await send(await startDashboard(w), session_id, "More");
  const { resume_arguments } = await statusOf(w, session_id);
  expect(resume_arguments.replace(/'|:443/g, "")).toBe(`--resume ${session_id} ${expected}`);
});

test("a message to a session that is still open is about the user's files as they are now", async () => {
  const w = await world();
  w.gateway.script = [call("write", "b.txt", "two\n"), done()];
  const dashboard = await startDashboard(w);
  const { id } = await (await starter(dashboard))({ task: "Write" });
  await until(async () => (await statusOf(w, id)).last_result);
  w.write({ "a.txt": "edited meanwhile\n" });
  w.gateway.script = [bash("cat a.txt b.txt"), say("Read.")];
  await send(dashboard, id, "Read them");
  await until(() => w.gateway.script.length === 0);
  expect(w.gateway.requests.at(-1).result).toContain("edited meanwhile\ntwo");
});

test("a task can have attempts or another agent, and one that cannot start says why", async () => {
  const w = await world();
  const agent = installAgent(w, { keepsModel: true });
  const start = await starter(await startDashboard(w));
  w.gateway.script = ({ results }) => (results.length > 0 ? done() : call("write", "b.txt", `${Math.random()}\n`));
  await start({ task: "Write it", attempts: 2 });
  await until(() => w.proposals().length === 2);
  const other = await start({ task: steps([report("Look around")]), with: agent });
  const ended = await until(async () => (await statusOf(w, other.id)).last_result);
  expect(ended.final_answer).toContain("It is done.");

  const refusals = [
    [{ task: " " }, /task is empty/],
    [{ task: "Do", attempts: 99 }, /--attempts must be/],
    [{ task: "Do", with: "/no/such/agent" }, /no\/such\/agent/],
    [{ task: "x".repeat(2 ** 20) }, /over the limit/],
    [{ task: 1 }, /not as expected/],
  ];
  for (const [order, said] of refusals)
    await expect(start(order)).rejects.toMatchObject({ status: 400, message: expect.stringMatching(said) });
});

test("a tab has one stream, says when it is lost, and then shows everything once", async () => {
  const w = await world();
  const gates = [];
  const turn = (text) => async () => {
    await new Promise((resolve) => gates.push(resolve));
    return { ...bash("true"), text };
  };
  const release = async () => (await until(() => gates.shift()))();
  w.gateway.script = [turn("Said before."), turn("Said meanwhile."), turn("Said while hidden."), done()];
  const dashboard = await startDashboard(w);
  const { id, path } = await (await starter(dashboard))({ task: "Talk" });
  const page = await openPage(dashboard, path);
  const streams = new Set();
  page.on("request", (request) => request.url().endsWith("/api/stream") && streams.add(request));
  for (const end of ["requestfailed", "requestfinished"]) page.on(end, (request) => streams.delete(request));
  await release();
  await page.getByText("Said before.").waitFor();

  await dashboard.stop();
  const banner = page.getByText("The connection is lost");
  await banner.waitFor();
  await release();
  await until(() => gates.length > 0);
  await dashboard.start();
  await page.getByText("Said meanwhile.").waitFor();
  await banner.waitFor({ state: "hidden" });
  expect(streams.size).toBe(1);

  // A browser without a window never hides a tab.
  const setHidden = (value) =>
    page.evaluate((hidden) => {
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await setHidden(true);
  await until(async () => streams.size === 0 && (await statusOf(w, id)).attached === 0);
  await release();
  await until(() => w.gateway.script.length === 0);
  await setHidden(false);
  await page.getByText("It is done.").first().waitFor();
  for (const text of ["Said before.", "Said meanwhile.", "Said while hidden."])
    expect(await page.getByText(text).count(), text).toBe(1);
});
