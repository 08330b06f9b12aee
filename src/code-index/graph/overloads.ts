/** Picks among overloads by the types of the arguments, as far as the syntax gives them. */
import { isType, step } from "../facts.ts";
import type { Reference, Sym } from "../source-file.ts";
import type { Resolver } from "./resolver.ts";
import type { Value } from "./value.ts";

const synonyms: Record<string, string> = { integer: "int", character: "char", boolean: "bool" };
/** The other types that an argument of each type can be passed as, best first. */
const widenings = new Map([
  ["char", ["int", "long"]],
  ["int", ["long", "float", "double", "number"]],
  ["long", ["float", "double", "number"]],
  ["float", ["double", "number"]],
  ["double", ["number"]],
  ["string", ["charsequence", "string_view", "char"]],
  ["class", ["type"]],
]);

function plain(type: string): string {
  const name = type.slice(type.lastIndexOf(".") + 1).toLowerCase();
  return Object.hasOwn(synonyms, name) ? (synonyms[name] as string) : name;
}

/** Returns the names of a value's type and its bases, nearest first. The list is empty if the type is unknown. */
function typesOf(value: Value, resolver: Resolver, depth = 0): string[] {
  if (value.is === "namespace") return [plain(value.name.replace(/(?<=[A-Z]\w*)\.([A-Z_]+|NaN)$/, ""))];
  const [symbol] = value.is === "symbols" && depth < 5 ? value.symbols : [];
  if (!symbol) return [];
  if (!isType(symbol.kind)) return typesOf(resolver.evaluate(symbol.file, symbol.type), resolver, depth + 1);
  return resolver.members
    .lineage(symbol)
    .flatMap(({ name, file, bases = [] }) => [name, ...bases.map((base) => file.facts.steps[base] ?? "")])
    .map(plain);
}

function suitability(argument: string[], written: string): number {
  const [own] = argument;
  if (own === undefined) return 0;
  const parameter = plain(written);
  const distance = [...argument, ...(widenings.get(own) ?? [])].indexOf(parameter);
  if (distance >= 0) return 2 + 1 / (1 + distance);
  // The hierarchy of outside types is not known, but a `StringReader` is likely a `Reader`.
  if (parameter.length > 3 && own.endsWith(parameter)) return 2;
  return /^(object|[a-z]|)$/.test(parameter)
    ? 1
    : /^(bool|char|int|long|float|double|string)$/.test(parameter)
      ? -3
      : -2;
}

export function bestOverloads(overloads: Sym[], { file, passed }: Reference, resolver: Resolver): Sym[] {
  if (!passed) return overloads;
  const types = passed.map((expression) => {
    const last = file.facts.steps[expression] ?? "";
    const named = last.startsWith(step.literal) ? last.slice(step.literal.length) : last === "class" ? last : undefined;
    return named === undefined ? typesOf(resolver.evaluate(file, expression), resolver) : named ? [named] : [];
  });
  const scores = overloads.map(({ parameters = [] }) =>
    types.reduce((sum, argument, at) => sum + suitability(argument, parameters[at] ?? parameters.at(-1) ?? ""), 0),
  );
  const best = Math.max(...scores);
  return overloads.filter((_, at) => scores[at] === best);
}
