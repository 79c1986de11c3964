// A worker's read of one known resource.
import { isDeepStrictEqual } from 'node:util';
import { bigNumbersAsText } from '../../model/checkpoint.ts';
import type { Provider, Report, ResourceState } from '../../model/provider.ts';
import type { Outcome, Step } from '../../model/steps.ts';
import { containsSecret, mapValues, own, reveal, sameValue, type ValueMap } from '../../model/values.ts';
import { markSecrets } from '../../secrets/secret-marks.ts';
import type { SecretTexts } from '../../secrets/secret-texts.ts';
import { markState, withRealId } from '../../state/secrecy.ts';

type RefreshStep = Extract<Step, { kind: 'refresh' }>;

/** A value that has not changed is kept as it was, marks and all, so that a read alone never spreads secrecy. */
function keepUnchanged(marked: ValueMap, read: ValueMap, old: ValueMap): ValueMap {
  return mapValues(marked, (value, key) => {
    const [before, now] = [own(old, key), own(read, key) ?? value];
    if (before === undefined || (containsSecret(now) && !containsSecret(before))) return value;
    return sameValue(bigNumbersAsText(reveal(before)), bigNumbersAsText(reveal(now))) ? before : value;
  });
}

/** No program says what is secret here, so a new value is secret if it takes a secret's place or holds one's text. */
export function storableRead(
  live: ResourceState,
  { old, secretOutputs: named }: Pick<RefreshStep, 'old' | 'secretOutputs'>,
  texts: SecretTexts,
): ResourceState {
  const keepsItsId = live.id === withRealId(old).id;
  const marked = markState(live, { inputs: old.inputs, texts, named, old });
  const { __id: newId, ...outputs } = markSecrets(marked.outputs, old.outputs, texts);
  const secretId = keepsItsId ? old.outputs.__id : newId;
  return {
    id: keepsItsId ? old.id : marked.id,
    inputs: keepUnchanged(marked.inputs, live.inputs, old.inputs),
    outputs: { ...keepUnchanged(outputs, live.outputs, old.outputs), ...(secretId && { __id: secretId }) },
    ...((live.tainted || old.tainted) && { tainted: true }),
  };
}

/** `texts` are the secrets of the provider and of the old state. */
export async function refreshStep(
  step: RefreshStep,
  provider: Provider,
  texts: SecretTexts,
  report: Report,
): Promise<Outcome> {
  const old = withRealId(step.old);
  const live = await provider.refresh({ urn: step.urn, type: step.type, old, report });
  if (!live) return { status: 'gone' };
  const state = storableRead(live, step, texts);
  const unread = live === old || undefined;
  if (isDeepStrictEqual(state, step.old)) return { status: 'refreshed', unread };
  const sets = await provider.setsIn?.({
    urn: step.urn,
    type: step.type,
    report,
    values: [step.old.outputs, state.outputs],
  });
  return { status: 'refreshed', state, sets, unread };
}
