/** Keys and tokens that this process got while running, from a key command or a cloud's SDK. Every redactor hides them. */
export const obtainedSecrets = new Set<string>();
