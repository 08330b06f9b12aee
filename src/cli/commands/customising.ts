import { type Command, jsonFlag } from "../command.ts";

export const customisingCommands: Command[] = [
  {
    name: "customisations",
    about: "list all that customises proffer here, and say what of it does not count",
    flags: jsonFlag,
    settings: ["noOtherAgents"],
    run: async (invocation) => (await import("./customisations.ts")).listCustomisations(invocation),
  },
  {
    name: "trust",
    about: "let this checkout's .proffer/, MCP servers and agents count, as they are now",
    flags: { check: { about: "only show it; exit 1 unless it is trusted" }, revoke: { about: "take the trust back" } },
    more: "Its extensions run on your machine, unconfined, and its settings can send your key to another gateway.",
    run: async (invocation) => (await import("./trust.ts")).trust(invocation),
  },
];
