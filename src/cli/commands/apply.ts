import { ProfferError, withOutcome } from "../../base/errors.ts";
import { count, exactLine, someOf } from "../../base/text.ts";
import { installAdvice } from "../../lending/install-commands.ts";
import type { Applied, Wanted } from "../../operations/landing.ts";
import { print, printJson, remark } from "../../terminal/print.ts";
import { endingSignals } from "../../terminal/signals.ts";
import { type Command, type Invocation, jsonFlag, listFlag, textFlag } from "../command.ts";
import { mentionUnsaved, notify, refHelp } from "../proposal-arguments.ts";

/** No signal ends the process from now on, however often it comes, so that the exit code always tells the outcome. */
function cancelWithoutExiting(): AbortSignal {
  const cancel = new AbortController();
  for (const name of endingSignals) process.on(name, () => cancel.abort());
  return cancel.signal;
}

const sayingFirst = (outcome: string) => (cause: unknown) => Promise.reject(withOutcome(outcome, cause));

function printApplied({ ref, outcome, merged, renamed = [], rejected, commit, verified, ...applied }: Applied): void {
  const files = `${count(applied.files, "file")}${verified ? ", verified" : ""}`;
  const outcomes = {
    applied: `Applied ${ref}: ${files}${commit ? `, committed as ${commit.slice(0, 12)}` : ""}.`,
    "would-apply": `${ref} applies: ${files}.`,
    "already-applied": `${ref} is already applied${commit === null ? " and committed" : ""}.`,
  };
  print(outcomes[outcome]);
  const isCheck = outcome === "would-apply";
  if (merged.length > 0) print(`${isCheck ? "It would merge" : "Merged with your changes"}: ${someOf(merged)}.`);
  if (renamed.length > 0) print(`Renamed: ${someOf(renamed.map(({ from, to }) => `${from} to ${to}`))}.`);
  if (applied.install) print(installAdvice(applied.install));
  if (rejected) print(`${isCheck ? "It would reject" : "Rejected"}, in whole or in part: ${someOf(rejected)}.`);
}

/** A hint's command applies one whole proposal. Following it would lose a queue, a selection, a check or a commit. */
function keepingArguments(error: ProfferError, { words, flags }: Invocation): ProfferError {
  const isPlain = words.length === 1 && Object.entries(flags).every(([name, value]) => name === "json" || !value);
  const hint = error.hint.replace(/run `proffer apply \S+ --3way`/, "run the same command again with --3way");
  return isPlain || hint === error.hint ? error : new ProfferError("refused", error.message, hint, { cause: error });
}

async function apply(invocation: Invocation): Promise<undefined> {
  const { words, flags, cwd, env, context } = invocation;
  const place = { cwd, env, notify, only: listFlag(invocation, "only"), except: listFlag(invocation, "except") };
  const queue: Wanted[] = words.map((ref) => ({ ref }));
  const picks = flags.pick ? await pickFrom(words, place) : undefined;
  const signal = cancelWithoutExiting();
  if (words.includes("last")) await mentionUnsaved(context);
  const { landProposals } = await import("../../operations/landing.ts");
  const command = textFlag(invocation, "verify");
  const verifier =
    command === undefined
      ? undefined
      : (await import("../../session/landing-verifier.ts")).landingVerifier(command, context(), notify);
  const { applied, stopped } = await landProposals(picks ?? queue, {
    ...{ ...place, signal, strict: !!flags.strict, threeWay: !!flags["3way"], check: !!flags.check },
    ...{ commit: !!flags.commit, edit: !!flags.edit },
    verifier:
      verifier &&
      ((runId, ...rest) => {
        remark(`Verifying ${runId}: ${exactLine(command ?? "", 200)}`);
        return verifier(runId, ...rest);
      }),
    onApplied: flags.json ? undefined : printApplied,
  }).catch(sayingFirst("Nothing was applied"));

  const { error: cause, ...rest } = stopped ?? {};
  const error = cause && keepingArguments(cause, invocation);
  const stop = error && { ...rest, exit_code: error.exitCode, message: error.message, hint: error.hint };
  if (flags.json && words.length > 1) printJson({ applied, stopped: stop ?? null });
  else if (flags.json && applied[0]) printJson(applied[0]);
  const others = applied[0]?.other_changes ?? 0;
  if (!flags.json && others > 0) remark(`Left alone: ${count(others, "other changed file")}.`);
  if (stopped?.untried.length) remark(`Not tried: ${stopped.untried.map((ref) => ref.replace(/.*\//, "")).join(" ")}`);
  if (error) throw error;
}

async function pickFrom(refs: readonly string[], place: Pick<Invocation, "cwd" | "env">): Promise<Wanted[]> {
  const [ref = "", second] = refs;
  if (second !== undefined) throw new ProfferError("usage", "--pick takes one proposal.", "Apply them one at a time.");
  const [{ listChanges }, { pickHunks }] = [await import("../../operations/landing.ts"), await import("../pick.ts")];
  const listed = await listChanges({ ...place, ref });
  return [{ ref: listed.ref, expectCommit: listed.commit, pick: await pickHunks(listed.files) }];
}

export const applyCommands: Command[] = [
  {
    name: "apply",
    words: "REF…",
    about: "apply proposals to your checkout in order, each one completely or not at all",
    flags: {
      only: {
        value: "PATH",
        repeats: true,
        about: "apply only this file or folder, and reject the rest; may be repeated",
      },
      except: { value: "PATH", repeats: true, about: "reject this file or folder; may be repeated" },
      pick: { about: "choose interactively which hunks to apply" },
      commit: { about: "commit each proposal under your name, leaving your other changes uncommitted" },
      edit: { about: "with --commit, open the message in your editor" },
      verify: {
        value: "CMD",
        about: "before applying, run CMD in the sandbox on a copy of your files with the proposal applied",
      },
      "3way": { about: "merge text files that you have since changed or renamed; on a conflict, nothing is written" },
      strict: { about: "also refuse if any other file differs from the snapshot that the run started from" },
      check: { about: "only check whether the proposals can be applied" },
      ...jsonFlag,
    },
    settings: ["noSandbox", "noNetwork", "allowHosts", "noLend"],
    more: refHelp,
    run: apply,
  },
  {
    name: "undo",
    about: "undo the last apply, unless its files have since been changed or committed",
    flags: { check: { about: "only check whether the last apply can be undone" }, ...jsonFlag },
    async run({ flags, cwd, env }) {
      const signal = cancelWithoutExiting();
      const { undoApply } = await import("../../operations/landing.ts");
      const undone = await undoApply({ cwd, env, notify, signal, check: !!flags.check }).catch(
        sayingFirst("Nothing was undone"),
      );
      if (flags.json) printJson(undone);
      else
        print(`${flags.check ? "It would take" : "Took"} back ${someOf(undone.refs)}: ${count(undone.files, "file")}.`);
    },
  },
];
