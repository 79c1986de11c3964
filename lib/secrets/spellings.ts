// The ways in which a secret's text turns up in a value or a message.

/** A shorter line of a secret, such as a lone brace, says nothing. */
const MIN_LINE_LENGTH = 8;
/** Keys and tokens are shorter, and a whole file would be slow to encode in every step. */
const MAX_BASE64_LENGTH = 8192;

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);
const inUrl = (text: string): string => encodeURIComponent(text.toWellFormed());

/** Without the line ending that a file gives it: as it is, and escaped for JSON or a URL. And all of it in base64. */
export function encodingsOf(text: string): string[] {
  const core = text.trim();
  const base64 = text.length > MAX_BASE64_LENGTH ? '' : btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  return [core, inJson(core), inUrl(core), base64];
}

/** As it is, and escaped for JSON, for a URL and by Node's console, which also breaks a text up at its lines. */
export function spellingsOf(text: string): string[] {
  const lines = text.split('\n').map((line) => line.trim());
  const spellings = [text, ...lines.filter((line) => line.length >= MIN_LINE_LENGTH)].flatMap((each) => {
    const printed = inJson(each).replaceAll('\\"', '"');
    return [each, inJson(each), printed, printed.replaceAll("'", "\\'"), inUrl(each)];
  });
  return [...new Set([...spellings, ...(text.trim().length >= MIN_LINE_LENGTH ? encodingsOf(text) : [])])];
}
