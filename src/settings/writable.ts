import { closeSync, existsSync, openSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../base/errors.ts";
import { newId } from "../base/ids.ts";

const refusals = ["EACCES", "EPERM", "EROFS", "ENOTDIR"];

/**
 * Returns the errno name if this file cannot be written or created. It makes a real attempt and cleans up, because
 * access(2) knows nothing of a Landlock sandbox around proffer.
 */
export function whyUnwritable(file: string): string | undefined {
  let present = file;
  while (!existsSync(present)) present = dirname(present);
  // Git ignores a name like this among its refs, and prunes it among its objects.
  const probe = present === file ? file : join(present, `tmp_proffer_${newId()}.lock`);
  try {
    closeSync(openSync(probe, probe === file ? "r+" : "wx"));
    if (probe !== file) rmSync(probe);
    return undefined;
  } catch (error) {
    return refusals.find((code) => code === codeOf(error));
  }
}
