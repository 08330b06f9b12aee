import { expect, test } from "vitest";
import { navigationFlags } from "../../src/cli/commands/navigation.ts";
import { commands } from "../../src/cli/commands.ts";
import { flagsOf, pickCommand, usageOf } from "../../src/cli/parse.ts";
import { allSettings, flagName } from "../../src/settings/table.ts";
import { world } from "../support/index.js";

const code = (text) => (text ? `\`${text.replaceAll("|", "\\|")}\`` : "");

function referencePage() {
  const runSettings = commands[0].settings;
  const section = (command) => {
    const takesRunFlags = command.settings?.length > runSettings.length / 2;
    const own = Object.entries(flagsOf(takesRunFlags ? { ...command, settings: [] } : command)).slice(0, -1);
    const flags = own.map(
      ([name, { value, about }]) => `- ${code([`--${name}`, value].filter(Boolean).join(" "))}: ${about}`,
    );
    const about = `${command.about[0].toUpperCase()}${command.about.slice(1)}.`;
    const more = command.more?.endsWith(navigationFlags)
      ? `It accepts the [navigation flags](navigation.md#flags-and-json-output)${command.name === "read" ? " with `--symbol NAME`" : ""}.`
      : command.more?.includes("\n")
        ? `\`\`\`\n${command.more}\n\`\`\``
        : command.more;
    const lacks = allSettings
      .filter(([name, { flag }]) => flag !== undefined && !command.settings?.includes(name))
      .map(([name]) => code(`--${flagName(name)}`));
    const but = lacks.length > 0 ? `, except ${lacks.join(", ")}` : "";
    const parts = [
      `### ${code(usageOf(command))}`,
      takesRunFlags ? `${about} It accepts the flags in the [settings table](#settings)${but}.` : about,
    ];
    return [...parts, flags.join("\n"), more].filter(Boolean).join("\n\n");
  };
  const rows = allSettings.map(([name, { flag, variable, about }]) => {
    const typed = flag === undefined ? "" : `--${flagName(name)} ${flag}`.trim();
    return `| ${code(name)} | ${code(typed)} | ${code(variable)} | ${about} |`;
  });
  return `# Reference

This page lists every command, flag, environment variable and setting. \`proffer COMMAND --help\` prints the same text for
one command. A name in square brackets after a flag is the environment variable that also sets it. The
[glossary](../internals/architecture.md#glossary) explains proffer's terms, and [scripting](../guides/scripting.md) lists the
exit codes. The commands \`apply\`, \`proposals\`, \`pr\` and \`sessions\` also work with \`agent\` before them.

<!-- Generated from the tables in the source by \`npx vitest run test/cli -u\`. -->

## Commands

${commands.map(section).join("\n\n")}

## Settings

[Settings](settings.md) explains where the settings files are, and which source overrides which.

| Setting | Flag | Variable | Effect |
|---|---|---|---|
${rows.join("\n")}
`;
}

test("the reference page says what the tables say", async () => {
  await expect(referencePage()).toMatchFileSnapshot("../../docs/reference/commands.md");
});

test("help names every command, and `-p --help` explains gateways", async () => {
  const w = await world();
  const { status, stdout } = await w.proffer(["--help"]);
  expect([status, commands.filter(({ name }) => !stdout.includes(`proffer ${name}`))]).toEqual([0, []]);
  const leading = [...stdout.split("More commands:")[0].matchAll(/^ {2}proffer (\S+)/gm)].map(([, name]) => name);
  expect(leading).toEqual(["-p", "agent", "proposals", "show", "apply", "pr"]);
  expect((await w.proffer(["-p", "--help"])).stdout).toMatch(/--max-turns N.*Anthropic.*Ollama/s);
  expect((await w.proffer(["agent", "help"])).stdout).toContain("full-screen UI");
  expect((await w.proffer(["--version"])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});

test.each([
  ["apply", "apply x", "agent apply x"],
  ["proposals", "proposals", "proposals list", "agent proposals", "agent proposals list"],
  ["show", "show x", "proposals show x", "agent proposals show x"],
  ["proposals drop", "proposals drop x", "agent proposals drop x"],
  ["pr", "pr x", "agent pr x"],
  ["sessions", "sessions", "sessions list", "agent sessions list"],
  ["sessions show", "sessions show x", "agent sessions show x"],
])("`proffer %s` has its short and its released spellings", (name, ...lines) => {
  for (const line of lines) {
    const [command, args] = pickCommand(commands, line.split(" "));
    expect([command.name, args]).toEqual([name, line.endsWith(" x") ? ["x"] : []]);
  }
});

test.each([
  ["fix the bug", /not a command. A task goes after -p/],
  ["agent aply last", /Did you mean `proffer apply`/],
  ["agent proposal lsit", /Did you mean `proffer proposals list`/],
  ["proposals lsit", /Did you mean `proffer proposals list`/],
  ["aply last", /Did you mean `proffer apply`/],
  ["agent gc", /Did you mean `proffer workspace gc`/],
  ["agent show last", /Did you mean `proffer show`/],
  ["doctor", /Did you mean `proffer workspace doctor`/],
  ["agent apply last --chekc", /Did you mean --check/],
  ["-p x --api-key k", /Set PROFFER_API_KEY/],
  ["agent or else", /needs a terminal/],
  ["workspace", /workspace doctor/],
  ["agent serve --attempts=2", /There is no flag --attempts/],
  ["agent apply", /REF is missing/],
  ["agent pr a b", /"b" is one argument too many/],
  ["agent apply last --force", /There is no flag --force/],
  ["-p x --continue --fork y", /Pass only one/],
])("`proffer %s` is wrong usage", async (line, message) => {
  const { status, stdout, stderr } = await (await world()).proffer(line.split(" "));
  expect([status, stdout, stderr]).toEqual([2, "", expect.stringMatching(message)]);
});

test("a settings file that cannot be read is named, and so is the right spelling of a setting", async () => {
  const w = await world();
  w.sh(`mkdir -p ${w.data}/settings.json`);
  expect(await w.proffer(["settings"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("settings.json: it cannot be read"),
  });
  w.sh(`rmdir ${w.data}/settings.json`);
  w.settings({ "max-turns": 3, api_key: "k" });
  expect((await w.proffer(["settings"])).stderr).toMatch(/Did you mean maxTurns.*\n.*goes in PROFFER_API_KEY/);
});

test("`proffer settings` shows what is in force, without keys", async () => {
  const w = await world();
  w.settings({ maxTurns: 3, providers: { a: { endpoint: "http://a", apiKey: "short" } } });
  const { stdout } = await w.proffer(["settings", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({
    model: "scripted",
    maxTurns: 3,
    providers: { a: { apiKey: "[redacted]" } },
  });
});
