// A state as the console shows it: an outline with a row for each resource, and the values of one resource at a time.
// Secrets are masked, so the stack's key is never used.

import type { ResourceRecords, ResourceRow, ShownValues } from '../contract/resources.ts';
import { dependenciesOf, flagsOf } from '../display/resources.ts';
import type { Resource } from '../model/checkpoint.ts';
import { parseUrn, providerUrnOf, STACK_TYPE, type Urn } from '../model/names.ts';
import { isSecret, secret, type ValueMap } from '../model/values.ts';
import { LEFT_OUT, type ScannedResource, scanCheckpoint } from '../store/checkpoint-scan.ts';
import type { Store } from '../store/store.ts';

const MAX_ID_LENGTH = 2048;
/** This is well below Lambda's limit, because the JSON is escaped once more on its way out, which can double it. */
export const ANSWER_BYTES = 2_000_000;
/** A warm function caches about this much JSON of outlines. A checkpoint never changes, so neither does its outline. */
const CACHED_CHARACTERS = 32_000_000;

const cached = new Map<string, { rows: ResourceRow[]; characters: number }>();

function remember(key: string, rows: ResourceRow[]): void {
  cached.set(key, { rows, characters: JSON.stringify(rows).length });
  let total = [...cached.values()].reduce((sum, { characters }) => sum + characters, 0);
  for (const [oldest, { characters }] of cached) {
    if (total <= CACHED_CHARACTERS) return;
    cached.delete(oldest);
    total -= characters;
  }
}

function identify({ resource, inDoubt }: ScannedResource): Pick<ResourceRow, 'id' | 'flags'> {
  const flags = inDoubt ? ['in doubt'] : flagsOf(resource);
  // The id is copied, because V8 keeps the whole of a string in memory for as long as a slice of it lives.
  const id = resource.id && Buffer.from(resource.id.slice(0, MAX_ID_LENGTH)).toString();
  return { id: id || undefined, flags: flags.length > 0 ? flags : undefined };
}

export async function outlineOf(store: Store, key: string | undefined, signal?: AbortSignal): Promise<ResourceRow[]> {
  if (key === undefined) return [];
  const known = cached.get(key);
  if (known) return known.rows;
  const rows: ResourceRow[] = [];
  // One pass is enough, because whatever a resource refers to comes before it in the state.
  const positions = new Map<Urn | undefined, number>();
  for await (const scanned of scanCheckpoint(store.checkpoints, key, { signal })) {
    const { resource } = scanned;
    const uses = [...dependenciesOf(resource).keys()].flatMap((urn) => positions.get(urn) ?? []);
    const parent = positions.get(resource.parent);
    if (!positions.has(resource.urn) || !(resource.delete || scanned.inDoubt)) positions.set(resource.urn, rows.length);
    rows.push({ urn: resource.urn, ...identify(scanned), parent, uses: uses.length > 0 ? uses : undefined });
  }
  remember(key, rows);
  return rows;
}

/** Returns a function that masks values and omits those that do not fit. All its calls share one budget of bytes. */
function valueShower(): (values: ValueMap | undefined) => ShownValues {
  let room = ANSWER_BYTES;
  return (values = {}) => {
    const [shown, omitted]: [[string, ValueMap[string]][], string[]] = [[], []];
    for (const [name, value] of Object.entries(values)) {
      const json = JSON.stringify(value, (_key, part) => (isSecret(part) ? secret(null) : part));
      const bytes = json === LEFT_OUT ? Infinity : Buffer.byteLength(name + json);
      if (bytes > room) omitted.push(name);
      else shown.push([name, JSON.parse(json)]);
      if (bytes <= room) room -= bytes;
    }
    return { values: Object.fromEntries(shown), omitted };
  };
}

/** The root resource comes first in a state, so this reads little even of a big state. */
export async function shownOutputs(store: Store, key: string | undefined): Promise<ShownValues> {
  for await (const { resource } of scanCheckpoint(store.checkpoints, key, { mentioning: `"${STACK_TYPE}"` })) {
    if (parseUrn(resource.urn).qualifiedType === STACK_TYPE) return valueShower()(resource.outputs);
  }
  return { values: {}, omitted: [] };
}

/** Leaves out the notes that engines and providers keep under names like `__meta`. */
const properties = (values: Resource['inputs'] = {}): ValueMap =>
  Object.fromEntries(Object.entries(values).filter(([name]) => !name.startsWith('__')));

export async function shownRecords(store: Store, key: string | undefined, urn: Urn): Promise<ResourceRecords> {
  const show = valueShower();
  const records: ResourceRecords['records'] = [];
  for await (const scanned of scanCheckpoint(store.checkpoints, key, { mentioning: `"urn":${JSON.stringify(urn)}` })) {
    const { provider, created, modified, inputs, outputs } = scanned.resource;
    if (scanned.resource.urn !== urn) continue;
    records.push({
      ...identify(scanned),
      provider: provider && providerUrnOf(provider),
      created,
      modified,
      inputs: show(properties(inputs)),
      outputs: show(properties(outputs)),
    });
  }
  return { records };
}
