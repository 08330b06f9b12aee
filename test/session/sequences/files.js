// The files of a sequence. A set of files maps each name to its three values, which lie on lines far enough apart
// that git merges changes to different values and finds a conflict only in changes to the same one.
import { isDeepStrictEqual as same } from "node:util";

export { same };
export const names = ["a", "b", "c", "d"];
export const firstFiles = { a: ["0", "0", "0"], b: ["0", "0", "0"] };

export const textOf = (name, values) =>
  values.map((value, at) => `${name}${at}=${value}\n`).join(`${name} gap\n${name} stays\n`);

/** The values in a text. Text that has any other bytes is returned as it is, and so equals nothing in the model. */
export function valuesOf(name, text) {
  const values = [...text.matchAll(/=(.*)/g)].map(([, value]) => value);
  return textOf(name, values) === text ? values : text;
}

/** Leaves out the names for which `pick` gives nothing. */
export const filesFrom = (pick) =>
  Object.fromEntries(names.map((name) => [name, pick(name)]).filter(([, values]) => values));

export const changedNames = (before, after) => names.filter((name) => !same(before[name], after[name]));

/** The edit `a1` sets the second value of a, and adds the file if it is missing. The edit `a-` deletes it. */
export function edited(files, edits, value) {
  const result = { ...files };
  for (const [name, at] of edits) {
    if (at === "-") delete result[name];
    else result[name] = result[name]?.with(Number(at), value) ?? [value, value, value];
  }
  return result;
}

const conflict = Symbol("conflict");

function mergeWhole(base, one, other) {
  if (same(base, one)) return other;
  return same(base, other) || same(one, other) ? one : conflict;
}

function mergeFile(base, one, other) {
  const whole = mergeWhole(base, one, other);
  if (whole !== conflict || !base || !one || !other) return whole;
  const values = base.map((value, at) => mergeWhole(value, one[at], other[at]));
  return values.includes(conflict) ? conflict : values;
}

/** A three-way merge. A file with a conflict stays as the user has it. */
export function merge(base, agent, user) {
  const merged = (name) => mergeFile(base[name], agent[name], user[name]);
  return {
    files: filesFrom((name) => (merged(name) === conflict ? user[name] : merged(name))),
    conflicts: names.filter((name) => merged(name) === conflict),
  };
}
