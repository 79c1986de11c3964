// Tells EventBridge and outgoing webhooks how runs ended. Every notice is delivered at least once. Each receiver's
// retries have an outbox row of their own, so one failing receiver does not hold up the others.
import { gunzipSync } from 'node:zlib';
import { detailTypeOf, NOTICE_SOURCE, type Notice, type NoticeType } from '../contract/notices.ts';
import { stableId } from '../encoding/hashes.ts';
import { messageOf } from '../model/diagnostics.ts';
import { type RunEvent, RunEventSchema } from '../model/events.ts';
import { FORMAT_VERSION } from '../model/formats.ts';
import { formatStackName } from '../model/names.ts';
import type { RunResult } from '../model/runs.ts';
import { runInfo } from '../runs/journal/event-pages.ts';
import { loadRequest } from '../runs/requests.ts';
import { stackCipher } from '../stacks/stack.ts';
import { Outbox, type OutboxJob } from '../store/outbox.ts';
import type { RunRecord } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { orgScope, stackScope, WebhookStore } from '../store/webhooks.ts';
import { callWebhook } from './outgoing-webhooks.ts';
import type { TriggerServices } from './services.ts';

type Delivery = Extract<OutboxJob, { kind: 'notice' }>;

const MAX_RETRY_MS = 60 * 60_000;
const GIVE_UP_MS = 30 * 24 * 60 * 60_000;

const endedAtMs = (run: RunRecord): number => run.end?.result.atMs ?? run.createdAtMs;
const nameOf = ({ runId, type, webhook }: Delivery): string =>
  `notice#${runId}#${type}#${webhook ? stableId(webhook.scope, webhook.name) : 'bus'}`;

/**
 * Whether a run found drift that no person has seen. A drift check says so in its result. A triggered run says so
 * only in its events.
 */
async function foundDrift(store: Store, run: RunRecord, { status, changed }: RunResult): Promise<boolean> {
  if (run.kind === 'refresh') return run.readOnly && status === 'succeeded' && changed;
  // An approved run carries out a proposal, and the proposal's drift has been reported already.
  if (run.cause === undefined || run.approvedBy !== undefined) return false;
  for await (const { events } of store.journal.read(run.id, 0)) {
    const text = events && gunzipSync(await store.journal.bytesOf(events)).toString();
    const told: RunEvent[] = text ? RunEventSchema.array().parse(JSON.parse(text)) : [];
    const drift = told.flatMap((event) => (event.type === 'summary' && event.drift) || []);
    // Some attributes never stand still, so drift that leads to no change is news only to a run that was to look for it.
    if (drift.length > 0) return drift.some(({ relevant }) => relevant) || (await isRepair(store, run));
  }
  return false;
}

async function isRepair(store: Store, run: RunRecord): Promise<boolean> {
  const { work } = await loadRequest(store, await stackCipher(store, await store.stacks.get(run.stackId)), run);
  return 'options' in work && work.options.refresh === true;
}

async function typesOf(store: Store, run: RunRecord, result: RunResult): Promise<NoticeType[]> {
  const ending = result.approval ? 'approval.waiting' : (`run.${result.status}` as const);
  return (await foundDrift(store, run, result)) ? ['drift.detected', ending] : [ending];
}

function noticeOf(run: RunRecord, type: NoticeType): Notice {
  const data = { stack: formatStackName(run.stack), run: runInfo(run) };
  const timestamp = new Date(endedAtMs(run)).toISOString();
  return { v: FORMAT_VERSION, id: `msg_${stableId(run.id, type)}`, type, timestamp, data };
}

/** Tries one delivery. Returns what went wrong, if anything did. */
async function attempt(
  services: TriggerServices,
  notice: Notice,
  address: Delivery['webhook'],
): Promise<string | undefined> {
  const { store } = services;
  if (!address)
    return store.bus.publish(NOTICE_SOURCE, detailTypeOf(notice.type), notice).then(() => undefined, messageOf);
  const webhooks = store.open(WebhookStore);
  // The webhook is looked up by name, so pending notices go to a replacement of it, and stop if it is removed.
  const webhook = await webhooks.get(address.scope, address.name);
  if (!webhook) return undefined;
  const problem = await callWebhook(services, webhook, notice);
  await webhooks.noteDelivery(address.scope, webhook, { atMs: services.clock.nowMs(), problem });
  return problem;
}

/**
 * Delivers a notice, and on failure adds an outbox row for the next try. That row's time is computed from `dueAtMs`, so
 * two invocations that fail at the same delivery add the same row.
 */
export async function deliver(
  services: TriggerServices,
  run: RunRecord,
  delivery: Delivery,
  dueAtMs: number,
): Promise<void> {
  const { store, clock, pace, observer } = services;
  const problem = await attempt(services, noticeOf(run, delivery.type), delivery.webhook);
  if (problem === undefined) return;
  const givesUp = clock.nowMs() - endedAtMs(run) > GIVE_UP_MS && delivery.failures > 0;
  const fields = { runId: run.id, type: delivery.type, webhook: delivery.webhook?.name, problem };
  observer.log(givesUp ? 'error' : 'warn', givesUp ? 'giving up on a notice' : 'a notice will be tried again', fields);
  if (givesUp) return;
  const waitMs = Math.min(pace.heartbeatMs * 2 ** delivery.failures, MAX_RETRY_MS);
  const waits = Math.max(Math.ceil((clock.nowMs() + 1 - dueAtMs) / waitMs), 1);
  await store.open(Outbox).put(dueAtMs + waits * waitMs, nameOf(delivery), {
    ...delivery,
    failures: delivery.failures + 1,
  });
}

export async function publishEnd(services: TriggerServices, run: RunRecord, result: RunResult): Promise<void> {
  const { store } = services;
  const [outbox, types] = [store.open(Outbox), await typesOf(store, run, result)];
  const keys: string[] = [];
  for (const scope of [stackScope(run.stackId), orgScope(run.stack.org)]) {
    for (const { name, types: wanted } of await store.open(WebhookStore).list(scope)) {
      for (const type of types.filter((each) => wanted?.includes(each) ?? true)) {
        const delivery: Delivery = { kind: 'notice', runId: run.id, type, webhook: { scope, name }, failures: 0 };
        keys.push(await outbox.put(result.atMs, nameOf(delivery), delivery));
      }
    }
  }
  await outbox.announce(keys);
  for (const type of types)
    await deliver(services, run, { kind: 'notice', runId: run.id, type, failures: 0 }, result.atMs);
}
