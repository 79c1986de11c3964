// Between bytes and text, for all that users bring: UTF-8, or the UTF-16 that a byte order mark announces.
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { UserError } from '../model/diagnostics.ts';

/** For a file of which only part is read, so that a stray byte in a comment does not matter. */
export { legacyHookDecode as decodeLoosely } from '@exodus/bytes/encoding-lite.js';

export function notText(name: string): UserError {
  const detail = 'It may be in a legacy code page, or in UTF-16 with no BOM. Save it as UTF-8.';
  return new UserError(`${name} is not UTF-8 text`, detail);
}

/** With `keepBom` the text is to stand for these very bytes, which only UTF-8 can. */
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

/** The new text of a file, in the encoding and with the byte order mark that it had. */
export function encodeLike(original: Uint8Array, text: string): Buffer {
  const encoding = getBOMEncoding(original);
  if (!encoding) return Buffer.from(text);
  const bytes = Buffer.from(`\ufeff${text}`, encoding === 'utf-8' ? 'utf8' : 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}
