import type { Expression } from "../facts.ts";
import type { SourceFile, Sym } from "../source-file.ts";
import type { Catalogue } from "./catalogue.ts";
import type { Module } from "./modules.ts";

/** The meaning of an expression. A class and its instances are not told apart. */
export type Value =
  /** `guessed` is set if the symbols were matched by name alone. */
  | { is: "symbols"; symbols: Sym[]; guessed?: boolean }
  | ({ is: "module"; from: SourceFile } & Module)
  | { is: "namespace"; name: string; from: SourceFile }
  | { is: "list"; of: Value }
  /** Defined outside the repository. */
  | { is: "external" }
  /** A value that external code returned. It is rarely one of the repository's own objects. */
  | { is: "foreign" }
  | { is: "unknown" };

/** The part of `Resolver` that `Members` and `Names` call back into. */
export interface Evaluator {
  readonly catalogue: Catalogue;
  evaluate(file: SourceFile, expression: Expression | undefined): Value;
  member(subject: Value, name: string): Value;
}

export const external: Value = { is: "external" };
export const foreign: Value = { is: "foreign" };
export const unknown: Value = { is: "unknown" };

export function found(symbols: Sym[], guessed = false): Value | undefined {
  return symbols.length > 0 ? { is: "symbols", symbols, guessed } : undefined;
}

export const symbolsOf = (value: Value | undefined): Sym[] => (value?.is === "symbols" ? value.symbols : []);

/** The first value that `look` finds. */
export function firstOf<T>(items: Iterable<T>, look: (item: T) => Value | undefined): Value | undefined {
  for (const item of items) {
    const value = look(item);
    if (value) return value;
  }
  return undefined;
}

const words = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/));

/** Methods of standard wrappers and collections whose result is treated as having the receiver's members. */
export const passThroughMethods =
  words(`as_deref as_mut as_ref as_slice bind borrow borrow_mut call apply clone cloned context copied
  copy drain dup expect filter freeze into_iter iter iter_mut iterator lock map_err ok ok_or ok_or_else orElse orElseThrow rev
  reverse skip slice sort stream take to_owned to_vec ToArray ToList unwrap unwrap_or unwrap_or_default unwrap_or_else values
  Values Where`);

/** Methods of standard collections that give back one element. */
export const elementMethods =
  words(`at back find first First FirstOrDefault front get get_mut last Last next peek poll pop
  popleft remove shift`);

/** Common standard library methods. A call of one on an unknown receiver most likely means the library's. */
export const commonMethods =
  words(`add Add all and_then any append apply as_bytes as_ref as_str at begin bind build call catch
  clear clone close Close cmp collect concat contains Contains copy count decode default delete description each empty empty? encode end endsWith
  entries eq equals Equals error Error exists extend fill filter find first flatten flush fmt forEach format from get Get has hash hashCode
  includes index indexOf insert into is_empty isEmpty items iter join json keys kind last len Len length log map match
  max merge min name Name new next on open parse path pop push put read Read remove Remove replace respond_to? reverse run Run set Set shift size slice
  sort split start startsWith String strip test text then to_s to_string toString ToString trim type update value values
  write Write appendleft discard endswith fileno findall getvalue group isatty lower lstrip popitem popleft readline
  readlines rsplit rstrip search seek setdefault splitlines startswith sub tell upper writelines every findIndex flatMap
  reduce some splice substring toLowerCase toUpperCase unshift addAll containsKey getOrDefault putAll contains_key get_mut
  ContainsKey TryGetValue`);
