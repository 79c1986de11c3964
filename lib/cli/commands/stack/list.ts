// `updraft stack ls`.
import type { RemovedStack } from '../../../contract/history.ts';
import type { StackStatus } from '../../../contract/statuses.ts';
import { CONDITIONS, type Condition, needsAttention, statusOfStack } from '../../../display/stack-status.ts';
import { table } from '../../../display/terminal/text.ts';
import { compareText, timestamp } from '../../../display/text.ts';
import { formatStackName, isSameStack, type StackName } from '../../../model/names.ts';
import { RESTORABLE_DAYS } from '../../../model/state-operations.ts';
import { own } from '../../../model/values.ts';
import type { CliContext } from '../../context.ts';
import { type PageFlags, takePage } from '../../paging.ts';
import { fetchRemoved, fetchStatuses } from '../../stacks.ts';

export interface ListFlags extends PageFlags {
  all?: boolean;
  organization?: string;
  project?: string;
  tag?: string;
  removed?: boolean;
  expired?: boolean;
  json?: boolean;
}

/** `wanted` is `NAME` or `NAME=VALUE`. */
function hasTag({ tags }: StackStatus, wanted: string): boolean {
  const [name = '', ...value] = wanted.split('=');
  return value.length === 0 ? own(tags, name) !== undefined : own(tags, name) === value.join('=');
}

/** The words of the conditions that have more to say here than the console's badges. */
const DETAILS: Record<string, (stack: StackStatus) => string> = {
  stale: ({ stale }) => `stale (${stale?.join(', ')} changed)`,
  doubt: ({ state }) => `${state?.inDoubtCount} in doubt`,
};

const conditionsOf = (stack: StackStatus): Condition[] => CONDITIONS.filter(({ holds }) => holds(stack));

function describeStatus(stack: StackStatus): string {
  const { running, queued } = stack;
  return [
    statusOfStack(stack).name + (running ? ` (${running.kind} by ${running.author})` : ''),
    ...(queued > 0 ? [`${queued} queued`] : []),
    ...conditionsOf(stack).map(({ value, text }) => DETAILS[value]?.(stack) ?? text.toLowerCase()),
  ].join(', ');
}

export async function listStacks(context: CliContext, flags: ListFlags): Promise<void> {
  const { output } = context;
  const here = await context.findProject();
  const client = await context.client();
  const project = flags.project ?? (flags.all ? undefined : here?.project.name);
  const org = flags.organization ?? (project === undefined ? undefined : client.info.defaultOrg);
  const isHere = project !== undefined && project === here?.project.name;
  const shown = (name: StackName): string =>
    isHere && name.org === client.info.defaultOrg ? name.stack : formatStackName(name);
  if (flags.removed)
    return printRemoved(context, await fetchRemoved(client, { org, project, expired: flags.expired }), shown, flags);

  const selected = here && (await context.selectedStack());
  const isCurrent = (name: StackName): boolean => isSameStack(name, selected);
  const all = (await fetchStatuses(client, { org, project }))
    .filter((stack) => flags.tag === undefined || hasTag(stack, flags.tag))
    .sort((left, right) => compareText(shown(left.name), shown(right.name)));
  const stacks = await takePage(context, all, flags);
  if (flags.json)
    return output.printJson(stacks.map((stack) => stackJson(stack, shown(stack.name), isCurrent(stack.name))));
  if (all.length === 0) {
    const none = 'There are no stacks yet. Create one with `updraft stack init NAME`.';
    return output.note(flags.tag === undefined ? none : `No stack has the tag ${flags.tag}.`);
  }
  const cells = stacks.map((stack) => [
    shown(stack.name) + (isCurrent(stack.name) ? '*' : ''),
    stack.state ? timestamp(stack.state.updatedAtMs) : 'never',
    String(stack.state?.resourceCount ?? 0),
    describeStatus(stack),
  ]);
  output.printRendered(table([['NAME', 'LAST UPDATE', 'RESOURCES', 'STATUS'], ...cells]));
}

function stackJson(stack: StackStatus, name: string, current: boolean): object {
  const { state, running, freeze, stale, tags = {} } = stack;
  return {
    name,
    current,
    lastUpdate: state && new Date(state.updatedAtMs),
    updateInProgress: running !== undefined,
    status: statusOfStack(stack).name,
    conditions: conditionsOf(stack).map(({ text }) => text.toLowerCase()),
    needsAttention: needsAttention(stack),
    resourceCount: state?.resourceCount ?? 0,
    inDoubtCount: state?.inDoubtCount ?? 0,
    frozen: freeze !== undefined,
    ...(stale && { stale: true, changedUpstreams: stale }),
    ...(Object.keys(tags).length > 0 && { tags }),
  };
}

async function printRemoved(
  context: CliContext,
  all: RemovedStack[],
  shown: (name: StackName) => string,
  flags: ListFlags,
): Promise<void> {
  const { output } = context;
  const rows = (await takePage(context, all, flags)).map(({ name, removedAtMs, restorableUntilMs, ...rest }) => ({
    name: shown(name),
    ...rest,
    removedAt: new Date(removedAtMs),
    restorableUntil: new Date(restorableUntilMs),
  }));
  const cells = rows.map((row) => [
    row.name,
    timestamp(row.removedAt.getTime()),
    row.removedBy,
    String(row.resourceCount),
    timestamp(row.restorableUntil.getTime()),
    row.id,
  ]);
  if (flags.json) output.printJson(rows);
  else if (all.length === 0)
    output.note(
      flags.expired
        ? 'There is no removed stack.'
        : `There is no stack to restore from the last ${RESTORABLE_DAYS} days.`,
    );
  else output.printRendered(table([['NAME', 'REMOVED', 'BY', 'RESOURCES', 'RESTORABLE UNTIL', 'ID'], ...cells]));
}
