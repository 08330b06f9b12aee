import * as fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { recogniseAgent, resolveAgent } from "../../src/other-agents/agent.ts";
import { openAgentStore } from "../../src/other-agents/store.ts";
import { until, world } from "../support/index.js";

const logIn = (token) => JSON.stringify({ tokens: { refresh_token: token } });

async function signedIn(name = "codex", file = ".codex/auth.json") {
  const w = await world({ files: null });
  const users = join(w.home, file);
  w.write({ [users]: logIn("first") });
  const notices = [];
  async function open(id, command = [name]) {
    const confinement = { tier: { name: "landlock" }, env: {}, policy: { writable: [], needed: [], hidden: [] } };
    const options = { confinement, env: w.env, home: w.home, data: w.data, id, keepsSessions: true };
    const store = await openAgentStore(recogniseAgent(command, {}), { ...options, notify: (one) => notices.push(one) });
    onTestFinished(store.close);
    const { CODEX_HOME, CLAUDE_SECURESTORAGE_CONFIG_DIR } = store.confinement.env;
    const folder = CODEX_HOME ?? CLAUDE_SECURESTORAGE_CONFIG_DIR;
    return { ...store, folder, copy: join(folder, file.split("/")[1]) };
  }
  return { w, users, notices, open };
}

test("a refresh on any side reaches the others by itself, and no copy outlasts its run", async () => {
  const { w, users, notices, open } = await signedIn();
  w.sh(`mv ${users} ~/dotfile && ln -s ~/dotfile ${users}`);
  const [one, other] = [await open("one"), await open("other")];
  w.write({ [one.copy]: logIn("second") });
  await until(() => w.read(other.copy) === logIn("second"));
  expect(w.read(users)).toBe(logIn("second"));
  expect(fs.lstatSync(users).isSymbolicLink()).toBe(true);
  expect(fs.statSync(users).mode & 0o777).toBe(0o600);
  w.write({ [users]: logIn("third") });
  await until(() => w.read(one.copy) === logIn("third"));
  for (const store of [one, other]) store.close();
  expect(w.sh(`grep -rl refresh_token ${w.data} || true`)).toBe("");
  expect(notices).toEqual([]);
});

test("a file that is emptied, cut short, removed, a link or a source of settings never replaces the user's log-in", async () => {
  const { w, users, open } = await signedIn();
  const { copy, keep, close } = await open("one");
  w.write({ [join(w.home, "other.json")]: logIn("another file") });
  const cut = `printf %s '${logIn("second").slice(0, -1)}' >`;
  for (const spoil of [`echo '${logIn("")}' >`, "echo {} >", ": >", cut, "rm", "ln -sf ~/other.json"]) {
    w.sh(`${spoil} ${copy}`);
    keep();
    expect(w.read(users), spoil).toBe(logIn("first"));
  }
  for (const type of ["wellknown", "wellkn\\u006fwn"]) {
    fs.rmSync(copy);
    w.write({ [copy]: `{"type":"${type}","refresh":"second"}` });
    keep();
    expect(w.read(users), type).toBe(logIn("first"));
  }
  // The user signs out.
  fs.rmSync(users);
  w.write({ [copy]: logIn("second") });
  close();
  expect(w.exists(users)).toBe(false);
});

test("signing out inside a run takes no API key from the user's file, and an encrypted file still comes back", async () => {
  const { w, users, notices, open } = await signedIn();
  const after = async (mine, theRuns) => {
    w.write({ [users]: mine });
    const { copy, close } = await open("one");
    w.write({ [copy]: theRuns });
    close();
    return w.read(users);
  };
  const key = '{"a":{"type":"api","key":"mine"}}';
  const both = '{"a":{"key":"mine"},"b":{"refresh":"first"}}';
  for (const change of ["{}", key.replace("mine", "another"), "junk"]) expect(await after(key, change)).toBe(key);
  expect(await after(both, '{"b":{"refresh":"second"}}')).toBe(both);
  expect(notices.at(-1)).toContain("yours was kept");
  expect(await after(both, both.replace("first", "second"))).toContain("second");
  expect(await after("00:11:22", "33:44:55")).toBe("33:44:55");
});

test("when both sides change, a token beats an emptied file, and else the user's stays and the run's is named", async () => {
  const { w, users, notices, open } = await signedIn();
  const { copy, keep, close } = await open("one");
  w.write({ [users]: logIn("") });
  keep();
  expect(w.read(copy)).toBe(logIn("first"));
  w.write({ [copy]: logIn("second") });
  keep();
  expect([w.read(users), notices]).toEqual([logIn("second"), []]);

  w.write({ [users]: logIn("the user's"), [copy]: logIn("the run's") });
  close();
  expect(w.read(users)).toBe(logIn("the user's"));
  expect(w.read(/copy (\S+) over it/.exec(notices[0])[1])).toBe(logIn("the run's"));
});

test("Claude Code's runs share one copy, which the last of them removes", async () => {
  const { w, open } = await signedIn("claude", ".claude/.credentials.json");
  const [one, other] = [await open("one"), await open("other")];
  one.close();
  expect(w.read(one.copy)).toBe(logIn("first"));
  other.close();
  expect(w.exists(one.copy)).toBe(false);
});

test("a session's next run has its conversations and the user's settings, and nothing else that it wrote", async () => {
  const { w, open } = await signedIn();
  const home = (path) => join(w.home, ".codex", path);
  w.write({ [home("config.toml")]: "mine", [home("skills/a/SKILL.md")]: "skill", [home("history.jsonl")]: "" });
  const first = await open("one");
  for (const name of ["config.toml", "hooks.json", "sessions/a"]) w.write({ [join(first.folder, name)]: "written" });
  first.close();
  const { folder } = await open("one");
  expect(fs.readdirSync(folder)).toEqual(["auth.json", "config.toml", "sessions", "skills"]);
  const contents = ["config.toml", "sessions/a", "skills/a/SKILL.md"].map((name) => w.read(join(folder, name)));
  expect(contents).toEqual(["mine", "written", "skill"]);
});

test("a project's script or a stranger's package gets no log-in by its name, and the agent's own package does", async () => {
  const nameOf = (line) => recogniseAgent(line.split(" "), {})?.name;
  for (const line of ["./codex", "scripts/claude", "npx gemini test", "bunx codex", "npx -y opencode", "npx"])
    expect(nameOf(line), line).toBeUndefined();
  expect(["/opt/codex", "npx -y @anthropic-ai/claude-code@2"].map(nameOf)).toEqual(["codex", "claude"]);
  const { open } = await signedIn();
  const { command } = await open("one", ["npx", "-y", "@openai/codex", "resume"]);
  expect(command.join(" ")).toBe("npx -y @openai/codex -c sandbox_mode=danger-full-access resume");
});

test("an agent is found by its name or its command line, and a missing one gets the command that installs it", async () => {
  const w = await world({ files: null });
  w.sh("mkdir 'my bin' && cd 'my bin' && touch codex-acp npx own && chmod +x *");
  const env = { PATH: w.path("my bin"), ANTHROPIC_BASE_URL: "http://localhost:4000/v1" };
  expect(resolveAgent(" codex ", env)).toMatchObject({ name: "codex", command: [w.path("my bin/codex-acp")] });
  expect(resolveAgent("npx -y @agentclientprotocol/claude-agent-acp@1", env)).toMatchObject({
    name: "claude",
    hosts: ["localhost:4000", "platform.claude.com"],
  });
  const own = resolveAgent(`'${w.path("my bin/own")}' --key "a b"`, env);
  expect(own).toMatchObject({ name: "own", command: [w.path("my bin/own"), "--key", "a b"], hosts: [] });
  const failure = (given) => {
    try {
      return resolveAgent(given, env);
    } catch ({ message, hint, exitCode }) {
      return `${exitCode} ${message} ${hint}`;
    }
  };
  expect(failure("claude")).toMatch(/^2 .*`npm install -g @agentclientprotocol\/claude-agent-acp`/);
  expect(failure("gemini")).toMatch(/^2 Gemini CLI is not installed.*`npm install -g @google\/gemini-cli`/);
  expect(failure("cluade")).toMatch(/^2 Cannot find .* cluade\. Name claude, codex/);
  for (const line of ["own | tee log", "KEY=1 own", "own >log"]) expect(failure(line)).toMatch(/^2 .*No shell/);
  for (const line of ["claude --model opus", "/bin/gemini -m x", "npx @openai/codex"])
    expect(failure(line)).toMatch(/^2 That command line starts .* without ACP\. Use --with \w+\./);
  expect(failure(" ")).toMatch(/^2 --with names no agent/);
});
