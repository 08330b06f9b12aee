import { join } from "node:path";
import { expect, test } from "vitest";
import { showEntry } from "../../src/network/hosts.ts";
import { knownAgents } from "../../src/other-agents/catalogue.ts";
import { gatewaysInSettings } from "../../src/other-agents/gateways.ts";
import { world } from "../support/index.js";

async function found(w, name, { env = {}, writable = [] } = {}) {
  const known = knownAgents.find((one) => one.name === name);
  const gateways = await gatewaysInSettings(known, { home: w.home, env, checkout: w.repo, writable });
  return gateways.map(({ target, isUsersOwn }) => [showEntry(target), isUsersOwn]);
}

const codexConfig = `model_provider = 'work' # the company's
# openai_base_url = "https://comment.test"
[model_providers.unused]
base_url = "https://unused.test/v1"
[model_providers."work"]
# base_url = "https://old.test/v1"
base_url = "https://user:secret@gateway.test:8443/v1?key=secret"
[profiles.other]
model_provider = "unused"
[mcp_servers.docs]
base_url = "https://docs.test"
`;

const opencodeConfig = `{"provider": {
  // "old": {"options": {"baseURL": "https://old.test"}},
  /* "older": {"options": {"baseURL": "https://older.test"}}, */
  "any": {"options": {"baseURL": "https://*.wild.test"}},
  "unset": {"options": {"baseURL": "https://{env:HOST}/v1"}},
  "local": {"options": {"baseURL": "http://localhost:11434/v1"}}
}}`;

test.each([
  ["codex", ".codex/config.toml", codexConfig.replaceAll("\n", "\r\n"), "gateway.test:8443"],
  ["codex", ".codex/config.toml", 'openai_base_url="http://[::1]:4000"', "[::1]:4000"],
  ["codex", ".codex/config.toml", 'model_provider="a"\nmodel_providers.a={base_url="http://a.test"}', "a.test:80"],
  [
    "claude",
    ".claude/settings.json",
    '\ufeff{"unused":{"ANTHROPIC_BASE_URL":"http://b.test"},"env":{"ANTHROPIC_BASE_URL":"http://a.test"}}',
    "a.test:80",
  ],
  ["claude", ".claude/settings.json", '{"env":{"ANTHROPIC_BASE_URL":\n"https://a.test"}}', "a.test:443"],
  [
    "gemini",
    ".gemini/.env",
    "#GOOGLE_GEMINI_BASE_URL=http://b.test\nexport GOOGLE_GEMINI_BASE_URL='http://a.test'",
    "a.test:80",
  ],
  ["opencode", ".config/opencode/opencode.jsonc", opencodeConfig, "localhost:11434"],
])(
  "of the settings of %s in %s, only the host and port of a gateway in use are taken",
  async (name, file, text, host) => {
    const w = await world({ files: null });
    expect(await found(w, name)).toEqual([]);
    w.write({ [join(w.home, file)]: text });
    expect(await found(w, name)).toEqual([[host, true]]);
  },
);

test("settings that a repository or a run may have written are never taken for the user's own", async () => {
  const w = await world({ files: { "codex/config.toml": codexConfig } });
  const elsewhere = join(w.dir, "elsewhere");
  w.write({ [join(elsewhere, "config.toml")]: codexConfig });
  const foreign = [["gateway.test:8443", false]];
  const inFolder = (CODEX_HOME, writable) => found(w, "codex", { env: { CODEX_HOME }, writable });
  expect(await inFolder(elsewhere)).toEqual([["gateway.test:8443", true]]);
  expect(await inFolder(elsewhere, [elsewhere])).toEqual(foreign);
  expect(await inFolder(w.path("codex"))).toEqual(foreign);
  w.sh(`ln -s ${elsewhere} out && mkdir ~/.codex && ln -s "$PWD/codex/config.toml" ~/.codex/`);
  expect(await inFolder(w.path("out"))).toEqual(foreign);
  expect(await found(w, "codex")).toEqual(foreign);
});

test("a project's settings that are a pipe, or a link out of the checkout, are not read", async () => {
  const w = await world({ files: null });
  w.write({ [join(w.dir, "outside.json")]: opencodeConfig });
  w.sh("mkfifo opencode.json && ln -s ../outside.json opencode.jsonc");
  expect(await found(w, "opencode")).toEqual([]);
});

test("settings that do not parse, or have values of the wrong kind, open nothing", async () => {
  const w = await world({ files: null });
  w.write({
    [join(w.home, ".codex/config.toml")]: `${codexConfig}[unclosed`,
    [join(w.home, ".claude/settings.json")]: '{"env":{"ANTHROPIC_BASE_URL":["https://a.test"]}}',
    [join(w.home, ".config/opencode/opencode.json")]: '{"provider":{"a":null,"b":{"options":7}}}',
  });
  for (const name of ["codex", "claude", "opencode"]) expect(await found(w, name)).toEqual([]);
});
