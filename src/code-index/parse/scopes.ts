import { isCallable } from "../facts.ts";
import { addTo } from "../lists.ts";
import type { Declaration, Span } from "./structure.ts";

export interface Binding {
  declaration: Declaration;
  /** Its index, if it is also a definition. */
  definition?: number;
}

/** A block, a closure or a definition, with the names that are local to it. */
export interface Scope extends Span {
  outer?: Scope;
  /** The innermost definition that is or holds this scope, or -1. */
  definition: number;
  /** Whether what is declared here can be seen only here. */
  local: boolean;
  bindings?: Map<string, Binding[]>;
  inner: Scope[];
}

export function innermost(scope: Scope, at: number): Scope {
  for (let found = scope; ; ) {
    let [low, high] = [0, found.inner.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((found.inner[middle] as Scope).start <= at) low = middle + 1;
      else high = middle;
    }
    const next = found.inner[low - 1];
    if (!next || next.end <= at) return found;
    found = next;
  }
}

export function bind(scope: Scope, binding: Binding): void {
  scope.bindings ??= new Map();
  addTo(scope.bindings, binding.declaration.name, binding);
}

/** The latest binding of `name` before `at`. A function or a parameter also counts before its declaration. */
export function bindingOf(name: string, at: number, from: Scope, hoisting: boolean): Binding | undefined {
  for (let scope: Scope | undefined = from; scope; scope = scope.outer) {
    const bindings = scope.bindings?.get(name);
    if (!bindings) continue;
    const found =
      bindings.findLast(({ declaration }) => (declaration.value?.end ?? declaration.nameAt) <= at) ??
      bindings.find(
        ({ declaration: { kind } }) => hoisting || kind === "parameter" || (kind !== "element" && isCallable(kind)),
      );
    if (found) return found;
  }
  return undefined;
}
