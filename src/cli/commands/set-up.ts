import { externalPrompt, promptModes } from "../../agent/prompt.ts";
import { ProfferError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { listModels, listsModels } from "../../model/catalogue.ts";
import { withoutQuery } from "../../model/gateway.ts";
import { Customisations } from "../../session/customisations.ts";
import { redactorFor } from "../../sessions/redact.ts";
import { gatewayOf, isSecretName } from "../../settings/gateways.ts";
import { print, printJson, printTable, remark, stdout } from "../../terminal/print.ts";
import { toolDefinition } from "../../tools/definition.ts";
import { type Command, jsonFlag, textFlag } from "../command.ts";

/** The commands that show the models, settings and prompt that a run would use. */
export const setUpCommands: Command[] = [
  {
    name: "models",
    about: "list the models that the gateway offers",
    settings: ["endpoint", "api", "provider", "extension"],
    flags: jsonFlag,
    async run({ flags, env, context }) {
      const gateway = gatewayOf((await Customisations.gatewayContext(context())).settings, env);
      const models = await listModels(gateway, AbortSignal.timeout(15_000)).catch((error: Error) => {
        // Some gateways quote the key that they refuse.
        error.message = redactorFor(context()).text(error.message);
        throw error;
      });
      if (flags.json) printJson(models);
      else if (!listsModels(gateway)) print(`${gateway.profile} has no list of models: its console shows their names`);
      else if (models.length === 0) print(`no models at ${withoutQuery(gateway.endpoint)}`);
      else printTable(models.map(({ id, context_window }) => [id, context_window ? `${context_window} tokens` : ""]));
    },
  },
  {
    name: "settings",
    about: "print the settings that apply in this folder",
    flags: jsonFlag,
    async run({ flags, context }) {
      const { folders, settings } = context();
      const { notices, awaitsProvider, rules, listedRules, unreadRules, ...values } = redactorFor(context()).data(
        settings,
      );
      const textsOf = (list: string): string[] => rules.flatMap(({ effect, text }) => (effect === list ? text : []));
      if (rules.length > 0) values.permissions = { deny: textsOf("deny"), ask: textsOf("ask") };
      for (const provider of Object.values(values.providers)) {
        provider.apiKey &&= "[redacted]";
        const { headers = {} } = provider;
        for (const name of Object.keys(headers)) if (isSecretName(name)) headers[name] = "[redacted]";
      }
      for (const notice of [...notices, ...unreadRules]) remark(`note: ${notice}`);
      if (flags.json) return void printJson(values);
      print(`Your settings file is ${folders.settingsFile}`);
      printTable(
        Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [[name, JSON.stringify(value)]])),
      );
    },
  },
  {
    name: "prompt",
    about: "print the system prompt's hash, then the prompt itself",
    settings: [
      "noRun",
      "readOnly",
      "noNetwork",
      "systemPrompt",
      "appendSystemPrompt",
      "noOtherAgents",
      "verbs",
      "extension",
      "noExtensions",
    ],
    flags: {
      mode: {
        about: `which prompt to print: ${promptModes.join(", ")} (default: ${promptModes[0]})`,
        value: "MODE",
        choices: promptModes,
      },
      ...jsonFlag,
    },
    async run(invocation) {
      const wanted = textFlag(invocation, "mode") ?? promptModes[0];
      const mode = promptModes.find((one) => one === wanted);
      if (!mode) throw new ProfferError("usage", `There is no mode ${wanted}.`, `Use ${promptModes.join(", ")}.`);
      const prompt =
        mode === "external" ? externalPrompt : (await Customisations.preview(invocation.context(), mode)).system;
      const hash = sha256(prompt);
      if (invocation.flags.json) printJson({ mode, sha256: hash, prompt, tool: toolDefinition });
      else stdout.write(`prompt-sha256: ${hash}\n${prompt}`);
    },
  },
];
