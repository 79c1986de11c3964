// `updraft console`: opens the web console, signed in. The link ends up in a browser's arguments and history, so it
// holds a short-lived code that works once, and never the token.

import { CODE_FRAGMENT, CONSOLE_PATH, runPage, stackPage } from '../../../contract/links.ts';
import { messageOf } from '../../../model/diagnostics.ts';
import type { CliContext } from '../../context.ts';
import { findRun } from '../../run/follow.ts';

async function choosePage(context: CliContext, runId: string | undefined): Promise<string> {
  if (runId !== undefined) return runPage((await findRun(context, runId)).id);
  const isNamed =
    context.options.stack !== undefined || ((await context.findProject()) && (await context.selectedStack()));
  return isNamed ? stackPage((await (await context.client()).stack(await context.stack())).name) : CONSOLE_PATH;
}

export async function openConsole(
  context: CliContext,
  runId: string | undefined,
  flags: { open: boolean },
): Promise<void> {
  const [page, client] = [await choosePage(context, runId), await context.client()];
  const { code } = await client.call('createSignInCode', {});
  const link = client.url + page + CODE_FRAGMENT + code;
  const opens = flags.open && context.interactive;
  const lead = opens ? 'Opening your browser. If none appears, use this link' : 'Open this link';
  context.output.note(`${lead}, which signs in as ${client.info.user} once, within two minutes:`);
  context.output.print(link);
  if (!opens) return;
  const { default: open } = await import('open');
  await open(link).catch((error) => context.output.warn('Could not start a browser', messageOf(error)));
}
