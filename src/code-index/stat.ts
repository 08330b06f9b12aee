import { lstatSync, type Stats } from "node:fs";

const noThrow = { throwIfNoEntry: false } as const;

export function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, noThrow);
  } catch {
    return undefined;
  }
}

/**
 * Returns the ctime, which no command can set back, of a file that was read at `readAt`. If it is so recent that
 * another change could fall in the same tick of the file system's clock, this returns NaN, which never compares equal.
 */
export function settledTime({ ctimeMs }: Stats, readAt: number): number {
  const tickMs = ctimeMs % 1000 === 0 ? 2000 : 50;
  return readAt - ctimeMs > tickMs ? ctimeMs : Number.NaN;
}
