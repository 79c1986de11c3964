// Outgoing webhooks. Each belongs to a scope: a stack, by its id, or a whole org.

import { z } from 'zod';
import { WebhookInfoSchema } from '../contract/notices.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { PARTITIONS } from '../model/topology.ts';
import type { Aws, Condition, Item, Key, Table } from './ports.ts';

const WebhookSchema = WebhookInfoSchema.extend({
  v: FormatVersion,
  id: z.string(),
  /** Each webhook has a data key of its own, because an org has no key. */
  wrappedKey: z.base64(),
  /** The URL and the signing secret, encrypted with that key. */
  sealed: z.base64(),
});
export type WebhookRecord = z.infer<typeof WebhookSchema>;

export const stackScope = (stackId: string): string => `stack#${stackId}`;
export const orgScope = (org: string): string => `org#${org}`;

const keyOf = (scope: string, name: string): Key => ({ pk: PARTITIONS.webhook + scope, sk: name });

function fromItem({ data, last }: Item): WebhookRecord {
  const record = { ...JSON.parse(String(data)), last: last && JSON.parse(String(last)) };
  return parseVersioned(WebhookSchema, 'webhook record', record);
}

export class WebhookStore {
  readonly #table: Table;

  constructor({ table }: Aws) {
    this.#table = table;
  }

  /** Returns false if a different webhook has the name and `replace` is not set. */
  put(scope: string, webhook: WebhookRecord, replace: boolean): Promise<boolean> {
    const item = { ...keyOf(scope, webhook.name), v: FORMAT_VERSION, id: webhook.id, data: JSON.stringify(webhook) };
    const ours: Condition = { any: [{ absent: 'pk' }, { equals: ['id', webhook.id] }] };
    return this.#table.put(item, replace ? undefined : ours);
  }

  async get(scope: string, name: string): Promise<WebhookRecord | undefined> {
    const item = await this.#table.get(keyOf(scope, name));
    return item && fromItem(item);
  }

  async list(scope: string): Promise<WebhookRecord[]> {
    const webhooks: WebhookRecord[] = [];
    for await (const item of this.#table.query({ pk: PARTITIONS.webhook + scope })) webhooks.push(fromItem(item));
    return webhooks;
  }

  async remove(scope: string, name: string): Promise<void> {
    await this.#table.deleteMany([keyOf(scope, name)]);
  }

  /** Records the result of the last delivery, unless the webhook has been replaced or removed meanwhile. */
  async noteDelivery(scope: string, { name, id }: WebhookRecord, last: WebhookRecord['last']): Promise<void> {
    await this.#table.update(keyOf(scope, name), { set: { last: JSON.stringify(last) } }, { equals: ['id', id] });
  }
}
