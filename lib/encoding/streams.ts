// Watches the bytes of a stream go by, to count or hash them.

export async function* tapped<T extends Uint8Array>(
  source: AsyncIterable<T>,
  see: (chunk: T) => void,
): AsyncIterable<T> {
  for await (const chunk of source) {
    see(chunk);
    yield chunk;
  }
}
