// What several commands read about stacks from the service: listings, states, outputs, and the URN that a resource's
// name stands for.

import { pagesOf } from '../client/calls.ts';
import type { Client } from '../client/client.ts';
import { openWithService } from '../client/secrets.ts';
import type { RemovedStack } from '../contract/history.ts';
import type { StackInfo } from '../contract/stacks.ts';
import type { StackStatus } from '../contract/statuses.ts';
import { plural } from '../display/text.ts';
import { type Deployment, resourcesInDoubt } from '../model/checkpoint.ts';
import { type Diagnostic, UserError } from '../model/diagnostics.ts';
import { formatStackName, parseUrn, STACK_TYPE, type StackName, type Urn } from '../model/names.ts';
import type { ValueMap } from '../model/values.ts';
import { foreignSecretsError } from '../secrets/deployments.ts';
import { openWithPassphrase, sealedSecretsIn, toValues } from '../secrets/stored-secrets.ts';
import { requirePassphrase } from './input.ts';

type StackFilter = Partial<Pick<StackName, 'org' | 'project'>> & { expired?: boolean };

export async function fetchStacks(client: Client, { org, project }: StackFilter): Promise<StackInfo[]> {
  const query = { org: org || undefined, project: project || undefined };
  const pages = pagesOf((after) => client.call('listStacks', { query: { ...query, after } }));
  const stacks: StackInfo[] = [];
  for await (const page of pages) stacks.push(...page.stacks);
  return stacks;
}

export async function fetchStatuses(client: Client, { org, project }: StackFilter): Promise<StackStatus[]> {
  const query = { org: org || undefined, project: project || undefined };
  const stacks: StackStatus[] = [];
  for await (const page of pagesOf((after) => client.call('listStatuses', { query: { ...query, after } })))
    stacks.push(...page.stacks);
  return stacks;
}

/** The removed stacks, most recently removed first. */
export async function fetchRemoved(client: Client, { org, project, expired }: StackFilter): Promise<RemovedStack[]> {
  const query = {
    org: org || undefined,
    project: project || undefined,
    expired: expired ? ('true' as const) : undefined,
  };
  const pages = pagesOf((after) => client.call('listRemovedStacks', { query: { ...query, after } }));
  const stacks: RemovedStack[] = [];
  for await (const page of pages) stacks.push(...page.stacks);
  return stacks;
}

/** Warns that other stacks refer to this one, before it is renamed or removed. */
export async function referrerWarnings(client: Client, stack: StackName, advice: string): Promise<Diagnostic[]> {
  const { stacks, hidden, unchecked } = await client.call('listReferrers', { stack });
  const lines = [
    ...stacks.map(formatStackName),
    ...(hidden > 0 ? [`${plural(hidden, 'stack')} that this token cannot see`] : []),
    ...(unchecked > 0 ? [`perhaps some of ${plural(unchecked, 'stack')} that could not be checked`] : []),
  ];
  if (lines.length === 0) return [];
  const summary = `Other stacks ${stacks.length + hidden > 0 ? 'refer' : 'may refer'} to ${formatStackName(stack)}`;
  return [{ severity: 'warning', summary, detail: [advice, ...lines].join('\n  ') }];
}

/**
 * Which state to fetch: the `committed` one, the `latest`, which includes what a run in progress has done so far, or a
 * past version.
 */
export type WhichState = 'committed' | 'latest' | number;

/**
 * Fetches a whole state, with its secrets still encrypted. `leavesOutRun` names a run in progress whose work could not
 * be included.
 */
export async function fetchExport(
  client: Client,
  stack: StackName,
  which: WhichState,
): Promise<{ deployment: Deployment; leavesOutRun?: string }> {
  const chosen = typeof which === 'number' ? { version: which } : { committed: which === 'committed' };
  const { url, leavesOutRun } = await client.call('exportState', { stack, query: { stored: true, ...chosen } });
  const [bytes, { CheckpointFault, decodeCheckpoint }] = await Promise.all([
    client.downloadBytes(url),
    import('../state/checkpoint-file.ts'),
  ]);
  try {
    return { deployment: decodeCheckpoint(bytes), leavesOutRun };
  } catch (error) {
    if (!(error instanceof CheckpointFault)) throw error;
    throw new UserError(
      `The checkpoint of ${formatStackName(stack)} ${error.message}`,
      'If a later release wrote it, upgrade the CLI. Otherwise export an earlier --version, and import that.',
    );
  }
}

export async function fetchDeployment(client: Client, stack: StackName, which: WhichState): Promise<Deployment> {
  return (await fetchExport(client, stack, which)).deployment;
}

export function sealedOutputs({ resources }: Deployment): ValueMap {
  return resources.find(({ urn }) => parseUrn(urn).qualifiedType === STACK_TYPE)?.outputs ?? {};
}

/**
 * Decrypts every secret in `json`, in place. `provider` is the secrets provider that the state names, which is absent
 * if the secrets are under the stack's own key.
 */
export async function decryptSecrets<T>(
  client: Client,
  stack: StackName,
  json: T,
  provider?: Deployment['secrets_providers'],
): Promise<T> {
  const secrets = sealedSecretsIn(json);
  if (secrets.length === 0) return json;
  if (provider && provider.type !== 'passphrase') throw foreignSecretsError(provider.type);
  if (provider) openWithPassphrase(provider, secrets, requirePassphrase(process.env, 'the state'));
  else await openWithService(client, stack, secrets);
  return json;
}

/**
 * The outputs in the committed state, or just the one named by `only`. Secrets stay marked as secrets, and have no
 * value unless `decrypt` is set.
 */
export async function readOutputs(
  client: Client,
  stack: StackName,
  { decrypt, only }: { decrypt: boolean; only?: string },
): Promise<ValueMap> {
  const deployment = await fetchDeployment(client, stack, 'committed');
  const all = Object.entries(sealedOutputs(deployment));
  const wanted = Object.fromEntries(all.filter(([name]) => only === undefined || name === only));
  return toValues(decrypt ? await decryptSecrets(client, stack, wanted, deployment.secrets_providers) : wanted);
}

export const isUrnOrPattern = (text: string): boolean => text.startsWith('urn:') || text.includes('*');

export function urnsIn(deployment: Deployment): Urn[] {
  return [...deployment.resources, ...resourcesInDoubt(deployment)].map(({ urn }) => urn);
}

/** Wherever a command takes a URN, it also takes a resource's name, provided that only one resource has that name. */
export function findUrn(text: string, urns: Urn[]): Urn | undefined {
  const matches = [...new Set(urns.filter((urn) => urn === text || parseUrn(urn).name === text))];
  if (matches.length <= 1) return matches[0];
  throw new UserError(
    `${matches.length} resources are named ${JSON.stringify(text)}`,
    ['Give one of these URNs instead:', ...matches].join('\n  '),
  );
}
