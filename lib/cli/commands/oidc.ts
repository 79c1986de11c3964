// `updraft oidc`: the trust rules under which CI logs in with no stored secret.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { table } from '../../display/terminal/text.ts';
import { duration } from '../../display/text.ts';
import { type Claim, encloses, MAX_CI_TOKEN_SECONDS } from '../../model/access.ts';
import { UserError } from '../../model/diagnostics.ts';
import { NAME_RULE, NameSchema } from '../../model/names.ts';
import type { CliContext } from '../context.ts';
import {
  addGrantOptions,
  chosenScope,
  expiryWords,
  GRANT_HEADINGS,
  type GrantFlags,
  grantCells,
  grantWords,
  lifetime,
  parseUser,
  scopeOption,
} from '../grants.ts';
import { examples } from '../options.ts';
import { addPageOptions, type PageFlags, takePage } from '../paging.ts';

const KNOWN_ISSUERS = new Map([
  ['github', 'https://token.actions.githubusercontent.com'],
  ['gitlab', 'https://gitlab.com'],
]);

type AddFlags = GrantFlags & {
  issuer: string;
  audience?: string;
  claim?: Claim[];
  actor?: Record<string, string>;
  actorClaim?: string;
  lifetime?: number;
  json?: boolean;
};
type ListFlags = PageFlags & { scope?: string; json?: boolean };

function parseClaim(text: string, earlier: Claim[] = []): Claim[] {
  const [, name, pattern] = /^([^=\s]+)=(.+)$/.exec(text) ?? [];
  if (!name || !pattern) throw new InvalidArgumentError('Expected NAME=PATTERN, like repository=acme/shop.');
  if (earlier.every((claim) => claim.name !== name)) return [...earlier, { name, pattern }];
  throw new InvalidArgumentError(`Every claim must match, so ${name} may be given once. Add a rule for each value.`);
}

function parseActor(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, actor, user] = /^([^=\s]+)=(.+)$/.exec(text) ?? [];
  if (!actor || !user) throw new InvalidArgumentError('Expected LOGIN=USER, like octo-ana=ana.');
  return { ...earlier, [actor]: parseUser(user) };
}

function checkRuleName(name: string): void {
  if (NameSchema.safeParse(name).success) return;
  throw new UserError(`${JSON.stringify(name)} cannot name a rule`, `Use ${NAME_RULE}.`);
}

async function addRule(context: CliContext, name: string, flags: AddFlags): Promise<void> {
  checkRuleName(name);
  const client = await context.client();
  const { role, secrets, user, audience = client.url, claim: claims = [], lifetime: lifetimeSeconds } = flags;
  const [issuer, scope] = [KNOWN_ISSUERS.get(flags.issuer) ?? flags.issuer, await chosenScope(context, flags)];
  const body = {
    issuer,
    audience,
    claims,
    role,
    scope,
    secrets,
    user,
    lifetimeSeconds,
    actors: flags.actor,
    actorClaim: flags.actorClaim,
  };
  const rule = await client.call('addTrustRule', { rule: name, body });
  if (flags.json) context.output.printJson(rule);
  else context.output.print(`Added rule ${name}. A job that it matches logs in as ${rule.user}: ${grantWords(rule)}.`);
  if (rule.expiresAtMs === undefined) return;
  context.output.warn(
    `The rule ${expiryWords(rule)}, as your token does`,
    'For a rule that lasts, add it with a token that never expires.',
  );
}

async function listRules(context: CliContext, flags: ListFlags): Promise<void> {
  const [client, scope] = [await context.client(), await chosenScope(context, flags)];
  const all = (await client.call('listTrustRules', {})).rules;
  const rules = await takePage(
    context,
    all.filter((rule) => encloses(scope, rule.scope)),
    flags,
  );
  if (flags.json) return context.output.printJson(rules);
  if (rules.length === 0) return context.output.note('There are no trust rules. Add one with `updraft oidc add`.');
  const rows = rules.map((rule) => [
    rule.name,
    ...grantCells(rule),
    duration(rule.lifetimeSeconds * 1000),
    [`iss=${rule.issuer}`, `aud=${rule.audience}`, ...rule.claims.map((each) => `${each.name}=${each.pattern}`)].join(
      ' ',
    ),
  ]);
  context.output.printRendered(table([['NAME', ...GRANT_HEADINGS, 'LIFETIME', 'CLAIMS'], ...rows]));
}

async function removeRule(context: CliContext, name: string): Promise<void> {
  checkRuleName(name);
  await (await context.client()).call('removeTrustRule', { rule: name });
  context.output.print(`Removed rule ${name}, and revoked the tokens that came by it.`);
}

export function registerOidc(program: Command, context: CliContext): void {
  const example =
    'updraft oidc add shop-main --issuer github --claim repository=acme/shop --claim ref=refs/heads/main --role deploy --scope acme/shop';
  const oidc = program.command('oidc').description('Let CI log in with no stored secret, under trust rules');
  oidc.addHelpText('after', examples(example, 'updraft oidc ls'));

  const add = oidc
    .command('add')
    .description('Give a short-lived token to each job whose ID token matches')
    .argument('<name>', "the rule's name")
    .addOption(new Option('--issuer <url>', 'github, gitlab, or the URL of an OIDC issuer').makeOptionMandatory())
    .option('--claim <name=pattern>', 'a claim that must match, with * for any text (repeatable)', parseClaim)
    .option('--audience <text>', "the ID token's audience (default: the service's URL)");
  addGrantOptions(add)
    .option('--lifetime <time>', 'how long each token lasts (default: 1h)', lifetime(MAX_CI_TOKEN_SECONDS))
    .option('--user <name>', 'whom the jobs act as (default: ci:NAME)', parseUser)
    .option('--actor <login=user>', "a person's user name here, where the issuer has another (repeatable)", parseActor)
    .option('--actor-claim <name>', "the claim that names who started a job (default: GitHub's or GitLab's)")
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples(example))
    .action((name: string, flags: AddFlags) => addRule(context, name, flags));

  addPageOptions(oidc.command('ls').description('List the trust rules that your token could have made'))
    .addOption(scopeOption('only those that reach no further than this'))
    .option('-j, --json', 'print JSON')
    .addHelpText('after', examples('updraft oidc ls'))
    .action((flags: ListFlags) => listRules(context, flags));

  oidc
    .command('rm')
    .description('Remove a trust rule, and revoke its tokens')
    .argument('<name>', "the rule's name")
    .addHelpText('after', examples('updraft oidc rm shop-main'))
    .action((name: string) => removeRule(context, name));
}
