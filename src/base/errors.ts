export const exitCodes = {
  ok: 0,
  usage: 2,
  failed: 3,
  refused: 4,
  limit: 5,
  unverified: 6,
  noProposal: 64,
  cancelled: 130,
} as const;

export type ErrorKind = "usage" | "failed" | "refused" | "unverified" | "noProposal" | "cancelled";

/** Every failure that a user can see. The message says what happened and why; the hint says what to do next. */
export class ProfferError extends Error {
  readonly exitCode: number;

  constructor(
    kind: ErrorKind,
    message: string,
    readonly hint: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.exitCode = exitCodes[kind];
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The errno name of a failed system call, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** Whether a system call or a program failed for lack of bytes, inodes or quota. */
export function isDiskFull(error: unknown): boolean {
  return /ENOSPC|EDQUOT|No space left|Disk quota exceeded|Out of diskspace/.test(messageOf(error));
}

export function toProfferError(error: unknown): ProfferError {
  if (error instanceof ProfferError) return error;
  const hint = isDiskFull(error)
    ? "Free some disk space, then run `proffer workspace gc`."
    : "Run `proffer workspace doctor`, or try again with PROFFER_LOG=debug for details.";
  return new ProfferError("failed", messageOf(error), hint, { cause: error });
}

/** Puts `outcome`, such as "Nothing was applied", before an unexpected error. A `ProfferError` is left as it is. */
export function withOutcome(outcome: string, cause: unknown): ProfferError {
  if (cause instanceof ProfferError) return cause;
  const { message, hint } = toProfferError(cause);
  return new ProfferError("failed", `${outcome}: ${message}`, hint, { cause });
}
