/** Names what a session takes from the user's and the project's files, for the first screen. */
import { basename, dirname, relative } from "node:path";
import { isWithin } from "../base/files.ts";
import type { Customisations } from "../session/customisations.ts";
import type { Loaded } from "./state.ts";

function extensionName(path: string): string {
  const name = basename(path).replace(/\.[cm]?[jt]s$/, "");
  return name === "index" ? basename(dirname(path)) : name;
}

/** Another agent reads its own instruction files, so proffer cannot name those. */
export function loadedBy(customisations: Customisations, isOtherAgent: boolean): Loaded {
  const { collection, root, context } = customisations;
  const { home } = context.folders;
  const short = (path: string): string =>
    isWithin(path, root) ? relative(root, path) : isWithin(path, home) ? `~/${relative(home, path)}` : path;
  const kinds: Loaded = [
    ["Instructions", isOtherAgent ? [] : collection.instructions.atStart.map(({ path }) => short(path))],
    ["Skills", [...collection.skills.keys()]],
    ["Extensions", collection.extensions?.paths.map(extensionName) ?? []],
    ["MCP servers", customisations.serversOf().map(({ name }) => name)],
  ];
  return kinds.flatMap(([kind, names]): Loaded => (names.length > 0 ? [[kind, [...new Set(names)]]] : []));
}
