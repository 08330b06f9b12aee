import type { Verb } from "./verb.ts";
import { bashSmart, wait } from "./verbs/bash-smart.ts";
import { expand } from "./verbs/expand.ts";
import { fetchVerb } from "./verbs/fetch.ts";
import { git } from "./verbs/git.ts";
import { ls } from "./verbs/ls.ts";
import { navigationVerbs } from "./verbs/navigation.ts";
import { patch } from "./verbs/patch.ts";
import { read } from "./verbs/read.ts";
import { replace } from "./verbs/replace.ts";
import { search } from "./verbs/search.ts";
import { write } from "./verbs/write.ts";

export type { Verb };
export type Access = "full" | "no-run" | "read-only";

/** The prompt, the usage messages, the access check and the reference page all follow from this list. */
const verbs: readonly Verb[] = [
  read,
  search,
  replace,
  write,
  patch,
  bashSmart,
  wait,
  expand,
  ls,
  git,
  ...navigationVerbs,
  fetchVerb,
];

const allowedEffects: Record<Access, readonly Verb["effect"][]> = {
  full: ["reads", "edits", "runs"],
  "no-run": ["reads", "edits"],
  "read-only": ["reads"],
};

export function verbsFor(access: Access): Verb[] {
  return verbs.filter((verb) => allowedEffects[access].includes(verb.effect));
}

export function verbNamed(name: string | undefined): Verb | undefined {
  return verbs.find((verb) => verb.name === name);
}
