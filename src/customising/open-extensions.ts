/** The extensions that have yet to clean up. Those that were loaded only to list their commands belong to no session. */
export const openExtensions = new Set<{ close(): Promise<void> }>();

/** For the end of the process. It never rejects. */
export async function closeOpenExtensions(): Promise<void> {
  await Promise.all([...openExtensions].map((extensions) => extensions.close()));
}
