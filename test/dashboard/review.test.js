import { readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { forgeWorld } from "../forge/forge.js";
import { bash, done, say, until, world } from "../support/index.js";
import { expectAccessible, openPage, startDashboard } from "./support.js";

const numbered = (amount) => Array.from({ length: amount }, (_, at) => `const line${at + 1} = "old";\n`).join("");
const svg = (colour) =>
  `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30" onload="top.ran=1"><script>top.ran=1</script><rect width="40" height="30" fill="${colour}"/></svg>\n`;
const editLines = (...numbers) => `sed -i ${numbers.map((number) => `-e '${number}s/old/new/'`).join(" ")} a.js`;

/** The address of a run's review. */
async function addressOf(dashboard, { run_id }) {
  const { projects } = await dashboard.api("/api/projects");
  return `/p/${projects[0].id}/r/${run_id}`;
}

async function review(w, result, options) {
  const dashboard = await startDashboard(w);
  const path = await addressOf(dashboard, result);
  const page = await openPage(dashboard, path, options);
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  const dialog = page.getByRole("dialog");
  return {
    ...{ dashboard, path, page, button, dialog },
    file: (name) => page.getByRole("region", { name, exact: true }),
    see: (text, within = page) => within.getByText(text).first().waitFor(),
    async choose(item, action) {
      await button("More actions").click();
      await page.getByRole("menuitem", { name: item }).click();
      await button(action, dialog).click();
    },
  };
}

test("every kind of change is shown as text or as a picture, below the verification and the flags", async () => {
  const files = {
    "a.js": numbered(60),
    "logo.svg": svg("red"),
    "old.txt": numbered(9),
    "run.sh": "true\n",
    "a.test.js": "x\n",
  };
  const w = await world({ files: { ...files, "data.bin": "\0one" } });
  const hostile = "<img src=x onerror=alert(1)>.txt";
  const changes = `${editLines(20, 50)}; sed -i s/red/blue/ logo.svg; mv old.txt new.txt; chmod +x run.sh; rm a.test.js
    printf '\\0longer' > data.bin; printf '<b>bold</b>\\342\\200\\256' > '${hostile}'`;
  const { result } = await w.run([bash(changes), done("Change <i>all</i>")], {
    args: ["--verify", `echo "$((40 + 2)) passed <u>"; echo ${w.env.PROFFER_API_KEY}`],
  });
  const { page, dashboard, file, see, button } = await review(w, result);
  await page.getByRole("heading", { name: "Change <i>all</i>" }).waitFor();
  await page.getByText("Verification passed").click();
  await see("42 passed <u>");
  expect(await page.content()).not.toContain(w.env.PROFFER_API_KEY);
  await button("a.test.js", page.locator(".review-flags")).waitFor();

  await file(hostile).locator("td").getByText("<b>bold</b>\\u202e").waitFor();
  await file("a.js").scrollIntoViewIfNeeded();
  await file("a.js").locator(".diff-split .hljs-keyword").first().waitFor();
  expect(await file("a.js").locator(".diff-code-edit").allTextContents()).toEqual(["old", "new", "old", "new"]);
  await button("23 unchanged lines").click();
  await button("Comment on line 30", file("a.js")).waitFor();
  await button("The rest of the file").click();
  await button("Comment on line 60", file("a.js")).waitFor();
  await page.keyboard.press("s");
  await file("a.js").locator(".diff-unified").first().waitFor();

  const tree = page.getByRole("navigation", { name: "Changed files" });
  await tree.getByText("logo.svg").click();
  await file("logo.svg").getByText("40 × 30").nth(1).waitFor();
  const image = await dashboard.fetch(await file("logo.svg").getByRole("img").last().getAttribute("src"));
  expect(await image.text()).toBe(svg("blue"));
  expect(image.headers.get("content-disposition")).toBe("attachment");
  expect(image.headers.get("content-security-policy")).toContain("sandbox");
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
  await see("A binary file: 4 B → 7 B", file("data.bin"));
  await see("renamed from old.txt", file("new.txt"));
  await see("mode 644 → 755", file("run.sh"));
  await expectAccessible(page);

  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 390, height: 844 });
  await button("0 of 7 viewed").click();
  await tree.getByText("a.js").click();
  await expectAccessible(page);
  expect(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
});

test("comments survive a reload and go back as one follow-up, and only what was shown can be applied", async () => {
  const w = await world({ files: { "a.js": numbered(20), "b.txt": "one\n" } });
  const { result } = await w.run([bash(`${editLines(5)}; echo two > b.txt`), done()]);
  const { page, dashboard, path, file, see, button, dialog } = await review(w, result);
  await button("Comment on added line 5").click();
  await page.keyboard.type("Why new?");
  await button("Comment on line 6").click({ modifiers: ["Shift"] });
  await file("b.txt").getByLabel("Viewed").check();
  await page.reload();
  await see("Why new?", file("a.js"));
  await page.keyboard.press("c");
  await page.keyboard.type("Keep it small.");
  await expectAccessible(page);
  await page.keyboard.press("Escape");
  await file("a.js").getByLabel("Viewed").check();
  await see("2 of 2 viewed");

  w.gateway.script = [bash(editLines(15)), done("Second go")];
  await button("Send to the agent").click();
  const prompt = await dialog.locator("pre").textContent();
  expect(prompt).toContain(
    'The proposal as a whole\nKeep it small.\n\na.js:5-6\n> +const line5 = "new";\n>  const line6 = "old";\nWhy new?',
  );
  await button("Send", dialog).click();
  await see("A newer version has come");
  expect(w.gateway.requests.at(-1).raw).toContain(JSON.stringify(prompt).slice(1, -1));
  expect(await page.getByText("Why new?").count()).toBe(0);
  await button("See what changed").click();
  await page.getByRole("heading", { name: "Second go" }).waitFor();
  await page.reload();
  await button("Comment on added line 15").waitFor();
  expect(await page.locator(".diff-code-insert").allTextContents()).toEqual(['const line15 = "new";']);
  await page.getByLabel("Which changes to show").selectOption("");
  await see("1 of 2 viewed");
  expect(await file("b.txt").getByLabel("Viewed").isChecked()).toBe(true);

  // The session is live now, so its next prompt moves the same ref while the question is open.
  await button("Apply").click();
  w.gateway.script = [bash("echo unseen > c.txt"), done("Third go")];
  await w.proffer(["agent", "send", result.session_id, "More", "--wait"]);
  const before = w.git("status", "--porcelain");
  await button("Apply", dialog).click();
  await see("the proposal has changed since you saw it", dialog);
  await button("Cancel").click();
  await see("A newer version has come");
  expect(await button("Apply").isDisabled()).toBe(true);
  expect(w.git("status", "--porcelain")).toBe(before);
  await expect(dashboard.api(`/api${path}?since=--output=x`)).rejects.toMatchObject({ status: 400 });
  await expect(dashboard.api(`/api${path}/comments`, { comments: [] })).rejects.toMatchObject({ status: 400 });
});

test("picked files and hunks are applied, undone, merged, committed and dropped", async () => {
  const w = await world({ files: { "a.js": numbered(40), "old.txt": numbered(9), "b.txt": "one\n" } });
  w.sh("git config user.name Test && git config user.email test@example.com");
  const { result } = await w.run([
    bash(`${editLines(5, 30)}; mv old.txt new.txt; chmod +x a.js; echo two > b.txt`),
    done(),
  ]);
  const { page, see, button, dialog, choose } = await review(w, result);
  await see("Ready to apply");
  await page.keyboard.type("a ");
  await dialog.waitFor({ state: "detached" });
  expect(w.git("status", "--porcelain")).toBe("");
  await button("Pick").click();
  for (const name of ["Take hunk 1", "Take the change of mode", "Take b.txt"])
    await page.getByLabel(name).first().uncheck();
  await see("2 of 3 files (1 in part)");
  await expectAccessible(page);
  await button("Apply picked").last().click();
  await button("Apply", dialog).click();
  await see("Applied in part");
  expect((await page.locator("main").textContent()).match(/Left out, in whole/g)).toHaveLength(1);
  expect(w.read("a.js")).toBe(numbered(40).replace('line30 = "old"', 'line30 = "new"'));
  expect([w.exists("old.txt"), w.exists("new.txt"), w.read("b.txt")]).toEqual([false, true, "one\n"]);
  expect(statSync(w.path("a.js")).mode & 0o111).toBe(0);
  await button("Undo").click();
  await button("Undo", dialog).click();
  await see("Took back 3 files");
  expect(w.git("status", "--porcelain")).toBe("");

  w.sh(`${editLines(18)} && git commit -qam Mine`);
  await see("Your checkout has moved on");
  await choose("Apply and commit", "Apply and commit");
  await see(/Nothing was applied: .*a\.js/, dialog);
  await expectAccessible(page);
  await button("Merge with my edits", dialog).click();
  await see("Committed as");
  expect([w.git("status", "--porcelain"), w.read("a.js").match(/new/g).length]).toEqual(["", 3]);
  await button("Undo").click();
  await button("Undo", dialog).click();
  await see("were committed since the apply", dialog);
  await button("Cancel").click();
  await choose("Drop", "Drop");
  await see("Dropped the proposal");
  expect(w.proposals()).toEqual([]);
  await page.goBack();
  await see("This proposal is not here");
});

test("a conflict is resolved by the agent, with the session's limits, and the result becomes a pull request", async () => {
  const w = await forgeWorld();
  const { result } = await w.run([bash("echo theirs > a.txt"), done()], { args: ["--no-network"] });
  w.sh("echo mine > a.txt && git commit -qam Mine");
  const { page, path, see, button, dialog, choose } = await review(w, result);
  w.gateway.script = [bash("echo both > a.txt"), done("Merge both")];
  await button("Resolve with the agent").click();
  await button("Resolve", dialog).click();
  await page.waitForURL(`**/s/${result.session_id}`);
  await page.goto(path);
  await button("Show all of it").click();
  await page.getByRole("heading", { name: "Merge both" }).waitFor();
  const session = w.read(join(w.data, "agent-sessions", "repo", `${result.session_id}.jsonl`));
  expect(session.match(/"flags":\["--no-network"\]/g)).toHaveLength(2);

  await choose("Open a pull request", "Open pull request");
  await dialog.getByLabel("Also publish my commits").check();
  await button("Open pull request", dialog).click();
  await see("Go to the pull request");
  expect(w.forge.pulls.map(({ title }) => title)).toEqual(["Merge both"]);
  expect(w.read("a.txt")).toBe("mine\n");
});

test("resolving merges with the checkout and not with the run's --base, and applies nothing", async () => {
  const w = await world();
  const { result } = await w.run([bash("echo theirs > a.txt"), done()], { args: ["--base", "HEAD"] });
  w.write({ "a.txt": "mine\n" });
  w.settings({ apply: true });
  const dashboard = await startDashboard(w);
  const api = `/api${await addressOf(dashboard, result)}`;
  w.gateway.script = [bash("cat a.txt; echo both > a.txt"), done("Merge both")];
  await dashboard.api(`${api}/steps`, { step: { kind: "resolve" }, commit: result.commit });
  await until(() => w.gateway.script.length === 0 && !w.exists(`${w.data}/sockets/${result.session_id}.sock`));
  expect(w.gateway.requests.at(-1).result).toMatch(/^mine$/m);
  expect(w.proposals().map((ref) => w.git("show", `${ref}:a.txt`))).toContain("both");
  expect(w.read("a.txt")).toBe("mine\n");
});

test("an apply is finished although the dashboard is killed, and goes to the checkout that the run was in", async () => {
  const w = await world();
  const [linked, started, go] = ["linked", "started", "go"].map((name) => join(w.dir, name));
  w.sh(`git config user.name Test && git config user.email test@example.com && git worktree add -q ${linked}`);
  const { result } = await w.run([bash("echo two > a.txt"), done("Slow")], { cwd: linked });
  w.write({ ".git/hooks/pre-commit": `#!/bin/sh\ntouch ${started}\nuntil [ -e ${go} ]; do sleep 0.1; done\n` });
  w.sh("chmod +x .git/hooks/pre-commit");
  const dashboard = await startDashboard(w);
  const api = `/api${await addressOf(dashboard, result)}`;
  const step = { kind: "apply", andCommit: true };
  const answer = dashboard.api(`${api}/steps`, { step, commit: result.commit }).catch(() => "cut off");
  await until(() => w.exists(started));
  expect((await dashboard.api(`${api}/standing`)).checkout).toBe(linked);
  await dashboard.stop("SIGKILL");
  expect(await answer).toBe("cut off");
  w.write({ [go]: "" });
  await until(() => w.git("log", "-1", "--format=%s", "linked") === "Slow");
  expect([w.read("a.txt"), w.read(join(linked, "a.txt"))]).toEqual(["one\n", "two\n"]);
});

test("attempts stand side by side, without other proposals of the same baseline", async () => {
  const w = await world();
  await w.run([bash("echo other > a.txt"), done("Unrelated")]);
  const commands = ["echo ok > a.txt", "echo no > a.txt; echo extra > b.txt"];
  const { result } = await w.run(() => (commands.length > 0 ? { ...bash(commands.shift()), delayMs: 1500 } : done()), {
    args: ["--attempts", "2", "--verify", "cat a.txt; grep -q ok a.txt"],
  });
  const { page, see, file } = await review(w, result);
  await page.getByRole("link", { name: "2 attempts" }).click();
  const cells = (name) => page.getByRole("row", { name }).getByRole("cell").allTextContents();
  await see("Leaves b.txt as it is.");
  const winner = (await cells(/^Run/)).indexOf(result.run_id);
  expect(await cells(/^Verification/)).toEqual(winner === 0 ? ["Passed", "Failed"] : ["Failed", "Passed"]);
  expect(await page.getByRole("columnheader", { name: "Attempt" }).nth(winner).textContent()).toContain("Ranked first");
  await expectAccessible(page);
  await page.getByRole("link", { name: "Only the differences" }).click();
  await file("a.txt").locator(".diff-code-delete").getByText("no").waitFor();
  await page.goBack();
  await page.getByRole("link", { name: `Attempt ${2 - winner}` }).click();
  await see("Verification failed with exit code 1");
  expect(await page.locator(".review-output").textContent()).toContain("no");
});

test("hunks are picked by the bytes on disk, whatever git converts, and a question gets an answer", async () => {
  const crlf = numbered(40).replaceAll("\n", "\r\n");
  const w = await world({ files: { ".gitattributes": "*.js text\n", "a.js": crlf, link: "text\n", 'é "x".txt': "a" } });
  const { result } = await w.run([bash(`${editLines(5, 30)}; rm link; ln -s a.js link; printf b > é*`), done()]);
  const { page, dashboard, path, see, button } = await review(w, result);
  const { files, commit } = await dashboard.api(`/api${path}`);
  expect(files.map(({ path, notes, hunkPicks }) => [path, notes, hunkPicks.length])).toEqual([
    ["a.js", [], 2],
    ["link", ["deleted"], 0],
    ["link", ["new symlink"], 0],
    ['é "x".txt', [], 1],
  ]);
  const askWhy = async () => {
    w.gateway.script = [say("Because.")];
    await button("Comment").click();
    await page.keyboard.type("Why?");
    for (const key of ["Control+Enter", "S", "Control+Enter"]) await page.keyboard.press(key);
  };
  // A session that is resumed carries its work into a new proposal.
  await askWhy();
  await button("See what changed").click();
  await see("No file differs");
  await askWhy();
  await see("The agent has stopped, and the proposal is as it was");
  const pick = [files[0].hunkPicks[1], ...files[1].picks];
  await dashboard.api(`/api${path}/steps`, { commit, step: { kind: "apply", pick } });
  expect(w.read("a.js")).toBe(crlf.replace('line30 = "old"', 'line30 = "new"'));
  expect([readlinkSync(w.path("link")), w.read('é "x".txt')]).toEqual(["a.js", "a"]);
});

test("a long diff draws only the lines that are near the window", async () => {
  const w = await world({ files: { "a.js": numbered(5000) } });
  const { result } = await w.run([bash("sed -i s/old/new/ a.js"), done()]);
  const { page, button } = await review(w, result);
  await button("Comment on added line 1").waitFor();
  await page.locator("main").evaluate((main) => main.scrollTo(0, main.scrollHeight));
  await button("Comment on added line 5000").waitFor();
  expect(await page.locator(".diff-line").count()).toBeLessThan(500);
});
