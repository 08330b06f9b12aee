/** Which files and hunks the reviewer takes. It starts with all of them. */
import { useMemo, useState } from "react";
import type { ReviewedFile } from "../../../operations/review.ts";
import { plural } from "../lib/format.ts";
import type { Picking } from "./file-body.tsx";

export interface Picks {
  /** Undefined unless the reviewer is picking. */
  picking: Picking | undefined;
  setPicking(isOn: boolean): void;
  /** The ids to apply, and the same in words. Both are undefined unless something is left out. */
  pick: string[] | undefined;
  part: string | undefined;
}

export function usePicks(files: readonly ReviewedFile[]): Picks {
  const [leftOut, setLeftOut] = useState<ReadonlySet<string>>();
  const picking = useMemo(
    (): Picking | undefined =>
      leftOut && {
        leftOut,
        take: (ids, isTaken) =>
          setLeftOut(new Set(isTaken ? [...leftOut].filter((id) => !ids.includes(id)) : [...leftOut, ...ids])),
      },
    [leftOut],
  );
  const setPicking = (isOn: boolean): void => setLeftOut(isOn ? new Set() : undefined);
  if (!leftOut?.size) return { picking, setPicking, pick: undefined, part: undefined };
  const taken = files.filter(({ picks }) => picks.some((id) => !leftOut.has(id)));
  const inPart = taken.filter(({ picks }) => picks.some((id) => leftOut.has(id))).length;
  return {
    ...{ picking, setPicking, pick: taken.flatMap(({ picks }) => picks.filter((id) => !leftOut.has(id))) },
    part: `${taken.length < files.length ? `${taken.length} of ` : ""}${plural(files.length, "file")}${inPart > 0 ? ` (${inPart} in part)` : ""}`,
  };
}
