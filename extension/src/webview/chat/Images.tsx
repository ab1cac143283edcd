import type { Image } from "../../protocol.gen";
import { IconButton } from "../ui";

export const MAX_IMAGES = 5;
/** The sidecar fits a picture to the model. These keep a message with five of them within the protocol's limit. */
const MAX_EDGE = 2000;
const MAX_BYTES = 3_500_000;
const acceptedTypes = ["image/png", "image/jpeg", "image/gif", "image/webp"];

async function fitted(file: Blob): Promise<Blob> {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, MAX_EDGE / Math.max(bitmap.width, bitmap.height));
  if (scale === 1 && file.size <= MAX_BYTES && acceptedTypes.includes(file.type)) return file;
  const canvas = new OffscreenCanvas(Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale));
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/webp", quality: 0.85 });
}

export async function readImage(file: Blob): Promise<Image> {
  const blob = await fitted(file);
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.onloadend = resolve;
    reader.readAsDataURL(blob);
  });
  return { mimeType: blob.type, data: (reader.result as string).replace(/^[^,]*,/, "") };
}

export function Images({ images, onRemove }: { images?: Image[]; onRemove?: (image: Image) => void }) {
  if (!images?.length) return null;
  return (
    <div class="images">
      {images.map((image, index) => (
        <div class="image">
          <img src={`data:${image.mimeType};base64,${image.data}`} alt={`Image ${index + 1}`} />
          {onRemove && <IconButton icon="close" label={`Remove image ${index + 1}`} onClick={() => onRemove(image)} />}
        </div>
      ))}
    </div>
  );
}
