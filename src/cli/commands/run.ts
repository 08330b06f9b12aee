import { ProfferError } from "../../base/errors.ts";
import { runHeadless } from "../../headless/headless.ts";
import { type ProfileName, profileNames, profiles } from "../../model/profiles.ts";
import type { Origin } from "../../session/history.ts";
import { allSettings } from "../../settings/table.ts";
import { type Command, type Invocation, textFlag } from "../command.ts";

/** The flags of every command that works in a session. */
export const runFlags = {
  settings: allSettings.flatMap(([name, { flag }]) => (flag === undefined ? [] : name)),
  flags: {
    continue: { about: "continue this project's latest session", short: "c" },
    resume: {
      about: "continue this session; without ID, the UI lets you pick one",
      value: "ID",
      short: "r",
      mayBeBare: true,
    },
    fork: { about: "start a new session from this session's history and files", value: "ID" },
  },
} satisfies Partial<Command>;

export function originOf(invocation: Invocation): Origin {
  if (invocation.flags.resume === true) {
    const hint = "Name one with --resume ID, which `proffer sessions list` shows, or take the latest with --continue.";
    throw new ProfferError(
      "usage",
      "--resume needs a session's ID, unless the UI is there to pick one in a terminal.",
      hint,
    );
  }
  const origins: Origin[] = invocation.flags.continue ? [{ kind: "continue" }] : [];
  for (const kind of ["resume", "fork"] as const) {
    const id = textFlag(invocation, kind);
    if (id !== undefined) origins.push({ kind, id });
  }
  if (origins.length < 2) return origins[0] ?? { kind: "new" };
  throw new ProfferError("usage", "--continue, --resume and --fork each pick a session.", "Pass only one of them.");
}

/** What a provider needs, where that is not just its key variable. */
const needs: Partial<Record<ProfileName, string>> = {
  anthropic: "ANTHROPIC_API_KEY, which also makes Anthropic the default",
  ollama: "Ollama on port 11434, or at OLLAMA_HOST",
  llamacpp: "llama.cpp's server on port 8080",
  cliproxy: "CLIProxyAPI on port 8317, and its key in PROFFER_API_KEY (the default)",
  azure: "AZURE_OPENAI_ENDPOINT, and AZURE_OPENAI_API_KEY or `az login`",
  bedrock: "AWS_REGION, and AWS_BEARER_TOKEN_BEDROCK or your AWS credentials",
  vertex: "GOOGLE_CLOUD_PROJECT, and `gcloud auth application-default login`",
};

const gatewayHelp = `Piped input is appended to the task; \`-p -\` waits for that input. @FILE attaches a text file or an image.

Setting up a gateway: pass --provider NAME --model M, or set PROFFER_PROVIDER and PROFFER_MODEL. Each provider needs:
${profileNames.map((name) => `  ${name.padEnd(12)}${needs[name] ?? profiles[name].keyVariables[0]}`).join("\n")}
For another gateway, export PROFFER_ENDPOINT=… PROFFER_API_KEY=… PROFFER_MODEL=….
Add PROFFER_API=openai if it speaks OpenAI's Chat Completions.
\`proffer models\` lists the gateway's models, and \`proffer workspace doctor\` checks everything.`;

export const headlessCommand: Command = {
  name: "-p",
  words: "TASK [@FILE…]",
  about: "do a task unattended and print the proposal",
  settings: runFlags.settings,
  flags: {
    ...runFlags.flags,
    "from-issue": { about: "work on this GitHub or GitLab issue; TASK is then optional", value: "N" },
    "from-pr": {
      about: "address this pull request's open comments and failed checks, starting from its latest commit",
      value: "N",
    },
  },
  more: gatewayHelp,
  async run(invocation) {
    const [issue, pull] = [textFlag(invocation, "from-issue"), textFlag(invocation, "from-pr")];
    if (issue !== undefined || pull !== undefined) {
      const { runFromForge } = await import("../../headless/from-forge.ts");
      return runFromForge(invocation.words, originOf(invocation), invocation.context(), { issue, pull });
    }
    return runHeadless(invocation.words, originOf(invocation), invocation.context());
  },
};
