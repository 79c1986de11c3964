// `updraft env`: the environment variables that a stack's plugins get, its own or shared. The service stores them
// encrypted.

import { type Command, Option } from 'commander';
import type { AnswerFrom, RequestTo } from '../../contract/routes.ts';
import { table } from '../../display/terminal/text.ts';
import { UserError } from '../../model/diagnostics.ts';
import { VariableNameSchema } from '../../model/stacks.ts';
import type { CliContext } from '../context.ts';
import { examples } from '../options.ts';
import { SCOPE, sharedScope, warnIfUnused } from '../shared-scope.ts';

interface ShowOptions {
  scope?: string;
  json?: boolean;
}

function checkName(name: string): void {
  if (VariableNameSchema.safeParse(name).success) return;
  // The user probably wrote NAME=VALUE. The error does not quote it, because the value may be a secret.
  if (name.includes('=')) throw new UserError('A name cannot hold "="', 'Write the name, a space, then the value.');
  throw new UserError(
    `${JSON.stringify(name)} is not a variable name`,
    'Use up to 128 letters, digits or "_", not starting with a digit.',
  );
}

type Variable = AnswerFrom<'listVariables'>['variables'][number];

/** A stack, or else an org or a project. A stack's list has the variables that it inherits too, each with its scope. */
interface Owner {
  scope?: string;
  list(): Promise<{ variables: Variable[] }>;
  set(name: string, body: RequestTo<'setVariable'>['body']): Promise<unknown>;
  remove(name: string): Promise<unknown>;
}

async function ownerOf(context: CliContext, options: { scope?: string }): Promise<Owner> {
  const scope = sharedScope(context, options);
  const client = await context.client();
  if (scope !== undefined) {
    const query = { scope };
    return {
      scope,
      list: () => client.call('listSharedVariables', { query }),
      set: (name, body) => client.call('setSharedVariable', { query, name, body }),
      remove: (name) => client.call('removeSharedVariable', { query, name }),
    };
  }
  const { name: stack } = await client.stack(await context.stack());
  return {
    list: () => client.call('listVariables', { stack }),
    set: (name, body) => client.call('setVariable', { stack, name, body }),
    remove: (name) => client.call('removeVariable', { stack, name }),
  };
}

const variableOf = async (owner: Owner, name: string): Promise<Variable | undefined> =>
  (await owner.list()).variables.find((each) => each.name === name);

async function setVariable(
  context: CliContext,
  name: string,
  given: string | undefined,
  { secret = false, plaintext = false, previews = false, ...options },
): Promise<void> {
  checkName(name);
  if (previews && !secret)
    throw new UserError('--previews needs --secret', 'Previews get every plain variable anyway.');
  const owner = await ownerOf(context, options);
  const { readValue, refuseLikelySecret, refuseMask } = await import('../input.ts');
  const value = given ?? (await readValue(context, name));
  if (!plaintext) refuseMask(name, value);
  const old = await variableOf(owner, name);
  if (!secret && !plaintext) refuseLikelySecret({ label: name, name, text: value, wasSecret: old?.secret === true });
  await owner.set(name, { value, secret, previews: previews || undefined });
  if (owner.scope !== undefined) await warnIfUnused(context, owner.scope, 'value');
  if (old?.previews && secret && !previews)
    context.output.note(`${name} is no longer marked for previews. To keep the mark, set it again with --previews.`);
}

async function removeVariable(context: CliContext, name: string, options: { scope?: string }): Promise<void> {
  checkName(name);
  const owner = await ownerOf(context, options);
  const old = await variableOf(owner, name);
  if (!old) return context.output.note(`${name} is not set.`);
  if (old.scope !== undefined) {
    throw new UserError(
      `${name} is not the stack's own: ${old.scope} shares it`,
      `To take it from every stack there, pass --scope ${old.scope}. To override it here, use \`updraft env set\`.`,
    );
  }
  await owner.remove(name);
  const shared = await variableOf(owner, name);
  if (shared) context.output.note(`${name} now comes from ${shared.scope}.`);
}

async function getVariable(context: CliContext, name: string, options: ShowOptions): Promise<void> {
  checkName(name);
  const variable = await variableOf(await ownerOf(context, options), name);
  if (!variable) throw new UserError(`${name} is not set`, '`updraft env ls` lists the variables.');
  if (options.json) return context.output.printJson(variable);
  if (variable.value === undefined) throw new UserError(`${name} is a secret variable, which cannot be read back`);
  context.output.printValue(variable.value);
}

async function listVariables(context: CliContext, options: ShowOptions): Promise<void> {
  const { variables } = await (await ownerOf(context, options)).list();
  if (options.json) return context.output.printJson(variables);
  const rows = variables.map(({ name, value, previews, scope = 'this stack' }) => [
    name,
    value ?? (previews ? '[secret] (previews too)' : '[secret]'),
    scope,
  ]);
  const columns = variables.some(({ scope }) => scope !== undefined) ? 3 : 2;
  context.output.printRendered(table([['NAME', 'VALUE', 'FROM'], ...rows].map((row) => row.slice(0, columns))));
}

export function registerEnv(program: Command, context: CliContext): void {
  const env = program
    .command('env')
    .description("Manage the environment variables of a stack's plugins")
    .addHelpText('after', examples('updraft env set --secret CLOUDFLARE_API_TOKEN', 'updraft env ls'));
  env
    .command('set <name> [value]')
    .description('Set a variable; with no value given, read it from standard input')
    .option(...SCOPE)
    .option('--secret', 'never show the value again')
    .option('--previews', 'give this secret to previews too, and so to whoever may only preview')
    .addOption(
      new Option('--plaintext', 'let `env ls` show the value, even if it looks like a secret').conflicts('secret'),
    )
    .addHelpText(
      'after',
      examples(
        'updraft env set AWS_REGION eu-west-1',
        'updraft env set --secret GITHUB_TOKEN < token.txt',
        'updraft env set --secret --previews READ_ONLY_TOKEN',
        'updraft env set --scope acme --secret CLOUDFLARE_API_TOKEN',
      ),
    )
    .action((name, value, options) => setVariable(context, name, value, options));
  env
    .command('get <name>')
    .description('Print a variable that is not secret')
    .option(...SCOPE)
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft env get AWS_REGION'))
    .action((name, options) => getVariable(context, name, options));
  env
    .command('rm <name>')
    .description('Remove a variable')
    .option(...SCOPE)
    .addHelpText('after', examples('updraft env rm GITHUB_TOKEN'))
    .action((name, options) => removeVariable(context, name, options));
  env
    .command('ls')
    .description('List the variables, and where each comes from')
    .option(...SCOPE)
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft env ls --stack prod', 'updraft env ls --scope acme'))
    .action((options) => listVariables(context, options));
}
