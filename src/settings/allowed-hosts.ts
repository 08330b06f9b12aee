/** How the sources of `allowHosts` combine with each other and with `noNetwork`. */
import { ProfferError } from "../base/errors.ts";
import { covers, parseEntry, registriesPreset } from "../network/hosts.ts";
import { publicHosts } from "../network/registries.ts";
import type { Layer } from "./table.ts";

/** Filters an untrusted project's hosts down to those that the user's `own` list already allows. */
export function withinOwn(project: readonly string[], own: readonly string[] | undefined): string[] {
  const texts = own?.includes(registriesPreset) ? [...own, ...publicHosts] : own;
  const entries = texts?.flatMap((text) => parseEntry(text) ?? []);
  return project.filter((text) => {
    const wanted = parseEntry(text);
    return wanted && (!entries || entries.some((entry) => covers(entry, wanted)));
  });
}

/**
 * Hosts from flags are added to those of the settings files, so that following a refusal's advice to pass
 * `--allow-host` never removes a host. Such a flag also overrules `noNetwork` in those files. Otherwise `noNetwork`
 * wins.
 */
export function networkSettings(files: Layer, given: Layer): Pick<Layer, "allowHosts"> & { noNetwork: boolean } {
  if (given.noNetwork && given.allowHosts) {
    const hint = "Pass only one of them. --allow-host alone closes the network but for its hosts.";
    throw new ProfferError("usage", "--no-network and --allow-host contradict each other.", hint);
  }
  const noNetwork = given.noNetwork ?? (!given.allowHosts && !!files.noNetwork);
  const listed = files.noNetwork && given.allowHosts ? undefined : files.allowHosts;
  const isNarrowed = !noNetwork && (listed || given.allowHosts);
  return {
    noNetwork,
    allowHosts: isNarrowed ? [...new Set([...(listed ?? []), ...(given.allowHosts ?? [])])] : undefined,
  };
}
