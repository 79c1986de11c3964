// Marks the secrets in an imported object: the attributes that the state or the schema calls sensitive, and any other
// value that contains their text.

import type { Path } from '../../model/paths.ts';
import type { ResourceState } from '../../model/provider.ts';
import { isMap, isSecret, mapValues, own, secret, type Value, type ValueMap } from '../../model/values.ts';
import { childOf } from '../../providers/terraform/types.ts';
import { SecretTexts } from '../../secrets/secret-texts.ts';
import { markState } from '../../state/secrecy.ts';
import type { Block } from './blocks.ts';
import type { StateObject } from './state-file.ts';

/**
 * A shorter secret, such as `prod`, would turn up by chance in other resources' values, so it is not searched for
 * there.
 */
export const MIN_TELLING_LENGTH = 8;

/** Where a path cannot be followed into a value, all of that value is secret. */
function markAt(value: Value, [step, ...rest]: Path): Value {
  if (value === null || isSecret(value)) return value;
  if (Array.isArray(value) && typeof step === 'number')
    return value.map((item, index) => (index === step ? markAt(item, rest) : item));
  if (!isMap(value) || typeof step !== 'string') return secret(value);
  const child = own(value, step);
  return child === undefined ? value : { ...value, [step]: markAt(child, rest) };
}

function markListed(values: ValueMap, { sensitive_attributes: paths }: StateObject): ValueMap {
  const everywhere = paths.flatMap((path) => (path.length > 0 ? [path] : Object.keys(values).map((key) => [key])));
  return everywhere.reduce((marked, path) => markAt(marked, path) as ValueMap, values);
}

/** The attributes as the file has them, with its marks. It holds a dynamic one together with its type. */
export function filedAttributes(object: StateObject): ValueMap {
  const bare = (value: Value): Value =>
    isMap(value) && Object.keys(value).sort().join() === 'type,value' ? childOf(value, 'value') : value;
  return markListed(mapValues(object.attributes ?? object.attributes_flat ?? {}, bare), object);
}

function tellingTexts(value: Value, inSecret = false): string[] {
  if (isSecret(value)) return tellingTexts(value.value, true);
  if (Array.isArray(value) || isMap(value)) return Object.values(value).flatMap((each) => tellingTexts(each, inSecret));
  return inSecret && typeof value === 'string' && value.length >= MIN_TELLING_LENGTH ? [value] : [];
}

/** Terraform loses a mark when a value passes through a provider, and older versions recorded none. */
export class Secrecy {
  readonly #texts = new Map<Block, string[]>();
  #inherited: { block: Block; texts: SecretTexts } | undefined;

  /** Call for the blocks that another depends on, before that one is marked. */
  note(block: Block, { __meta, ...values }: ValueMap): void {
    const texts = this.#texts.get(block) ?? [];
    for (const text of tellingTexts(values)) texts.push(text);
    this.#texts.set(block, texts);
  }

  /** `state` has the schema's marks. */
  mark(block: Block, object: StateObject, state: ResourceState): ResourceState {
    const [inputs, outputs] = [markListed(state.inputs, object), markListed(state.outputs, object)];
    // An upgrade of the schema may have moved a value away from the path that the file lists.
    const filed = filedAttributes(object);
    this.note(block, filed);
    this.note(block, outputs);
    if (this.#inherited?.block !== block)
      this.#inherited = { block, texts: this.textsOf([...block.dependencies, ...block.formerDependencies]) };
    return markState({ ...state, inputs, outputs }, { inputs, texts: this.#inherited.texts.with(filed, outputs) });
  }

  textsOf(blocks: Block[]): SecretTexts {
    return new SecretTexts(secret(blocks.flatMap((block) => this.#texts.get(block) ?? [])));
  }
}
