import type { Writable } from "node:stream";
import { styleText } from "node:util";
import { jsonLine, printable } from "../base/text.ts";

type Style = Parameters<typeof styleText>[0];

/** The real streams. Whatever proffer itself prints goes to these, never to `process.stdout`. */
export const { stdout, stderr } = process;

let answers: NodeJS.WriteStream = stdout;

/** Sends the output of `print` and `printBytes` to stderr from now on, because stdout belongs to the user's command. */
export function leaveStdout(): void {
  answers = stderr;
}

/** Redirects what other code in this process, such as an extension, writes to that stream or to the console. */
export function divert(name: "stdout" | "stderr", to: Writable): void {
  Object.defineProperty(process, name, { value: to });
}

/** Writes a line with its control characters escaped. Colour is used only on a terminal, and NO_COLOR turns it off. */
function write(stream: NodeJS.WriteStream, text: string, style?: Style): void {
  const safe = printable(text);
  stream.write(
    `${style && stream.isTTY && !process.env.NO_COLOR ? styleText(style, safe, { validateStream: false }) : safe}\n`,
  );
}

export const print = (text: string, style?: Style): void => write(answers, text, style);
export const remark = (text: string, style?: Style): void => write(stderr, text, style);
export const printJson = (value: unknown): void => void stdout.write(jsonLine(value));

export function printError({ message, hint }: { message: string; hint: string }): void {
  remark(`error: ${message}`, "red");
  if (hint) remark(`hint: ${hint}`);
}

/** Prints the exact bytes into a pipe or file, and escapes control characters on a terminal. */
export function printBytes(bytes: Buffer): void {
  answers.write(answers.isTTY ? printable(bytes.toString()) : bytes);
}

export function printTable(rows: ReadonlyArray<readonly string[]>): void {
  const widths = (rows[0] ?? []).map((_, at) => rows.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0));
  for (const row of rows)
    print(
      row
        .map((cell, at) => cell.padEnd(widths[at] ?? 0))
        .join("  ")
        .trimEnd(),
    );
}

export const printNote = (message: string): void => remark(`note: ${message}`, "yellow");
