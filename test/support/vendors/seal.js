// Signatures and encrypted content. They hold all that is needed to check them, so any gateway can check another's.
import { createHash } from "node:crypto";

const sortKeys = (_, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** A short hash that ignores the order of keys. */
export const digest = (value) => createHash("sha1").update(JSON.stringify(value, sortKeys)).digest("hex").slice(0, 10);

export const seal = (facts) => Buffer.from(JSON.stringify([facts, digest(facts)])).toString("base64");

/** What was sealed, or nothing if the text is not exactly what `seal` gave. */
export function unseal(text) {
  try {
    const [facts] = JSON.parse(Buffer.from(text, "base64"));
    return seal(facts) === text ? facts : undefined;
  } catch {
    return undefined;
  }
}
