// `updraft state delete`, `protect`, `unprotect`, `rename` and `untaint`.

import { isTainted } from '../../../display/resources.ts';
import { oneLine } from '../../../display/terminal/text.ts';
import { addressCovers, addressOfUrn, parseAddress } from '../../../model/addresses.ts';
import { UserError } from '../../../model/diagnostics.ts';
import {
  displayUrn,
  formatStackName,
  hasAddress,
  parseUrn,
  type StackName,
  type Urn,
  UrnSchema,
} from '../../../model/names.ts';
import { ResourceNameSchema, type StateEdit } from '../../../model/state-operations.ts';
import type { CliContext } from '../../context.ts';
import type { RunFlags } from '../../run/flags.ts';
import { openView } from '../../run/follow.ts';
import { runOnce } from '../../run/starter.ts';
import { declines, type OperationFlags, performOperation } from '../../run/state-operation.ts';
import { fetchDeployment, findUrn, urnsIn } from '../../stacks.ts';

export interface StateEditFlags extends OperationFlags {
  all?: boolean;
  force?: boolean;
  targetDependents?: boolean;
  id?: string;
}

/** In an HCL stack, the address of a module or of a repeated resource stands for all that it holds. */
function instancesAt(text: string, urns: Urn[]): Urn[] {
  const outer = parseAddress(text);
  return [...new Set(urns)].filter((urn) => {
    const inner = outer && addressOfUrn(urn);
    return outer && inner?.resource && addressCovers(outer, inner);
  });
}

/** The run checks URNs itself, under the stack's lock, so the state is fetched only if a name must be looked up. */
export async function urnsOf(context: CliContext, stack: StackName, texts: string[], hint = ''): Promise<Urn[]> {
  const isUrn = (text: string): boolean => UrnSchema.safeParse(text).success;
  const client = await context.client();
  await client.stack(stack);
  const known = texts.every(isUrn) ? [] : urnsIn(await fetchDeployment(client, stack, 'committed'));
  return texts.flatMap((text) => {
    const covered = isUrn(text) ? [] : instancesAt(text, known);
    if (covered.length > 0) return covered;
    const urn = isUrn(text) ? text : findUrn(text, known);
    if (urn !== undefined) return urn;
    throw new UserError(
      `${formatStackName(stack)} has no resource named ${JSON.stringify(text)}`,
      `\`updraft stack --show-urns\` lists those it has.${hint}`,
    );
  });
}

export async function editRecords(
  context: CliContext,
  verb: 'delete' | 'protect' | 'unprotect',
  texts: string[],
  flags: StateEditFlags,
): Promise<void> {
  const view = openView(context, flags);
  const { all = false, force, targetDependents, id } = flags;
  if (all === texts.length > 0) throw new UserError(`Say what to ${verb}`, 'Give URNs or names, or else pass --all.');
  const stack = await context.stack();
  const named = await urnsOf(context, stack, texts);
  if (id !== undefined && named.length !== 1) throw new UserError('--id chooses among the copies of one resource');
  const urns = all ? 'all' : named;
  const work: StateEdit =
    verb === 'delete' ? { kind: 'state-delete', urns, id, force, targetDependents } : { kind: `state-${verb}`, urns };
  const what = all
    ? 'every resource'
    : oneLine(named.map(displayUrn).join(', ')) + (targetDependents ? ' and all dependents' : '');
  const where = `${verb === 'delete' ? 'from' : 'in'} the state of ${formatStackName(stack)}`;
  if (await declines(context, flags, `${verb.replace(/./, (first) => first.toUpperCase())} ${what} ${where}?`)) return;
  await performOperation(context, view, stack, work, flags);
}

export async function renameRecord(
  context: CliContext,
  text: string,
  name: string,
  flags: OperationFlags,
): Promise<void> {
  const view = openView(context, flags);
  if (!ResourceNameSchema.safeParse(name).success || UrnSchema.safeParse(name).success) {
    throw new UserError(`Give the new name, not a URN, in 1 to ${ResourceNameSchema.maxLength} characters`);
  }
  const stack = await context.stack();
  const [urn = text, another] = await urnsOf(context, stack, [text]);
  if (another || (hasAddress(urn) && !text.startsWith('urn:') && parseUrn(urn).name !== text))
    throw new UserError(
      `${text} is not the address of one instance`,
      'To move all that it holds, write a `moved` block.',
    );
  const question = oneLine(`Rename ${displayUrn(urn)} to "${name}" in the state of ${formatStackName(stack)}?`);
  if (await declines(context, flags, question)) return;
  await performOperation(context, view, stack, { kind: 'state-rename', urn, name }, flags);
}

export async function untaint(context: CliContext, name: string, flags: RunFlags): Promise<void> {
  const view = openView(context, flags);
  await runOnce(context, view, { kind: 'untaint', urn: await taintedUrn(context, name) }, flags);
}

async function taintedUrn(context: CliContext, name: string): Promise<Urn> {
  // The run checks a URN itself, under the stack's lock.
  if (name.startsWith('urn:pulumi:')) return name;
  const [stack, client] = [await context.stack(), await context.client()];
  const { resources } = await fetchDeployment(client, stack, 'committed');
  const tainted = resources.filter(isTainted).map(({ urn }) => urn);
  const urn = findUrn(name, tainted);
  if (urn !== undefined) return urn;
  throw new UserError(
    `No resource named ${JSON.stringify(name)} is tainted in ${formatStackName(stack)}`,
    '`updraft stack` shows those that are.',
  );
}
