// The audit log: one partition, in order of time. No part of the service has the right to delete from it.
import { randomBytes } from 'node:crypto';
import type { AuditPage } from '../contract/admin.ts';
import { type AuditEntry, AuditEntrySchema, encloses, type Scope } from '../model/access.ts';
import { FORMAT_VERSION, parseVersioned } from '../model/formats.ts';
import { PARTITIONS } from '../model/topology.ts';
import type { Aws, Table } from './ports.ts';

const MAX_DETAIL_LENGTH = 500;
/** A page ends after this many entries have been looked at, however few of them matched. */
const MAX_SCANNED = 2000;

export type AuditEvent = Omit<AuditEntry, 'v' | 'result'> & Partial<Pick<AuditEntry, 'result'>>;

export interface AuditFilter {
  /** An entry's target must lie within this scope. */
  scope?: Scope;
  user?: string;
  /** A whole action, or its first words: `stack` finds `stack.freeze`. */
  action?: string;
  tokenId?: string;
  sinceMs?: number;
  untilMs?: number;
}

const keyAt = (atMs: number): string => new Date(atMs).toISOString();
/** Work that may be repeated passes a fixed time and id, so that every repeat writes the same entry. */
export const newAuditKey = (atMs: number, id = randomBytes(8).toString('hex')): string => `${keyAt(atMs)}_${id}`;

function matches(entry: AuditEntry, { scope, user, action, tokenId, untilMs }: AuditFilter): boolean {
  return (
    encloses(scope, entry.target) &&
    (user === undefined || entry.user === user) &&
    (action === undefined || `${entry.action}.`.startsWith(`${action}.`)) &&
    (tokenId === undefined || entry.tokenId === tokenId) &&
    (untilMs === undefined || entry.atMs < untilMs)
  );
}

export class AuditLog {
  readonly #table: Table;

  constructor({ table }: Aws) {
    this.#table = table;
  }

  /**
   * A change is recorded twice under one `key`: beforehand with the result `unknown`, and afterwards with its real
   * result. The first write never replaces an entry, so a delayed copy of it cannot undo the second.
   */
  async record(event: AuditEvent, key = newAuditKey(event.atMs)): Promise<void> {
    const detail = event.detail?.slice(0, MAX_DETAIL_LENGTH);
    const entry: AuditEntry = { v: FORMAT_VERSION, result: 'done', ...event, detail };
    const item = { pk: PARTITIONS.audit, sk: key, v: FORMAT_VERSION, data: JSON.stringify(entry) };
    await this.#table.put(item, entry.result === 'unknown' ? { absent: 'pk' } : undefined);
  }

  /** Returns one page of entries, newest first. `after` is the `next` of the page before. */
  async read(filter: AuditFilter, { after, limit }: { after?: string; limit: number }): Promise<AuditPage> {
    const from = after ?? (filter.untilMs === undefined ? undefined : keyAt(filter.untilMs));
    const entries: AuditEntry[] = [];
    let scanned = 0;
    let last: string | undefined;
    for await (const item of this.#table.query({ pk: PARTITIONS.audit, from, reverse: true })) {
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
}
