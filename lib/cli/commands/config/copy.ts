// `updraft config cp`.
import { plural } from '../../../display/text.ts';
import { parseAddress } from '../../../languages/project/trees.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName } from '../../../model/names.ts';
import type { CliContext } from '../../context.ts';
import { readToCopy, writeCopy } from '../../stack-file/copy.ts';
import { refuseToStartAnew } from '../../stack-file/deployed.ts';
import { openStackFile } from '../../stack-file/read.ts';
import type { ChangeOptions } from './change.ts';

export async function copyConfig(
  context: CliContext,
  key: string | undefined,
  options: ChangeOptions & { dest: string },
): Promise<void> {
  if (options.scope !== undefined)
    throw new UserError('`config cp` copies from one stack to another', 'Leave out --scope.');
  const source = await openStackFile(context, options.configFile);
  const dest = await openStackFile(await context.with({ stack: options.dest }), undefined);
  if (dest.path === source.path)
    throw new UserError(`${source.file.name} cannot be copied onto itself`, 'Name another stack with --dest.');
  await refuseToStartAnew(context, dest);
  const only = key === undefined ? undefined : parseAddress(key, source.stack.project, options.path === true);
  const copied = await readToCopy(context, source, only);
  await writeCopy(context, dest, copied);
  context.output.print(`Copied ${plural(copied.values.length, 'value')} to ${formatStackName(dest.stack)}.`);
}
