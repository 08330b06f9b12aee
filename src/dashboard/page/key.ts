/** This browser's key. Unlike a cookie, `localStorage` belongs to one port. */
import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, randomBytes, utf8ToBytes } from "@noble/hashes/utils.js";

export const keyName = "proffer.key";
const patienceMs = 10_000;

let replaced: string | null = null;

export const storedKey = (): string | null => localStorage.getItem(keyName);

export function storeKey(key: string): void {
  replaced = storedKey();
  localStorage.setItem(keyName, key);
}

/** Gives the key that this browser had before it signed in again, once. */
export function takeReplacedKey(): string | null {
  const key = replaced;
  replaced = null;
  return key;
}

/** Stores the key that came with the page, and takes the secret out of the address bar. */
export function takeKeyFromPage(): void {
  const tag = document.querySelector<HTMLMetaElement>('meta[name="proffer-key"]');
  if (tag?.content) storeKey(tag.content);
  tag?.remove();
  const address = new URL(location.href);
  if (!address.searchParams.has("token")) return;
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

/**
 * Asks the server to prove that it knows the key, since any program can take the port while the dashboard is down.
 * It is false if the server does not know this browser, and throws if the proof is wrong. The browser's own `crypto.subtle` is of
 * no use here, as it is missing on plain HTTP to another machine.
 */
export async function isKnownToServer(key: string): Promise<boolean> {
  const challenge = bytesToHex(randomBytes(16));
  const query = new URLSearchParams({ device: key.split(".")[0] ?? "", challenge });
  const response = await fetch(`/proof?${query}`, { credentials: "omit", signal: AbortSignal.timeout(patienceMs) });
  const { proof } = (await response.json()) as { proof?: string | null };
  if (proof === null) return false;
  const keyHash = bytesToHex(sha256(utf8ToBytes(key)));
  if (proof === bytesToHex(hmac(sha256, utf8ToBytes(keyHash), utf8ToBytes(challenge)))) return true;
  throw new Error("What answers is not the dashboard.");
}
