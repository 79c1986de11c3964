// What providers say of creates in doubt, for a person to decide by. Only a look in the right place, by the right
// id, may say that a resource is absent.

import type { PendingOperation, Resource } from '../../model/checkpoint.ts';
import type { Finding } from '../../model/events.ts';
import { MAX_RUN_MS } from '../../model/limits.ts';
import { displayUrn, packageOf } from '../../model/names.ts';
import type { ResourceState } from '../../model/provider.ts';
import { mapValues, mask, own, reveal, type ValueMap } from '../../model/values.ts';
import { isMark } from '../../state/identity.ts';
import { isStateOnly, snakeCase } from '../../state/provider-changes.ts';
import { visibleId } from '../../state/secrecy.ts';
import type { PassContext } from '../pass.ts';
import { hasProviderChanged } from '../resource/doubts.ts';
import { type TablesOf, tablesOf } from '../tables.ts';
import type { Delivery } from '../tickets/dispatcher.ts';
import type { Steps } from '../tickets/steps.ts';

interface Parts {
  pass: PassContext;
  steps: Steps;
}

/** Inputs that put a resource where a look by its id alone may not reach. */
const PLACING = /(^|_)(region|zone|location|project|namespace|account|subscription)(_id)?$/;

const placeOf = ({ inputs = {} }: Resource): [string, unknown][] =>
  Object.entries(inputs).flatMap(([key, value]) => (PLACING.test(snakeCase(key)) ? [[key, reveal(value)]] : []));

const unknown = (reason: string): Finding => ({ status: 'unknown', reason });

/** The properties that were planned, and those that say whose it is and when it was made. */
function worthShowing({ inputs, outputs }: ResourceState, planned: ValueMap): ValueMap {
  const entries = Object.entries({ ...inputs, ...outputs }).filter(
    ([key, value]) => value !== null && !key.startsWith('__') && (own(planned, key) !== undefined || isMark(key)),
  );
  return mapValues(Object.fromEntries(entries), mask);
}

/** A create fails if its name is taken, so what a name finds may have been there all along. */
function isOlder(values: ValueMap, { created = '', inputs }: Resource): boolean {
  return Object.entries(values).some(
    ([key, value]) =>
      own(inputs, key) === undefined &&
      typeof value === 'string' &&
      /^\d{4}-\d\d-\d\dT/.test(value) &&
      Date.parse(value) < Date.parse(created) - MAX_RUN_MS,
  );
}

export function judgeSeek(pass: PassContext, doubt: PendingOperation, { outcome, diagnostics }: Delivery): Finding {
  const { resource } = doubt;
  if (outcome.status !== 'found' && outcome.status !== 'gone') {
    const error = diagnostics.find(({ severity }) => severity === 'error');
    if (!error) return unknown('Its provider was not asked.');
    return unknown(`Its provider could not look for it: ${[error.summary, error.detail].filter(Boolean).join(': ')}`);
  }
  const { by, property } = outcome;
  if (!by) return unknown('The plan did not know its id, so there is nothing to look for it by.');
  const moved = hasProviderChanged(pass, doubt)
    ? "its provider's settings, variables or role may have changed since the create, so it may have looked somewhere else."
    : undefined;
  if (outcome.status === 'gone') {
    if (moved) return unknown(`Nothing was found, but ${moved}`);
    if (by === 'identity' || (by === 'id' && placeOf(resource).length === 0)) return { status: 'absent', by };
    const clue = by === 'id' ? 'its planned id' : 'its name';
    return { ...unknown(`Nothing was found by ${clue}, which may not be enough to find it by.`), by, property };
  }
  const { state, changes } = outcome;
  const found = { by, property, id: visibleId(state), values: worthShowing(state, resource.inputs ?? {}), changes };
  const twin = pass.inventory.recordOf(resource, state);
  if (twin) return unknown(`What was found is ${displayUrn(twin.urn)}, which is in the state.`);
  if (moved) return { ...found, ...unknown(`This was found, but ${moved}`) };
  if (isOlder(found.values, resource))
    return { ...found, status: 'differs', reason: 'It is older than the run that was to create it.' };
  if (!changes) return { ...found, status: 'differs', reason: 'Its provider could not compare it with the plan.' };
  return { ...found, status: changes.length > 0 ? 'differs' : 'found' };
}

export class Findings {
  readonly #parts: Parts;
  readonly #tables: TablesOf<'Findings'>;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = tablesOf('Findings', parts.pass.tables);
  }

  seekAll(): void {
    for (const { resource } of this.#parts.pass.inventory.doubts()) {
      const reason = 'Such a resource exists only in the state, so nothing was left behind.';
      if (isStateOnly(packageOf(resource.type))) this.#tables.findings.set(resource.urn, { status: 'absent', reason });
      else this.seek(resource);
    }
  }

  /** Asks the provider to look for what the create may have made. */
  seek(doubt: Resource): void {
    const { pass, steps } = this.#parts;
    const { urn, type, inputs = {}, additionalSecretOutputs: secretOutputs } = doubt;
    steps.sendQuery({ kind: 'edit' }, doubt, { kind: 'seek', urn, type, inputs, secretOutputs, seed: pass.hash(urn) });
  }

  receive(doubt: PendingOperation, delivery: Delivery): void {
    this.#tables.findings.set(doubt.resource.urn, judgeSeek(this.#parts.pass, doubt, delivery));
  }

  /** If a look by name has found one resource, such a look works for its kind. The others that it missed are then absent. */
  announce(): void {
    const { pass } = this.#parts;
    const looked = pass.inventory.doubts().map(({ resource }) => {
      const finding = this.#tables.findings.get(resource.urn) ?? unknown('Its provider was not asked.');
      const kind = JSON.stringify([resource.type, resource.provider, finding.by, finding.property, placeOf(resource)]);
      return { resource, finding, kind };
    });
    const findable = new Set(looked.flatMap(({ finding, kind }) => (finding.status === 'found' ? [kind] : [])));
    for (const { resource, finding, kind } of looked) {
      const { status, by, property, id } = finding;
      const isAbsent = status === 'unknown' && id === undefined && findable.has(kind);
      pass.emit({
        type: 'in-doubt',
        urn: resource.urn,
        inputs: mapValues(resource.inputs ?? {}, mask),
        finding: isAbsent ? { status: 'absent', by, property } : finding,
      });
    }
  }
}
