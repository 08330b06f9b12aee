/** Which extensions one run has, after `-e FILE` and `--no-extensions`. */
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { ifPresent } from "../base/files.ts";
import type { Context } from "../settings/context.ts";
import { namedBundles } from "./named-extensions.ts";
import { type ExtensionBundle, entriesOf } from "./staging.ts";

/** How one run chooses and hosts its extensions. */
export interface RunExtensions {
  choose(found: ExtensionBundle[]): ExtensionBundle[];
  /** How long a verb, a command or a gate may take. */
  patienceSecs?: number;
  /** `text` is null when the line is removed. */
  status?(extension: string, text: string | null): void;
}

/** Only the caller can name a file. In a settings file, a path could lead to code that nobody has trusted. */
export function extensionsFor({ settings, given, cwd }: Context, notify: (message: string) => void): RunExtensions {
  const files = given?.extension ?? [];
  if (files.length === 0 && settings.extension?.length) {
    notify("`extension` counts only as the flag -e. To load a file in every run, put it into an `extensions` folder.");
  }
  const named = namedBundles(files, cwd);
  const paths = named.flatMap(({ folder, entries = [] }) => entries.map((entry) => join(folder, entry)));
  const withoutNamed = (bundle: ExtensionBundle): ExtensionBundle => {
    const isNamed = (entry: string): boolean =>
      paths.includes(ifPresent(() => realpathSync.native(join(bundle.folder, entry))) ?? "");
    return paths.length > 0 ? { ...bundle, entries: entriesOf(bundle.content).filter((one) => !isNamed(one)) } : bundle;
  };
  return {
    choose: (found) => [...(settings.noExtensions ? [] : found.map(withoutNamed)), ...named],
    patienceSecs: settings.commandTimeoutSecs,
  };
}
