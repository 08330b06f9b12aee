// A real forge on loopback. Gitea speaks enough of GitHub's API to open, list and update a pull request.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bash, done, nobody, say, until, world } from "../support/index.js";
import { program } from "./tools.js";

async function startGitea() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  probe.close();
  const [home, url] = [mkdtempSync(join(tmpdir(), "proffer-gitea-")), `http://127.0.0.1:${port}`];
  const config = join(home, "app.ini");
  const settings = [
    `[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT=${port}\nROOT_URL=${url}\nDISABLE_SSH=true\nOFFLINE_MODE=true`,
    "[database]\nDB_TYPE=sqlite3\n[security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false",
    "[api]\nMAX_RESPONSE_ITEMS=1\n[log]\nLEVEL=Error\n",
  ];
  writeFileSync(config, settings.join("\n"));
  const user = process.getuid() === 0 ? { uid: nobody, gid: nobody } : {};
  if (user.uid) for (const path of [home, config]) chownSync(path, nobody, nobody);
  const options = { ...user, cwd: home, env: { PATH: "/usr/bin:/bin", HOME: home, USER: "forge" }, encoding: "utf8" };
  const where = ["--work-path", home, "--config", config];
  const gitea = (line) => execFileSync(program("gitea"), [...line.split(" "), ...where], options).trim();
  gitea("migrate");
  gitea("admin user create --username acme --random-password --email acme@example.com --must-change-password=false");
  const token = gitea("admin user generate-access-token --username acme --scopes all --raw");
  const server = spawn(program("gitea"), ["web", ...where], { ...options, stdio: "ignore" });
  const closed = once(server, "close");
  onTestFinished(async () => {
    server.kill("SIGKILL");
    await closed;
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });
  const api = async (path, body) => {
    const headers = { authorization: `token ${token}`, "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1${path}`, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response.headers.get("content-type")?.includes("json") ? response.json() : response.text();
  };
  await until(() => api("/version").catch(() => null));
  return { url, token, api };
}

test("one command takes a task to a verified pull request on Gitea, and a follow-up updates it", async () => {
  const { url, token, api } = await startGitea();
  await api("/user/repos", {
    name: "widgets",
    private: true,
    auto_init: true,
    readme: "Default",
    default_branch: "main",
  });
  const w = await world({ files: null, env: { GITHUB_API_URL: `${url}/api/v1`, GITHUB_TOKEN: token } });
  w.git(
    "-c",
    `http.extraheader=Authorization: token ${token}`,
    "clone",
    "-q",
    "--depth=1",
    `${url}/acme/widgets.git`,
    ".",
  );
  w.git("switch", "-q", "--detach");
  w.write({ "private.txt": "mine\n" });

  const report = say("Title: Add b\nStatus: done\n@acme ![x](/image)\n```\n<img src=/image>");
  const first = await w.run([bash("echo 1 > b.txt"), report], { args: ["--verify", "test -s b.txt", "--pr"] });
  expect(first.result.pr, first.stderr).toMatchObject({ outcome: "created", url: `${url}/acme/widgets/pulls/1` });
  const { title, body } = await api("/repos/acme/widgets/pulls/1");
  const page = await api("/markdown", { Text: body, Mode: "comment", Context: "acme/widgets" });
  expect([title, page]).toEqual(["Add b", expect.stringContaining("<strong>Verify passed:</strong>")]);
  expect(page).not.toMatch(/<img|<a |an update replaces/);

  // A newer pull request puts the first on the second page.
  expect((await w.run([bash("echo 1 > other"), done("Other")], { args: ["--pr"] })).result.pr.number).toBe(2);
  const args = ["--resume", first.result.session_id, "--pr"];
  const { result } = await w.run([bash("echo 2 > c.txt"), done("Add b and c")], { args });
  expect(result.pr, result.pr_error).toMatchObject({ outcome: "updated", number: 1 });
  await until(async () => (await api("/repos/acme/widgets/pulls/1")).head.sha === result.pr.commit);
  const changed = async () => (await api("/repos/acme/widgets/pulls/1.diff")).match(/(?<=^\+\+\+ b\/).*/gm);
  await until(async () => (await changed()).length > 1);
  expect(await changed()).toEqual(["b.txt", "c.txt"]);
  expect((await api("/repos/acme/widgets/pulls/1")).title).toBe("Add b and c");

  // Unfinished work makes it a draft, and it stays one until a person marks it as ready.
  for (const status of ["partial", "done"]) {
    const next = await w.run([bash(`echo ${status} > c.txt`), say(`Title: Rework c\nStatus: ${status}`)], { args });
    expect(next.result.pr, next.result.pr_error).toMatchObject({ number: 1, draft: true });
    expect(await api("/repos/acme/widgets/pulls/1")).toMatchObject({ title: "WIP: Rework c", draft: true });
  }
  const draft = await w.run([bash("echo 1 > third"), say("Title: Third\nStatus: partial")], { args: ["--pr"] });
  expect(draft.result.pr).toMatchObject({ number: 3, draft: true });
});

test("an issue on Gitea gets one pull request, whose review is answered and whose merge closes the issue", async () => {
  const { url, token, api } = await startGitea();
  await api("/user/repos", { name: "widgets", auto_init: true, readme: "Default", default_branch: "main" });
  const repository = "/repos/acme/widgets";
  await api(`${repository}/contents/.gitea/pull_request_template.md`, {
    content: btoa("## Summary\n\n## Checklist\n- [ ] Docs\n"),
  });
  await api(`${repository}/issues`, { title: "There is no b", body: "Please add it." });
  const w = await world({ files: null, env: { GITHUB_API_URL: `${url}/api/v1`, GITHUB_TOKEN: token } });
  w.git("clone", "-q", `${url}/acme/widgets.git`, ".");
  const from = async (flag, number, command) => {
    const run = await w.run([bash(command), done()], { command: ["-p", flag, number, "--pr"] });
    expect(run.result.pr?.number, run.stdout).toBe(2);
    await until(async () => (await api(`${repository}/pulls/2`)).head.sha === run.result.pr.commit);
    return { ...run.result.pr, said: run.requests[0].said.join() };
  };
  expect((await from("--from-issue", "1", "echo first >b.txt")).said).toContain("Please add it.");
  const { commit } = await from("--from-issue", "1", "printf 'one\\ntwo\\n' >b.txt");
  expect((await api(`${repository}/pulls/2`)).body).toMatch(/^## Summary.*Closes #1.*- \[ \] Docs/s);

  const comments = [{ path: "b.txt", new_position: 2, body: "Make this three." }];
  await api(`${repository}/pulls/2/reviews`, { event: "COMMENT", body: "See below.", commit_id: commit, comments });
  await api(`${repository}/statuses/${commit}`, { state: "failure", context: "lint", description: "b is too short" });
  const { said, commit: added } = await from("--from-pr", "2", "sed -i s/two/three/ b.txt");
  expect(said).toMatch(/comment on b\.txt:2.*acme wrote: Make this three.*Failed check: lint\nb is too short/s);
  expect(said).toContain("the whole change\nacme wrote: See below.");
  expect(w.git("rev-parse", `${added}^`)).toBe(commit);

  await until(() =>
    api(`${repository}/pulls/2/merge`, { Do: "squash" }).then(
      () => true,
      () => false,
    ),
  );
  await until(async () => (await api(`${repository}/issues/1`)).state === "closed");
});
