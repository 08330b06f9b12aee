import { existsSync } from "node:fs";
import type { Env } from "../base/programs.ts";
import { obtainedSecrets } from "../base/secrets.ts";
import { holdsCredential } from "../sandbox/credentials.ts";
import type { Context } from "../settings/context.ts";
import { providerKeys } from "../settings/gateways.ts";
import { searchKey } from "../settings/web-search.ts";

const mask = "[redacted]";
/** A shorter value is a word such as "true", and hiding it everywhere would garble the text. */
const shortestSecret = 8;

/** Patterns for credentials that have a recognisable format. */
const shapes = [
  // A key block, or the start of one, whose lines may be numbered or joined by an escaped line feed.
  /-----BEGIN [A-Z ]*PRIVATE KEY-----(?:(?:[^-]|-(?!----)){0,10000}-----END [A-Z ]*-----|(?:[\s\\\d]{1,16}[A-Za-z+/][A-Za-z0-9+/=]{39,})+)/,
  /\b(?:sk|rk)[-_](?:ant|proj|live|or)[-_][\w-]{16,}|\bsk-[A-Za-z0-9]{20,}/,
  /\b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|pypi-Ag|AIza)[\w-]{20,}|\b(?:npm|hf)_[A-Za-z0-9]{30,}/,
  // OAuth tokens, as the log-in files of other agents hold them, and Google's by themselves.
  /(?<="(?:access|refresh|id)(?:_token|Token)\\?": ?\\?")[\w./+=~-]{20,}|\b(?:ya29\.|1\/\/0)[\w.-]{30,}/,
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
  /\beyJ[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]{10,}/,
];
const passwordInUrl = /(:\/\/[^\s/:@]{0,200}:)[^\s/@]{1,200}@/g;

/** Takes secrets out of what is stored or shown: the values that proffer knows of, and the well-known forms. */
export class Redactor {
  readonly #given: string[];
  #compiled?: { obtained: number; secrets: string[]; pattern: RegExp };

  constructor(env: Env, keys: readonly string[] = []) {
    const values = Object.entries(env).flatMap(([name, value = ""]) =>
      holdsCredential(name, value) && !existsSync(value) ? [value] : [],
    );
    this.#given = [...keys, ...values];
  }

  /** Compiled again whenever the process has obtained another secret. */
  get #known(): { secrets: string[]; pattern: RegExp } {
    if (this.#compiled?.obtained === obtainedSecrets.size) return this.#compiled;
    const secrets = [...new Set([...this.#given, ...obtainedSecrets].map((value) => value.trim()))]
      .filter((value) => value.length >= shortestSecret)
      .sort((one, other) => other.length - one.length);
    const literals = secrets.map((secret) => secret.replace(/[^\w\s]/g, "\\$&"));
    const pattern = new RegExp([...literals, ...shapes.map(({ source }) => source)].join("|"), "g");
    this.#compiled = { obtained: obtainedSecrets.size, secrets, pattern };
    return this.#compiled;
  }

  text(text: string): string {
    const clean = text.replace(this.#known.pattern, mask).replace(passwordInUrl, `$1${mask}@`);
    return clean.includes("…")
      ? clean
          .split(/(?<=…)/)
          .map((excerpt) => this.#withoutCutSecret(excerpt))
          .join("")
      : clean;
  }

  #withoutCutSecret(excerpt: string): string {
    for (const secret of this.#known.secrets) {
      const at = excerpt.lastIndexOf(secret.slice(0, shortestSecret));
      if (at >= 0 && excerpt.endsWith("…") && secret.startsWith(excerpt.slice(at, -1)))
        return `${excerpt.slice(0, at)}${mask}…`;
    }
    return excerpt;
  }

  /** Copies JSON data and redacts every string, except in the fields that `spared` names. */
  data<T>(value: T, spared: readonly string[] = []): T {
    if (typeof value === "string") return this.text(value) as T;
    if (Array.isArray(value)) return value.map((item) => this.data(item, spared)) as T;
    if (typeof value !== "object" || value === null) return value;
    const entries = Object.entries(value).map(([name, item]) => [
      name,
      spared.includes(name) ? item : this.data(item, spared),
    ]);
    return Object.fromEntries(entries);
  }

  /** Returns how much of streamed text can be shown now. The rest may turn out to be the start of a secret. */
  safeLength(text: string): number {
    let end = text.length;
    const key = text.lastIndexOf("-----BEGIN ");
    if (key >= 0 && end - key < 10_000 && !/-----END [A-Z ]*-----\s/.test(text.slice(key))) end = key;
    for (const secret of this.#known.secrets) {
      for (let at = Math.max(0, text.length - secret.length); at < end; at++) {
        if (secret.startsWith(text.slice(at))) end = at;
      }
    }
    while (end > 0 && /[!-~\ud800-\udbff]/.test(text.charAt(end - 1))) end--;
    const cut = [...text.matchAll(this.#known.pattern)].find(
      (match) => match.index < end && match.index + match[0].length > end,
    );
    return cut?.index ?? end;
  }
}

export function redactorFor({ env, settings }: Context): Redactor {
  return new Redactor(env, [...providerKeys(settings, env), searchKey(settings, env) ?? ""]);
}
