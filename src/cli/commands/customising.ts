import { type Command, jsonFlag } from "../command.ts";

export const customisingCommands: Command[] = [
  {
    name: "customisations",
    about: "list the instructions, skills and other customisations found here, and say which are ignored",
    flags: jsonFlag,
    settings: ["noOtherAgents"],
    run: async (invocation) => (await import("./customisations.ts")).listCustomisations(invocation),
  },
  {
    name: "trust",
    about: "trust this checkout's .proffer/, MCP servers and agents until they change",
    flags: {
      check: { about: "only show what needs trust, and exit 1 unless it is trusted" },
      revoke: { about: "stop trusting this checkout" },
    },
    more: "A trusted checkout's extensions run outside the sandbox, and its settings can send your key to another gateway.",
    run: async (invocation) => (await import("./trust.ts")).trust(invocation),
  },
];
