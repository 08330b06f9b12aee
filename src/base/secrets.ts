/** Keys and tokens that this process got while running, from a key command or a cloud's SDK. Every redactor hides them. */
export const obtainedSecrets = new Set<string>();

/** Those among them that are the keys of providers which extensions registered. No command gets a variable that holds one. */
export const extensionKeys = new Set<string>();
