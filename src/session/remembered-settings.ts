/** What a session remembers of how it was started: its `--verify` command, its source, and the flags that limited it. */
import { ProfferError } from "../base/errors.ts";
import { shellWord } from "../base/text.ts";
import type { RunStart, SessionRecord } from "../sessions/records.ts";
import type { Context } from "../settings/context.ts";
import type { Settings } from "../settings/settings.ts";
import { flagName } from "../settings/table.ts";

export interface Remembered {
  /** The command to run after each prompt. */
  verify: string | undefined;
  /** What each new run records. */
  record: Pick<RunStart, "verify" | "flags" | "source" | "base">;
  notices: string[];
}

/** The flags that a follow-up has to repeat, each with its value. */
export function limitingFlags({ noNetwork, noRun, readOnly, base, ...settings }: Settings): string[] {
  const flags = [noNetwork && "--no-network", noRun && "--no-run", readOnly && "--read-only"];
  const choices = [
    settings.allowHosts?.length && `--allow-host ${shellWord(settings.allowHosts.join(","))}`,
    settings.verbs && `--verbs ${shellWord(settings.verbs.join(","))}`,
    settings.noExtensions && "--no-extensions",
    settings.approve && `--approve ${settings.approve}`,
  ];
  const limits = (["maxMemoryMb", "maxProcesses", "maxDiskMb"] as const).map(
    (name) => settings[name] && `--${flagName(name)} ${settings[name]}`,
  );
  return [...flags, ...choices, ...limits, base && `--base ${shellWord(base)}`].filter(
    (flag) => typeof flag === "string",
  );
}

/**
 * Works out what a resumed session inherits. A `--verify` command stays until it is replaced or lifted, and overrides
 * the settings files. `verifiedWith` comes from the proposal's trailer, the only place where version 0.1 kept it.
 */
export function recall(
  records: readonly SessionRecord[],
  { settings, given, source }: Context,
  verifiedWith?: string,
): Remembered {
  if (given.noVerify && given.verify !== undefined) {
    throw new ProfferError("usage", "--verify and --no-verify contradict each other.", "Pass only one of them.");
  }
  const last = records.findLast((record) => record.type === "run");
  const stored = last && !last.flags && settings.verify === undefined ? verifiedWith : last?.verify;
  const own = given.noVerify ? null : given.verify;
  const chosen = own === undefined ? stored : own;
  // A read-only run changes nothing, and most test suites fail where they cannot write.
  const inherited = own === undefined && !settings.readOnly ? stored : undefined;
  if (inherited?.includes("[redacted]")) {
    const message = "This session's --verify command held a secret, so it was not stored whole.";
    throw new ProfferError("usage", message, "Pass --verify CMD again, or lift it with --no-verify.");
  }
  const fromSettings = chosen === undefined && !settings.noVerify ? settings.verify : undefined;
  const base = source?.startsWith("pull request")
    ? settings.base
    : source
      ? undefined
      : last?.base && (given.base ?? last.base);
  const flags = limitingFlags({ ...settings, base: base ?? settings.base });
  const nameOf = (flag: string): string | undefined => flag.split(" ")[0];
  const dropped = last?.flags?.filter((flag) => !flags.some((one) => nameOf(one) === nameOf(flag))) ?? [];
  return {
    verify: own ?? inherited ?? fromSettings,
    record: { verify: chosen, flags, source: source ?? last?.source, base },
    notices: [
      inherited && `This session verifies with \`${inherited}\`. --no-verify lifts that.`,
      dropped.length > 0 && `This session last ran with ${dropped.join(" ")}, and this run does not.`,
    ].filter((notice) => typeof notice === "string"),
  };
}
