import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { attempt } from "./files.ts";
import { jsonLine } from "./text.ts";

export const logLevels = ["debug", "info", "warn", "error", "silent"] as const;
type LogLevel = (typeof logLevels)[number];
export type Log = (level: Exclude<LogLevel, "silent">, message: string, fields?: object) => void;

/** The levels are numbered as in pino's format, which log viewers know. */
const numbers = { debug: 20, info: 30, warn: 40, error: 50, silent: Number.POSITIVE_INFINITY };

/** Opens a log with one JSON object a line. A failure to write it, for example on a full disk, does not end the run. */
export function openLog(file: string, least: LogLevel): Log {
  if (least !== "silent") attempt(() => mkdirSync(dirname(file), { recursive: true }));
  return (level, msg, fields) => {
    if (numbers[level] < numbers[least]) return;
    const line = jsonLine({ level: numbers[level], time: Date.now(), ...fields, msg });
    attempt(() => appendFileSync(file, line, { mode: 0o600 }));
  };
}
