import { expect, onTestFinished, test } from "vitest";
import { bash, call, done, refuse, say, until, world } from "../support/index.js";
import { expectAccessible, openPage, startDashboard } from "./support.js";

const rowsIn = (page, group) => page.getByRole("region", { name: group }).getByRole("listitem");
const rowIn = (page, group, text) => rowsIn(page, group).filter({ hasText: text });
const fitsWindow = (page) => page.locator("main").evaluate((main) => main.scrollWidth <= main.clientWidth);

test("every session is in the group of its state, whoever started it, and moves on as that changes", async () => {
  const w = await world();
  const markup = "<img src=x onerror=alert(1)> & more";
  const titled = (title) => say(`Title: ${title}\nStatus: done\nIt is done.`);
  const ready = await w.run([call("write", "new.txt", "one\ntwo\n"), titled(markup)], { args: ["--verify", "true"] });
  await w.run([refuse(400, "No.")], { task: "Fail at once" });
  await w.run([say("It is a test.")], { task: "Say what this is" });
  w.gateway.script = () => bash("sleep 600");
  const running = w.start(["-p", "Work for long"]);
  onTestFinished(() => running.kill("SIGCONT"));
  const dashboard = await startDashboard(w);
  const page = await openPage(dashboard);

  await rowIn(page, "Working", "$ sleep 600").waitFor();
  expect(await rowsIn(page, "Working").textContent()).toMatch(/Work for long.*started with -p.*\d+s/);
  await rowIn(page, "Failed", "Fail at once").waitFor();
  await rowIn(page, "Earlier", "Say what this is").waitFor();
  const proposal = rowIn(page, "Ready for review", markup);
  expect(await proposal.textContent()).toMatch(/Verified1 file\+2−0/);
  expect(await proposal.getByRole("link").first().getAttribute("href")).toMatch(`/r/${ready.result.run_id}`);
  expect(await page.locator("img").count()).toBe(0);

  w.gateway.script = () => call("ask", "Which colour?", "red", "blue");
  const [project] = (await dashboard.api("/api/projects")).projects;
  await dashboard.api(`/api/projects/${project.id}/sessions`, { task: "Paint it" });
  await rowIn(page, "Waiting for you", "Which colour?").waitFor();
  await until(async () => (await page.title()) === "(1) Overview · proffer");
  await expectAccessible(page);

  // The search and the filters are in the address.
  await page.keyboard.press("/");
  await page.keyboard.type("LONG work");
  await page.reload();
  await rowIn(page, "Working", "Work for long").waitFor();
  expect(await page.locator("main").getByRole("listitem").count()).toBe(1);
  await page.getByRole("button", { name: /^Failed/ }).click();
  await page.getByRole("button", { name: "Show everything" }).click();
  await page.keyboard.press("j");
  await page.keyboard.press("j");
  expect(await page.locator(":focus").textContent()).toBe("Working: Work for long");

  running.kill("SIGSTOP");
  await rowIn(page, "Idle", "It does not answer").waitFor();
  running.kill("SIGCONT");
  await rowIn(page, "Working", "Work for long").waitFor();

  // What happens while the dashboard is down is there afterwards, once.
  await dashboard.stop();
  await page.getByText("The connection is lost.").waitFor();
  expect((await w.proffer(["apply", ready.result.run_id])).status).toBe(0);
  await dashboard.start();
  await rowIn(page, "Earlier", "Applied").waitFor();
  expect(await page.getByText("The connection is lost.").count()).toBe(0);
  await until(async () => (await page.locator("main").getByRole("listitem").count()) === 5);

  await page.setViewportSize({ width: 390, height: 844 });
  await page.getByRole("button", { name: "Dark" }).click();
  await expectAccessible(page);
  expect(await fitsWindow(page)).toBe(true);
});

test("a linked worktree's proposal is judged by that checkout, where it would be applied", async () => {
  const w = await world();
  const linked = `${w.dir}/linked`;
  w.git("worktree", "add", "-q", linked);
  w.write({ [`${linked}/a.txt`]: "only in the linked checkout\n" });
  await w.run([bash("echo more >> a.txt"), done("Extend a")], { cwd: linked });
  const page = await openPage(await startDashboard(w));
  const row = rowIn(page, "Ready for review", "Extend a");
  expect(await row.textContent()).not.toMatch(/conflict/i);
  w.write({ [`${linked}/a.txt`]: "rewritten\n" });
  await row.getByText(/conflict/i).waitFor();
  w.write({ [`${linked}/a.txt`]: "only in the linked checkout\n" });
  await w.proffer(["apply", "last"], { cwd: linked });
  await row.waitFor({ state: "detached" });
});

test("a task starts with the model, verify command and attempts of the form, and a refusal keeps its text", async () => {
  const w = await world();
  const models = new Set();
  w.gateway.script = ({ body }) => {
    models.add(body.model);
    return body.messages.length === 1 ? call("write", "new.txt", "new\n") : done();
  };
  const page = await openPage(await startDashboard(w));
  await page.getByRole("heading", { name: "No tasks yet" }).waitFor();
  await expectAccessible(page);

  await page.keyboard.press("n");
  const dialog = page.getByRole("dialog", { name: "New task" });
  await dialog.waitFor();
  await page.keyboard.type("Add a file");
  await dialog.getByLabel("Agent", { exact: true }).selectOption("Another, by its command…");
  await dialog.getByLabel("Agent's command").fill("no-such-agent");
  await dialog.getByRole("button", { name: "Start" }).click();
  expect(await dialog.getByRole("alert").textContent()).toContain("no-such-agent");
  await expectAccessible(page);

  await page.reload();
  await page.getByRole("button", { name: "Start a task" }).click();
  expect(await dialog.getByLabel("Task", { exact: true }).inputValue()).toBe("Add a file");
  await dialog.getByLabel("Agent", { exact: true }).selectOption("proffer");
  await dialog.getByLabel("Model", { exact: true }).fill("chosen-model");
  await dialog.getByLabel("Verify command").fill("test -f new.txt");
  await dialog.getByLabel("Attempts").selectOption("2");
  await page.keyboard.press("Control+Enter");
  await page.waitForURL(/\/p\/[^/]+\/s\/\w+$/);

  await page.getByRole("link", { name: "Overview" }).first().click();
  await rowIn(page, "Earlier", "Other attempt").waitFor();
  await rowIn(page, "Ready for review", /chosen-model.*Verified/).waitFor();
  expect(await rowsIn(page, "Ready for review").count()).toBe(1);
  expect([...models]).toEqual(["chosen-model"]);
});

test("the theme follows the system until one is chosen, and the shortcuts are listed and can be turned off", async () => {
  const page = await openPage(await startDashboard(await world()), "/nowhere", { colorScheme: "dark" });
  const isDark = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
  await page.getByRole("heading", { name: "Not found" }).waitFor();
  expect(await isDark()).toBe(true);
  await page.keyboard.press("t");
  await page.reload();
  await page.getByRole("radio", { name: "Light", checked: true }).waitFor();
  expect(await isDark()).toBe(false);

  await page.keyboard.type("gu");
  await page.getByRole("heading", { name: "No usage yet" }).waitFor();
  await page.keyboard.type("go");
  await page.getByRole("heading", { name: "No tasks yet" }).waitFor();
  const help = page.getByRole("button", { name: "Keyboard shortcuts" });
  await help.click();
  await page.getByRole("dialog").getByText("Go to usage").waitFor();
  await expectAccessible(page);
  await page.getByLabel("Use shortcuts that are a single character").uncheck();
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(await help.evaluate((button) => button === document.activeElement)).toBe(true);
  await page.keyboard.press("t");
  expect(await isDark()).toBe(false);
});
