import { expect, test } from "vitest";
import { changesBeyond, joinSteps, Ledger } from "../../src/proposal/ledger.ts";

const entry = (oid) => (oid === null ? null : { mode: "100644", oid });
const change = (path, before, after) => ({ path, before: entry(before), after: entry(after) });
const version = (runId, commit = runId) => ({ runId, commit });
const run = (runId, carries, absorbed, more) => ({ runId, carries, absorbed, saves: [runId], tip: runId, ...more });
const ledgerOf = (runs, ...applied) => new Ledger(runs, ({ commit }) => applied.includes(commit));

test("a dropped proposal does not stand, and a run that never saved is passed over", () => {
  const unsaved = run("2", true, [], { saves: [], tip: undefined });
  expect(ledgerOf([run("1", false, []), unsaved]).standing).toEqual(version("1"));
  expect(ledgerOf([run("1", false, []), run("2", true, [], { tip: undefined })]).standing).toBeNull();
});

test("a version counts as newly applied only until a snapshot has it, or a later one", () => {
  const runs = [run("1", false, []), run("2", true, [])];
  expect(ledgerOf(runs, "1").newlyApplied).toEqual(version("1"));
  expect(ledgerOf([...runs, run("3", true, [version("2")])], "1", "2").newlyApplied).toBeUndefined();
  expect(ledgerOf([...runs, run("3", false, [])], "1").newlyApplied).toBeUndefined();
});

test("for runs of version 0.1, what was applied before a run that carried nothing is in its snapshot", () => {
  const ledger = ledgerOf([run("1", false), run("2", false), run("3", true)], "1");
  expect([ledger.absorbedNow, ledger.newlyApplied]).toEqual([[version("1")], undefined]);
});

test("what the agent took back of an applied version is taken back, but not what the user changed", () => {
  const applied = [change("kept", null, "k"), change("undone", "0", "1"), change("by-hand", null, "h")];
  const later = [change("kept", null, "k"), change("new", null, "n")];
  expect(changesBeyond(later, applied, new Set(["by-hand"]))).toEqual([
    change("new", null, "n"),
    change("undone", "1", "0"),
  ]);
});

test("undoing and redoing cancel out, unless the user's edit lies between them", () => {
  const undo = [change("a", "1", null), change("b", "2u", "0u")];
  const redo = [change("a", null, "1"), change("b", "0", "1")];
  expect(joinSteps([undo, redo])).toEqual([[change("b", "2u", "0u")], [change("b", "0", "1")]]);
});
