import { createHash } from "node:crypto";

/** Nine letters or digits, and the same in every request, so that the cached prefix stays as it is. */
export const shortCallId = (id: string): string =>
  /^[a-z\d]{9}$/i.test(id) ? id : createHash("sha256").update(id).digest("base64").replace(/\W/g, "").slice(0, 9);

/** OpenAI refuses a long id, such as another server may have made. A model gets its own ids back unchanged. */
export const portableCallId = (id: string, own: boolean): string => (own || id.length <= 40 ? id : shortCallId(id));
