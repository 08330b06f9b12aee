import { ProfferError } from "../base/errors.ts";
import { imageTypeOf, maxImageBytes } from "../base/images.ts";
import { byteSize } from "../base/text.ts";
import type { UserContent } from "../model/messages.ts";

export const maxImages = 4;

/** The images that one client has sent ahead of a prompt. They come in pieces, because a line is too short for one. */
export class Uploads {
  readonly #held = new Map<number, { pieces: Buffer[]; size: number }>();
  #lastId = 0;

  /** Without an id, the piece starts a new image. Returns the image's id. */
  add(piece: Buffer, id = this.#start()): number {
    const upload = this.#find(id);
    upload.size += piece.length;
    if (piece.length > 0) upload.pieces.push(piece);
    if (upload.size <= maxImageBytes) return id;
    this.#held.delete(id);
    throw new ProfferError("usage", `The image is over the limit of ${byteSize(maxImageBytes)}.`, "Scale it down.");
  }

  /** Each image can be taken once, even if it is then refused. */
  take(ids: readonly number[]): UserContent[] {
    const images = ids.map((id) => Buffer.concat(this.#find(id).pieces));
    for (const id of ids) this.#held.delete(id);
    return images.map((bytes) => {
      const mediaType = imageTypeOf(bytes);
      if (mediaType) return { type: "image", mediaType, data: bytes.toString("base64") };
      throw new ProfferError("usage", "The attachment is not an image.", "Attach a PNG, JPEG, GIF or WebP file.");
    });
  }

  #start(): number {
    if (this.#held.size >= maxImages)
      throw new ProfferError("usage", `A prompt takes ${maxImages} images at most.`, "Send the prompt first.");
    this.#held.set(++this.#lastId, { pieces: [], size: 0 });
    return this.#lastId;
  }

  #find(id: number): { pieces: Buffer[]; size: number } {
    const upload = this.#held.get(id);
    if (upload) return upload;
    throw new ProfferError("usage", `There is no upload ${id}.`, "Upload the image on this connection first.");
  }
}
