// Finds the stacks that read a given stack, and so may break if it is renamed or removed.

import { formatStackName, type StackName } from '../model/names.ts';
import { stackReferencesIn } from '../state/summary.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { TriggerStore } from '../store/triggers.ts';

const MAX_STACKS = 10_000;
/** A checkpoint has to be read only for a stack whose summary was written before the `references` field existed. */
const MAX_CHECKPOINTS_READ = 25;

function refersTo(written: string, from: StackName, to: StackName): boolean {
  const spellings = [formatStackName(to)];
  if (from.project === to.project) spellings.push(`${to.org}/${to.stack}`, ...(from.org === to.org ? [to.stack] : []));
  return spellings.includes(written);
}

/** A `terraform_remote_state` leaves nothing in the state, so only the record of what a run has read shows it. */
async function recordedReaders(store: Store, name: string): Promise<Set<string>> {
  const triggers = store.open(TriggerStore);
  const ids = await triggers.readerIds(name);
  const records = await triggers.getMany(ids);
  return new Set(ids.filter((_id, at) => records[at]?.reads.upstreams.some(({ stack }) => stack === name)));
}

export async function referrersOf(
  store: Store,
  target: StackRecord,
): Promise<{ stacks: StackName[]; unchecked: number }> {
  // Without a `readers` setting, only stacks of the target's own org may refer to it.
  const prefix = target.settings.readers ? '' : `${target.name.org}/`;
  const stacks: StackName[] = [];
  const readers = await recordedReaders(store, formatStackName(target.name));
  let [reads, unchecked] = [0, 0];
  for (const { id, name, state, checkpoint } of await store.stacks.list({ prefix, limit: MAX_STACKS })) {
    if (id === target.id || !state) continue;
    if (readers.has(id)) {
      stacks.push(name);
      continue;
    }
    let { references } = state;
    if (!references && ++reads <= MAX_CHECKPOINTS_READ) {
      references = await readReferences(store, checkpoint).catch(() => undefined);
    }
    if (!references) unchecked++;
    else if (references.some((written) => refersTo(written, name, target.name))) stacks.push(name);
  }
  return { stacks, unchecked };
}

async function readReferences({ checkpoints }: Store, key: string | undefined): Promise<string[] | undefined> {
  return (await checkpoints.isSmall(key)) ? stackReferencesIn((await checkpoints.read(key)).resources) : undefined;
}
