// ApplyResourceChange, the only call that changes real infrastructure. A provider may return a new state together with
// errors, and that state is always handed on so that it gets recorded.
import { type Diagnostic, messageOf } from '../../model/diagnostics.ts';
import { NotBegunError, ProviderError, ProviderLostError, type ResourceState } from '../../model/provider.ts';
import { containsUnknown, isUnknown, mapChildren, type Value, type ValueMap } from '../../model/values.ts';
import { inconsistentPaths } from './checks.ts';
import type { Exchange } from './exchange.ts';
import type { Packed } from './messages.ts';
import { PACKED_NULL } from './packing.ts';
import { loadState } from './read.ts';
import { type LiveObject, resourceState } from './state.ts';
import { withDeleteTimeout, withTimeouts } from './timeouts.ts';

/** A planned change, with what ApplyResourceChange needs to carry it out. */
export interface Change {
  creates: boolean;
  prior: Packed;
  config: Packed;
  planned: LiveObject;
}

interface Outcome {
  object: LiveObject | undefined;
  errors: Diagnostic[];
  legacy: boolean;
}

const unknownsAsNull = (value: Value): Value => (isUnknown(value) ? null : mapChildren(value, unknownsAsNull));

async function apply(exchange: Exchange, request: object): Promise<Outcome> {
  if (exchange.session.stopped) throw new NotBegunError();
  try {
    const reply = await exchange.send('apply', request);
    const object = exchange.unpack(reply);
    if (object) exchange.subject.values.push(object.value);
    const errors = exchange.errorsOf(reply.diagnostics);
    if (object && containsUnknown(object.value)) {
      if (errors.length === 0) errors.push(exchange.fault('left values unknown after a change'));
      object.value = unknownsAsNull(object.value) as ValueMap;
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
