// Prepares the request of `updraft rollback`, from the bundle, pins and config that the service kept of an earlier
// `up`.
import { describeCommit } from '../../../display/results.ts';
import { timestamp } from '../../../display/text.ts';
import { FORMAT_VERSION } from '../../../model/formats.ts';
import type { CliContext } from '../../context.ts';
import type { RunFlags } from '../../run/flags.ts';
import type { Prepared } from '../../run/prepare.ts';
import { commonRequestFields } from '../../run/state-operation.ts';

export async function prepareRollback(context: CliContext, version: number, flags: RunFlags): Promise<Prepared> {
  const [client, stack] = [await context.client(), await context.stack()];
  await client.stack(stack);
  const { run, partial, program } = await client.call('getPastProgram', { stack, query: { version } });
  const { git } = run.provenance ?? {};
  context.output.report({
    severity: 'info',
    summary: `Rolling back to version ${version}, which ${run.author} deployed at ${timestamp(run.createdAtMs)}`,
    detail: [
      ...(git ? [`It came from ${describeCommit(git)}.`] : []),
      'Your files stay as they are, so the next `updraft up` deploys them again.',
    ].join('\n'),
  });
  if (partial) {
    context.output.warn(
      `The run that made version ${version} was targeted or did not succeed`,
      'Its whole program runs now, so the result may differ from that version.',
    );
  }
  const options = await commonRequestFields(context, flags);
  // The history must name the commit of the program that runs, and not the one that this folder has checked out.
  const provenance = { git, ci: options.provenance?.ci };
  const message = flags.message ?? `Roll back to version ${version}`;
  return {
    stack,
    request: { v: FORMAT_VERSION, ...program, ...options, provenance, message, ignoreOverrides: true },
    sources: [],
  };
}
