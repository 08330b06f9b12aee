/** What proffer saw when it ran the `--verify` command, and how a proposal's trailer records that. */

export interface Verification {
  command: string;
  passed: boolean;
  /** Null if the command was stopped. */
  exit_code: number | null;
  /** Only with a pass: up to 20 changed files that the command could see and that the proposal lacks. */
  undelivered?: string[];
}

/** The value of the `Proffer-Verify` trailer. */
export function verifyTrailer({ command, passed, exit_code, undelivered }: Verification): string {
  if (undelivered) return `passed with undelivered changes (${undelivered.join(", ")}): ${command}`;
  return `${passed ? "passed" : `failed (${exit_code === null ? "stopped" : `exit ${exit_code}`})`}: ${command}`;
}

/** Reads that value back. The command comes as the trailer has it: redacted, and on one line. */
export function verificationOf(trailer: string | null | undefined): Verification | null {
  const pattern = /^(?:(passed)(?: with undelivered changes \((.*?)\))?|failed \((?:stopped|exit (\d+))\)): (.*)$/;
  const [, passed, undelivered, code, command] = pattern.exec(trailer ?? "") ?? [];
  if (command === undefined) return null;
  const exit_code = passed ? 0 : code === undefined ? null : Number(code);
  return { command, passed: Boolean(passed), exit_code, ...(undelivered && { undelivered: undelivered.split(", ") }) };
}

/** Labels a verification that did not pass. One that was stopped is not called a failure. */
export const failureLabel = (verification: Verification | null): string =>
  verification?.exit_code === null ? "verify was stopped" : "verify fails";
