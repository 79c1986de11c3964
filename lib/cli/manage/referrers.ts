// The warning that other stacks refer to a name that is going away.

import { stackPath } from '../../client/api.ts';
import type { Client } from '../../client/client.ts';
import { ReferrersSchema } from '../../contract/stack-api.ts';
import { plural } from '../../display/terminal/text.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import { formatStackName, type StackName } from '../../model/names.ts';

export async function referrerWarnings(client: Client, stack: StackName, advice: string): Promise<Diagnostic[]> {
  const { stacks, hidden, unchecked } = await client.get(`${stackPath(stack)}/referrers`, ReferrersSchema);
  const lines = [
    ...stacks.map(formatStackName),
    ...(hidden > 0 ? [`${plural(hidden, 'stack')} that this token cannot see`] : []),
    ...(unchecked > 0 ? [`perhaps some of ${plural(unchecked, 'stack')} that could not be checked`] : []),
  ];
  if (lines.length === 0) return [];
  const summary = `Other stacks ${stacks.length + hidden > 0 ? 'refer' : 'may refer'} to ${formatStackName(stack)}`;
  return [{ severity: 'warning', summary, detail: [advice, ...lines].join('\n  ') }];
}
