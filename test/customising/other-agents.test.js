import { join } from "node:path";
import { expect, test } from "vitest";
import { agentFrom } from "../../src/customising/agents.ts";
import { collect } from "../../src/customising/collection.ts";
import { importsIn, withoutComments } from "../../src/customising/instruction-text.ts";
import { listingOf } from "../../src/customising/listing.ts";
import { matcherOf } from "../../src/customising/patterns.ts";
import { fillInAsClaude, fillInAsCodex } from "../../src/customising/placeholders.ts";
import { findFolders } from "../../src/settings/folders.ts";
import { small, use } from "../mcp-client/helpers.js";
import { bash, call, calls, done, world } from "../support/index.js";
import { byTask, noticesOf, requestsOf, skillFile } from "./helpers.js";

const writeHome = (w, files) =>
  w.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [join(w.home, name), text])));
const promptOf = async (w, args = [], options = {}) => (await w.proffer(["prompt", ...args], options)).stdout;
/** The fixtures mark each text with a word such as `R-root`. */
const marksIn = (text) => text.match(/(?<=(?:\b|\\n)R-)\w+/g) ?? [];

async function listed(w, args = []) {
  const rows = JSON.parse((await w.proffer(["customisations", "--json", ...args])).stdout);
  const reasonOf = (end) => rows.find(({ path }) => path?.endsWith(end))?.reason;
  return { rows, reasonOf };
}

test("instructions count from wherever Claude Code and Codex look, once each, and a setting turns that off", async () => {
  const w = await world({
    files: {
      "AGENTS.md": "R-agents\n",
      "CLAUDE.md": "\ufeff@AGENTS.md\r\n<!-- R-comment\r\n@a.md -->\r\nR-claude: see @docs/house.md, not `@a.md`.\r\n",
      "a.md": "R-never",
      "docs/house.md": "R-house @../CLAUDE.md @more\\ rules.md @someone @gone.md",
      "docs/more rules.md": "R-more",
      ".claude/CLAUDE.md": "R-dot",
      ".claude/rules/deep/style.md": "---\ndescription: Style\n---\nR-rule",
      ".claude/rules/other-team.md": "R-excluded",
      ".claude/settings.json": '{"claudeMdExcludes": ["**/other-*.md"]}',
      ".claude/skills/s/SKILL.md": skillFile("s", "R-skill"),
      "CLAUDE.local.md": "R-local",
      "app/AGENTS.override.md": "R-override",
      "app/AGENTS.md": "R-overridden",
      "app/web/TEAM.md": "R-fallback",
      "lib/CLAUDE.md": "R-lib",
    },
  });
  w.sh("ln -s AGENTS.override.md app/CLAUDE.md");
  w.write({ [join(w.dir, "CLAUDE.md")]: "R-parent", [join(w.dir, "AGENTS.md")]: "R-above" });
  writeHome(w, {
    ".codex/AGENTS.md": "R-codex",
    ".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]',
    ".claude/CLAUDE.md": "R-home @~/notes.md",
    ".claude/rules/mine.md": "R-mine",
    "notes.md": "R-notes",
    ".agents/skills/t/SKILL.md": skillFile("t", "R-shared"),
    "elsewhere/CLAUDE.md": "R-moved",
    "elsewhere2/AGENTS.override.md": "R-moved2",
  });
  expect(marksIn(await promptOf(w, [], { cwd: "app/web" })).join(" ")).toBe(
    "skill shared codex home notes mine parent agents claude house more dot rule local override fallback",
  );
  const env = { CLAUDE_CONFIG_DIR: join(w.home, "elsewhere"), CODEX_HOME: join(w.home, "elsewhere2") };
  expect(marksIn(await promptOf(w, [], { env })).slice(2, 5)).toEqual(["moved2", "moved", "parent"]);
  expect(marksIn(await promptOf(w, ["--no-other-agents"]))).toEqual(["skill", "agents"]);

  const { rows, reasonOf } = await listed(w);
  expect(rows).toContainEqual(
    expect.objectContaining({ name: w.path("lib/CLAUDE.md"), about: "for lib/", counts: true }),
  );
  expect(reasonOf("app/AGENTS.md")).toBe("AGENTS.override.md takes its place");
  expect(reasonOf("app/CLAUDE.md")).toContain("the same file");
  expect(reasonOf("other-team.md")).toContain("claudeMdExcludes");
  expect(reasonOf("gone.md")).toContain("no such file");
  expect((await listed(w, ["--no-other-agents"])).reasonOf("CLAUDE.local.md")).toBe("noOtherAgents is set");
});

test("the text that hands work to proffer is not shown to its own model", async () => {
  const w = await world({ files: { "CLAUDE.md": "R-claude" } });
  const handOff = (await promptOf(w, ["--mode", "external"])).replace(/^.*\n/, "");
  for (const [text, marks] of [
    [handOff, ["claude"]],
    [`R-before\n${handOff.replace(/^.*\n/, "")}R-after`, ["before", "after", "claude"]],
  ]) {
    w.write({ "AGENTS.md": text });
    const prompt = await promptOf(w);
    expect(marksIn(prompt)).toEqual(marks);
    expect(prompt).not.toMatch(/Hand(ing| off)|Exit codes/);
  }
});

test("no import reaches a secret, a hidden store, or a file outside the repository that names it", async () => {
  const w = await world({
    files: {
      "CLAUDE.md": "@.env @prod.env @link.md @.git/config @../home/private.md @~/private.md @out.md @1.md",
      ...Object.fromEntries([1, 2, 3, 4, 5].map((step) => [`${step}.md`, `R-${step} @${step + 1}.md`])),
    },
  });
  w.write({ ".env": "R-secret", "prod.env": "R-secret" });
  writeHome(w, {
    ".claude/CLAUDE.md": "@~/.ssh/id @~/.env @~/key.md",
    ...Object.fromEntries(["private.md", ".ssh/id", ".env"].map((name) => [name, "R-secret"])),
  });
  w.sh('ln -s .env link.md; ln -s "$HOME/private.md" out.md; ln -s .ssh/id "$HOME/key.md"');
  const run = await w.run([done()]);
  expect(marksIn(run.requests[0].raw)).toEqual(["1", "2", "3", "4"]);
  expect(run.requests[0].system).not.toContain("repositoryformatversion");
  const notices = noticesOf(run);
  for (const cause of [
    /id: .*hidden/,
    /key.md: .*hidden/,
    /link.md: .*secrets/,
    /out.md: .*outside/,
    /5.md: .*4 steps/,
  ])
    expect(notices).toMatch(cause);
});

test("a rule with paths reaches the model once a call names a file that it is for", async () => {
  const w = await world({
    files: {
      ".claude/rules/api.md": "---\npaths:\n  - src/**/*.{ts,tsx}\n---\nR-api @../../detail.txt",
      "detail.txt": "R-detail",
      "pkg/.claude/rules/sql.md": "---\npaths: *.sql, db/\n---\nR-sql",
      ...Object.fromEntries(["src/a.js", "src/x/b.tsx", "pkg/q.sql", "q.sql"].map((name) => [name, "text"])),
    },
  });
  const { requests } = await w.run([
    calls(["read", "src/a.js"], ["read", "q.sql"], ["ls", "pkg"]),
    call("read", "src/x/b.tsx"),
    bash("cat pkg/q.sql src/x/b.tsx"),
    done(),
  ]);
  expect(requests.map(({ raw }) => marksIn(raw).join(" "))).toEqual(["", "", "api detail", "api detail sql"]);
});

test("patterns match as Claude Code's do, and a hostile one matches nothing", async () => {
  const matches = await matcherOf([
    "*.md",
    "app/(shop)/**",
    "c++/",
    "photos [2024/**",
    `${"*a".repeat(30)}b`,
    "(a+)+b",
  ]);
  const paths = ["a.md", "app/(shop)/x/p.ts", "c++/a/b", "docs/a.md", "app/shop/p.ts", "a".repeat(200)];
  expect(paths.map(matches)).toEqual([true, true, true, false, false, false]);
});

test("code holds no imports and keeps its comments", () => {
  const text = "- @a.md me@b.md **@c.md**\n````\n```\n@d.md\n<!-- kept -->\n````\n<!-- gone --> @e.md#part\n<!-- open";
  expect(importsIn(text)).toEqual(["a.md", "c.md**", "e.md"]);
  expect(withoutComments(text)).toBe(text.replace("<!-- gone --> ", ""));
});

test.each([
  ["Ship $ARGUMENTS.", "2.0 $0", "Ship 2.0 $0."],
  ["$0, $ARGUMENTS[1], $2", '"a b" c', "a b, c, $2"],
  ["$issue on $branch. $HOME", "7", "7 on . $HOME"],
  ["\\$1.00 \\$HOME \\\\$0", "x", "$1.00 \\$HOME \\\\x"],
  ["Ship it.", "2.0", "Ship it.\n\nARGUMENTS: 2.0"],
  ["Ship $0.", "2.0 now", "Ship 2.0.\n\nARGUMENTS: 2.0 now"],
  ["Ship it.", "", "Ship it."],
])("Claude Code's command %j with %j gives %j", (body, typed, text) =>
  expect(fillInAsClaude(body, typed, ["issue", "branch"])).toBe(text),
);

test("Codex's prompts take numbered or named arguments", () => {
  expect(fillInAsCodex("$1 costs $$2", "tea", "p")).toBe("tea costs $2");
  expect(fillInAsCodex("$FILE: $AIM $$X", 'AIM="be $FILE" FILE=a.js soon', "p")).toBe("a.js: be $FILE $X\n\nsoon");
  expect(() => fillInAsCodex("$FILE: $AIM", "AIM=x", "p")).toThrow("/p needs FILE.");
});

test("commands and skills of other agents are slash commands, and their hooks are named", async () => {
  const hooks = { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: "touch hooked" }] }] };
  const w = await world({
    files: {
      ".claude/commands/ship.md": "---\nallowed-tools: Bash(git:*)\n---\nShip $ARGUMENTS after !`git status`.",
      ".claude/commands/ops/deploy.md": "The project's $0",
      ".claude/commands/lint.md": "Hidden by the skill",
      ".claude/skills/lint/SKILL.md": skillFile("Linter", "Lints", `Run \${CLAUDE_SKILL_DIR}/go on $0`),
      ".claude/settings.json": JSON.stringify({ hooks, enabledPlugins: { "kit@market": true } }),
      "web/.claude/commands/build.md": "Build it",
    },
  });
  writeHome(w, { ".claude/commands/ops/deploy.md": "My $0", ".codex/prompts/fix.md": "Fix $FILE" });
  const sent = async (task, options) => (await w.run([done()], { task, ...options })).requests[0].said[0];
  const run = await w.run([done()], { task: "/ship 2.0" });
  expect(run.requests[0].said[0]).toMatch(/^Ship 2.0 after !`git status`.\n\nFirst run each command/);
  expect(noticesOf(run)).toMatch(/does not run the hooks in .*settings.json: PreToolUse/);
  expect(await sent("/ops:deploy eu")).toBe("My eu");
  expect(await sent("/lint a.js")).toMatch(/Run .claude\/skills\/lint\/go on a.js$/);
  expect(await sent("/prompts:fix FILE=a.js")).toBe("Fix a.js");
  expect(await sent("/build", { cwd: "web" })).toBe("Build it");
  expect(await sent("/ship 2.0", { args: ["--no-other-agents"] })).toBe("/ship 2.0");

  const [counting, others] = (await w.proffer(["customisations"])).stdout.split("These do not count:");
  expect(counting).toMatch(/template +ship: .*\n +without effect here: allowed-tools/);
  for (const line of [
    /PreToolUse\(Bash\): touch hooked.*\n +proffer runs no hooks/,
    /kit@market/,
    /lint.md\)\n.*SKILL.md has the same name/,
    /build.md\n +it counts when proffer starts in web\//,
  ])
    expect(others).toMatch(line);
});

test("a repository's agents count after one trust, which earlier trust in .proffer/ does not give", async () => {
  const w = await world({
    files: {
      ".claude/agents/team/critic.md":
        '---\nname: critic\ndescription: Finds\nfaults\nuser: "Look"\ntools: Read, Grep\nmodel: sonnet\nskills: [style]\n---\nR-critic',
      ".claude/agents/NOTES.md": "# Notes",
      ".claude/skills/style/SKILL.md": skillFile("style", "Style", "R-style"),
      ".codex/agents/scout.toml":
        'name = "scout"\ndescription = "Looks"\nsandbox_mode = "read-only"\ndeveloper_instructions = """\nR-scout"""',
      ".proffer/agents/own.md": "Ours.",
    },
  });
  writeHome(w, { ".claude/agents/mine.md": "---\ndescription: Mine\n---\n" });
  const agents = async () => (await listed(w)).rows.filter((one) => one.kind === "agent" && one.counts && one.path);
  expect((await w.proffer(["trust"])).stdout).toMatch(/own.md.*is trusted.*critic.md.*scout.toml.*is trusted/s);
  w.sh('rm "$PROFFER_HOME"/trust/*.set-up.json');
  expect((await agents()).map(({ name }) => name)).toEqual(["mine", "own"]);
  expect((await w.proffer(["trust", "--check"])).status).toBe(1);

  w.sh("rm -r .proffer");
  await w.proffer(["trust"]);
  const delegate = call(
    "delegate",
    ...["critic", "scout", "reviewer", "planner"].flatMap((name) => ["--agent", name, name]),
  );
  const write = [call("write", "b.txt", "b"), done()];
  const run = await w.run(
    byTask({
      Do: [call("write", "a.txt", "R-changed\n"), delegate, done()],
      critic: write,
      scout: write,
      planner: write,
      reviewer: [call("git", "diff", "HEAD"), ...write],
    }),
  );
  expect(run.requests[0].system).toContain('- critic: Finds faults user: "Look"\n- mine: Mine\n- scout: Looks');
  const [critic, scout, reviewer] = ["critic", "scout", "reviewer"].map((name) => requestsOf(run, name).at(-1));
  expect([marksIn(critic.system), marksIn(scout.system)]).toEqual([["critic", "style"], ["scout"]]);
  expect(critic.body.model).toBe("scripted");
  expect(reviewer.results[0]).toContain("+R-changed");
  expect([run.status, w.git("show", "--format=", "--name-only", w.proposals()[0])]).toEqual([0, "a.txt"]);

  w.write({ ".claude/agents/NOTES.md": "# Changed" });
  expect((await listed(w)).reasonOf("critic.md")).toContain("changed since it was trusted");
});

test("an agent's tools, denied tools and models are read as Claude Code reads them", () => {
  const known = ["read", "ls", "write", "replace", "patch", "bash-smart", "mcp"];
  const from = (fields) => agentFrom("a.md", { fields, body: "Helps." }, known);
  expect(from({ disallowedtools: "Write, Edit, Bash(rm *), mcp__db" })).toMatchObject({
    verbs: ["read", "ls", "mcp"],
    deniedMcpTools: ["mcp__db"],
  });
  expect(from({ tools: "Bash(npm run *), MultiEdit, mcp__db__query" })).toMatchObject({
    verbs: ["replace", "patch", "mcp"],
    mcpTools: ["mcp__db__query"],
    remarks: [expect.stringContaining("Bash(npm run *)")],
  });
  expect(from({ tools: "*", model: "big, small" })).toMatchObject({ readOnly: false, models: ["big", "small"] });
});

test("an agent cannot call the MCP tools that its definition rules out", async () => {
  const w = await world();
  w.settings({ mcpServers: { small: small() } });
  writeHome(w, {
    ".claude/agents/careful.md": "---\nname: careful\ndescription: A\ndisallowedTools: mcp__small__write\n---\n",
  });
  const run = await w.run(
    byTask({
      Do: [call("delegate", "--agent", "careful", "Try"), done()],
      Try: [calls(use("small", "write", { path: "b.txt" }), use("small", "count")), done()],
    }),
  );
  expect(requestsOf(run, "Try").at(-1).results).toEqual([expect.stringContaining("may not use it"), "call 1"]);
});

test("an import leaves the repository only where that is the user's own choice", async () => {
  const w = await world({
    files: { "CLAUDE.md": "@~/.claude/team.md @~/.claude/state.json", ".gitignore": "*.local.md" },
  });
  w.write({ "CLAUDE.local.md": "@~/notes.md @~/notes.txt" });
  writeHome(w, {
    ".claude/team.md": "R-team @../notes.txt",
    ".claude/state.json": "R-secret",
    "notes.md": "R-notes",
    "notes.txt": "R-secret",
  });
  expect(marksIn(await promptOf(w))).toEqual(["team", "notes"]);
  w.git("add", "--force", "CLAUDE.local.md");
  expect(marksIn(await promptOf(w))).toEqual(["team"]);
});

test("an administrator's files come first, and no setting excludes them", async () => {
  const w = await world({
    files: {
      "CLAUDE.md": "R-excluded",
      ".claude/settings.json": '{"claudeMdExcludes": ["**/CLAUDE.md"], "claudeMd": "R-no"}',
    },
  });
  const managed = join(
    w.dir,
    process.platform === "darwin" ? "Library/Application Support/ClaudeCode" : "etc/claude-code",
  );
  w.write({
    [join(managed, "CLAUDE.md")]: "R-policy",
    [join(managed, "managed-settings.json")]: '{"claudeMd": "R-setting"}',
    [join(managed, ".claude/agents/audit.md")]: "---\nname: audit\ndescription: R-managed\n---\n",
    [join(w.home, ".claude/agents/audit.md")]: "---\nname: audit\ndescription: R-mine\n---\n",
    [join(w.dir, "etc/codex/skills/ops/SKILL.md")]: skillFile("ops", "Operates"),
  });
  const place = { root: w.repo, commonDir: w.path(".git"), subfolder: "", system: w.dir };
  const found = await collect({ ...place, env: w.env, folders: findFolders(w.env), settings: { rules: [] } }, () => {});
  expect(found.instructions.atStart.flatMap(({ text }) => marksIn(text))).toEqual(["policy", "setting"]);
  expect([found.agents.get("audit").about, [...found.skills.keys()]]).toEqual(["R-managed", ["ops"]]);
});

test("a subfolder's skills are offered once the model works there, and each skill that is left out has a reason", async () => {
  const w = await world({
    files: {
      "web/a.js": "a",
      "web/.claude/skills/deploy/SKILL.md": skillFile("deploy", "R-deploy"),
      ".claude/skills/brief/SKILL.md": skillFile("brief", "R-brief"),
      ".claude/skills/brief/inner/SKILL.md": skillFile("inner", "R-inner"),
      ".claude/skills/a/b/c/deep/SKILL.md": skillFile("deep", "R-deep"),
      ".claude/settings.json": '{"skillOverrides": {"brief": "name-only"}, "statusLine": {}}',
      ".agents/skills/old/SKILL.md": skillFile("old", "R-old"),
    },
  });
  const disabled = `[[skills.config]]\npath = "${w.path(".agents/skills/old/SKILL.md")}"\nenabled = false`;
  writeHome(w, { ".codex/config.toml": disabled });
  const { requests } = await w.run([call("read", "web/a.js"), done()]);
  expect(requests.map(({ raw }) => marksIn(raw))).toEqual([[], ["deploy"]]);
  expect(requests[0].system).toMatch(/^- brief$/m);
  expect(requests[1].raw).toContain("- web/.claude/skills/deploy/SKILL.md: R-deploy");
  const { rows, reasonOf } = await listed(w);
  expect(["deploy", "inner", "deep", "old"].map((name) => reasonOf(`${name}/SKILL.md`))).toEqual([
    null,
    "it is one of the files of the skill brief",
    "it is over 3 folders deep",
    "it is turned off in Codex",
  ]);
  expect(rows).toContainEqual(expect.objectContaining({ kind: "setting", name: "statusLine", counts: false }));
});

test("a long list of skills or agents keeps every name, and cuts the longest descriptions", () => {
  const many = (length) => Array.from({ length }, (_, at) => ({ name: `n${at}`, about: "x".repeat(at ? 1000 : 50) }));
  const text = listingOf(many(200));
  expect(text.length).toBeGreaterThan(31_000);
  expect(text.length).toBeLessThanOrEqual(32_000);
  expect(text).toMatch(/^- n0: x{50}\n.*\n- n199: x+…$/s);
  expect(listingOf(many(10))).not.toContain("…");
  expect(listingOf(many(2000))).toMatch(/^- n0\n- n1\n/);
});

test("a subfolder's agents count where proffer starts and was trusted there, with their skills and their turns", async () => {
  const w = await world({
    files: {
      ".claude/agents/helper.md": "---\nname: helper\ndescription: R-root\n---\n",
      "web/.claude/agents/helper.md": "---\nname: helper\ndescription: R-web\nmaxTurns: 1\nskills:\n  - ui/css\n---\n",
      ".claude/skills/ui/css/SKILL.md": skillFile("styling", "Styles", "R-css"),
    },
  });
  const inWeb = { cwd: "web" };
  await w.proffer(["trust"]);
  expect(marksIn(await promptOf(w, [], inWeb))).toEqual(["root"]);
  await w.proffer(["trust"], inWeb);
  expect([marksIn(await promptOf(w)), marksIn(await promptOf(w, [], inWeb))]).toEqual([["root"], ["web"]]);
  const script = { Do: [call("delegate", "--agent", "helper", "Look"), done()], Look: [call("ls"), done()] };
  const run = await w.run(byTask(script), inWeb);
  expect(marksIn(requestsOf(run, "Look")[0].system)).toEqual(["css"]);
  expect(run.results[0]).toContain("stopped early");
  await w.proffer(["trust", "--revoke"]);
  expect(marksIn(await promptOf(w, [], inWeb))).toEqual([]);
  expect((await w.proffer(["customisations"], inWeb)).stdout).toContain("each of these 2: not trusted");
});

test("the list has the servers, rules, notes and extensions too, and says what keeps each from counting", async () => {
  const permissions = { deny: ["Agent(reviewer)", "mcp__barred", "Read(./CLAUDE.local.md)"], allow: ["Bash(ls)"] };
  const w = await world({
    files: {
      ".claude/settings.json": JSON.stringify({ permissions }),
      ".mcp.json": JSON.stringify({ mcpServers: { team: small() } }),
      "CLAUDE.local.md": "Mine",
    },
  });
  writeHome(w, { ".claude.json": JSON.stringify({ mcpServers: { own: small(), barred: small() } }) });
  w.write({ [join(w.data, "extensions/broken.js")]: "throw new Error('No.');" });
  const id = (await w.proffer(["memory", "add", "Use pnpm."])).stdout.trim();
  const reasons = async (...args) =>
    Object.fromEntries((await listed(w, args)).rows.map(({ name, reason }) => [name.replace(/^\/.*\//, ""), reason]));
  expect(await reasons()).toMatchObject({
    own: null,
    barred: expect.stringContaining("the rule mcp__barred in"),
    team: "not trusted: run `proffer trust`",
    reviewer: expect.stringContaining("the rule Agent(reviewer) in"),
    "Agent(reviewer)": null,
    "Bash(ls)": expect.any(String),
    "CLAUDE.local.md": "a permission rule denies it",
    "broken.js": expect.stringContaining("did not load"),
    [id]: null,
  });
  const off = "noOtherAgents is set";
  expect(await reasons("--no-other-agents")).toMatchObject({
    own: off,
    team: off,
    "Agent(reviewer)": off,
    reviewer: null,
  });
});

test("an object where another agent's file should have a text stops nothing", async () => {
  const hooks = { PostToolUse: [{ matcher: { tools: ["Bash"] }, hooks: [{ command: { run: "lint" } }] }] };
  const files = {
    ".claude/settings.json": JSON.stringify({ permissions: { allow: [{ tool: "Bash" }] }, hooks }),
    ".codex/config.toml":
      "[[hooks.Stop]]\nhooks = [{ command = { a = 1 } }]\n[mcp_servers.a]\nenv_vars = [{ a = 1 }]\n",
    ".mcp.json": JSON.stringify({ mcpServers: { b: { disabled: {} } } }),
  };
  const w = await world({ files });
  await w.proffer(["trust"]);
  expect((await w.run([done()])).status).toBe(0);
  expect((await w.proffer(["customisations"])).stdout).toContain('PostToolUse({"tools":["Bash"]}): {"run":"lint"}');
});
