// Policies. One item lists all those of an org, so a run learns what applies to it with one read. Their contents are
// in the bucket by digest, and are never erased, because a run that has begun goes on with the policies that it had.
import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { encloses, scopeOf } from '../model/access.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import type { StackName } from '../model/names.ts';
import { type PolicyContent, PolicyContentSchema, type PolicyInfo, PolicyInfoSchema } from '../model/policies.ts';
import { FOLDERS, PARTITIONS } from '../model/topology.ts';
import type { Aws, Blobs, Key, Table } from './ports.ts';

const ListSchema = z.object({ v: FormatVersion, revision: z.int(), policies: z.array(PolicyInfoSchema) });
const StoredContentSchema = z.object({ v: FormatVersion, content: PolicyContentSchema });

const listKey = (org: string): Key => ({ pk: PARTITIONS.policy + org, sk: 'policies' });
const contentKey = (digest: string): string => FOLDERS.policies + digest;

export class PolicyStore {
  readonly #table: Table;
  readonly #blobs: Blobs;

  constructor({ table, blobs }: Aws) {
    this.#table = table;
    this.#blobs = blobs;
  }

  async list(org: string): Promise<PolicyInfo[]> {
    return (await this.#read(org))?.policies ?? [];
  }

  /** The policies that apply to a stack of this name, whether or not there is one. */
  async over(name: StackName): Promise<PolicyInfo[]> {
    return (await this.list(name.org)).filter(({ scope }) => encloses(scope, scopeOf(name)));
  }

  /** `edit` is called again after a conflict, which may have been with its own first write. */
  async change(org: string, edit: (policies: PolicyInfo[]) => PolicyInfo[]): Promise<void> {
    for (;;) {
      const before = await this.#read(org);
      const revision = (before?.revision ?? 0) + 1;
      const data = JSON.stringify({ v: FORMAT_VERSION, revision, policies: edit(before?.policies ?? []) });
      const item = { ...listKey(org), v: FORMAT_VERSION, revision, data };
      if (await this.#table.put(item, before ? { equals: ['revision', before.revision] } : { absent: 'pk' })) return;
    }
  }

  /** Call this before the list names the digest. */
  saveContent(digest: string, content: PolicyContent): Promise<void> {
    return this.#blobs.put(contentKey(digest), gzipSync(JSON.stringify({ v: FORMAT_VERSION, content })));
  }

  async readContent(digest: string): Promise<PolicyContent | undefined> {
    const bytes = await this.#blobs.get(contentKey(digest));
    return bytes && parseVersioned(StoredContentSchema, 'policy', JSON.parse(gunzipSync(bytes).toString())).content;
  }

  async #read(org: string): Promise<z.infer<typeof ListSchema> | undefined> {
    const item = await this.#table.get(listKey(org));
    return item && parseVersioned(ListSchema, 'list of policies', JSON.parse(String(item.data)));
  }
}
