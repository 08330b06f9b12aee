/** Wording that the terminal UI and the dashboard share. */

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes < 1) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** Shows the summary of a shell command as `$ COMMAND`, without its verb. Any other summary stays as it is. */
export const withPromptSign = (summary: string): string =>
  summary.replace(/^bash-smart (--timeout[ =]\S+ )?(-- )?/, "$ ");
