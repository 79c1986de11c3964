// Revokes a token, along with the tokens and trust rules that it made. A revoked token leaves a record behind for as
// long as anything that it made still exists, so that the revocation can be repeated, or widened later.
import type { TrustRule } from '../model/access.ts';
import type { Store } from '../store/store.ts';
import { type RevokedToken, type StoredToken, TokenStore } from '../store/tokens.ts';
import { TrustRuleStore } from '../store/trust-rules.ts';
import type { Holder } from './tokens.ts';

async function tokensWhere(store: Store, test: (holder: Holder) => boolean): Promise<StoredToken[]> {
  const found: StoredToken[] = [];
  for await (const token of store.open(TokenStore).list()) if (test(token.holder)) found.push(token);
  return found;
}

/** Finds a live token, or a revoked one that has left something behind. */
export async function findRevocable(store: Store, id: string): Promise<RevokedToken | undefined> {
  const tokens = store.open(TokenStore);
  return (await tokens.findRevoked(id)) ?? tokens.findById(id);
}

export async function removeRuleAndTokens(store: Store, name: string): Promise<void> {
  const removeItsTokens = async (): Promise<void> =>
    store.open(TokenStore).remove(await tokensWhere(store, (token) => token.rule === name));
  // The tokens go before the rule, so that a call which breaks off still finds the rule when it is repeated. They are
  // looked for again afterwards, because the rule may have given out more in between.
  await removeItsTokens();
  await store.open(TrustRuleStore).remove(name);
  await removeItsTokens();
}

export interface RevocationOptions {
  /**
   * The token that asks for the revocation. It is spared, along with everything that it made, so that a new token can
   * revoke the token that made it.
   */
  caller: Holder;
  /** Whether to also remove trust rules, and the tokens that were made for other users. */
  all: boolean;
}

/** A token and everything that was made with it, however indirectly. */
interface Descendants {
  /** The ids of the tokens, both live and revoked. */
  ids: Set<string>;
  /** The live tokens that the revocation ends. */
  ending: StoredToken[];
  staying: Holder[];
  rules: TrustRule[];
  includesCaller: boolean;
}

async function descendantsOf(
  store: Store,
  root: RevokedToken,
  { caller, all }: RevocationOptions,
): Promise<Descendants> {
  const live = new Map((await tokensWhere(store, () => true)).map((token) => [token.holder.id, token]));
  const holders = [...live.values()].map(({ holder }) => holder);
  for await (const { holder } of store.open(TokenStore).listRevoked()) if (!live.has(holder.id)) holders.push(holder);
  const rules = await store.open(TrustRuleStore).list();
  // A token that a trust rule gave out descends from the token that made the rule.
  const ruleMakers = new Map<string | undefined, string | undefined>(rules.map(({ name, parent }) => [name, parent]));
  const made = new Map<string | undefined, Holder[]>();
  for (const holder of holders) {
    const maker = holder.parent ?? ruleMakers.get(holder.rule);
    if (!made.has(maker)) made.set(maker, []);
    made.get(maker)?.push(holder);
  }

  const found: Descendants = { ids: new Set(), ending: [], staying: [], rules: [], includesCaller: false };
  const queue = [{ holder: root.holder, ends: true }];
  for (const { holder, ends } of queue) {
    found.ids.add(holder.id);
    const token = live.get(holder.id);
    if (token && ends) found.ending.push(token);
    else if (token) found.staying.push(holder);
    for (const child of made.get(holder.id) ?? []) {
      // A child ends with its maker if it was made for the same user, unless it is the token that revoked the root.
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
  /** The trust rules that the tokens made. With `all`, these have been removed. */
  rules: TrustRule[];
  others: T[];
}

/**
 * Revokes a token, and is safe to repeat. `settle` returns whatever else the tokens with the given ids set up, such as
 * triggers, and with `all` it removes those too.
 */
export async function revoke<T>(
  store: Store,
  root: RevokedToken,
  options: RevocationOptions,
  settle: (tokenIds: Set<string>) => Promise<T[]>,
): Promise<Revoked<T>> {
  const tokens = store.open(TokenStore);
  const [ended, removed]: [Holder[], TrustRule[]] = [[], []];
  let descendants = await descendantsOf(store, root, options);
  // A token can make another one right up to its deletion, so the loop looks again after each deletion.
  while (descendants.ending.length > 0 || (options.all && descendants.rules.length > 0)) {
    for (const { holder } of descendants.ending) {
      const by = options.caller.browser ? undefined : options.caller.id;
      await tokens.noteRevoked({ holder, by });
      ended.push(holder);
    }
    await tokens.remove(descendants.ending);
    for (const rule of options.all ? descendants.rules : []) {
      await removeRuleAndTokens(store, rule.name);
      removed.push(rule);
    }
    descendants = await descendantsOf(store, root, options);
  }
  const { staying, rules, includesCaller } = descendants;
  const ids = new Set([...descendants.ids, ...ended.map(({ id }) => id)]);
  const others = await settle(ids);
  if (!includesCaller && staying.length + rules.length + (options.all ? 0 : others.length) === 0)
    await tokens.forgetRevoked([...ids]);
  return { ended, survivors: staying, rules: [...removed, ...rules], others };
}
