// The records of trust rules, which say whose OIDC ID tokens may be exchanged for access tokens.
import { type TrustRule, TrustRuleSchema } from '../model/access.ts';
import { FORMAT_VERSION, parseVersioned } from '../model/formats.ts';
import { PARTITIONS } from '../model/topology.ts';
import type { Aws, Item, Key, Table } from './ports.ts';

const keyOf = (name: string): Key => ({ pk: PARTITIONS.trust, sk: name });
const fromItem = (item: Item): TrustRule =>
  parseVersioned(TrustRuleSchema, 'trust rule', JSON.parse(String(item.data)));

export class TrustRuleStore {
  readonly #table: Table;

  constructor({ table }: Aws) {
    this.#table = table;
  }

  async list(): Promise<TrustRule[]> {
    const rules: TrustRule[] = [];
    for await (const item of this.#table.query({ pk: PARTITIONS.trust })) rules.push(fromItem(item));
    return rules;
  }

  async find(name: string): Promise<TrustRule | undefined> {
    const item = await this.#table.get(keyOf(name));
    return item && fromItem(item);
  }

  /**
   * Returns false if a different rule has the name. Adding the same rule again succeeds, so a request can be retried.
   */
  add(rule: TrustRule): Promise<boolean> {
    const terms = JSON.stringify({ ...rule, createdAtMs: undefined, parent: undefined });
    return this.#table.put(
      { ...keyOf(rule.name), v: FORMAT_VERSION, terms, data: JSON.stringify(rule) },
      { any: [{ absent: 'pk' }, { equals: ['terms', terms] }] },
    );
  }

  remove(name: string): Promise<void> {
    return this.#table.deleteMany([keyOf(name)]);
  }
}
