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

const holderOf = (one: Sym): string => holderName(one.file.facts, one);
const isWithinHolder = (symbol: Sym | undefined, member: Sym): boolean =>
  symbol !== undefined && (holderOf(symbol) === holderOf(member) || isWithinHolder(parentOf(symbol), member));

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

/** Whether a variable's name ends as a type's does, as with `ctx` and `Context`, but not `tables` and `Table`. */
function endsAlike(variable: string, type: string): boolean {
  const last = stemsIn(variable).at(-1);
  return last !== undefined && last === stemsIn(type).at(-1) && variable.endsWith("s") === type.endsWith("s");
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
    const receiver = receiverName(reference);
    // `Other::f()` names its type explicitly, so it matches only a member of that type.
    if (/^[A-Z].*[a-z]/.test(receiver) && file.language.name === "Rust") return receiver === holderOf(target);
    // `super().f()` leads to a base, so if it is not resolved, that base is outside the repository.
    if (receiver === step.base) return false;
    const isNear = (one: Sym): boolean => one.file === file || mentionsOrDefines(file, holderOf(one));
    const hint = stemsIn(receiver).at(-1);
    // A name such as `get` needs more evidence. Inside `Cache` itself, `_cache` is the collection that it wraps.
    const isNamedAfter = (one: Sym): boolean =>
      commonMethods.has(name)
        ? endsAlike(receiver, holderOf(one)) && isNear(one) && !isWithinHolder(reference.from, one)
        : stemsIn(holderOf(one)).includes(hint ?? "");
    const alike = alternatives.filter(isNamedAfter);
    const ending = alike.filter((one) => stemsIn(holderOf(one)).at(-1) === hint);
    const hinted = ending.length > 0 ? ending : alike;
    // Among methods that override each other, the call is attributed to the one in the base type.
    const topmost = (all: Sym[]): Sym[] =>
      all.filter((one) => !all.some((other) => other !== one && members.overrides(one, other)));
    const singlesOutTarget = (all: Sym[]): boolean => all.includes(target) && new Set(all.map(holderOf)).size === 1;
    if (hinted.length > 0) return singlesOutTarget(topmost(hinted)) || singlesOutTarget(topmost(hinted).filter(isNear));
    if (!isRare) return false;
    const roots = topmost(alternatives.filter(isMember));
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
