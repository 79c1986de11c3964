// The ways in which a secret's text turns up in a value or a message.

/** A shorter line of a secret, such as a lone brace, reveals nothing. */
const MIN_LINE_LENGTH = 8;
/** Keys and tokens are shorter than this, and a whole file would be slow to encode in every step. */
const MAX_BASE64_LENGTH = 8192;

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);
const inUrl = (text: string): string => encodeURIComponent(text.toWellFormed());

/**
 * The forms in which a secret may be copied into a value: trimmed, as it is or escaped for JSON or a URL, and untrimmed
 * in base64.
 */
export function encodingsOf(text: string): string[] {
  const core = text.trim();
  const base64 = text.length > MAX_BASE64_LENGTH ? '' : btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  return [core, inJson(core), inUrl(core), base64];
}

/**
 * The forms in which a secret may appear in a message: as it is, or escaped for JSON, for a URL or by Node's console.
 * The console also breaks a text at its line ends, so each long line counts by itself.
 */
export function spellingsOf(text: string): string[] {
  const lines = text.split('\n').map((line) => line.trim());
  const spellings = [text, ...lines.filter((line) => line.length >= MIN_LINE_LENGTH)].flatMap((each) => {
    const printed = inJson(each).replaceAll('\\"', '"');
    return [each, inJson(each), printed, printed.replaceAll("'", "\\'"), inUrl(each)];
  });
  return [...new Set([...spellings, ...(text.trim().length >= MIN_LINE_LENGTH ? encodingsOf(text) : [])])];
}
