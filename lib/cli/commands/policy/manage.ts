// `updraft policy add`, `ls`, `show` and `rm`.
import { table } from '../../../display/terminal/text.ts';
import { timestamp } from '../../../display/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { FORMAT_VERSION } from '../../../model/formats.ts';
import { formatStackName } from '../../../model/names.ts';
import type { PolicyContent, PolicyInfo } from '../../../model/policies.ts';
import { compilePolicy } from '../../../policy/compile.ts';
import type { CliContext } from '../../context.ts';
import { type PageFlags, takePage } from '../../paging.ts';
import { warnIfUnused } from '../../shared-scope.ts';
import { checkName } from '../trigger/input.ts';
import { buildPolicy } from './files.ts';

const SHORT_DIGEST = 12;

interface Flags {
  scope?: string;
  replace?: boolean;
  verify?: boolean;
  json?: boolean;
}

async function fetchPolicies(context: CliContext, flags: Flags): Promise<PolicyInfo[]> {
  const ofStack = context.options.stack === undefined ? undefined : formatStackName(await context.stack());
  const scope = flags.scope ?? ofStack;
  return (await (await context.client()).call('listPolicies', { query: { scope } })).policies;
}

async function findPolicy(context: CliContext, name: string, flags: Flags): Promise<PolicyInfo> {
  const named = (await fetchPolicies(context, flags)).filter((each) => each.name === name);
  const [found, other] = named.filter(({ scope }) => scope === (flags.scope ?? scope));
  if (found && !other) return found;
  const choices = named.map(({ scope }) => `--scope ${scope}`).join(' or ');
  if (other) throw new UserError(`Several policies are named ${name}`, `Pass ${choices}.`);
  throw new UserError(
    `${flags.scope ? `${flags.scope} has` : 'There is'} no policy named ${name}`,
    choices ? `Pass ${choices}.` : '`updraft policy ls` lists them, and with --scope those of another org.',
  );
}

export async function addPolicy(
  context: CliContext,
  name: string,
  paths: string[],
  flags: Flags & { scope: string },
): Promise<void> {
  const address = { name: checkName(name), query: { scope: flags.scope } };
  const body = { v: FORMAT_VERSION, content: await buildPolicy(context, paths), replace: flags.replace } as const;
  const client = await context.client();
  await client.call('addPolicy', { ...address, body });
  context.output.print(`Added the policy ${name} to ${flags.scope}. It judges every run that begins from now on.`);
  await warnIfUnused(context, flags.scope, 'policy');
}

export async function listPolicies(context: CliContext, flags: Flags & PageFlags): Promise<void> {
  const page = await takePage(context, await fetchPolicies(context, flags), flags);
  if (flags.json) return context.output.printJson(page);
  if (page.length === 0) return context.output.note('There are no policies. `updraft policy add` adds one.');
  const rows = page.map(({ name, scope, digest, addedAtMs, addedBy }) => [
    ...[name, scope, digest.slice(0, SHORT_DIGEST)],
    `${timestamp(addedAtMs)} by ${addedBy}`,
  ]);
  context.output.printRendered(table([['NAME', 'SCOPE', 'DIGEST', 'ADDED'], ...rows]));
}

async function verify(context: CliContext, { files, compiler, module }: PolicyContent): Promise<void> {
  const again = await compilePolicy(files, context.env);
  if (again.module === module)
    return context.output.note('The module that the service runs is compiled from this text.');
  throw again.compiler === compiler
    ? new UserError(
        'The module that the service runs is not compiled from this text',
        'An admin must add the policy again.',
      )
    : new UserError(
        `The policy was compiled by opa ${compiler}, and this is ${again.compiler}`,
        'Verify it with that version.',
      );
}

export async function showPolicy(context: CliContext, name: string, flags: Flags): Promise<void> {
  const { scope } = await findPolicy(context, name, flags);
  const { content, ...info } = await (await context.client()).call('getPolicy', { name, query: { scope } });
  const { files, compiler } = content;
  if (flags.verify) await verify(context, content);
  if (flags.json) return context.output.printJson({ ...info, compiler, files });
  const texts = files.map((file) => (files.length > 1 ? `# ${JSON.stringify(file.name)}\n` : '') + file.text);
  context.output.printValue(texts.join('\n'));
}

export async function removePolicy(context: CliContext, name: string, flags: Flags): Promise<void> {
  const { scope } = await findPolicy(context, name, flags);
  await (await context.client()).call('removePolicy', { name, query: { scope } });
  context.output.print(`Removed the policy ${name} from ${scope}.`);
}
