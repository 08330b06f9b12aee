/** Lists skills or agents in the prompt. A collection may have hundreds, and every request carries the list. */
import { oneLine } from "../base/text.ts";

interface Listed {
  name: string;
  about: string;
}

const maxCharacters = 32_000;
/** If descriptions would have to be cut shorter than this, they are left out. */
const shortest = 20;

/** Every name is listed. If the descriptions do not fit, the longest are cut to one length. */
export function listingOf(items: readonly Listed[]): string {
  let room = maxCharacters - items.reduce((sum, { name }) => sum + name.length + "- : \n".length, 0);
  let length = Number.POSITIVE_INFINITY;
  const lengths = items.map(({ about }) => about.length).sort((one, other) => one - other);
  for (const [at, own] of lengths.entries()) {
    const share = Math.floor(room / (lengths.length - at));
    if (own > share) length = Math.min(length, share);
    room -= Math.min(own, length);
  }
  return items
    .map(({ name, about }) => (about && length >= shortest ? `- ${name}: ${oneLine(about, length)}` : `- ${name}`))
    .join("\n");
}
