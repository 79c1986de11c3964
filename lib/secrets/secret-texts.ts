// The texts of secrets, to find them where they have been copied and to hide them where they have been quoted.
import type { Diagnostic } from '../model/diagnostics.ts';
import { isAsset, isMap, isSecret, SIGNATURE, type Value } from '../model/values.ts';
import { encodingsOf, spellingsOf } from './spellings.ts';

export const MASK = '[secret]';
/** A shorter secret would be found in values that have nothing to do with it. */
export const MIN_EMBEDDED_LENGTH = 4;
/** Hiding anything shorter would garble a message, and give the secret away by where it does. It is hidden in quotes. */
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

const HEAD_LENGTH = MIN_HIDDEN_LENGTH;

/** Finds any of many texts in one pass. A place is compared only with those that begin as it does, once for each length. */
class TextIndex {
  /** From each text to the secret that it spells. */
  readonly #secrets = new Map<string, string>();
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
  /** This one and those that it was made from. */
  #layers: SecretTexts[] = [this];
  /** A value that is one of these is secret. */
  readonly #spreading = new Set<string>();
  /** So is one that holds one of these. */
  readonly #embedded = new TextIndex();
  readonly #hidden = new Set<string>();
  readonly #spellings = new TextIndex();
  /** Most steps have no message, so a text is spelt out only when one comes. */
  readonly #unspelt: string[] = [];

  constructor(...values: (Value | undefined)[]) {
    for (const value of values) this.learn(value ?? null);
  }

  /** With `inside`, all of the value counts as secret. */
  learn(value: Value, inside = false): void {
    this.#collect(value, inside, () => true);
  }

  /** For secrets that surround a step and are not its inputs: a value that equals a common one owes it nothing. */
  learnAmbient(value: Value): this {
    this.#collect(value, false, (text) => !isCommonText(text));
    return this;
  }

  /** These texts, and those of the secrets in more values. */
  with(...values: (Value | undefined)[]): SecretTexts {
    const more = new SecretTexts(...values);
    more.#layers = [more, ...this.#layers];
    return more;
  }

  has(text: string): boolean {
    return this.#layers.some((layer) => layer.#hidden.has(text));
  }

  /** The secrets that a text is or holds. One may come more than once. */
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
      // Bookkeeping, such as an asset's path, is hidden too, but makes no other value secret.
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
