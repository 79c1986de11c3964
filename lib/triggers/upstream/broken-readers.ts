// Adds a warning to a stack's plan if the plan removes an output that other stacks read. The warning is made when the
// events are served and is not in the journal, because each token may see different stacks.
import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import type { EventPage } from '../../contract/runs.ts';
import { plural } from '../../display/text.ts';
import { type RunEvent, RunEventSchema } from '../../model/events.ts';
import { formatStackName, type StackName } from '../../model/names.ts';
import { mapValues } from '../../model/values.ts';
import { lostKeys, missingPart } from '../../stacks/output-keys.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { Store } from '../../store/store.ts';
import { TriggerStore, type Upstream } from '../../store/triggers.ts';

const MAX_READERS_NAMED = 50;
const MAX_KEYS_NAMED = 10;

type Summary = Extract<RunEvent, { type: 'summary' }>;

const planSummaryIn = (events: RunEvent[]): Summary | undefined =>
  events.find((event): event is Summary => event.type === 'summary' && event.pass === 'plan' && event.succeeded);

/** Reads the events that were too big for the page, to which its `more` points. */
async function eventsKeptApart(store: Store, run: RunRecord, page: EventPage): Promise<RunEvent[]> {
  for await (const { events } of store.journal.read(run.id, page.next - 1)) {
    const bytes = typeof events === 'string' && (await store.journal.readPart(events));
    const text = bytes ? gunzipSync(bytes) : undefined;
    return text?.includes('"summary"') ? z.array(RunEventSchema).parse(JSON.parse(text.toString())) : [];
  }
  return [];
}

function removedFrom({ keys, outputs: names }: Upstream, { outputs }: Summary): string[] {
  const before = mapValues(outputs, (each) => (each.action === 'same' ? each.value : each.before) ?? null);
  const after = mapValues(outputs, ({ value }) => value ?? null);
  const read = keys ?? (names ?? Object.keys(before)).map((name) => [name]);
  return lostKeys(
    read.filter((path) => !missingPart(before, path, true)),
    after,
    true,
  );
}

/** Returns the warning to show with the page that ends a plan, if the plan breaks any reader. */
export async function brokenReaders(
  store: Store,
  run: RunRecord,
  page: EventPage,
  maySee: (stack: StackName) => boolean,
): Promise<Extract<RunEvent, { type: 'diagnostic' }> | undefined> {
  const inPage = planSummaryIn(page.events);
  const takesAway = ({ outputs }: Summary): boolean =>
    Object.values(outputs).some(({ before }) => before !== undefined);
  if (inPage ? !takesAway(inPage) : !page.more) return undefined;
  const [records, name] = [store.open(TriggerStore), formatStackName(run.stack)];
  const ids = (await records.readerIds(name)).filter((id) => id !== run.stackId);
  const summary = ids.length > 0 && (inPage ?? planSummaryIn(await eventsKeptApart(store, run, page)));
  if (!summary) return undefined;
  const theirRecords = await records.getMany(ids);
  const readers = await Promise.all(
    ids.map(async (id, at) => {
      const upstream = theirRecords[at]?.reads.upstreams.find(({ stack }) => stack === name);
      const removed = upstream ? removedFrom(upstream, summary) : [];
      const stack = removed.length > 0 && (await store.stacks.read(id));
      return stack && !stack.removed ? [{ name: stack.name, removed, isSure: upstream?.outputs !== undefined }] : [];
    }),
  ).then((each) => each.flat());
  if (readers.length === 0) return undefined;
  const visible = readers.filter((each) => maySee(each.name));
  const named = visible.map(({ name, removed, isSure }) => {
    const more = removed.length > MAX_KEYS_NAMED ? ` and ${removed.length - MAX_KEYS_NAMED} more` : '';
    return `${formatStackName(name)} ${isSure ? 'reads' : 'may read'} ${removed.slice(0, MAX_KEYS_NAMED).join(', ')}${more}`;
  });
  const [unnamed, hidden] = [named.length - MAX_READERS_NAMED, readers.length - visible.length];
  const lines = [
    'Their next run will fail or go on without the value, and their triggers will ask for approval. Change those stacks first.',
    ...named.sort().slice(0, MAX_READERS_NAMED),
    ...(unnamed > 0 ? [`and ${unnamed} more`] : []),
    ...(hidden > 0 ? [`${plural(hidden, 'stack')} that this token cannot see`] : []),
  ];
  const diagnostic = { summary: 'This plan removes outputs that other stacks read', detail: lines.join('\n  ') };
  return { type: 'diagnostic', atMs: summary.atMs, diagnostic: { severity: 'warning', ...diagnostic } };
}
