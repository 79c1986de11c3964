// What a run's access and its stack's grants keep from it: private pools, and secret variables.
import type { PoolRules } from '../engine/tickets/pools.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
import { ownerFlag } from '../model/shared.ts';
import { mayUsePool, poolRefusal } from '../model/stack-grants.ts';
import { variablesFor } from '../model/variables.ts';
import type { AdmittedRun } from './context.ts';

/** A run that release 0.1.0 admitted has no access, and keeps the pools that it began with. */
export function refusedPools({ run, setup }: AdmittedRun, available: string[]): PoolRules['refused'] {
  const { access, settings } = setup;
  if (!access) return undefined;
  const refused = available.filter((pool) => !mayUsePool(settings.grants, pool, access));
  return Object.fromEntries(refused.map((pool) => [pool, poolRefusal(run.stack, settings.grants, pool, access)]));
}

/** Without this warning, a provider's complaint about its credentials would be a riddle. */
export function warnOfWithheldVariables({ run, setup }: AdmittedRun): Diagnostic[] {
  const given = variablesFor(setup.environment, setup.access);
  const lacking = setup.environment.filter((each) => !given.includes(each));
  const names = lacking.map(({ name }) => name);
  if (names.length === 0 || run.kind === 'probe') return [];
  const isOne = names.length === 1;
  const owner = ownerFlag(run.stack, isOne ? lacking[0]?.scope : undefined);
  const command = `updraft env set ${owner} --secret --previews ${isOne ? names[0] : 'NAME'}`;
  return [
    {
      severity: 'warning',
      summary: `This preview lacks the secret ${isOne ? 'variable' : 'variables'} ${names.join(', ')}`,
      detail: `Its token may not deploy. To give ${isOne ? 'it' : 'one'} to all who may preview, set it again with \`${command}\`.`,
    },
  ];
}
