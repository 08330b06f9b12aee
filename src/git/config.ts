/** Git settings by their full names, as `git config --list` prints them. The last value of a name counts. */
export type GitConfig = ReadonlyMap<string, string>;

export function parseConfig(listing: Buffer): GitConfig {
  const config = new Map<string, string>();
  for (const entry of listing.toString().split("\0").slice(0, -1)) {
    const end = entry.indexOf("\n");
    if (end < 0) config.set(entry, "true");
    else config.set(entry.slice(0, end), entry.slice(end + 1));
  }
  return config;
}

export function isOff(value: string | undefined): boolean {
  return value !== undefined && /^(false|no|off|0|)$/i.test(value);
}

export function pick(config: GitConfig, names: readonly string[]): Record<string, string | undefined> {
  return Object.fromEntries(names.map((name) => [name, config.get(name)]));
}

/** Formats settings as a config file. Settings without a value are left out. */
export function formatConfig(settings: Record<string, string | undefined>): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return Object.entries(settings)
    .map(([name, value]) => {
      if (value === undefined) return "";
      const [section, ...middle] = name.split(".");
      const key = middle.pop();
      return `[${section}${middle.length > 0 ? ` ${quote(middle.join("."))}` : ""}]\n\t${key} = ${quote(value)}\n`;
    })
    .join("");
}
