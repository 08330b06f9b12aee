import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { crc32, deflateSync } from "node:zlib";
import { expect, test } from "vitest";
import { serve, stalls } from "../control/served.js";
import { serve as ownServer, useOwnNames } from "../network/servers.js";
import { bash, call, calls, done, dummyKey, refuse, say, until, world } from "../support/index.js";
import { needs, needsNamespaces } from "../support/machine.js";
import { installAgent, report, steps } from "../support/scripted-agent.js";
import { held, ui } from "../tui/harness.js";
import { expectAccessible, openPage, startDashboard } from "./support.js";

const pathOf = (id, more = "") => `/p/repo/s/${id}${more}`;
const button = (page, name) => page.getByRole("button", { name, exact: true });
/** The frame names sessions too, so only the view counts. */
const sees = (place, text) => (place.goto ? place.getByRole("main") : place).getByText(text).first().waitFor();
const linesOf = (page) =>
  page
    .locator(".session-main .session-entries > li:not([data-kind=note])")
    .evaluateAll((items) => items.map((item) => `${item.dataset.kind}: ${item.textContent}`));
/** A command that prints a line, and goes on until the test puts the file `go` in its worktree. */
const waits = bash("echo first $((40 + 2)); until [ -e go ]; do sleep 0.1; done; rm go; echo last line");

async function send(page, text, action) {
  await page.getByLabel("Message", { exact: true }).fill(text);
  await button(page, action).click();
  await until(async () => (await page.getByLabel("Message", { exact: true }).inputValue()) === "");
}

/** Noise does not compress, so it takes three bytes for each pixel. */
function noisePng(side) {
  const word = (number) => Buffer.from(number.toString(16).padStart(8, "0"), "hex");
  const chunk = (type, data) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return [word(data.length), body, word(crc32(body))];
  };
  const rows = Array.from({ length: side }, () => Buffer.concat([Buffer.of(0), randomBytes(3 * side)]));
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    ...chunk("IHDR", Buffer.concat([word(side), word(side), Buffer.of(8, 2, 0, 0, 0)])),
    ...chunk("IDAT", deflateSync(Buffer.concat(rows))),
    ...chunk("IEND", Buffer.alloc(0)),
  ]);
}

test("the stored and the live transcript join, also after a reload and a restart", async () => {
  const w = await world();
  const markup = '<img src="http://elsewhere.test/x" onerror="alert(1)">';
  const { result } = await w.run([call("replace", "a.txt", "one", "two"), say(`Changed. ${markup}`)], {
    task: "First",
  });
  const id = result.session_id;
  const dashboard = await startDashboard(w);
  const page = await openPage(dashboard, pathOf(id));
  await sees(page, markup);
  expect(await page.locator(".session-diff > *").allTextContents()).toEqual(["one", "two"]);

  const tasks = call("tasks", "[x] Look", "[>] Wait");
  w.gateway.script = [
    { ...tasks, thinking: "Let me plan" },
    { ...waits, text: "Now I wait." },
    stalls,
    say("Queued done."),
  ];
  await send(page, "Second", "Resume");
  await sees(page, "first 42");
  await page.getByRole("region", { name: "Progress" }).getByText("1 of 2").waitFor();
  await send(page, "Use tabs", "Steer");
  await send(page, "Third", "Queue");
  await page.getByLabel("Messages that wait").getByText("Use tabs").waitFor();
  await expectAccessible(page);
  const whileRunning = await linesOf(page);
  await page.reload();
  await sees(page, "first 42");
  expect(await linesOf(page)).toEqual(whileRunning);

  // The command ends and the next reply begins while there is no dashboard.
  await dashboard.stop();
  const { worktree } = JSON.parse((await w.proffer(["agent", "status", id, "--json"])).stdout);
  w.write({ [join(worktree, "go")]: "" });
  await until(() => w.gateway.script.length === 1);
  await dashboard.start();
  await sees(page, "Thinking about");
  await button(page, "Interrupt").click();
  await sees(page, "Queued done.");
  await button(page, "Send").waitFor();
  const expected = [
    /^prompt: .*First$/,
    /^call: Edit a.txt/,
    /^answer: Changed/,
    /^proposal: /,
    /^prompt: .*Second$/,
    /^thinking: .*Let me plan$/,
    /^call: Update the tasks/,
    /^answer: Now I wait.$/,
    /^call: Run .*first 42\nlast line$/s,
    /^prompt: .*while it worked.*Use tabs$/,
    /^answer: Thinking about it$/,
    /^notice: Interrupted/,
    /^prompt: .*Third$/,
    /^answer: Queued done.$/,
  ].map((pattern) => expect.stringMatching(pattern));
  // A follow-up that changes no file may still save the proposal under a new message.
  const told = async () => (await linesOf(page)).filter((line, at) => at < 4 || !line.startsWith("proposal"));
  expect(await told()).toEqual(expected);
  await page.reload();
  await sees(page, "Queued done.");
  expect(await told()).toEqual(expected);

  w.gateway.script = () => refuse(400, "No such luck");
  await send(page, "Fourth", "Send");
  await page.getByRole("alert").getByText("No such luck").waitFor();
  const { points } = JSON.parse((await w.proffer(["agent", "rewind", id, "--json"])).stdout);
  await w.proffer(["agent", "rewind", id, points.find(({ prompt }) => prompt === "Second").id]);
  await until(async () => !(await linesOf(page)).join().includes("Second"));
  expect(await told()).toEqual(expected.slice(0, 4));
  // While the page still shows the rewind as work, it would ask before it ends the session.
  await button(page, "Send").waitFor();
  await button(page, "More actions").click();
  await page.getByRole("menuitem", { name: "End the session" }).click();
  await button(page, "Resume").waitFor();
});

test("questions wait while no page is open, and a large image reaches the model", async () => {
  const w = await world();
  w.settings({ approve: "edits" });
  const { id, remote } = await serve(w);
  const dashboard = await startDashboard(w);
  w.gateway.script = [
    call("ask", "Which colour?", "Red", "Blue"),
    call("write", "b.txt", "blue\n"),
    call("write", "c.txt", "no\n"),
    done(),
    say("A picture."),
  ];
  await dashboard.api(`/api/sessions/${id}/send`, { text: "Paint" });
  await until(async () => JSON.parse((await remote("status", "--json")).stdout).questions.length === 1);
  await dashboard.restart();
  const page = await openPage(dashboard, pathOf(id), { width: 390, colorScheme: "dark" });
  await sees(page, "Waiting for you");
  await button(page, "Blue").click();
  await page.locator(".session-question ins").getByText("blue").waitFor();
  await expectAccessible(page);
  const [{ question_id, text }] = JSON.parse((await remote("status", "--json")).stdout).questions;
  const stale = { question_id, seen: { text, diff: "+what an earlier process asked" }, yes: true };
  expect(await dashboard.api(`/api/sessions/${id}/answer`, stale)).toEqual({ answered: false });
  await button(page, "Allow").click();
  await page.locator(".session-question").getByText("c.txt", { exact: true }).waitFor();
  await button(page, "Deny").click();
  await sees(page, "Proposal saved");
  expect(w.gateway.requests[1].result).toContain("Blue");
  expect(w.git("show", "--name-only", "--format=", w.proposals()[0])).toBe("b.txt");

  const attach = (name, buffer) =>
    page.locator("input[type=file]").setInputFiles({ name, mimeType: "image/png", buffer });
  await attach("words.png", Buffer.from("no image"));
  await page.getByText("words.png is not an image").waitFor();
  const large = noisePng(900);
  for (const [name, bytes] of Object.entries({ "large.png": large, "photo.png": noisePng(1200) })) {
    await attach(name, bytes);
    await page.getByAltText(name).waitFor();
  }
  await send(page, "What is this?", "Send");
  await sees(page, "A picture.");
  const { raw } = w.gateway.requests.at(-1);
  expect([raw.includes(large.toString("base64")), raw.includes("image/jpeg")]).toEqual([true, true]);
  await until(() => page.getByAltText("Attachment 1").evaluate((image) => image.naturalWidth === 900));
  const notAnImage = dashboard.api(`/api/sessions/${id}/send`, { text: "x", images: [btoa("<svg/>")] });
  await expect(notAnImage).rejects.toMatchObject({ status: 400 });
});

test("a host that --allow-host does not list is put to the page", async () => {
  needsNamespaces();
  needs("curl");
  const w = await world();
  useOwnNames(w);
  const { port } = await ownServer((_, response) => response.end("hello from afar"));
  const { id } = await serve(w, ["--allow-host", `127.0.0.1:${port}`]);
  const page = await openPage(await startDashboard(w), pathOf(id));
  w.gateway.script = [bash(`curl -fsS http://docs.test:${port}/`), say("Fetched.")];
  await send(page, "Fetch it", "Send");
  await page.locator(".session-question").getByText("docs.test").waitFor();
  await button(page, "Allow").click();
  await sees(page, "Fetched.");
  expect(w.gateway.requests[1].result).toContain("hello from afar");
});

test("a -p run says what it takes, and its subagent can be opened, steered and stopped", async () => {
  const w = await world();
  const looks = held(call("read", "a.txt"));
  w.gateway.script = [call("delegate", "Study a.txt"), looks.step, stalls, say("All over.")];
  const run = w.start(["-p", "Delegate", "--json"]);
  const id = await until(() => /"session_id":"(\w+)"/.exec(run.output.stdout)?.[1]);
  const page = await openPage(await startDashboard(w), pathOf(id));
  await sees(page, "This run is unattended");
  expect(await button(page, "Queue").count()).toBe(0);
  await send(page, "Be brief", "Steer");
  await page.locator(".session-job").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Message to the subagent").fill("Only the first line");
  await button(dialog, "Steer").click();
  await sees(dialog, "will hear that");
  looks.release();
  await sees(dialog, "Thinking about");
  expect(w.gateway.requests.at(-1).said.join()).toContain("Only the first line");
  await expectAccessible(page);
  await button(dialog, "Stop").click();
  await run.finished;
  expect(w.gateway.requests.at(-1).said.join()).toMatch(/Be brief/);
  // The address names the subagent, whose own record is shown now that the run has ended.
  await page.reload();
  await sees(dialog, "Only the first line");
  await button(dialog, "Close").click();
  await sees(page, "All over.");
  await button(page, "Resume").waitFor();
});

test("a session in the terminal UI shows its question, can be interrupted, and is seen to be suspended", async () => {
  const { w, t } = await ui([call("ask", "Which colour?", "Red", "Blue")]);
  t.send("Paint");
  await t.sees("Which colour?");
  const [{ id }] = JSON.parse((await w.proffer(["sessions", "list", "--json"])).stdout);
  const { pid } = JSON.parse((await w.proffer(["agent", "status", id, "--json"])).stdout);
  const dashboard = await startDashboard(w);
  process.kill(pid, "SIGSTOP");
  const page = await openPage(dashboard, pathOf(id));
  await sees(page, "Not answering").finally(() => process.kill(pid, "SIGCONT"));
  await sees(page, "Answer this in the terminal");
  expect(await linesOf(page)).toEqual([expect.stringMatching(/Paint$/), expect.stringMatching(/^call: Ask Which/)]);
  expect(await button(page, "Blue").count()).toBe(0);
  await button(page, "Interrupt").click();
  await t.sees("Cancelled");
  await button(page, "Send").waitFor();
  await page.getByLabel("Message", { exact: true }).fill("More");
  expect(await button(page, "Send").isDisabled()).toBe(true);
});

test("a session that was left in plan mode is not resumed without it", async () => {
  const { w, t } = await ui([say("First this, then that.")]);
  t.send("/plan Add c");
  await t.settles("/go carries it out");
  t.send("/exit");
  await t.exited;
  const [{ id }] = JSON.parse((await w.proffer(["sessions", "list", "--json"])).stdout);
  const sent = (await startDashboard(w)).api(`/api/sessions/${id}/send`, { text: "Revise the second step" });
  await expect(sent).rejects.toMatchObject({ status: 409, message: expect.stringContaining("plan mode") });
});

test("another agent's words and calls, which are stored late, appear once", async () => {
  const w = await world();
  const { id, remote } = await serve(w, ["--with", installAgent(w)]);
  const page = await openPage(await startDashboard(w), pathOf(id));
  const run = "until [ -e go ]; do sleep 0.1; done; rm go; echo over";
  await send(page, steps([{ think: "Hmm" }, { say: "I will wait." }, { run }, report("Wait")]), "Send");
  const told = async () => (await linesOf(page)).slice(1).map((line) => line.slice(0, 15));
  const expected = ["thinking: Think", "answer: I will ", "call: Run until"];
  await page.locator(".session-call").waitFor();
  expect(await told()).toEqual(expected);
  w.write({ [join(JSON.parse((await remote("status", "--json")).stdout).worktree, "go")]: "" });
  await page.locator(".session-report").waitFor();
  await button(page, "Send").waitFor();
  expect(await told()).toEqual([...expected, "answer: Wait do"]);
});

test("each attempt shows only its own events", async () => {
  const w = await world();
  let count = 0;
  w.gateway.script = () => ({ ...stalls, text: `Reply ${++count} is on its way` });
  const run = w.start(["-p", "Race", "--attempts", "2", "--json"]);
  await until(() => count === 2);
  const ids = new Set([...run.output.stdout.matchAll(/"session_id":"(\w+)"/g)].map(([, id]) => id));
  const page = await openPage(await startDashboard(w));
  const shown = [];
  for (const id of ids) {
    await page.goto(pathOf(id));
    await sees(page, "is on its");
    shown.push((await linesOf(page)).map((line) => line.replace(/: .*(Race|Reply \d).*/, " $1")).join());
  }
  expect(shown.sort()).toEqual(["prompt Race,answer Reply 1", "prompt Race,answer Reply 2"]);
  await button(page, "Interrupt").click();
  expect((await run.finished).status).toBe(130);
});

test("a long transcript opens at its end, and earlier entries and long results come on demand", async () => {
  const w = await world({ files: { "long.txt": `${"a line of some length\n".repeat(300)}the very end\n` } });
  const searches = Array.from({ length: 170 }, (_, at) => ["expand", `nothing-${at}`]);
  const { result } = await w.run([calls(...searches), call("read", "long.txt"), say("Finished.")], {
    task: "The start",
  });
  const page = await openPage(await startDashboard(w), pathOf(result.session_id));
  await sees(page, "Finished.");
  expect((await linesOf(page)).length).toBeLessThanOrEqual(50);
  await page.getByRole("button", { name: "Read long.txt" }).click();
  await sees(page, "the very end");
  await button(page, "Show earlier messages").click();
  await page.locator(".session-prompt").waitFor();
  const named = (await linesOf(page)).flatMap((line) => /nothing-\d+/.exec(line)?.[0] ?? []);
  expect(named).toEqual(searches.map(([, name]) => name));
  await page.goto(pathOf("nosuch"));
  await sees(page, "is not a session");
});

test("files are shown without following links, within the rules, and from the proposal once the session has ended", async () => {
  const files = { "src/a b%.js": "const answer = 42;\n", "private/plan.txt": "denied words\n" };
  const w = await world({ files });
  w.settings({ permissions: { deny: ["Read(private/**)"] } });
  w.write({ [join(w.home, "outside/note.txt")]: "outside words\n" });
  const { id, remote } = await serve(w);
  const command = `ln -s ${w.home}/outside out && ln -s ${w.home}/outside/note.txt note && printf '\\0' > blob`;
  w.gateway.script = [bash(command), call("write", "key.txt", `key=${dummyKey}\n`), done()];
  await remote("send", "Make files", "--wait");
  const { worktree } = JSON.parse((await remote("status", "--json")).stdout);
  w.sh(`cd ${worktree} && mkfifo pipe && mkdir -p private && echo denied words > private/plan.txt`);
  const dashboard = await startDashboard(w);
  const view = (path) => dashboard.api(`/api/sessions/${id}/files?path=${encodeURIComponent(path)}`);
  const expectGuarded = async (source) => {
    expect(await view("")).toMatchObject({ source: { kind: source } });
    expect((await view("")).content.names.map(({ name }) => name)).not.toContain(".git");
    const kinds = { out: "link", "out/note.txt": "missing", note: "link", ".git": "missing", blob: "binary" };
    for (const [path, kind] of Object.entries({ ...kinds, "private/plan.txt": "denied" }))
      expect([path, (await view(path)).content.kind]).toEqual([path, kind]);
    expect((await view("key.txt")).content.text).toBe("key=[redacted]\n");
    await expect(view("src/../../mount")).rejects.toMatchObject({ status: 400 });
    expect((await dashboard.fetch(`/api/sessions/${id}/files?path=key.txt&raw`)).status).toBe(404);
  };
  await expectGuarded("worktree");
  expect((await view("pipe")).content.kind).toBe("other");

  const page = await openPage(dashboard, pathOf(id));
  for (const name of ["Files", "src", "a b%.js"]) await page.getByRole("link", { name }).first().click();
  await page.reload();
  await page.locator(".hljs-number").getByText("42").waitFor();
  await sees(page, "Live worktree");
  await expectAccessible(page);
  await remote("quit");
  await sees(page, /^Proposal \w{7}$/);
  await sees(page, "answer = 42");
  await expectGuarded("proposal");
});

test("the project's deny rules hold for a session whose checkout has been removed", async () => {
  const settings = JSON.stringify({ permissions: { deny: ["Read(private/**)"] } });
  const w = await world({ files: { ".proffer/settings.json": settings, "private/plan.txt": "denied words\n" } });
  const linked = join(w.dir, "linked");
  w.git("worktree", "add", "-q", linked);
  const { result } = await w.run([call("write", "b.txt", "two\n"), done()], { cwd: linked });
  w.git("worktree", "remove", linked);
  const dashboard = await startDashboard(w);
  const view = (path) => dashboard.api(`/api/sessions/${result.session_id}/files?path=${path}`);
  expect((await view("b.txt")).content.text).toBe("two\n");
  expect((await view("private/plan.txt")).content).toEqual({ kind: "denied" });
});
