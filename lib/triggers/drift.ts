// What a run that has ended says about its stack's drift.

import type { RunResult } from '../model/runs.ts';
import { loadRequest } from '../runs/requests.ts';
import { stackCipher } from '../stacks/create.ts';
import type { RunRecord } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { TriggerStore } from '../store/triggers.ts';

/** A check finds drift. A run that read every resource and recorded or repaired it, or destroyed it, leaves none. */
export async function noteDrift(store: Store, run: RunRecord, { status, counts, atMs }: RunResult): Promise<void> {
  const isCheck = run.readOnly && run.kind === 'refresh';
  if (status !== 'succeeded' || (run.readOnly && !isCheck)) return;
  const drifted = isCheck ? (counts.update ?? 0) + (counts.delete ?? 0) : 0;
  if (drifted === 0) {
    const { work } = await loadRequest(store, await stackCipher(store, await store.stacks.get(run.stackId)), run);
    if (!('options' in work) || work.options.targets?.length || work.options.excludes?.length) return;
    if (work.kind === 'up' && !work.options.refresh) return;
  }
  // What a check read may have been repaired before it ended.
  await store
    .open(TriggerStore)
    .recordDrift(run.stackId, { run: run.id, atMs: isCheck ? run.createdAtMs : atMs, drifted });
}
