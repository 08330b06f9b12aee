import { createHash } from "node:crypto";

/** The SHA-256 hash in hexadecimal. */
export const sha256 = (data: string | Buffer): string => createHash("sha256").update(data).digest("hex");
