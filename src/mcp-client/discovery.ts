/** Finds every MCP server that is configured, and decides which of them count. It starts none. */
import { obtainedSecrets } from "../base/secrets.ts";
import { oneLine, someOf } from "../base/text.ts";
import type { Context } from "../settings/context.ts";
import { ignoredSetUpNotice, type Standing, untrustedReason } from "../settings/trust.ts";
import { type Server, whyBarred } from "./server.ts";
import { sourcesOf } from "./sources.ts";

export interface FoundServer {
  name: string;
  /** The file that names it, or "the editor". */
  source: string;
  counts: boolean;
  /** Why it does not count. */
  reason?: string;
  /** What the user should know of one that counts. */
  remark?: string;
}

export interface FoundServers {
  /** Every entry, in falling precedence. */
  found: FoundServer[];
  /** Those that count, by name. */
  servers: Server[];
  /** What a run tells the user. */
  notices: string[];
}

/** `root` is the top of the user's checkout. Of two servers with one name, the first counts. */
export async function findServers(context: Context, root: string): Promise<FoundServers> {
  const [found, servers, notices]: [FoundServer[], Server[], string[]] = [[], [], []];
  const taken = new Map<string, string>();
  const untrusted = new Set<string>();
  const barredFor = new Map<string, string[]>();
  // These values are not registered as secrets, because commands would then lose variables that `passEnv` gives them.
  const passed = context.settings.passEnv.map((name) => context.env[name]);
  let distrust: Standing = "untrusted";
  for (const source of await sourcesOf(context, root, notices)) {
    const { place, standing = "trusted" } = source;
    for (const [name, entry] of Object.entries(source.entries)) {
      const shown = { name: oneLine(name, 100), source: place };
      const leaveOut = (reason: string): void => void found.push({ ...shown, counts: false, reason });
      if (source.isOtherAgents) leaveOut("noOtherAgents is set");
      else if (taken.has(name)) leaveOut(`the entry of this name in ${taken.get(name)} comes first`);
      else if (source.turnedOff?.includes(name)) leaveOut("it is turned off in Claude Code");
      else if (standing !== "trusted") {
        distrust = standing;
        untrusted.add(shown.name);
        leaveOut(untrustedReason(standing));
      } else {
        taken.set(name, place);
        const checked =
          String(Object(entry).disabled) === "true" || String(Object(entry).enabled) === "false"
            ? { problem: "it is disabled", isIntended: true }
            : (await import("./entry.ts")).checkEntry(name, entry, source);
        const subject = `MCP server ${shown.name} of ${place}`;
        if ("problem" in checked) {
          leaveOut(checked.problem);
          if (!checked.isIntended) notices.push(`The ${subject} is not used: ${checked.problem}.`);
          continue;
        }
        for (const secret of checked.server.secrets) if (!passed.includes(secret)) obtainedSecrets.add(secret);
        const barred = whyBarred(checked.server, context.settings);
        if (barred) {
          leaveOut(barred);
          barredFor.set(barred, [...(barredFor.get(barred) ?? []), shown.name]);
          continue;
        }
        const remark = checked.remarks.join("; ") || undefined;
        if (remark) notices.push(`The ${subject}: ${remark}.`);
        found.push({ ...shown, counts: true, remark });
        servers.push(checked.server);
      }
    }
  }
  for (const [reason, names] of barredFor) notices.push(`MCP servers left out, because ${reason}: ${someOf(names)}.`);
  if (untrusted.size > 0) notices.push(ignoredSetUpNotice(`its MCP servers ${someOf([...untrusted])}`, distrust));
  return { found, servers: servers.sort((one, other) => (one.name < other.name ? -1 : 1)), notices };
}
