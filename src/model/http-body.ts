import type { IncomingMessage } from "node:http";
import { pipeline } from "node:stream";
import { byteSize } from "../base/text.ts";

/** Reads a whole response, which may be gzipped. It throws as soon as that is over `maxBytes`. */
export async function bodyOf(response: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const zipped = response.headers["content-encoding"] === "gzip";
  const stream = zipped ? pipeline(response, (await import("node:zlib")).createGunzip(), () => {}) : response;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) throw new Error(`it is over the limit of ${byteSize(maxBytes)}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
