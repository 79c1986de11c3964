// Names in a stack's plan the stacks that read an output which it removes or changes. The remarks are made when the
// events are served and are not in the journal, because each token may see different stacks.
import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import type { EventPage } from '../../contract/runs.ts';
import { READERS_AFFECTED, READERS_BROKEN } from '../../display/downstream.ts';
import type { Summary } from '../../display/steps.ts';
import { plural } from '../../display/text.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import { type RunEvent, RunEventSchema } from '../../model/events.ts';
import { formatStackName, type StackName } from '../../model/names.ts';
import { containsSecret, mapValues } from '../../model/values.ts';
import { loadRequest } from '../../runs/requests.ts';
import { lostKeys, missingPart } from '../../stacks/output-keys.ts';
import { stackCipher } from '../../stacks/stack.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { Store } from '../../store/store.ts';
import { TriggerStore, type Upstream } from '../../store/triggers.ts';

const MAX_READERS_NAMED = 50;
const MAX_KEYS_NAMED = 10;

/** A stack, and the outputs or keys of them that it reads and that the plan touches. */
interface Affected {
  name: StackName;
  keys: string[];
  isSure: boolean;
}

const changesOutputs = (event: RunEvent): event is Summary =>
  event.type === 'summary' && event.succeeded && Object.values(event.outputs).some(({ action }) => action !== 'same');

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

function changedIn({ outputs: names, sight }: Upstream, { outputs }: Summary): string[] {
  return Object.entries(outputs).flatMap(([name, { action, before }]) => {
    // A program that may read any output has so far done without a new one.
    const isRead = names ? names.includes(name) : action !== 'create';
    const isWithheld = sight === 'none' || (sight === 'plain' && containsSecret(before ?? null));
    return action !== 'same' && isRead && !isWithheld ? name : [];
  });
}

function listOf(readers: Affected[], maySee: (stack: StackName) => boolean): string[] {
  const named = readers
    .filter(({ name }) => maySee(name))
    .map(({ name, keys, isSure }) => {
      const more = keys.length > MAX_KEYS_NAMED ? ` and ${keys.length - MAX_KEYS_NAMED} more` : '';
      return `${formatStackName(name)} ${isSure ? 'reads' : 'may read'} ${keys.slice(0, MAX_KEYS_NAMED).join(', ')}${more}`;
    });
  const [unnamed, hidden] = [named.length - MAX_READERS_NAMED, readers.length - named.length];
  return [
    ...named.sort().slice(0, MAX_READERS_NAMED),
    ...(unnamed > 0 ? [`and ${unnamed} more`] : []),
    ...(hidden > 0 ? [`${plural(hidden, 'stack')} that this token cannot see`] : []),
  ].map((line) => `  ${line}`);
}

/** Whether the run has shown no plan, and follows none, as under --skip-preview. */
async function skipsPreview(store: Store, run: RunRecord): Promise<boolean> {
  const stack = await store.stacks.get(run.stackId);
  if (run.follows || stack.erased) return false;
  const { work } = await loadRequest(store, await stackCipher(store, stack), run);
  return 'mode' in work && work.mode === 'apply';
}

function remarksOf(run: RunRecord, { pass }: Summary, broken: string[], changed: string[]): Diagnostic[] {
  const fate = 'Their next run will fail or go on without the value, and their triggers will ask for approval.';
  const command = run.kind === 'destroy' ? 'destroy --preview-only --downstream' : 'preview --downstream';
  const hint = `\`updraft ${command}\` shows what they would do.`;
  const [warning, note] =
    pass === 'plan'
      ? [
          [READERS_BROKEN, `${fate} Change those stacks first.`, ...broken, ...(changed.length > 0 ? [] : [hint])],
          [READERS_AFFECTED, 'Their next run may change something too.', ...changed, hint],
        ]
      : [
          ['This run has removed outputs that other stacks read', fate, ...broken],
          [
            'This run has changed outputs that other stacks read',
            'Their next run may change something too.',
            ...changed,
          ],
        ];
  const remark = (severity: Diagnostic['severity'], [summary = '', ...lines]: string[]): Diagnostic => ({
    severity,
    summary,
    detail: lines.join('\n'),
  });
  return [
    ...(broken.length > 0 ? [remark('warning', warning)] : []),
    ...(changed.length > 0 ? [remark('info', note)] : []),
  ];
}

/** Returns the remarks to show with the page that ends a plan. A reader that loses an output is named only for that. */
export async function affectedReaders(
  store: Store,
  run: RunRecord,
  page: EventPage,
  maySee: (stack: StackName) => boolean,
): Promise<Extract<RunEvent, { type: 'diagnostic' }>[]> {
  const inPage = page.events.find(changesOutputs);
  if (run.downstream || run.outside || !(inPage ?? page.more)) return [];
  const [records, name] = [store.open(TriggerStore), formatStackName(run.stack)];
  const ids = (await records.readerIds(name)).filter((id) => id !== run.stackId);
  const summary = ids.length > 0 && (inPage ?? (await eventsKeptApart(store, run, page)).find(changesOutputs));
  if (!summary || (summary.pass === 'apply' && !(await skipsPreview(store, run)))) return [];
  const [theirRecords, stacks] = await Promise.all([records.getMany(ids), store.stacks.readMany(ids)]);
  const [broken, changed]: [Affected[], Affected[]] = [[], []];
  for (const [at, stack] of stacks.entries()) {
    const upstream = theirRecords[at]?.reads.upstreams.find((each) => each.stack === name);
    if (!stack || stack.removed || !upstream) continue;
    const removed = removedFrom(upstream, summary);
    const [list, keys] = removed.length > 0 ? [broken, removed] : [changed, changedIn(upstream, summary)];
    if (keys.length > 0) list.push({ name: stack.name, keys, isSure: upstream.outputs !== undefined });
  }
  const remarks = remarksOf(run, summary, listOf(broken, maySee), listOf(changed, maySee));
  return remarks.map((diagnostic) => ({ type: 'diagnostic', atMs: summary.atMs, diagnostic }));
}
