// Between a preview and the `up` that follows its plan file.

import type { PlanReport } from '../../display/terminal/events.ts';
import { shellWord } from '../../display/terminal/text.ts';
import { UserError } from '../../model/diagnostics.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { formatStackName } from '../../model/names.ts';
import type { RunOptions } from '../../model/runs.ts';
import { hashSources, type PlanFile, writePlanFile } from '../commands/deploy/saved-plan.ts';
import type { CliContext } from '../context.ts';
import type { Ended, Session } from './runner.ts';

/** Call before the preview, so that an edit made while it runs is not taken for what was planned. */
export async function planSaver(
  context: CliContext,
  { stack, prepared }: Session,
  file: string,
): Promise<(ended: Ended, options: RunOptions, report: PlanReport) => string> {
  const sources = await hashSources(context, prepared.sources, file);
  return ({ id, result }, options, report) => {
    const { bundle } = prepared.request;
    const head = { v: FORMAT_VERSION, kind: 'updraft-plan', stack, run: id, bundle, sources, options } as const;
    writePlanFile(context, file, { ...head, changed: result.changed, ...report });
    return `Saved the plan. Apply it with: updraft up --plan ${shellWord(file)}`;
  };
}

export function stalePlan(file: string, why?: string): UserError {
  const remedy = `Make a new one with \`updraft preview --save-plan ${shellWord(file)}\`.`;
  return new UserError(`The plan in ${file} is stale${why ? `: ${why}` : ''}`, remedy);
}

/** The service judges the rest: the config, the plugins, the options and the state. */
export async function sessionForPlan(
  context: CliContext,
  session: Session,
  file: string,
  plan: PlanFile,
): Promise<Session> {
  const [planned, chosen] = [plan.stack, session.stack].map(formatStackName);
  if (planned !== chosen)
    throw new UserError(`The plan in ${file} is for ${planned}, not ${chosen}`, `Pass --stack ${planned}.`);
  if (plan.sources !== (await hashSources(context, session.prepared.sources, file)))
    throw stalePlan(file, 'the program has changed since it was made');
  return session.withBundle(plan.bundle);
}
