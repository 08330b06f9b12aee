import { expect, test } from "vitest";
import { serve } from "../control/served.js";
import { bash, call, done, say, until, world } from "../support/index.js";
import { filesOf, held, open } from "../tui/harness.js";
import { openPage, startDashboard } from "./support.js";

const goOn = { args: ["--continue"] };
const writes = (name) => [call("write", name, "new\n"), done()];
const statusOf = async (w, id) => JSON.parse((await w.proffer(["agent", "status", id, "--json"])).stdout);
const afterPrompts = (w, id, prompts) =>
  until(async () => {
    const status = await statusOf(w, id);
    return status.prompts === prompts && status.state === "idle" && status;
  });

async function startedInDashboard(script, settings) {
  const w = await world();
  if (settings) w.settings(settings);
  w.gateway.script = script;
  const dashboard = await startDashboard(w);
  const [project] = (await dashboard.api("/api/projects")).projects;
  const { session_id: id } = await dashboard.api(`/api/projects/${project.id}/sessions`, { task: "Start" });
  const send = (text) => dashboard.api(`/api/sessions/${id}/send`, { text });
  const resolve = (ref) =>
    dashboard.api(`/api/p/${project.id}/r/${ref.split("/").at(-1)}/steps`, {
      step: { kind: "resolve" },
      commit: w.git("rev-parse", ref),
    });
  return { w, dashboard, id, send, resolve };
}

async function expectRefusal(w, id, reason) {
  const { status, stderr } = await w.proffer(["-p", "More", "--continue"]);
  expect(stderr).toMatch(new RegExp(`in use by another process.*${reason}.*proffer agent quit ${id}`, "s"));
  expect(status).toBe(2);
}

test("a session moves from the dashboard to -p, back, and to the UI with all its work, and the page follows", async () => {
  const { w, dashboard, id, send } = await startedInDashboard(writes("b.txt"));
  const page = await openPage(dashboard, `/p/repo/s/${id}`);
  const sees = (text) => page.getByRole("main").getByText(text).first().waitFor();
  await afterPrompts(w, id, 1);
  const { status, result } = await w.run(writes("c.txt"), { ...goOn, task: "Said with -p" });
  expect([status, result.session_id]).toEqual([0, id]);
  await sees("Said with -p");

  w.gateway.script = [say("Only an answer.")];
  await send("Said on the page");
  await afterPrompts(w, id, 1);
  w.gateway.script = writes("d.txt");
  const t = open(w, ["--resume", id]);
  await t.settles("Only an answer.");
  await sees("This session is open in a terminal.");
  t.send("Said in the UI");
  await sees("Said in the UI");
  const { proposal_ref } = await afterPrompts(w, id, 1);
  expect(filesOf(w, proposal_ref)).toEqual(["b.txt", "c.txt", "d.txt"]);
});

test("the list of proposals in the UI goes on with a session that is idle in the dashboard", async () => {
  const { w, id } = await startedInDashboard([call("write", "b.txt", "new\n"), done("Add b")]);
  await afterPrompts(w, id, 1);
  const t = open(w);
  await t.sees("◇");
  t.send("/proposals");
  await t.sees("go on");
  t.type("g");
  await t.sees("Leave this session");
  t.type("\r");
  await t.sees(`Resumed session ${id}`);
});

test("a session that works or asks stays with the dashboard, and loses nothing", async () => {
  const first = held(call("ask", "Which one?", "This", "That"));
  const { w, id, send } = await startedInDashboard([first.step, ...writes("b.txt"), ...writes("c.txt")]);
  await send("Queued");
  await expectRefusal(w, id, "still at work");
  first.release();
  const { question_id } = await until(async () => (await statusOf(w, id)).questions[0]);
  await expectRefusal(w, id, "waits for your answer");
  await w.proffer(["agent", "answer", id, String(question_id), "That"]);
  expect(filesOf(w, (await afterPrompts(w, id, 2)).proposal_ref)).toEqual(["b.txt", "c.txt"]);
});

test("a background command holds the session until it has ended and what it wrote is saved", async () => {
  const job = bash("(until [ -e go ]; do sleep 0.1; done; mv go late.txt) >/dev/null 2>&1 &");
  const { w, id, send, resolve } = await startedInDashboard([job, call("write", "a.txt", "theirs\n"), done()]);
  const { worktree, proposal_ref } = await afterPrompts(w, id, 1);
  await expectRefusal(w, id, "background command is still running");
  w.write({ "a.txt": "mine\n" });
  await expect(resolve(proposal_ref)).rejects.toMatchObject({
    status: 409,
    hint: expect.stringContaining("still running"),
  });
  w.write({ "a.txt": "one\n", [`${worktree}/go`]: "late\n" });
  await until(async () => (await w.proffer(["-p", "More", "--continue"])).stderr.includes("in no proposal yet"));
  w.gateway.script = [say("Saved.")];
  await send("Save it");
  await afterPrompts(w, id, 2);
  const { result } = await w.run(writes("b.txt"), goOn);
  expect(filesOf(w, result.proposal_ref)).toEqual(["a.txt", "b.txt", "late.txt"]);
});

test("a service does not hold the session, since each run starts it again", async () => {
  const web = { command: `node -e 'http.createServer((_, r) => r.end("up")).listen(process.env.PORT)'` };
  const { w, id } = await startedInDashboard([bash("true"), done()], { services: { web } });
  await afterPrompts(w, id, 1);
  expect((await w.run([say("Here.")], goOn)).status).toBe(0);
});

test("a session that was served on purpose is taken neither by a terminal nor by the dashboard", async () => {
  const { w, id, send, resolve } = await startedInDashboard([call("write", "a.txt", "theirs\n"), done()]);
  const { proposal_ref } = await afterPrompts(w, id, 1);
  await serve(w, ["--resume", id]);
  const { pid } = await statusOf(w, id);
  w.write({ "a.txt": "mine\n" });
  await expect(resolve(proposal_ref)).rejects.toMatchObject({
    status: 409,
    hint: expect.stringContaining("agent serve"),
  });
  w.gateway.script = [say("Served.")];
  await send("A message from the page does not make it the dashboard's");
  await afterPrompts(w, id, 1);
  await expectRefusal(w, id, "");
  expect(await statusOf(w, id)).toMatchObject({ pid, state: "idle" });
});

test("resolving on the page takes over a session that is idle in the dashboard", async () => {
  const { w, id, resolve } = await startedInDashboard([call("write", "a.txt", "theirs\n"), done()]);
  const { proposal_ref } = await afterPrompts(w, id, 1);
  w.write({ "a.txt": "mine\n" });
  w.gateway.script = [bash("echo both > a.txt"), done()];
  expect(await resolve(proposal_ref)).toMatchObject({ session_id: id });
  await until(() => w.proposals().some((ref) => w.git("show", `${ref}:a.txt`) === "both"));
});
