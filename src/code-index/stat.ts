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
 * The ctime, which no command can set back, of something that was read at `readAt`. NaN, which equals no later ctime,
 * if it was so recent that another change could fall within the same tick of the file system's clock.
 */
export function settledTime({ ctimeMs }: Stats, readAt: number): number {
  const tickMs = ctimeMs % 1000 === 0 ? 2000 : 50;
  return readAt - ctimeMs > tickMs ? ctimeMs : Number.NaN;
}
