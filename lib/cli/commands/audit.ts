// `updraft audit`: lists who changed what, and who was shown a secret.

import type { Command } from 'commander';
import { pagesOf } from '../../client/calls.ts';
import type { Client } from '../../client/client.ts';
import type { RequestTo } from '../../contract/routes.ts';
import { table } from '../../display/terminal/text.ts';
import { timestamp } from '../../display/text.ts';
import { type AuditEntry, MAX_AUDIT_PAGE } from '../../model/access.ts';
import type { CliContext } from '../context.ts';
import { chosenScope, scopeOption } from '../grants.ts';
import { examples, parseTime } from '../options.ts';
import { addPageOptions, type PageFlags, takePage } from '../paging.ts';
import { parseTokenId } from './token.ts';

const DEFAULT_PAGE_SIZE = 50;

interface AuditFlags extends PageFlags {
  scope?: string;
  user?: string;
  action?: string;
  token?: string;
  since?: string;
  until?: string;
  json?: boolean;
}

async function* entriesOf(client: Client, filter: RequestTo<'getAuditLog'>['query']): AsyncIterable<AuditEntry> {
  const pages = pagesOf((after) => client.call('getAuditLog', { query: { limit: MAX_AUDIT_PAGE, ...filter, after } }));
  for await (const { entries } of pages) yield* entries;
}

async function listEntries(context: CliContext, flags: AuditFlags): Promise<void> {
  const { user, action, token, since, until } = flags;
  const filter = { scope: await chosenScope(context, flags), user, action, token, since, until };
  const entries = await takePage(context, entriesOf(await context.client(), filter), flags);
  if (flags.json) return context.output.printJson(entries);
  if (entries.length === 0) return context.output.note('The audit log has no such entries.');
  const rows = entries.map(({ atMs, user, action, target, result, detail }) => [
    timestamp(atMs),
    user,
    action,
    target ?? '',
    result,
    detail ?? '',
  ]);
  context.output.printRendered(table([['WHEN', 'USER', 'ACTION', 'TARGET', 'RESULT', 'DETAIL'], ...rows]));
}

export function registerAudit(program: Command, context: CliContext): void {
  const audit = program
    .command('audit')
    .description('List every change and every reveal of a secret, newest first')
    .addOption(scopeOption('only this org, project or stack; or use --stack'))
    .option('--user <name>', "only this user's")
    .option('--action <name>', 'only this action, like secret.reveal, or this kind, like token')
    .option('--token <id>', 'only what this token did', parseTokenId)
    .option('--since <time>', 'only from this time on, like 7d or 2026-03-01', parseTime)
    .option('--until <time>', 'only before this time', parseTime);
  addPageOptions(audit, DEFAULT_PAGE_SIZE)
    .option('-j, --json', 'print JSON, with the token and address of each')
    .addHelpText('after', examples('updraft audit --stack acme/shop/prod --since 7d', 'updraft audit --action secret'))
    .action((flags: AuditFlags) => listEntries(context, flags));
}
