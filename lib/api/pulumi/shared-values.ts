// The pulumi CLI runs the program on its own machine, with the stack file's config alone. It gets nothing that the
// stack's org or project shares.
import { changesState, type RunRequest } from '../../model/runs.ts';
import { inheritanceOf, within } from '../../stacks/shared.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';
import { HttpError } from '../errors.ts';

const MAX_LISTED = 10;

const listOf = (names: string[]): string =>
  names.slice(0, MAX_LISTED).join(', ') + (names.length > MAX_LISTED ? ` and ${names.length - MAX_LISTED} more` : '');

/**
 * Refuses an `up` that would put defaults in place of shared config with which updraft has deployed the stack. A stack
 * that the pulumi CLI deployed last has nothing to lose, so this returns a warning for it.
 */
export async function checkSharedValues(
  store: Store,
  stack: StackRecord,
  { work, config: own }: RunRequest,
): Promise<string | undefined> {
  const { config, environment } = within(await inheritanceOf(store, stack), { hidden: Object.keys(own) });
  const keys = config.map(({ key }) => key);
  if (keys.length > 0 && stack.deployed && work.kind === 'up' && changesState(work)) {
    throw new HttpError(
      409,
      `updraft deploys this stack with shared config, which the pulumi CLI does not get: ${listOf(keys)}. Deploy it with \`updraft up\`, or set those keys in the stack file. \`updraft config\` shows their values.`,
    );
  }
  const names = [...keys, ...environment.map(({ name }) => name)];
  if (names.length === 0) return undefined;
  return `The pulumi CLI does not get the values that this stack's org and project share: ${listOf(names)}. If the program needs one, set it in the stack file or in your shell.`;
}
