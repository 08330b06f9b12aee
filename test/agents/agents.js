// How a user of each agent points it at a gateway, and what its model says to use its tools.
const tool = (name, input) => ({ name, calls: [JSON.stringify(input)] });
const json = JSON.stringify;

/** The user's own instructions, which must reach the model. */
export const instructions = "The user likes teal.";

export const codexConfig = (gateway, access) => `model = "gpt-5.5"
model_provider = "scripted"
sandbox_mode = "workspace-write"
[model_providers.scripted]
name = "scripted"
base_url = "${gateway.url}/v1"
wire_api = "responses"
${access}
`;

/** `files` are below HOME. Each set-up turns the agent's own sandbox on, where it has one. Claude Code's needs bubblewrap and socat. */
export const agents = {
  claude: {
    profile: "anthropic",
    shell: (command) => tool("Bash", { command }),
    create: (file_path, content) => tool("Write", { file_path, content }),
    logIn: ".claude/.credentials.json",
    settings: "$CLAUDE_CONFIG_DIR/settings.json",
    setUp: (gateway, key) => ({
      env: { ANTHROPIC_BASE_URL: gateway.url, ANTHROPIC_API_KEY: key },
      files: { ".claude/CLAUDE.md": instructions, ".claude/settings.json": json({ sandbox: { enabled: true } }) },
    }),
  },
  codex: {
    profile: "openai",
    shell: (cmd) => tool("exec_command", { cmd, yield_time_ms: 30_000 }),
    create: (path, content) =>
      agents.codex.shell(`apply_patch <<'E'\n*** Begin Patch\n*** Add File: ${path}\n+${content}*** End Patch\nE`),
    logIn: ".codex/auth.json",
    settings: "$CODEX_HOME/config.toml",
    setUp: (gateway, key) => ({
      env: { OPENAI_API_KEY: key },
      files: {
        ".codex/AGENTS.md": instructions,
        ".codex/config.toml": codexConfig(gateway, "requires_openai_auth = true"),
      },
    }),
  },
  gemini: {
    shell: (command) => tool("run_shell_command", { command }),
    create: (file_path, content) => tool("write_file", { file_path, content }),
    logIn: ".gemini/oauth_creds.json",
    settings: "$GEMINI_CLI_HOME/.gemini/settings.json",
    setUp: (gateway, key) => ({
      env: { GOOGLE_GEMINI_BASE_URL: gateway.url, GEMINI_API_KEY: key },
      files: {
        ".gemini/GEMINI.md": instructions,
        ".gemini/settings.json": json({
          security: { auth: { selectedType: "gemini-api-key" } },
          model: { name: "gemini-2.5-pro" },
          tools: { sandbox: true },
        }),
      },
    }),
  },
  opencode: {
    profile: "anthropic",
    shell: (command) => tool("bash", { command, description: "Run it" }),
    create: (filePath, content) => tool("write", { filePath, content }),
    logIn: ".local/share/opencode/auth.json",
    settings: "$HOME/.config/opencode/opencode.json",
    setUp: (gateway, key) => ({
      files: {
        ".config/opencode/AGENTS.md": instructions,
        ".config/opencode/opencode.json": json({
          model: `anthropic/${gateway.model}`,
          provider: { anthropic: { options: { baseURL: `${gateway.url}/v1` }, models: { [gateway.model]: {} } } },
        }),
        ".local/share/opencode/auth.json": json({ anthropic: { type: "api", key } }),
      },
    }),
  },
};
