// The audit log: one partition, in order of time. No part of the service may delete from it.
import { randomBytes } from 'node:crypto';
import type { AuditPage } from '../contract/admin.ts';
import { type AuditEntry, AuditEntrySchema, encloses, type Scope } from '../model/access.ts';
import { FORMAT_VERSION, parseVersioned } from '../model/formats.ts';
import { PARTITIONS } from '../model/topology.ts';
import type { Table } from '../store/ports.ts';

const MAX_DETAIL_LENGTH = 500;
/** A page ends after looking at this many entries, however few matched. */
const MAX_SCANNED = 2000;

export type AuditEvent = Omit<AuditEntry, 'v' | 'result'> & Partial<Pick<AuditEntry, 'result'>>;

const keyAt = (atMs: number): string => new Date(atMs).toISOString();
/** Work that may be repeated gives its own time and id, and so makes one entry. */
export const newAuditKey = (atMs: number, id = randomBytes(8).toString('hex')): string => `${keyAt(atMs)}_${id}`;

/** Under the `key` of an earlier entry it replaces that one. */
export async function recordAudit(table: Table, event: AuditEvent, key = newAuditKey(event.atMs)): Promise<void> {
  const detail = event.detail?.slice(0, MAX_DETAIL_LENGTH);
  const entry: AuditEntry = { v: FORMAT_VERSION, result: 'done', ...event, detail };
  const item = { pk: PARTITIONS.audit, sk: key, v: FORMAT_VERSION, data: JSON.stringify(entry) };
  // A late copy of the first write must not undo the second.
  await table.put(item, entry.result === 'unknown' ? { absent: 'pk' } : undefined);
}

export interface AuditFilter {
  /** An entry's target must lie within it. */
  scope?: Scope;
  user?: string;
  /** A whole action, or its first words: `stack` finds `stack.freeze`. */
  action?: string;
  tokenId?: string;
  sinceMs?: number;
  untilMs?: number;
}

function matches(entry: AuditEntry, { scope, user, action, tokenId, untilMs }: AuditFilter): boolean {
  return (
    encloses(scope, entry.target) &&
    (user === undefined || entry.user === user) &&
    (action === undefined || `${entry.action}.`.startsWith(`${action}.`)) &&
    (tokenId === undefined || entry.tokenId === tokenId) &&
    (untilMs === undefined || entry.atMs < untilMs)
  );
}

/** Newest first. */
export async function readAudit(
  table: Table,
  filter: AuditFilter,
  { after, limit }: { after?: string; limit: number },
): Promise<AuditPage> {
  const from = after ?? (filter.untilMs === undefined ? undefined : keyAt(filter.untilMs));
  const entries: AuditEntry[] = [];
  let scanned = 0;
  let last: string | undefined;
  for await (const item of table.query({ pk: PARTITIONS.audit, from, reverse: true })) {
    if (item.sk === after) continue;
    const entry = parseVersioned(AuditEntrySchema, 'audit entry', JSON.parse(String(item.data)));
    if (entry.atMs < (filter.sinceMs ?? 0)) break;
    const isWanted = matches(entry, filter);
    if (scanned++ === MAX_SCANNED || (isWanted && entries.length === limit)) return { entries, next: last };
    if (isWanted) entries.push(entry);
    last = item.sk;
  }
  return { entries };
}
