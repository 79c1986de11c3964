// ApplyResourceChange, the only call that changes real infrastructure. A provider may return a new state together with
// errors, and that state is always handed on so that it gets recorded.
import assert from 'node:assert';
import { type Diagnostic, messageOf } from '../../model/diagnostics.ts';
import { NotBegunError, ProviderError, ProviderLostError, type ResourceState } from '../../model/provider.ts';
import {
  containsUnknown,
  isMap,
  isUnknown,
  mapValues,
  own,
  type ValueMap,
  withoutUnknowns,
} from '../../model/values.ts';
import { inconsistentPaths } from './checks.ts';
import type { Exchange } from './exchange.ts';
import { PACKED_NULL } from './msgpack.ts';
import type { Packed } from './protocol.ts';
import { loadState } from './read.ts';
import { type LiveObject, resourceState } from './state.ts';
import { absentValue, childOf, type ObjectType } from './types.ts';

/** A planned change, with what ApplyResourceChange needs to carry it out. */
export interface Change {
  creates: boolean;
  prior: Packed;
  config: Packed;
  planned: LiveObject;
}

interface ApplyResult {
  object: LiveObject | undefined;
  errors: Diagnostic[];
  legacy: boolean;
}

async function apply(exchange: Exchange, request: object): Promise<ApplyResult> {
  if (exchange.instance.stopped) throw new NotBegunError();
  try {
    const reply = await exchange.send('apply', request);
    const object = exchange.unpack(reply);
    if (object) exchange.subject.values.push(object.value);
    const errors = exchange.errorsOf(reply.diagnostics);
    if (object && containsUnknown(object.value)) {
      if (errors.length === 0) errors.push(exchange.fault('left values unknown after a change'));
      assert(!isUnknown(object.value), 'the whole object is unknown');
      object.value = withoutUnknowns(object.value);
    }
    return { object, errors, legacy: reply.legacy };
  } catch (error) {
    if (error instanceof ProviderLostError) throw error;
    // Without a readable response we cannot know whether the change was made, which is the same as losing the provider.
    throw new ProviderLostError(exchange.fault(`gave no usable answer (${messageOf(error)})`).summary);
  }
}

export async function applyChange(exchange: Exchange, change: Change, inputs: ValueMap): Promise<ResourceState> {
  const { prior, config, planned } = change;
  const request = { prior, config, planned: planned.state, private: planned.private, identity: planned.identity };
  const { object, errors, legacy } = await apply(exchange, request);
  if (!object) throw new ProviderError(errors.length > 0 ? errors : [exchange.fault('returned no resource')]);
  if (errors.length === 0 && !legacy) {
    const paths = inconsistentPaths(exchange.schema.type, exchange.bare(planned.value), exchange.bare(object.value));
    if (paths.length > 0) errors.push(exchange.fault('made something other than it planned', paths));
  }
  const state = resourceState(exchange, object, inputs);
  if (errors.length === 0) return state;
  // A tainted object is replaced, so only a failed create is tainted. After a failed update, the next plan can repair
  // the object in place.
  throw new ProviderError(errors, change.creates ? { ...state, tainted: true } : state);
}

export async function deleteResource(exchange: Exchange, old: ResourceState, timeoutSeconds?: number): Promise<void> {
  const loaded = await loadState(exchange, old);
  const timed = withTimeouts(exchange.schema.type, loaded.value, { delete: timeoutSeconds });
  const request = {
    prior: timed === loaded.value ? loaded.state : exchange.pack(timed),
    config: PACKED_NULL,
    private: timeoutSeconds ? withDeleteTimeout(loaded.private, timeoutSeconds) : loaded.private,
    identity: loaded.identity,
  };
  if (exchange.subject.provider.planDestroy) {
    const plan = await exchange.ask('plan', { ...request, proposed: PACKED_NULL });
    if (exchange.unpack(plan)) throw new ProviderError([exchange.fault('planned to keep what is to be deleted')]);
    if (plan.private?.length) request.private = plan.private;
  }
  const { object, errors } = await apply(exchange, { ...request, planned: PACKED_NULL });
  if (!object && errors.length === 0) return;
  // A failed destroy may return the object without the private data that the next attempt needs, so we keep the old
  // data.
  const rest = object && {
    ...loaded,
    value: object.value,
    ...(object.private?.length ? { private: object.private } : {}),
  };
  const partial = rest && { ...resourceState(exchange, rest, old.inputs), ...(old.tainted ? { tainted: true } : {}) };
  throw new ProviderError(errors.length > 0 ? errors : [exchange.fault('did not delete the resource')], partial);
}

type Seconds = Partial<Record<'create' | 'update' | 'delete', number>>;

/** Puts `customTimeouts` into the `timeouts` block, if the type has one. A value that the block already has wins. */
export function withTimeouts(type: ObjectType, value: ValueMap, seconds: Seconds): ValueMap {
  const block = type.fields.timeouts?.type;
  const given = childOf(value, 'timeouts');
  if (block?.kind !== 'object' || isUnknown(given)) return value;
  if (!Object.keys(block.fields).some((name) => own<number | undefined>(seconds, name))) return value;
  const timeouts = mapValues(block.fields, (field, name) => {
    const limit = own<number | undefined>(seconds, name);
    return childOf(given, name) ?? (limit ? `${limit}s` : absentValue(field));
  });
  return { ...value, timeouts };
}

const SDK_TIMEOUTS_KEY = 'e2bfb730-ecaa-11e6-8f88-34363bc7c4c0';

/**
 * The legacy SDK ignores the state's delete timeout. It reads one, in nanoseconds, from the JSON of its private data.
 */
export function withDeleteTimeout(privateBytes: Uint8Array | undefined, seconds: number): Uint8Array | undefined {
  const text = Buffer.from(privateBytes ?? []).toString();
  if (!text.startsWith(`{`) || !text.includes(`"${SDK_TIMEOUTS_KEY}":{`)) return privateBytes;
  const data: ValueMap = JSON.parse(text);
  const timeouts = data[SDK_TIMEOUTS_KEY];
  if (!isMap(timeouts)) return privateBytes;
  return Buffer.from(
    JSON.stringify({ ...data, [SDK_TIMEOUTS_KEY]: { ...timeouts, delete: Math.round(seconds * 1e9) } }),
  );
}
