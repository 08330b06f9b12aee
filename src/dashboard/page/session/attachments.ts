import { imageTypes, maxImageBytes } from "../../../base/images.ts";

/** Turns the pictures that the user picks, pastes or drops into what a prompt can carry. */
export interface Attachment {
  id: number;
  name: string;
  /** A `data:` address in Base64. */
  url: string;
}

export const maxAttachments = 4;
const longestSidePx = 2000;
let lastId = 0;

function dataUrlOf(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** A phone's photo is usually over the limit. */
function scaledDown(picture: ImageBitmap): string {
  const scale = Math.min(1, longestSidePx / Math.max(picture.width, picture.height));
  const [width, height] = [Math.ceil(picture.width * scale), Math.ceil(picture.height * scale)];
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  context.drawImage(picture, 0, 0, width, height);
  return canvas.toDataURL("image/jpeg", 0.85);
}

export async function attachmentOf(file: File): Promise<Attachment> {
  const picture = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not an image that can be attached. Use PNG, JPEG, GIF or WebP.`);
  });
  const fits = file.size <= maxImageBytes && imageTypes.some((type) => type === file.type);
  const url = fits ? await dataUrlOf(file) : scaledDown(picture);
  picture.close();
  return { id: ++lastId, name: file.name, url };
}
