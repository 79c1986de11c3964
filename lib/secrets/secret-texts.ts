// Remembers the texts of secrets, in order to find them in values that they were copied into, and to hide them in
// messages that quote them.
import type { Diagnostic } from '../model/diagnostics.ts';
import { isAsset, isMap, isSecret, SIGNATURE, type Value } from '../model/values.ts';

export const MASK = '[secret]';
/** A shorter secret would be found by chance inside values that have nothing to do with it. */
export const MIN_EMBEDDED_LENGTH = 4;
/**
 * A shorter secret is hidden only where it stands in quotes. Hiding it everywhere would garble the message, and the
 * gaps would give the secret away.
 */
const MIN_HIDDEN_LENGTH = 3;

const COMMON_WORDS = new Set(
  `true false null none enabled disabled default latest main master admin root user test prod production staging
   development localhost http https postgres postgresql mysql redis`.split(/\s+/),
);
const PORT_OR_REGION = /^(\d{1,5}|[a-z]{2}(-gov)?-[a-z]{4,9}-\d)$/;

/** Whether a text turns up in most stacks by chance, so that finding it somewhere says nothing. */
export function isCommonText(text: string): boolean {
  if (text.length > 20) return false;
  return text.length < MIN_EMBEDDED_LENGTH || COMMON_WORDS.has(text.toLowerCase()) || PORT_OR_REGION.test(text);
}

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
function encodingsOf(text: string): string[] {
  const core = text.trim();
  const base64 = text.length > MAX_BASE64_LENGTH ? '' : btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  return [core, inJson(core), inUrl(core), base64];
}

/**
 * The forms in which a secret may appear in a message: as it is, or escaped for JSON, for a URL or by Node's console.
 * The console also breaks a text at its line ends, so each long line counts by itself.
 */
function spellingsOf(text: string): string[] {
  const lines = text.split('\n').map((line) => line.trim());
  const spellings = [text, ...lines.filter((line) => line.length >= MIN_LINE_LENGTH)].flatMap((each) => {
    const printed = inJson(each).replaceAll('\\"', '"');
    return [each, inJson(each), printed, printed.replaceAll("'", "\\'"), inUrl(each)];
  });
  return [...new Set([...spellings, ...(text.trim().length >= MIN_LINE_LENGTH ? encodingsOf(text) : [])])];
}

const HEAD_LENGTH = MIN_HIDDEN_LENGTH;

/**
 * Finds any of many texts in one pass. Each position is looked up once for each length that the texts with the same
 * first three characters have.
 */
class TextIndex {
  /** Maps each text to the secret of which it is a spelling. */
  readonly #secrets = new Map<string, string>();
  /** Maps a hash of the first three characters to the lengths of the texts that begin with them. */
  readonly #lengths = new Map<number, Set<number>>();

  static #head(text: string, at: number): number {
    return (text.charCodeAt(at) << 14) ^ (text.charCodeAt(at + 1) << 7) ^ text.charCodeAt(at + 2);
  }

  add(text: string, secret: string): void {
    if (text.length < HEAD_LENGTH || this.#secrets.has(text)) return;
    this.#secrets.set(text, secret);
    const head = TextIndex.#head(text, 0);
    this.#lengths.set(head, (this.#lengths.get(head) ?? new Set<number>()).add(text.length));
  }

  *find(text: string): Generator<{ start: number; end: number; secret: string }> {
    if (this.#secrets.size === 0) return;
    for (let start = 0; start + HEAD_LENGTH <= text.length; start++) {
      const lengths = this.#lengths.get(TextIndex.#head(text, start));
      if (!lengths) continue;
      for (const length of lengths) {
        const end = start + length;
        const secret = end <= text.length ? this.#secrets.get(text.slice(start, end)) : undefined;
        if (secret !== undefined) yield { start, end, secret };
      }
    }
  }
}

export class SecretTexts {
  /** This object, and those that `with` made it from. */
  #layers: SecretTexts[] = [this];
  /** A value that equals one of these texts is secret. */
  readonly #spreading = new Set<string>();
  /** A value that contains one of these texts is secret. */
  readonly #embedded = new TextIndex();
  /** Every secret's text. All of these are hidden in messages, even those that make no other value secret. */
  readonly #hidden = new Set<string>();
  readonly #spellings = new TextIndex();
  /** The texts that are not in `#spellings` yet. Most steps have no message, so spellings are made only when needed. */
  readonly #unspelt: string[] = [];

  constructor(...values: (Value | undefined)[]) {
    for (const value of values) this.learn(value ?? null);
  }

  /** Remembers the secrets in a value. With `inside`, all of the value counts as secret. */
  learn(value: Value, inside = false): void {
    this.#collect(value, inside, () => true);
  }

  /**
   * Remembers secrets that are around a step but are not its inputs. A common text among them, such as `admin`, is
   * hidden in messages, but an output that equals it is not made secret.
   */
  learnAmbient(value: Value): this {
    this.#collect(value, false, (text) => !isCommonText(text));
    return this;
  }

  /** Returns a new object that knows these texts and also the secrets in `values`. This object is not changed. */
  with(...values: (Value | undefined)[]): SecretTexts {
    const more = new SecretTexts(...values);
    more.#layers = [more, ...this.#layers];
    return more;
  }

  has(text: string): boolean {
    return this.#layers.some((layer) => layer.#hidden.has(text));
  }

  /** The secrets that a text equals or contains. A secret may be yielded more than once. */
  *foundIn(text: string): Generator<string> {
    for (const layer of this.#layers) {
      if (layer.#spreading.has(text)) yield text;
      for (const { secret } of layer.#embedded.find(text)) yield secret;
    }
  }

  isIn(text: string): boolean {
    return !this.foundIn(text).next().done;
  }

  hide(message: string): string {
    const places = this.#layers.flatMap((layer) => [...layer.#spelt().find(message)]);
    let [shown, at] = ['', 0];
    for (const { start, end } of places.sort((left, right) => left.start - right.start)) {
      if (start >= at) shown += message.slice(at, start) + MASK;
      at = Math.max(at, end);
    }
    return shown + message.slice(at);
  }

  scrub(diagnostic: Diagnostic): Diagnostic {
    const { summary, detail } = diagnostic;
    return { ...diagnostic, summary: this.hide(summary), detail: detail && this.hide(detail) };
  }

  #spelt(): TextIndex {
    for (const text of this.#unspelt.splice(0))
      for (const each of spellingsOf(text))
        this.#spellings.add(each.length < MIN_HIDDEN_LENGTH ? `"${each}"` : each, text);
    return this.#spellings;
  }

  #collect(value: Value, inside: boolean, spreads: (text: string) => boolean): void {
    if (isSecret(value)) this.#collect(value.value, true, spreads);
    else if (Array.isArray(value)) for (const item of value) this.#collect(item, inside, spreads);
    else if (typeof value === 'object') {
      // Bookkeeping inside a secret, such as an asset's path, is hidden in messages, but makes no other value secret.
      const isContent = (key: string): boolean =>
        isMap(value) ? !key.startsWith('__meta') : isAsset(value) && key === 'text';
      for (const [key, item] of Object.entries(value ?? {}))
        if (key !== SIGNATURE) this.#collect(item, inside, isContent(key) ? spreads : () => false);
    } else if (inside && value !== '' && typeof value !== 'boolean') this.#add(String(value), spreads);
  }

  #add(text: string, spreads: (text: string) => boolean): void {
    if (!this.#hidden.has(text)) this.#unspelt.push(text);
    this.#hidden.add(text);
    if (this.#spreading.has(text) || !spreads(text)) return;
    this.#spreading.add(text);
    if (!isCommonText(text.trim())) for (const each of encodingsOf(text)) this.#embedded.add(each, text);
  }
}
