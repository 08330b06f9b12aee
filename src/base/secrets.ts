/** Keys and tokens that this process got while running, from a key command or a cloud's SDK. Every redactor hides them. */
export const obtainedSecrets = new Set<string>();

/** The keys of providers that extensions registered. A variable that holds one of these is kept from commands. */
export const extensionKeys = new Set<string>();
