// The entry point of `updraft rescue`. It works directly on the store with the operator's AWS credentials, so it needs
// none of the service's functions.

import { describeGrant } from '../lib/access/permissions.ts';
import { mintToken } from '../lib/access/tokens.ts';
import { isOn } from '../lib/cli/command-line.ts';
import type { RescueJob, RescueListFlags, RescueTokenFlags } from '../lib/cli/commands/rescue.ts';
import type { CliContext } from '../lib/cli/context.ts';
import { takePage } from '../lib/cli/paging.ts';
import { table } from '../lib/display/terminal/text.ts';
import { errorDiagnostic, messageOf, type UserError } from '../lib/model/diagnostics.ts';
import { formatStackName } from '../lib/model/names.ts';
import { AuditLog } from '../lib/store/audit.ts';
import { exportDirectly } from './rescue/export.ts';
import { type Operator, signIn } from './rescue/operator.ts';

async function listStacks(context: CliContext, { store }: Operator, flags: RescueListFlags): Promise<void> {
  const stacks = await takePage(context, await store.stacks.list({ prefix: '', limit: Infinity }), flags);
  const rows = stacks.map(({ name, version, state }) => ({
    name: formatStackName(name),
    version,
    resourceCount: state?.resourceCount ?? 0,
  }));
  if (flags.json) return context.output.printJson(rows);
  const cells = rows.map((row) => Object.values(row).map(String));
  context.output.printRendered(table([['NAME', 'VERSION', 'RESOURCES'], ...cells]));
}

async function makeToken({ output }: CliContext, operator: Operator, { user, json }: RescueTokenFlags): Promise<void> {
  const { store } = operator;
  const made = await mintToken(store, { user, role: 'admin', secrets: true, description: 'Made by updraft rescue' });
  const detail = `${made.id} for ${user}: ${describeGrant(made)}`;
  await store.open(AuditLog).record({ atMs: Date.now(), user: operator.arn, action: 'token.rescue', detail });
  if (json) return output.printJson({ ...made, url: operator.url });
  output.note(`Made admin token ${made.id}. Keep it: it is shown only once.`);
  output.note(
    `Next: updraft login ${operator.url ?? 'URL'}, then revoke the lost ones that \`updraft token ls\` shows.`,
  );
  output.print(made.token);
}

export async function rescue(context: CliContext, job: RescueJob): Promise<void> {
  try {
    const operator = await signIn(context, job.flags);
    if (job.command === 'ls') await listStacks(context, operator, job.flags);
    else if (job.command === 'export') await exportDirectly(context, operator, job.flags);
    else await makeToken(context, operator, job.flags);
  } catch (error) {
    if (isOn(context.env.UPDRAFT_DEBUG)) console.error(error);
    // The CLI and this file are bundled separately, so each has its own UserError class and `instanceof` would fail.
    const diagnostics = (error as Partial<UserError>).diagnostics ?? [errorDiagnostic(messageOf(error))];
    for (const diagnostic of diagnostics) context.output.report(diagnostic);
    context.exitCode = 1;
  }
}
