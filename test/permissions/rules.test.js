// The expected values follow https://code.claude.com/docs/en/permissions.
import { join } from "node:path";
import { expect, test } from "vitest";
import { rulesForCommand } from "../../src/permissions/commands.ts";
import { covers } from "../../src/permissions/paths.ts";
import { isForHost, readRules } from "../../src/permissions/rules.ts";
import { rulesForMcp } from "../../src/permissions/tools.ts";
import { noticesOf } from "../customising/helpers.js";
import { calls, done, world } from "../support/index.js";
import { claudeSettings, guarded } from "./helpers.js";

const places = { root: "/nowhere/me/repo", home: "/nowhere/me" };
const anchors = { home: places.home, source: places.root, current: [places.root] };
const read = (...deny) => readRules([{ source: "test", lists: { deny }, anchors }]);

test.each([
  ["./private/**", ["private/a", "private/b/c", "PRIVATE/a"], ["privateer/a", "src/private/a", "private"]],
  ["private/**", ["private/a", "src/private/a"], ["private.txt"]],
  [".env", [".env", "a/b/.env"], [".env.example", "../.env"]],
  ["./.env.*", [".env.local"], [".env", "a/.env.local"]],
  ["*.pem", ["a.pem", "x/y/b.pem"], ["a.pem.txt"]],
  ["/src/**/*.ts", ["src/a.ts", "src/b/c.ts"], ["lib/src/a.ts", "src/a.js"]],
  ["~/notes/*.pdf", ["../notes/a.pdf"], ["notes/a.pdf", "../notes/b/c.pdf"]],
  ["//nowhere/**/.env", [".env", "../../.env"], ["env"]],
  ["*[sS]ecret*", ["a/top-secret.txt", "Secrets/a"], ["decree"]],
  ["../**", ["../other/a"], ["a.txt"]],
  ["./my files (é)/**", ["my files (é)/a", "my files (é)/b".normalize("NFD")], ["my/a"]],
  ["./\\[id\\].js", ["[id].js"], ["i.js"]],
])("Read(%s) covers %j and not %j", (path, inside, outside) => {
  const [rule] = read(`Read(${path})`).rules;
  expect([...inside, ...outside].filter((one) => covers(rule, join(places.root, one)))).toEqual(inside);
});

test("a later path with ! is an exception", () => {
  const [rule] = read("Read(.env*)", "Read(!.env.example)").rules;
  expect([".env.local", ".env.example"].map((one) => covers(rule, join(places.root, one)))).toEqual([true, false]);
});

test.each([
  ["Bash(git push:*)", ["git push", "git  push -f", "git -C . push", "a && git push", "x=$(git push)"], ["git pushy"]],
  ["Bash(rm *)", ["timeout 5 rm a", "A=1 /bin/rm a", "sh -c 'rm a'", "ls | xargs rm"], ["echo 'rm a'", "rmdir a"]],
  ["Bash(rm *)", ["for f in *; do rm $f; done", "ls\nrm a"], ["cat <<'E'\nrm a\nE", "ls # rm a"]],
  ["Bash(npm run build)", ["npm run build", "npm run build 2>&1 | tail"], ["npm run build:dev"]],
  ["Bash(git * main)", ["git checkout main"], ["git checkout main2"]],
  ["Bash(curl * | sh)", ["curl x | sh"], ["curl x"]],
  ["Read(./.env)", ["cat .env", "cd a; head ../.env", "wc <.env", "git show HEAD:.env"], ["grep .env a", "echo .env"]],
  ["Edit(./docs/**)", ["echo >docs/a", "sed -i s/a/b/ docs/a", "rm -r docs"], ["cat docs/a", "cp docs/a b"]],
])("%s stops %j and not %j", (text, stopped, free) => {
  const { rules } = read(text);
  expect([...stopped, ...free].filter((one) => rulesForCommand(rules, one, places).length > 0)).toEqual(stopped);
});

test("a command that nests too deeply to be read meets every rule", () => {
  expect(rulesForCommand(read("Bash(rm *)").rules, `${"$(".repeat(5000)}ls`, places)).toHaveLength(1);
});

test("rules name MCP servers, their tools and hosts", () => {
  const { rules } = read("mcp__a", "mcp__b__*", "mcp__c_d__drop", "WebFetch(domain:*.example.com)");
  const tools = ["a x", "b x", "c.d drop", "c.d keep", "ab x"];
  expect(tools.filter((one) => rulesForMcp(rules, ...one.split(" ")).length > 0)).toEqual(tools.slice(0, 3));
  const hosts = ["a.b.example.com.", "example.com", "a.example.com.test"];
  expect(hosts.filter((host) => isForHost(rules[3], host))).toEqual([hosts[0]]);
});

test("the rules of every file add up without trust, and noOtherAgents leaves only proffer's own", async () => {
  const names = ["project", "local", "home", "ours", "users"];
  const w = await world({ files: Object.fromEntries(names.map((name) => [`${name}.txt`, "text\n"])) });
  const denying = (name) => claudeSettings({ deny: [`Read(./${name}.txt)`] });
  w.write({
    ".claude/settings.json": `\ufeff// A comment\r\n${denying("project").replace('"Read', '" Read')}\r\n`,
    ".claude/settings.local.json": denying("local"),
    [join(w.home, ".claude/settings.json")]: denying("home"),
    ".proffer/settings.json": denying("ours"),
    [join(w.data, "settings.json")]: denying("users"),
  });
  const refused = async (args) => {
    const { results } = await w.run([calls(...names.map((name) => ["read", `${name}.txt`])), done()], { args });
    return names.filter((_, at) => results[at].includes("denies it"));
  };
  expect(await refused([])).toEqual(names);
  const shown = JSON.parse((await w.proffer(["settings", "--json"])).stdout);
  expect([shown.permissions.deny.length, shown.rules]).toEqual([names.length, undefined]);
  expect(await refused(["--no-other-agents"])).toEqual(["ours", "users"]);
  w.write({ ".proffer/settings.json": '{"noOtherAgents": true}' });
  expect(await refused([])).toContain("home");
});

test("a rule or a file that cannot be honoured is named, in a run and by customisations", async () => {
  const w = await guarded({ deny: ["read(a.txt)", "Bash(rm *)", "Read(a.txt"], allow: ["Bash(ls)"] });
  w.write({ ".claude/settings.local.json": '{"permissions": {"deny": [], "ask": [ ], "allow": ["Bash(task:*)"' });
  const notices = noticesOf(await w.run([done()]));
  expect(notices).toMatch(/rules of this file do not count: .*settings\.local\.json:1: not valid JSON/);
  expect(notices).toMatch(/read\(a\.txt\) in .* \(the tool is spelled Read\), Read\(a\.txt in /);
  const found = JSON.parse((await w.proffer(["customisations", "--json"])).stdout);
  expect(found.filter(({ kind }) => kind === "permission").map(({ name, counts }) => [name, counts])).toEqual([
    ["read(a.txt)", false],
    ["Bash(rm *)", true],
    ["Read(a.txt", false],
    ["Bash(ls)", false],
  ]);
  w.settings({ permissions: { denied: ["Bash"] } });
  expect(await w.proffer(["-p", "Go"])).toMatchObject({ status: 2, stderr: expect.stringContaining('{"deny"') });
});

const rulesText = '{\n"permissions": {"deny": ["Read(./private/**)"]}}';

test.each([
  ["a lost comma", rulesText.replace('"]', '" "Bash"]'), /settings\.json:2: not valid JSON \(comma expected\)/],
  ["single quotes", "{'permissions': {'ask': ['Bash']}}", /settings\.json:1: not valid JSON/],
  ["UTF-16", Buffer.from(`\ufeff${rulesText}`, "utf16le"), /settings\.json:1: not valid JSON/],
  ["a list for permissions", '{"permissions": [{"deny": ["Bash"]}]}', /settings\.json:1: permissions must be like/],
])("no run starts without the rules of a file with %s, and other commands work", async (_, text, problem) => {
  const w = await guarded({}, { files: { ".claude/settings.json": text } });
  const { status, stderr, requests } = await w.run([done()]);
  expect([status, requests.length]).toEqual([2, 0]);
  expect(stderr).toMatch(problem);
  expect(stderr).toContain("Fix the file, or pass --no-other-agents");
  expect((await w.proffer(["customisations"])).stdout).toContain("cannot be read, so no run starts");
  expect((await w.run([done()], { args: ["--no-other-agents"] })).status).toBe(0);
});

test("rules count in a file with a BOM and comments, in a large one, and behind a link out of the checkout", async () => {
  const allow = Array.from({ length: 20_000 }, (_, at) => `Bash(make target-${at})`);
  const files = { ".claude/settings.json": '\ufeff// Ours\r\n{"permissions": {"deny": ["Read(a.txt)",],},}\r\n' };
  const w = await guarded({}, { files });
  w.write({
    [join(w.home, ".claude/settings.json")]: claudeSettings({ allow, deny: ["Read(b.txt)"] }),
    [join(w.dir, "c.json")]: claudeSettings({ deny: ["Read(c.txt)"] }),
    [join(w.dir, "d.json")]: JSON.stringify({ permissions: { deny: ["Read(d.txt)"] } }),
  });
  w.sh("ln -s ../../c.json .claude/settings.local.json; mkdir .proffer; ln -s ../../d.json .proffer/settings.json");
  const { results } = await w.run([calls(...[..."abcd"].map((name) => ["read", `${name}.txt`])), done()]);
  expect(results).toEqual([..."abcd"].map((name) => expect.stringContaining(`Read(${name}.txt) denies it`)));
});
