// Finds the resource that a value came from. A state holds no expressions, so this goes by equal text.
import type { ResourceState } from '../../model/provider.ts';
import { isSecret, own } from '../../model/values.ts';
import type { Block } from './blocks.ts';
import type { Instance } from './layout.ts';

/** Shorter values are equal by chance. Inside a longer text that chance is greater. */
const MIN_LENGTH = 6;
const MIN_EMBEDDED_LENGTH = 8;
const MAX_EMBEDDED_LENGTH = 300;
/** A value that more resources have than this is nobody's in particular. */
const MAX_HOLDERS = 50;
/** Of equal attributes, these say best what is meant. */
const PREFERRED = ['id', 'arn', 'name'];
/** A resource has these from its surroundings. */
const AMBIENT = /^(.*region|project|(owner|account)_id|.*algorithm|__.*)$/;
/** One word, such as `default` or `ENABLED`, says where it is from only as a resource's name. */
const PLAIN_WORD = /^([A-Z]?[a-z]+|[A-Z_]+)$/;
const WORD_START = /(?<![\p{L}\p{N}])\S/gu;
const WORD_PART = /[\p{L}\p{N}]/u;

export interface Origin {
  instance: Instance;
  /** All that hold the text, the most telling first. */
  attributes: string[];
  secret: boolean;
  /** The resource was given it, and did not make it. */
  given: boolean;
}

export class Origins {
  readonly #byText = new Map<string, Origin[]>();
  /** How the texts begin, so that most places in a long text are passed over at once. */
  readonly #beginnings = new Set<string>();

  /** Call in the order of the blocks. */
  add(instance: Instance, { inputs, outputs }: ResourceState): void {
    for (const attribute of new Set([...PREFERRED, ...Object.keys(outputs)])) {
      const value = own(outputs, attribute);
      const text = isSecret(value) ? value.value : value;
      if (typeof text !== 'string' || text.length < MIN_LENGTH || AMBIENT.test(attribute)) continue;
      if (PLAIN_WORD.test(text) && !isSecret(value) && !PREFERRED.includes(attribute)) continue;
      const holders = this.#byText.get(text) ?? [];
      const last = holders.at(-1);
      if (last?.instance === instance && last.secret === isSecret(value)) last.attributes.push(attribute);
      if (holders.length > MAX_HOLDERS || last?.instance === instance) continue;
      const given = Object.hasOwn(inputs, attribute);
      holders.push({ instance, attributes: [attribute], secret: isSecret(value), given });
      this.#byText.set(text, holders);
      this.#beginnings.add(text.slice(0, MIN_EMBEDDED_LENGTH));
    }
  }

  /**
   * The one resource that made `text`, of those that `user` depends on. With no user it is for an output, and may be
   * any that has it. Others may have it too, if they in turn depend on that one.
   */
  find(text: string, user: Block | undefined): Origin | undefined {
    const holders = this.#byText.get(text) ?? [];
    if (holders.length > MAX_HOLDERS) return undefined;
    const makers = holders.filter(({ instance, given }) => !given && (!user || user.dependencies.has(instance.block)));
    const [first, ...others] = makers.length > 0 || user ? makers : holders;
    return first && others.every(({ instance }) => instance.block.dependencies.has(first.instance.block))
      ? first
      : undefined;
  }

  /** `text` as its own pieces and the whole words in it that other resources made. Never a secret one. */
  split(text: string, user: Block | undefined): (string | Origin)[] {
    const parts: (string | Origin)[] = [];
    let done = 0;
    for (const { index } of text.matchAll(WORD_START)) {
      const found = index < done ? undefined : this.#longestAt(text, index, user);
      if (!found) continue;
      parts.push(text.slice(done, index), found.origin);
      done = found.end;
    }
    return [...parts, text.slice(done)];
  }

  #longestAt(text: string, start: number, user: Block | undefined): { origin: Origin; end: number } | undefined {
    const shortest = start + MIN_EMBEDDED_LENGTH;
    if (!this.#beginnings.has(text.slice(start, shortest))) return undefined;
    for (let end = Math.min(text.length, start + MAX_EMBEDDED_LENGTH); end >= shortest; end--) {
      const origin = WORD_PART.test(text.charAt(end)) ? undefined : this.find(text.slice(start, end), user);
      if (origin && !origin.secret && !origin.given) return { origin, end };
    }
    return undefined;
  }
}
