/** Embeddings are on once their model is in the data folder, so `/setup` switches them by fetching or removing it. */
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { count } from "../../base/text.ts";
import { forgetEmbedder } from "../../code-index/search/install.ts";
import { indexLocation } from "../../code-index/store/location.ts";
import { buildIndex } from "../../operations/navigation.ts";
import type { CommandContext } from "../command-context.ts";
import { tell } from "../transcript.ts";
import { reopen } from "./settings.ts";

const folderOf = ({ interactive }: CommandContext): string =>
  indexLocation(interactive.context.folders.data, interactive.repository).embedder;

export const embeddingsAreOn = (ui: CommandContext): boolean => existsSync(join(folderOf(ui), "installed"));

export async function setUpEmbeddings(ui: CommandContext): Promise<void> {
  const { state, interactive, dialogs, jobs } = ui;
  const choices = [
    { value: "off", label: "off", detail: "search by words; removes the model" },
    { value: "on", label: "on", detail: "downloads a small model, and its runtime with npm" },
  ];
  const question = {
    title: "Embeddings",
    about: "They let semantic-search find code by its meaning, on this machine.",
  };
  const answer = await dialogs.pick(question, choices, embeddingsAreOn(ui) ? "on" : "off");
  if (!answer) return;
  jobs.add({
    text: "",
    label: "Preparing embeddings",
    async run(signal) {
      const notify = (message: string): void => tell(state, message);
      if (answer === "on") {
        const built = buildIndex(interactive.context, {
          semantic: true,
          notify,
          onProgress: () => {},
        });
        const summary = await Promise.race([built, once(signal, "abort").then(() => undefined)]);
        if (summary) tell(state, `Embeddings are on, for ${count(Number(summary.embedded), "definition")}.`, "good");
        else tell(state, "The embeddings are prepared in the background, until you leave.");
      } else {
        forgetEmbedder(folderOf(ui));
        tell(state, "Embeddings are off.");
      }
      await reopen(ui, signal);
    },
  });
}
