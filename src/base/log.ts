export const logLevels = ["debug", "info", "warn", "error", "silent"] as const;
export type LogLevel = (typeof logLevels)[number];

export type Log = (level: Exclude<LogLevel, "silent">, message: string, fields?: object) => void;

/** Opens a structured log file. At the default level, `silent`, the logger is not even loaded. */
export async function openLog(file: string, level: LogLevel): Promise<Log> {
  if (level === "silent") return () => {};
  const { default: pino } = await import("pino");
  const destination = pino.destination({ dest: file, sync: true, mkdir: true, mode: 0o600 });
  // A failure to write the log, for example on a full disk, must not end the run.
  destination.on("error", () => {});
  const logger = pino({ level, base: null }, destination);
  return (at, message, fields = {}) => logger[at](fields, "%s", message);
}
