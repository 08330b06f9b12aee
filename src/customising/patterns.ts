/** Matches paths against the patterns of Claude Code's rules and settings. */

export type Matcher = (path: string) => boolean;

/** A pattern may be a stranger's, and the time for a match grows steeply with these. */
const limits = { stars: 6, braces: 6, pattern: 500, path: 1024 };

const isModest = (pattern: string): boolean =>
  pattern.length <= limits.pattern &&
  (pattern.match(/\*+/g)?.length ?? 0) <= limits.stars &&
  (pattern.match(/\{/g)?.length ?? 0) <= limits.braces;

/** A pattern that names a folder matches all that is in it. One that is invalid or over the limits matches nothing. */
export async function matcherOf(patterns: readonly string[]): Promise<Matcher> {
  const usable = patterns.filter((pattern) => pattern && isModest(pattern));
  if (usable.length === 0) return () => false;
  const { default: picomatch } = await import("picomatch");
  const matchers = usable.flatMap((pattern) => {
    // The library would take these characters as parts of a regular expression.
    const literal = pattern.replace(/\\.|[()|+]/g, (text) => (text.length > 1 ? text : `[${text}]`));
    const folder = literal.replace(/\/$/, "");
    const forms = /[^*]$/.test(folder) ? [folder, `${folder}/**`] : [folder];
    try {
      return [picomatch(forms, { dot: true, noextglob: true, nonegate: true, literalBrackets: false })];
    } catch {
      return [];
    }
  });
  return (path) => path.length <= limits.path && matchers.some((matches) => matches(path));
}
