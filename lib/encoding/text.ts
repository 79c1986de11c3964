// Converts between bytes and text for the files that users bring. They are UTF-8, or UTF-16 with a byte order mark.
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { UserError } from '../model/diagnostics.ts';

/**
 * Decodes without refusing bad bytes. Use it where only part of a file matters, so a stray byte in a comment is
 * harmless.
 */
export { legacyHookDecode as decodeLoosely } from '@exodus/bytes/encoding-lite.js';

export function notText(name: string): UserError {
  const detail = 'It may be in a legacy code page, or in UTF-16 with no BOM. Save it as UTF-8.';
  return new UserError(`${name} is not UTF-8 text`, detail);
}

/** With `keepBom`, the text must encode back to these very bytes, so only UTF-8 is accepted. */
export function decodeText(name: string, bytes: Uint8Array, { keepBom = false } = {}): string {
  try {
    const encoding = (!keepBom && getBOMEncoding(bytes)) || 'utf-8';
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: keepBom }).decode(bytes);
  } catch {
    throw keepBom
      ? new UserError(`${name} is not UTF-8 text`, 'Save it as UTF-8, or keep it in base64.')
      : notText(name);
  }
}

/** Encodes the new text of a file with the encoding and the byte order mark that the file had. */
export function encodeLike(original: Uint8Array, text: string): Buffer {
  const encoding = getBOMEncoding(original);
  if (!encoding) return Buffer.from(text);
  const bytes = Buffer.from(`\ufeff${text}`, encoding === 'utf-8' ? 'utf8' : 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}
