// Writes values as a program's expressions. A secret becomes a reference, to a resource or to the stack's config.
import { toExactJson } from '../../encoding/exact-json.ts';
import { isBigNumber, isMap, isSecret, type Value } from '../../model/values.ts';
import { isEmpty } from '../../providers/terraform/types.ts';
import { literal } from '../declaration.ts';
import type { Block } from './blocks.ts';
import { type Instance, type Names, plainKey } from './layout.ts';
import type { Origin, Origins } from './references.ts';
import { MIN_TELLING_LENGTH } from './secrecy.ts';

export interface ConfigSecret {
  key: string;
  type: 'string' | 'number' | 'boolean' | 'array' | 'object';
  text: string;
}

/** Where an expression stands. */
export interface Site {
  /** Undefined for an output. */
  user: Block | undefined;
  /** What to call a secret here. */
  label: string;
  /** Receives the resources that the expression refers to. */
  sources: Set<Instance>;
}

export const reference = (path: string): string => `\${${path}}`;

function typeOf(value: Value): ConfigSecret['type'] {
  if (Array.isArray(value)) return 'array';
  if (isMap(value)) return 'object';
  if (isBigNumber(value) || typeof value === 'number') return 'number';
  return typeof value === 'boolean' ? 'boolean' : 'string';
}

export class Expressions {
  readonly secrets: ConfigSecret[] = [];
  readonly variables = new Map<string, string>();
  /** A password that several resources share is set once. */
  readonly #shared = new Map<string, string>();
  readonly #origins: Origins;
  readonly #keys: Names;
  readonly #configured: Set<string>;

  /** `configured` are the keys that the stack's config has already. */
  constructor(origins: Origins, keys: Names, configured: Set<string>) {
    this.#origins = origins;
    this.#keys = keys;
    this.#configured = configured;
  }

  write(value: Value, site: Site): Value {
    const child = (item: Value, key: string | number): Value =>
      this.write(item, { ...site, label: `${site.label}_${key}` });
    if (isSecret(value)) return this.#secret(value.value, site);
    if (typeof value === 'string') return this.#text(value, site);
    if (Array.isArray(value)) return value.map(child);
    if (!isMap(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.#key(key), child(item, key)]));
  }

  /** A key that reads as a function's name can be given only by a reference. */
  #key(key: string): string {
    if (!/^fn::/i.test(key)) return literal(key);
    const name = this.#keys.take(plainKey(key));
    this.variables.set(name, literal(key));
    return reference(name);
  }

  #refer({ instance, attributes }: Origin, { label, sources }: Site): string {
    sources.add(instance);
    const attribute = attributes.find((name) => label.endsWith(`_${name}`)) ?? attributes[0];
    return reference(`${instance.key}.${attribute}`);
  }

  #text(text: string, site: Site): string {
    const origin = this.#origins.find(text, site.user);
    const parts = origin ? [origin] : this.#origins.split(text, site.user);
    if (!origin && parts.length === 1) return literal(text);
    return parts
      .map((part) => (typeof part === 'string' ? part.replaceAll('$', () => '$$') : this.#refer(part, site)))
      .join('');
  }

  #secret(value: Value, site: Site): Value {
    if (isEmpty(value)) return { 'fn::secret': value };
    const origin = typeof value === 'string' ? this.#origins.find(value, site.user) : undefined;
    if (origin) return origin.secret ? this.#refer(origin, site) : { 'fn::secret': this.#refer(origin, site) };
    const json = toExactJson(value);
    let key = this.#shared.get(json);
    if (key === undefined) {
      key = this.#keys.take(plainKey(site.label), (name) => this.#configured.has(name));
      const text = typeof value === 'string' ? value : json;
      this.secrets.push({ key, type: typeOf(value), text });
      if (text.length >= MIN_TELLING_LENGTH) this.#shared.set(json, key);
    }
    return reference(key);
  }
}
