/** The paths of `Read(…)` and `Edit(…)`: gitignore patterns, each below the folder that its start names. */
import { basename, dirname, join, relative, resolve } from "node:path";
import ignore from "ignore";
import { existing, isWithin } from "../base/files.ts";

export interface Anchors {
  home: string;
  /** What `/path` starts from. */
  source: string;
  /** What `path` and `./path` start from. */
  current: readonly string[];
}

export interface PathPattern {
  base: string;
  /** These match from `base`, and at any depth only where they say so with `**`. */
  glob: string;
  exceptions: string[];
  /** A path that starts with `../` is about what lies outside this folder. */
  outside?: string;
}

const isLiteral = (segment: string): boolean => !/[*?[\\]/.test(segment);
export const literalGlob = (name: string): string => name.replace(/[*?[\]\\ ]/g, "\\$&");

/** A name, and a single folder with all that is in it, match at any depth. */
function anchored(path: string): string {
  if (path.startsWith("./")) return path.slice(2);
  return /^[^/]+(\/(\*\*)?)?$/.test(path) && !/^(\*\*|\.\.?)(\/|$)/.test(path) ? `**/${path}` : path;
}

/** Splits a glob after its leading segments that have no wildcard. */
export function literalStart({ base, glob }: PathPattern): { start: string; rest: string[] } {
  const segments = glob.split("/").filter(Boolean);
  const wild = segments.findIndex((segment) => !isLiteral(segment));
  const literal = wild < 0 ? segments : segments.slice(0, wild);
  return { start: join(base, ...literal), rest: segments.slice(literal.length) };
}

function patternAt(folder: string, path: string, exceptions: string[]): PathPattern {
  const [, upward = "", below = ""] = /^((?:\.{0,2}(?:\/|$))*)(.*)$/s.exec(path.normalize()) ?? [];
  // A folder stands for all that is in it. Then there could be no exception, so `/**` stays where there is one.
  const glob = exceptions.length > 0 ? below : below.replace(/(?<=.)\/\*\*(\/\*)?$/, "/");
  const outside = upward.includes("..") ? folder : undefined;
  return { base: resolve(folder, `./${upward}`), glob: glob || "**", exceptions, outside };
}

/** A rule also holds where the links in its literal start lead. */
function withRealPlace(pattern: PathPattern): PathPattern[] {
  const { start, rest } = literalStart(pattern);
  const [real = start] = existing([start]);
  if (real === start || real === "/") return [pattern];
  const glob = [literalGlob(basename(real)), ...rest].join("/");
  return [pattern, { base: dirname(real), glob, exceptions: [], outside: pattern.outside }];
}

export function patternsOf(path: string, exceptions: readonly string[], anchors: Anchors): PathPattern[] {
  const { home, source, current } = anchors;
  const [, start, rest = ""] = /^(\/\/|~(?:\/|$)|\/)(.*)$/s.exec(path) ?? [];
  if (start) return withRealPlace(patternAt(start === "//" ? "/" : start === "/" ? source : home, rest, []));
  return current.flatMap((folder) => withRealPlace(patternAt(folder, anchored(path), exceptions.map(anchored))));
}

/** Tests a path from the pattern's base. */
function compile({ glob, exceptions }: PathPattern): (path: string) => boolean {
  // The library takes `/**` for the top level alone.
  const lineOf = (one: string): string => (one.startsWith("**") ? one : `/${one}`);
  const lines = ignore({ allowRelativePaths: true }).add([lineOf(glob), ...exceptions.map((one) => `!${lineOf(one)}`)]);
  // Every file of a checkout is tested, and most lack the pattern's plain text, which is much quicker to find out.
  const texts = glob.replace(/\\.|\[.*\]/g, "*").match(/[\w.-]+/g) ?? [];
  const [longest = ""] = texts.sort((one, other) => other.length - one.length);
  const plain = new RegExp(longest.replaceAll(".", "\\."), "i");
  return (path) => plain.test(path) && lines.ignores(path.normalize());
}

const compiled = new WeakMap<PathPattern, ReturnType<typeof compile>>();

/** `path` is absolute. What lies in a folder that matches, matches too. Case is ignored, as some file systems do. */
export function matches(pattern: PathPattern, path: string, isFolder: boolean): boolean {
  const { base, outside } = pattern;
  if (path === base || !isWithin(path, base)) return false;
  if (outside && (isWithin(path, outside) || isWithin(outside, path))) return false;
  const test = compiled.get(pattern) ?? compile(pattern);
  compiled.set(pattern, test);
  return test(path.slice(base === "/" ? 1 : base.length + 1) + (isFolder ? "/" : ""));
}

/** Rewrites a pattern as globs that are relative to `folder`. Its exceptions are ignored. */
export function globsFrom(folder: string, { base, glob, outside }: PathPattern): string[] {
  if (outside && isWithin(folder, outside)) return [];
  if (isWithin(base, folder)) return [join(literalGlob(relative(folder, base)), glob)];
  if (!isWithin(folder, base)) return [];
  const below = ([name, ...names]: string[], segments: string[]): string[] => {
    const [segment, ...rest] = segments;
    if (!segment) return ["**"];
    if (name === undefined) return [segments.join("/")];
    if (segment === "**") return [...below(names, segments), ...below([name, ...names], rest)];
    return matches({ base: "/", glob: segment, exceptions: [] }, `/${name}`, true) ? below(names, rest) : [];
  };
  return [...new Set(below(relative(base, folder).split("/"), glob.split("/")))];
}
