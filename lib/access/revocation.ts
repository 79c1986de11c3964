// Revoking a token, with what it made. A revoked token leaves a record for as long as anything of its making lives,
// so that a revocation can be repeated, or widened later.
import { z } from 'zod';
import { TokenInfoSchema, type TrustRule } from '../model/access.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../model/formats.ts';
import { PARTITIONS } from '../model/topology.ts';
import type { Item, Key, Table } from '../store/ports.ts';
import { type Holder, revokeTokens, type StoredToken, tokenById, tokensWhere } from './tokens.ts';
import { listRules, removeRule } from './trust-rules.ts';

const REVOKED = `${PARTITIONS.token}revoked`;

const RevokedSchema = z.object({
  v: FormatVersion,
  holder: TokenInfoSchema,
  /** The token that revoked it, which a repeat of the revocation spares too. */
  by: z.string().optional(),
});
export type Revocable = Omit<z.infer<typeof RevokedSchema>, 'v'>;

const keyOf = ({ id }: Pick<Holder, 'id'>): Key => ({ pk: REVOKED, sk: id });
const fromItem = (item: Item): Revocable =>
  parseVersioned(RevokedSchema, 'record of a revoked token', JSON.parse(String(item.data)));

/** A live token, or a revoked one that has left something behind. */
export async function findRevocable(table: Table, id: string): Promise<Revocable | undefined> {
  const item = await table.get(keyOf({ id }));
  return item ? fromItem(item) : tokenById(table, id);
}

export async function removeRuleAndTokens(table: Table, name: string): Promise<void> {
  const revokeItsTokens = async (): Promise<void> =>
    revokeTokens(table, await tokensWhere(table, (token) => token.rule === name));
  // First so that a call which breaks off can be repeated, and then for those that were made meanwhile.
  await revokeItsTokens();
  await removeRule(table, name);
  await revokeItsTokens();
}

export interface Choice {
  /** The token that asks. It is spared, with all that it made, so that a successor can revoke its maker. */
  caller: Holder;
  /** Also other users' tokens, and trust rules. */
  all: boolean;
}

/** A token and all that came of it, however indirectly. */
interface Offspring {
  /** Live or not. */
  ids: Set<string>;
  ending: StoredToken[];
  staying: Holder[];
  rules: TrustRule[];
  includesCaller: boolean;
}

async function offspringOf(table: Table, root: Revocable, { caller, all }: Choice): Promise<Offspring> {
  const live = new Map((await tokensWhere(table, () => true)).map((token) => [token.holder.id, token]));
  const holders = [...live.values()].map(({ holder }) => holder);
  for await (const item of table.query({ pk: REVOKED })) if (!live.has(item.sk)) holders.push(fromItem(item).holder);
  const rules = await listRules(table);
  const ruleMakers = new Map(rules.map(({ name, parent }) => [name, parent]));
  const made = new Map<string | undefined, Holder[]>();
  for (const holder of holders) {
    const maker = holder.parent ?? ruleMakers.get(holder.rule ?? '');
    if (!made.has(maker)) made.set(maker, []);
    made.get(maker)?.push(holder);
  }

  const found: Offspring = { ids: new Set(), ending: [], staying: [], rules: [], includesCaller: false };
  const queue = [{ holder: root.holder, ends: true }];
  for (const { holder, ends } of queue) {
    found.ids.add(holder.id);
    const token = live.get(holder.id);
    if (token && ends) found.ending.push(token);
    else if (token) found.staying.push(holder);
    for (const child of made.get(holder.id) ?? []) {
      const isOwn = child.parent !== undefined && child.user === holder.user && child.id !== root.by;
      if (child.id === caller.id && !child.browser) found.includesCaller = true;
      else if (!found.ids.has(child.id)) queue.push({ holder: child, ends: all || (ends && isOwn) });
    }
  }
  return { ...found, rules: rules.filter(({ parent }) => parent !== undefined && found.ids.has(parent)) };
}

export interface Revoked<T> {
  ended: Holder[];
  survivors: Holder[];
  /** With `all`, they have been removed. */
  rules: TrustRule[];
  others: T[];
}

/** `settle` finds what else the tokens with these ids set up, and with `all` removes it. Safe to repeat. */
export async function revoke<T>(
  table: Table,
  root: Revocable,
  choice: Choice,
  settle: (tokenIds: Set<string>) => Promise<T[]>,
): Promise<Revoked<T>> {
  const [ended, removed]: [Holder[], TrustRule[]] = [[], []];
  let offspring = await offspringOf(table, root, choice);
  // A token can make another until it is gone, so this looks again after each deletion.
  while (offspring.ending.length > 0 || (choice.all && offspring.rules.length > 0)) {
    for (const { holder } of offspring.ending) {
      const by = choice.caller.browser ? undefined : choice.caller.id;
      await table.put({ ...keyOf(holder), v: FORMAT_VERSION, data: JSON.stringify({ v: FORMAT_VERSION, holder, by }) });
      ended.push(holder);
    }
    await revokeTokens(table, offspring.ending);
    for (const rule of choice.all ? offspring.rules : []) {
      await removeRuleAndTokens(table, rule.name);
      removed.push(rule);
    }
    offspring = await offspringOf(table, root, choice);
  }
  const { staying, rules, includesCaller } = offspring;
  const ids = new Set([...offspring.ids, ...ended.map(({ id }) => id)]);
  const others = await settle(ids);
  if (!includesCaller && staying.length + rules.length + (choice.all ? 0 : others.length) === 0)
    await table.deleteMany([...ids].map((id) => keyOf({ id })));
  return { ended, survivors: staying, rules: [...removed, ...rules], others };
}
