// The secrets of a whole run. A worker knows only the secrets of its step, and a program can take the mark off any
// value. So the engine looks for the text of every secret in all that it records or shows.

import { sha256Of } from '../encoding/hashes.ts';
import type { Deployment, Resource } from '../model/checkpoint.ts';
import type { OpenConfigValue } from '../model/config.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
import type { BeforeAndAfter, PropertyChange, RunEvent } from '../model/events.ts';
import type { Goal } from '../model/goal.ts';
import { STACK_REFERENCE_TYPE } from '../model/names.ts';
import type { Path } from '../model/paths.ts';
import type { ResourceState } from '../model/provider.ts';
import type { Outcome, Step } from '../model/steps.ts';
import {
  containsSecret,
  isAsset,
  isMap,
  isSecret,
  mapValues,
  mask,
  own,
  sameValue,
  secret,
  type Value,
  type ValueMap,
} from '../model/values.ts';
import { looksLikeCredential } from '../secrets/credentials.ts';
import { markSecrets, markValue, type SecretFinder } from '../secrets/secret-marks.ts';
import { isCommonText, MASK, SecretTexts } from '../secrets/secret-texts.ts';
import { maskAgainst } from '../state/diff.ts';
import { withSecretId } from '../state/secrecy.ts';
import type { Inventory } from './inventory.ts';
import { type Tables, type TablesOf, tablesOf } from './tables.ts';

/** Many marked values were only derived from a secret. A short one is likely to be an ordinary word, so it is not learnt. */
const MIN_LEARNT_LENGTH = 6;
/** Nobody would choose such a text as a name: it mixes cases and digits, or is a long run of digits and letters. */
const RANDOM = /^(?=.*\d)(?:(?=.*[a-z])(?=.*[A-Z])[^\s:]{10,}|(?=.*[a-z])[a-z\d]{20,})$/;
/** No person would take this for a word of a name. */
const UNLIKE_A_WORD = /^(?=.*\d)(?=.*[a-zA-Z]).{8}|^.{20}/s;

function parsed(text: string): Value {
  try {
    return /^\s*[{[]/.test(text) ? JSON.parse(text) : null;
  } catch {
    return null;
  }
}

/** Each text, number or asset's text in a value, with the key that it stands under. */
function* leavesOf(value: Value, key = ''): Generator<[key: string, text: string]> {
  if (typeof value === 'string' || typeof value === 'number') yield [key, String(value)];
  else if (isSecret(value)) yield* leavesOf(value.value, key);
  else if (isAsset(value)) yield* leavesOf(value.text ?? null, key);
  else if (Array.isArray(value)) for (const item of value) yield* leavesOf(item, key);
  else if (isMap(value)) for (const [name, item] of Object.entries(value)) yield* leavesOf(item, name);
}

/** A map, a list or a JSON text is often secret for the sake of a few of its parts. Only parts that look like credentials count. */
function* textsOfSecret(value: Value, key = ''): Generator<string> {
  const isScalar = typeof value === 'string' || typeof value === 'number';
  if (isScalar) yield String(value);
  for (const [name, text] of leavesOf(isScalar ? parsed(String(value)) : value, key))
    if (RANDOM.test(text) || looksLikeCredential(name, text)) yield text;
}

/** Keys that begin with `__` hold our bookkeeping or a dynamic provider's code. They are secret only as a precaution, and are skipped. */
function secretTextsIn(value: Value, key = '', found: string[] = []): string[] {
  if (typeof value !== 'object' || (key.startsWith('__') && key !== '__id')) return found;
  if (isSecret(value)) for (const text of textsOfSecret(value.value, key)) found.push(text);
  else if (Array.isArray(value)) for (const item of value) secretTextsIn(item, key, found);
  else if (isMap(value)) for (const [name, item] of Object.entries(value)) secretTextsIn(item, name, found);
  return found;
}

/**
 * The secrets that a resource has made or read. For a value that it was given, the program decides: a schema calls
 * every parameter's value sensitive, and the name of a bucket must not become a secret by being stored in one.
 */
function secretsMadeBy({ inputs = {}, outputs = {} }: Pick<Resource, 'inputs' | 'outputs'>): string[] {
  const made = secretTextsIn(outputs);
  if (made.length === 0) return made;
  const given = new Set([...leavesOf(inputs)].map(([, text]) => text));
  return made.filter((text) => !given.has(text));
}

export function secretsOfConfig(value: OpenConfigValue): string[] {
  if (value.kind === 'list') return value.items.flatMap(secretsOfConfig);
  if (value.kind === 'map') return Object.values(value.entries).flatMap(secretsOfConfig);
  return value.kind === 'secret' ? [value.text] : [];
}

type Sides = Partial<Record<'values' | 'whole', BeforeAndAfter>>;

interface Sources {
  secrets?: string[];
  base: Deployment;
  seed: string;
}

export class RunSecrets {
  readonly #tables: TablesOf<'RunSecrets'>;
  readonly #inventory: Inventory;
  readonly #hash: (text: string) => string;
  readonly #texts = new SecretTexts();
  readonly #disclosed = new Set<string>();
  /** This finder passes over what the program has disclosed. */
  readonly #undisclosed: SecretFinder = { isIn: (text) => this.#hasUndisclosed(text, () => true) };
  #isEmpty = true;

  /** What the run learns on its way is kept in the ledger, so a later pass or coordinator marks alike. */
  constructor({ secrets = [], base, seed }: Sources, tables: Tables, inventory: Inventory) {
    this.#tables = tablesOf('RunSecrets', tables);
    this.#inventory = inventory;
    this.#hash = (text) => sha256Of(seed + text);
    for (const text of secrets.flatMap((each) => [...textsOfSecret(each)])) this.#remember(text);
    // The outputs of the stack and of components may be secret only because an earlier program said so.
    for (const resource of base.resources.filter(({ custom }) => custom)) {
      const texts = secretsMadeBy(resource.external ? { outputs: resource.outputs } : resource);
      for (const text of texts) if (text.length >= MIN_LEARNT_LENGTH) this.#remember(text);
    }
    for (const [, { text, disclosed }] of tables.secrets.entries()) {
      if (disclosed) this.#disclosed.add(text);
      else this.#remember(text);
    }
  }

  /** The program has passed this through `unsecret`, so what it makes of the secrets in it may be shown. */
  disclose(value: Value): void {
    for (const [, text] of leavesOf(value)) {
      for (const each of [text, ...this.#texts.foundIn(text)]) {
        if (this.#disclosed.has(each) || isCommonText(each)) continue;
        this.#disclosed.add(each);
        this.#tables.secrets.set(this.#hash(`disclosed ${each}`), { text: each, disclosed: true });
      }
    }
  }

  /** Marks the inputs or outputs that a program gives. */
  mark(values: ValueMap): ValueMap {
    this.#learn(secretTextsIn(values));
    return this.#isEmpty ? values : markSecrets(values, {}, this.#undisclosed);
  }

  markGoal(goal: Goal): Goal {
    if (goal.type === STACK_REFERENCE_TYPE) return goal;
    const { readId, options } = goal;
    const { import: importId, replacementTrigger } = options;
    const marked = this.mark({ readId: readId ?? null, import: importId ?? null, trigger: replacementTrigger ?? null });
    return {
      ...goal,
      inputs: this.mark(goal.inputs),
      ...(readId !== undefined && { readId: marked.readId }),
      options: {
        ...options,
        ...(importId !== undefined && { import: marked.import }),
        ...(replacementTrigger !== undefined && { replacementTrigger: marked.trigger }),
      },
    };
  }

  /** A name cannot be marked, so one that holds a secret must be refused. A secret that reads as a word does not count. */
  isInName(name: string): boolean {
    return this.#hasUndisclosed(name, (text) => UNLIKE_A_WORD.test(text));
  }

  /** Learns the secrets in a step's outcome, and marks it so that it may be recorded. */
  markOutcome(step: Step, outcome: Outcome): Outcome {
    if (outcome.status === 'applied' || outcome.status === 'planned')
      return { ...outcome, state: this.markManaged(outcome.state) };
    if (outcome.status === 'failed' && outcome.partial && step.kind === 'delete')
      return { ...outcome, partial: this.#markRefreshed(outcome.partial, step.old) };
    if (outcome.status === 'failed' && outcome.partial)
      return { ...outcome, partial: this.markManaged(outcome.partial) };
    if (outcome.status === 'configured')
      return { ...outcome, config: markSecrets(outcome.config, {}, this.#undisclosed) };
    if (outcome.status === 'found') {
      this.#learn(secretTextsIn(outcome.state.outputs));
      // What another stack keeps in clear is no secret.
      const isReference = step.kind === 'find' && step.type === STACK_REFERENCE_TYPE;
      return isReference ? outcome : { ...outcome, state: this.#markState(outcome.state, this.#texts) };
    }
    if (outcome.status === 'refreshed' && outcome.state && step.kind === 'refresh')
      return { ...outcome, state: this.#markRefreshed(outcome.state, step.old) };
    if (outcome.status !== 'answered' || (step.kind === 'invoke' && step.mode === 'signatures')) return outcome;
    if (step.kind !== 'invoke') return { ...outcome, outputs: this.mark(outcome.outputs) };
    // A plugin's whole answer is secret if an argument was, which says nothing of its parts.
    this.#learn(secretTextsIn(containsSecret(step.args) ? secret(outcome.outputs) : outcome.outputs));
    return this.#isEmpty ? outcome : { ...outcome, outputs: markSecrets(outcome.outputs, {}, this.#texts) };
  }

  /** Learns the secrets in a state that an earlier run has read and marked. */
  learnFrom(state: ResourceState): void {
    this.#learn(secretsMadeBy(state));
  }

  hide(text: string): string {
    return this.#texts.hide(text);
  }

  hideValues(values: ValueMap): ValueMap {
    return this.#isEmpty ? values : mapValues(values, (value) => mask(markValue(value, undefined, this.#undisclosed)));
  }

  /** Events also show old records, and what a worker has compared, in which a secret may lack its mark. */
  hideIn(event: RunEvent): RunEvent {
    if (this.#isEmpty) return event;
    const hide = <T extends Value | undefined>(value: T): T =>
      (value === undefined ? value : mask(markValue(value, undefined, this.#undisclosed))) as T;
    const hideEach = (values: ValueMap): ValueMap => this.hideValues(values);
    const hideBoth = ({ before, after }: BeforeAndAfter): BeforeAndAfter => ({
      before: hideEach(before),
      after: hideEach(after),
    });
    const hideSides = ({ values, whole }: Sides): Sides => ({
      ...(values && { values: hideBoth(values) }),
      ...(whole && { whole: hideBoth(whole) }),
    });
    const hidePath = (path: Path): Path =>
      path.map((step) => (typeof step === 'string' && this.#undisclosed.isIn(step) ? MASK : step));
    const hideChange = <T extends PropertyChange>(change: T): T => {
      const [before, after] = [hide(change.before), hide(change.after)];
      return {
        ...change,
        path: hidePath(change.path),
        ...(change.hiddenUnder && { hiddenUnder: hidePath(change.hiddenUnder) }),
        ...(before !== undefined && { before: maskAgainst(before, after) }),
        ...(after !== undefined && { after }),
      };
    };
    switch (event.type) {
      case 'planned': {
        const { changes, options } = event;
        return {
          ...event,
          changes: changes.map(hideChange),
          ...(options && { options: options.map(hideChange) }),
          ...hideSides(event),
        };
      }
      case 'summary':
        return {
          ...event,
          outputs: mapValues(event.outputs, (each) => (each.before ? { ...each, before: hide(each.before) } : each)),
          ...(event.drift && {
            drift: event.drift.map((each) => ({
              ...each,
              changes: each.changes.map(hideChange),
              ...hideSides(each),
            })),
          }),
        };
      case 'in-doubt': {
        const finding = event.finding && {
          ...event.finding,
          id: hide(event.finding.id),
          values: event.finding.values && hideEach(event.finding.values),
          changes: event.finding.changes?.map(hideChange),
          reason: event.finding.reason && this.#texts.hide(event.finding.reason),
        };
        return { ...event, inputs: hideEach(event.inputs), ...(finding && { finding }) };
      }
      case 'finished':
        return event.id === undefined ? event : { ...event, id: hide(event.id) };
      case 'diagnostic':
        return { ...event, diagnostic: this.#scrub(event.diagnostic) };
      default:
        return event;
    }
  }

  #scrub(diagnostic: Diagnostic): Diagnostic {
    const { summary, detail, urn, range } = diagnostic;
    const isNew = urn !== undefined && this.#inventory.liveSlot(urn) === undefined;
    return {
      ...diagnostic,
      summary: this.#texts.hide(summary),
      ...(detail && { detail: this.#texts.hide(detail) }),
      ...(isNew && this.isInName(urn.slice(urn.lastIndexOf('::'))) && { urn: undefined }),
      ...(range?.source && { range: { ...range, source: this.#texts.hide(range.source) } }),
    };
  }

  /** A managed resource repeats its inputs, so what the program has disclosed stays in clear in its state too. */
  markManaged(state: ResourceState): ResourceState {
    this.#learn(secretsMadeBy(state));
    return this.#markState(state, this.#undisclosed);
  }

  /** In a refresh no program says what it has disclosed, so a value that has not changed keeps the marks that it has. */
  #markRefreshed(state: ResourceState, old: ResourceState): ResourceState {
    this.#learn(secretsMadeBy(state));
    const marked = this.#markState(state, this.#texts);
    const changed = (side: 'inputs' | 'outputs'): ValueMap =>
      mapValues(state[side], (value, key) =>
        sameValue(value, own(old[side], key)) ? value : (own(marked[side], key) ?? value),
      );
    const secretId = state.id !== old.id && marked.id !== state.id && { __id: secret(state.id) };
    return {
      ...state,
      id: secretId ? MASK : state.id,
      inputs: changed('inputs'),
      outputs: { ...changed('outputs'), ...secretId },
    };
  }

  #markState(state: ResourceState, texts: SecretFinder): ResourceState {
    if (this.#isEmpty) return state;
    const [inputs, outputs] = [markSecrets(state.inputs, {}, texts), markSecrets(state.outputs, {}, texts)];
    return withSecretId({ ...state, inputs, outputs }, texts);
  }

  #hasUndisclosed(text: string, counts: (secret: string) => boolean): boolean {
    for (const each of this.#texts.foundIn(text)) if (!this.#disclosed.has(each) && counts(each)) return true;
    return false;
  }

  #learn(texts: Iterable<string>): void {
    for (const text of texts) {
      if (text.length < MIN_LEARNT_LENGTH || isCommonText(text.trim()) || this.#texts.has(text)) continue;
      this.#remember(text);
      this.#tables.secrets.set(this.#hash(`secret ${text}`), { text });
    }
  }

  #remember(text: string): void {
    if (isCommonText(text.trim())) return;
    this.#texts.learn(text, true);
    this.#isEmpty = false;
  }
}
