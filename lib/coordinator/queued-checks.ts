// What a client has checked against the stack, checked again when the run's turn comes: the runs ahead may have changed it.

import { matchesAny } from '../engine/targets.ts';
import type { Deployment } from '../model/checkpoint.ts';
import { type Diagnostic, UserError } from '../model/diagnostics.ts';
import { formatStackName, parseUrn } from '../model/names.ts';
import type { ProgramSource } from '../model/program.ts';
import type { RunRequest } from '../model/runs.ts';
import { deployedConfig } from '../runs/past-programs.ts';
import { isManaged } from '../state/records.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';

/** With no stack file it would deploy defaults over the config that a run ahead has deployed. */
export async function checkStackFile(
  store: Store,
  { work, storedProviders }: RunRequest,
  stack: StackRecord,
): Promise<void> {
  if (!storedProviders || (work.kind !== 'up' && work.kind !== 'import')) return;
  if (Object.keys((await deployedConfig(store, stack)) ?? {}).length === 0) return;
  throw new UserError(
    `This run has no stack file, and ${formatStackName(stack.name)} has since been deployed with config`,
    'Nothing was changed. Restore the file, or write it with `updraft config refresh`, and run the command again.',
  );
}

/** A name that no resource had may be that of several by now. */
export function checkNames({ work }: RunRequest, { resources }: Deployment): void {
  for (const pattern of ('options' in work && work.options.names) || []) {
    const [first, ...others] = new Set(resources.map(({ urn }) => urn).filter((urn) => matchesAny([pattern], urn)));
    if (first === undefined || others.length === 0) continue;
    throw new UserError(
      `${others.length + 1} resources are now named ${JSON.stringify(parseUrn(first).name)}`,
      ['Nothing was changed. Give one of these URNs instead:', first, ...others].join('\n  '),
    );
  }
}

/** A program that looks emptied would delete all that a run ahead has made. A rollback means what it says. */
export function blankProgram(
  { work, ignoreOverrides: isRollback }: RunRequest,
  source: ProgramSource | undefined,
  base: Deployment,
): Diagnostic | undefined {
  return source?.blank && work.kind === 'up' && !isRollback && base.resources.some(isManaged)
    ? source.blank
    : undefined;
}
