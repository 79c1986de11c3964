// `stack history` and `stack graph`.

import { resolve } from 'node:path';
import type { Client } from '../../../client/client.ts';
import { type HistoryPage, MAX_HISTORY_PAGE } from '../../../contract/history.ts';
import { saveFile } from '../../../disk/files.ts';
import { type GraphOptions, renderGraph } from '../../../display/terminal/graph.ts';
import { historyJson, renderHistory, type Update } from '../../../display/terminal/history.ts';
import { formatStackName, type StackName } from '../../../model/names.ts';
import { describeErased } from '../../../model/retention.ts';
import type { CliContext } from '../../context.ts';
import type { PageFlags } from '../../paging.ts';
import { fetchDeployment } from '../../stacks.ts';

export type GraphFlags = Omit<GraphOptions, 'format'> & Partial<GraphOptions>;

export async function fetchHistory(
  client: Client,
  stack: StackName,
  { page, pageSize }: PageFlags,
): Promise<{ updates: Update[]; more: boolean; oldestVersion?: number }> {
  const wanted = pageSize || Number.POSITIVE_INFINITY;
  const updates: Update[] = [];
  for (let start: { skip: number } | { after: string } = { skip: (page - 1) * pageSize }; ; ) {
    const limit = Math.min(MAX_HISTORY_PAGE, wanted - updates.length);
    const {
      updates: some,
      next,
      oldestVersion,
    }: HistoryPage = await client.call('getHistory', { stack, query: { ...start, limit } });
    if (updates.push(...some) >= wanted || next === undefined)
      return { updates, more: next !== undefined, oldestVersion };
    start = { after: next };
  }
}

export async function showHistory(context: CliContext, flags: PageFlags & { json?: boolean }): Promise<void> {
  const { output } = context;
  const [client, stack] = [await context.client(), await context.stack()];
  await client.stack(stack);
  const { updates, more, oldestVersion } = await fetchHistory(client, stack, flags);
  if (flags.json) return output.printJson(updates.map(historyJson));
  const { page } = flags;
  if (updates.length === 0)
    output.note(page > 1 ? `There is no page ${page}.` : `${formatStackName(stack)} has no history yet.`);
  output.printRendered(renderHistory(updates, stack, output.paint));
  if (more) output.note(`This is page ${page}. There is more on --page ${page + 1}.`);
  else if (oldestVersion) output.note(describeErased(oldestVersion));
}

export async function showGraph(context: CliContext, file: string | undefined, flags: GraphFlags): Promise<void> {
  const [client, stack] = [await context.client(), await context.stack()];
  await client.stack(stack);
  const { resources } = await fetchDeployment(client, stack, 'committed');
  const { format = /\.(mmd|mermaid)$/i.test(file ?? '') ? 'mermaid' : 'dot' } = flags;
  const lines = renderGraph(resources, { ...flags, format });
  if (file === undefined || file === '-') return context.output.printRendered(lines);
  saveFile(resolve(context.cwd, file), `${lines.join('\n')}\n`);
  context.output.print(`Wrote the graph of ${formatStackName(stack)} to ${file}.`);
}
