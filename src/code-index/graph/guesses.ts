/** Guesses what a reference means when the type of its receiver is not known. */
import { holderName, isCallable, notCalled, step, uncounted } from "../facts.ts";
import { areRelated } from "../languages.ts";
import { stemsIn } from "../search/words.ts";
import { isInside, isTestCode, parentOf, type Reference, type SourceFile, type Sym } from "../source-file.ts";
import { keys } from "../store/record.ts";
import type { Resolver } from "./resolver.ts";
import { commonMethods, type Value } from "./value.ts";

/** If more files than this define a name, their definitions are not compared with each other. */
const maxDefiningFiles = 25;
const maxCandidates = 3;

const isMember = ({ kind }: Sym): boolean => kind === "method" || kind === "field";

export function fits({ arity }: Sym, count: number): boolean {
  return !arity || count === notCalled || count === uncounted || (count >= arity[0] && count <= arity[1]);
}

export function mentionsOrDefines({ record }: SourceFile, name: string): boolean {
  return record.has(keys.mention(name)) || record.has(keys.definition(name));
}

/** Whether a reference could refer to `target`, judging by its name, arguments, receiver and language. */
export function mayMean({ file, name, expression, arguments: count }: Reference, target: Sym): boolean {
  const { traits, name: language } = file.language;
  if (name !== target.name || !fits(target, count) || !areRelated(file.language, target.file.language)) return false;
  if (
    (target.internal && target.file !== file) ||
    (!isMember(target) && isCallable(parentOf(target)?.kind ?? "module"))
  )
    return false;
  const hasReceiver = (file.facts.on[expression] ?? -1) >= 0;
  return hasReceiver
    ? isMember(target) || traits.includes("hoisting") || language === "Rust"
    : !isMember(target) || traits.includes("implicit-self");
}

/** The last name in the receiver: `cache` for `this.cache.get`, and `load` for `load().get`. */
function receiverName({ file: { facts }, expression }: Reference): string {
  let receiver = facts.on[expression] ?? -1;
  while (/^[([]/.test(facts.steps[receiver] ?? "")) receiver = facts.on[receiver] ?? -1;
  return (facts.steps[receiver] ?? "").replace(step.unknown, "");
}

export class Guesses {
  constructor(private readonly resolver: Resolver) {}

  /** For a reference that passes `mayMean`, decides whether it probably refers to `target`. */
  isLikely(reference: Reference, value: Value, target: Sym): boolean {
    const { catalogue, members } = this.resolver;
    const { file, name } = reference;
    if ((value.is !== "unknown" && value.is !== "foreign") || !reaches(reference, target)) return false;
    const isWidespread = catalogue.defining(name).length > maxDefiningFiles;
    const alternatives = isWidespread
      ? [target]
      : catalogue
          .named(name)
          .filter(
            (one) =>
              mayMean(reference, one) &&
              reaches(reference, one) &&
              (one === target || one.kind !== "field" || reference.arguments === notCalled),
          );
    const isRare = !isWidespread && !commonMethods.has(name);
    if (!isMember(target))
      return (
        isRare && value.is === "unknown" && alternatives.every((one) => one.file === target.file && !isMember(one))
      );

    // A variable is often named after its type.
    const holderOf = (one: Sym): string => holderName(one.file.facts, one);
    const receiver = receiverName(reference);
    // `Other::f()` names its type explicitly, so it matches only a member of that type.
    if (/^[A-Z].*[a-z]/.test(receiver) && file.language.name === "Rust") return receiver === holderOf(target);
    const hint = stemsIn(receiver).at(-1);
    const alike = alternatives.filter((one) => stemsIn(holderOf(one)).includes(hint ?? ""));
    const ending = alike.filter((one) => stemsIn(holderOf(one)).at(-1) === hint);
    const hinted = ending.length > 0 ? ending : alike;
    // Among methods that override each other, the call is attributed to the one in the base type.
    const topmost = (all: Sym[]): Sym[] =>
      all.filter((one) => !all.some((other) => other !== one && members.overrides(one, other)));
    const isNear = (one: Sym): boolean => one.file === file || mentionsOrDefines(file, holderOf(one));
    const singlesOutTarget = (all: Sym[]): boolean => all.includes(target) && new Set(all.map(holderOf)).size === 1;
    if (hinted.length > 0) return singlesOutTarget(topmost(hinted)) || singlesOutTarget(topmost(hinted).filter(isNear));
    const roots = topmost(alternatives.filter(isMember));
    if (!isRare) return value.is === "unknown" && !isWidespread && singlesOutTarget(roots) && isNear(target);
    return singlesOutTarget(roots) || (value.is === "unknown" && singlesOutTarget(roots.filter(isNear)));
  }

  /** Returns the likely targets of an unresolved call, or none if there are too many. */
  candidates(reference: Reference, value: Value): Sym[] {
    const { catalogue } = this.resolver;
    if (value.is === "external" || catalogue.defining(reference.name).length > maxDefiningFiles) return [];
    const likely = catalogue
      .named(reference.name)
      .filter((one) => isCallable(one.kind) && mayMean(reference, one) && this.isLikely(reference, value, one));
    return likely.length > maxCandidates ? [] : likely;
  }
}

/** Product code does not call test code, and one test does not call what another test defines locally. */
function reaches({ file, from }: Reference, target: Sym): boolean {
  if (!isTestCode(target)) return true;
  let outer = parentOf(target);
  while (outer && !isCallable(outer.kind)) outer = parentOf(outer);
  return outer ? isInside(from, outer) : from ? isTestCode(from) : file.isTest;
}
