/** Models sometimes write a comment such as "… rest unchanged …" where they mean to keep the code that was there. */

const comment = /^\s*(?:\/\/|#|\/\*+|\*|--|<!--|;|\{\/\*|[[(]|\.\.\.|…)/;
const dots = /\.\.\.|…/;
const standsForCode = /\b(rest|remain(s|ing|der)|existing|other|previous|original|unchanged|omitted|same as)\b/i;
const saysSo =
  /\b(rest|remainder) of (the )?\w+( \w+)? (is |remains? |stays? )?(unchanged|the same|omitted|as before)|\b(code|functions|methods|file) (remains? |stays? )(unchanged|the same)|omitted for brevity/i;

/** Returns the line of `after` that seems to stand for text of `before` that is now gone. */
export function elisionIn(before: string, after: string): string | undefined {
  if (after.length >= before.length) return undefined;
  const known = new Set(before.split("\n").map((line) => line.trim()));
  const isPlaceholder = (line: string): boolean =>
    line.length < 120 && comment.test(line) && ((dots.test(line) && standsForCode.test(line)) || saysSo.test(line));
  const lines = after.split("\n").map((line) => line.trim());
  // In JavaScript, `...rest` is code.
  return lines.find((line) => isPlaceholder(line) && !/^[[(]?\.\.\.[\w$]/.test(line) && !known.has(line));
}
