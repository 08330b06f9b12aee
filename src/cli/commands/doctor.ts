import { exitCodes, ProfferError } from "../../base/errors.ts";
import { byteSize } from "../../base/text.ts";
import { type Diagnosis, doctor } from "../../operations/doctor.ts";
import type { FullCheck } from "../../operations/full-check/full-check.ts";
import type { LiveCheck, LiveStep } from "../../operations/live-check.ts";
import { Customisations } from "../../session/customisations.ts";
import { print, printJson, printTable } from "../../terminal/print.ts";
import { cancelOnSignals } from "../../terminal/signals.ts";
import { type Command, jsonFlag } from "../command.ts";

/** An older git ignores `core.fsync`, and has no way to sync a ref or the index. */
const syncsWrites = (version: string | null): boolean =>
  version === null || version.localeCompare("2.36", "en", { numeric: true }) >= 0;

function printDiagnosis({ sandbox, git, gateway, disk }: Diagnosis): void {
  const detail = (text: string | null): string[][] => (text ? [["", text]] : []);
  printTable([
    ["sandbox", sandbox.tier ?? "none"],
    ...detail(sandbox.problem),
    ...detail(sandbox.why && `not the namespace tier: ${sandbox.why}`),
    ...detail(
      sandbox.tier && `--no-network and --allow-host ${sandbox.controls_network ? "can be enforced" : "are refused"}`,
    ),
    ...sandbox.gaps.flatMap((gap) => detail(`not protected: a command can ${gap}`)),
    ["git", [git.version ?? "missing", git.repository].filter(Boolean).join(", in ")],
    ...detail(git.problem),
    ...detail(
      syncsWrites(git.version) ? null : "A power cut can damage what this git has just written. Use git 2.36 or later.",
    ),
    ["gateway", `${gateway.endpoint}, model ${gateway.model ?? "not set"}`],
    ...detail(gateway.provider && `provider ${gateway.provider}, with --api ${gateway.api}`),
    ...detail(
      gateway.problem ?? (gateway.asked ? "It answers." : "It has no model list, so only --live can check it."),
    ),
    ["disk", `${byteSize(disk.bytes)} in ${disk.folder}`],
  ]);
}

/** A line in the columns of the table above it. */
const printRow = (label: string, text: string): void => print(`${label.padEnd("sandbox".length)}  ${text}`);

function printStep({ name, ok, detail, notes, hint }: LiveStep): void {
  printRow(name, `${ok ? "ok" : "failed"}: ${detail}`);
  for (const line of hint ? [...notes, hint] : notes) printRow("", line);
}

function printOutcome({ tokens, report }: LiveCheck): void {
  printRow("tokens", `${tokens.input} in, ${tokens.output} out`);
  if (!report) return;
  print("\nIf your set-up is right, put these lines in a bug report:\n");
  printTable(Object.entries(report));
}

function printFullCheck({ ok, machine, checks }: FullCheck): void {
  printTable([...Object.entries(machine), ...checks.map(({ name, status, detail }) => [name, `${status}: ${detail}`])]);
  print(ok ? "\nNo check failed." : "\nPut these lines in a bug report. They hold nothing of your files or keys.");
}

export const doctorCommand: Command = {
  name: "workspace doctor",
  about: "check the sandbox, git, the gateway and disk use",
  settings: ["model", "endpoint", "api", "provider", "thinking", "noSandbox", "allowHosts"],
  flags: {
    live: { about: "also spend a few hundred tokens to test a tool call, a follow-up request and a resumed session" },
    full: {
      about:
        "instead, test a scripted task, the sandbox, apply and crash recovery, and print a report that you can share",
    },
    ...jsonFlag,
  },
  more: `--live sends a few small requests, with nothing of your repository in them, and uses no fallback. If a step fails,
it prints what to report and exits 3. --full works in a throw-away repository, needs no model or network, takes under a
minute, and exits 3 if a check fails.`,
  async run({ flags, context: load }) {
    const context = await Customisations.gatewayContext(load());
    if (flags.full) {
      if (flags.live)
        throw new ProfferError("usage", "--full and --live cannot be combined.", "Run one, then the other.");
      const { checkFully } = await import("../../operations/full-check/full-check.ts");
      const report = await checkFully(context, cancelOnSignals());
      if (flags.json) printJson(report);
      else printFullCheck(report);
      return report.ok ? exitCodes.ok : exitCodes.failed;
    }
    const diagnosis = await doctor(context);
    if (!flags.json) printDiagnosis(diagnosis);
    const live = flags.live
      ? await (await import("../../operations/live-check.ts")).checkLive(
          context,
          cancelOnSignals(),
          flags.json ? () => {} : printStep,
        )
      : undefined;
    const ok = diagnosis.ok && live?.ok !== false;
    if (flags.json) printJson({ ...diagnosis, ok, live });
    else if (live) printOutcome(live);
    return ok ? exitCodes.ok : exitCodes.failed;
  },
};
