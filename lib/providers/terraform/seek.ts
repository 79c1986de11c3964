// Looks for the object that a create in doubt may have made, by planning the create again and importing what the plan
// names. Few providers plan an id or a resource identity. But most identities consist of attributes that the plan does
// know, such as a role's name.
import type { SeekResult } from '../../model/provider.ts';
import { containsUnknown, mapValues, own, type ValueMap } from '../../model/values.ts';
import type { Exchange } from './exchange.ts';
import { pack, unpack } from './msgpack.ts';
import { planChange } from './plan.ts';
import type { WireObject } from './protocol.ts';
import { findResource } from './read.ts';
import type { LiveObject } from './state.ts';
import type { ObjectType } from './types.ts';

/**
 * Builds the object's identity from the planned identity and the planned attributes, if they give all that it requires.
 */
function identityOf(type: ObjectType, planned: LiveObject, exchange: Exchange): WireObject['identity'] {
  const foreseen = (unpack(type, planned.identity?.data ?? null) ?? {}) as ValueMap;
  const identity = mapValues(type.fields, (field, name) => {
    const isAttribute = own(exchange.schema.type.fields, name)?.type.kind === field.type.kind;
    const values = [own(foreseen, name) ?? null, isAttribute ? (own(planned.value, name) ?? null) : null];
    return values.find((value) => value !== null && value !== '' && !containsUnknown(value)) ?? null;
  });
  // An identity that requires nothing belongs to a setting of the whole account. That would be found whether or not the
  // create was made.
  const required = Object.entries(type.fields).filter(([, field]) => field.required);
  const isWhole = required.length > 0 && required.every(([name]) => identity[name] !== null);
  return isWhole ? { data: pack(type, identity) } : undefined;
}

export async function seekResource(exchange: Exchange, inputs: ValueMap): Promise<SeekResult | undefined> {
  const { planned } = await planChange(exchange, await exchange.convert(inputs));
  const schema = exchange.schema.identity;
  const identity = schema && identityOf(schema.type, planned, exchange);
  if (identity) return { by: 'identity', state: (await findResource(exchange, { identity }))?.state };
  const { id } = planned.value;
  return typeof id === 'string' && id ? { by: 'id', state: (await findResource(exchange, { id }))?.state } : undefined;
}
