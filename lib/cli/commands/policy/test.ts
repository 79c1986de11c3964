// `updraft policy test`: tries a policy on a plan, with the runtime and the input that the service would use.
import { basename, resolve } from 'node:path';
import { renderDiagnostic } from '../../../display/terminal/diagnostics.ts';
import { plural } from '../../../display/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { readsTags, VERDICTS } from '../../../model/policies.ts';
import { isMap } from '../../../model/values.ts';
import { policyInput } from '../../../policy/input.ts';
import { judgeIn } from '../../../policy/judge.ts';
import { denies, verdictDiagnostic } from '../../../state/verdicts.ts';
import type { CliContext } from '../../context.ts';
import { parsePlanFile, readPlanJson } from '../deploy/saved-plan.ts';
import { buildPolicy, threadEntry } from './files.ts';

interface Flags {
  plan?: string;
  tag?: string[];
  author?: string;
  showInput?: boolean;
  json?: boolean;
}

function tagOf(text: string): [string, string] {
  const at = text.indexOf('=');
  if (at < 1) throw new UserError(`${JSON.stringify(text)} is not a tag`, 'Write --tag NAME=VALUE.');
  return [text.slice(0, at), text.slice(at + 1)];
}

function inputOf(context: CliContext, file: string, { tag, author }: Flags): object {
  const [data, tags] = [readPlanJson(context, file), tag && Object.fromEntries(tag.map(tagOf))];
  if (isMap(data) && data.kind === 'updraft-plan') {
    const { base, ...plan } = parsePlanFile(file, data);
    if (!base) throw new UserError(`${file} was saved by an older release`, 'Save the plan again.');
    const facts = { stack: plan.stack, tags: tags ?? {}, author: author ?? '', operation: 'up' };
    return policyInput({ ...plan, base }, facts);
  }
  if (!isMap(data) || !('resource_changes' in data || 'planned_values' in data))
    throw new UserError(
      `${file} is not a plan`,
      'Name a file of `updraft preview --save-plan`, or of `tofu show -json`.',
    );
  // The `show --json` of a stack that is not in HCL has another shape, on which a policy would judge otherwise.
  if ('record_changes' in data)
    throw new UserError(`${file} lacks values that policies are given`, 'Name the saved plan itself.');
  const given = { ...(tags && { stack_tags: tags }), ...(author && { author }) };
  return { stack: '', stack_tags: {}, author: '', operation: 'up', ...data, ...given };
}

export async function testPolicy(context: CliContext, given: string[], flags: Flags): Promise<void> {
  const { output } = context;
  const [paths, plan] = flags.plan === undefined ? [given.slice(0, -1), given.at(-1)] : [given, flags.plan];
  const [first] = paths;
  if (plan !== undefined && flags.showInput) return output.printJson(inputOf(context, plan, flags));
  if (plan === undefined || first === undefined)
    throw new UserError('Name a policy and a plan', 'For example: updraft policy test tags.rego --plan plan.json');
  const input = inputOf(context, plan, flags);
  const { module, files } = await buildPolicy(context, paths);
  const policy = {
    name: basename(resolve(context.cwd, first), '.rego'),
    scope: '',
    readsTags: readsTags(files),
    module,
  };
  const verdicts = await judgeIn(threadEntry(context))([policy], input, Date.now());
  if (denies(verdicts)) context.exitCode = 1;
  const messages = VERDICTS.map((kind) =>
    verdicts.flatMap(({ verdict, message }) => (verdict === kind ? message : [])),
  );
  if (flags.json) return output.printJson(Object.fromEntries(VERDICTS.map((kind, at) => [kind, messages[at]])));
  output.printRendered(verdicts.flatMap((each) => renderDiagnostic(verdictDiagnostic(each), output.paint)));
  const [denials = 0, holds = 0, warnings = 0] = messages.map(({ length }) => length);
  const outcome = denials > 0 ? 'is denied' : holds > 0 ? 'needs approval' : 'passes';
  output.print(`The plan ${outcome}${warnings > 0 ? `, with ${plural(warnings, 'warning')}` : ''}.`);
}
