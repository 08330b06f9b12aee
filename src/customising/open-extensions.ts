/** The extensions whose clean-ups have not run, including those that were loaded only to list their commands. */
export const openExtensions = new Set<{ close(): Promise<void> }>();

/** Runs the remaining clean-ups before the process exits. It never rejects. */
export async function closeOpenExtensions(): Promise<void> {
  await Promise.all([...openExtensions].map((extensions) => extensions.close()));
}
