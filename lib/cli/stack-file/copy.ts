// Copies config from one stack's file to another's. Each secret is opened, and sealed again for the other stack.

import { WORKSPACE_KEY } from '../../languages/hcl/inputs/config.ts';
import { editedBytes, rewriteFile } from '../../languages/project/edit.ts';
import { type Address, configAt, describePath, mapSecrets } from '../../languages/project/trees.ts';
import type { ConfigValue } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import { own } from '../../model/values.ts';
import type { CliContext } from '../context.ts';
import { refuseToStartAnew } from './deployed.ts';
import type { OpenStackFile } from './read.ts';
import { cipherOf, openSecrets } from './secrets.ts';

export interface CopiedConfig {
  values: [Address, ConfigValue][];
  /** From each ciphertext in the values to its text. */
  secrets: Map<string, string>;
}

/** Without an address, this reads all but the workspace's name, which tells an HCL stack's resources from a copy's. */
export async function readToCopy(context: CliContext, source: OpenStackFile, only?: Address): Promise<CopiedConfig> {
  await refuseToStartAnew(context, source);
  const { stack, file } = source;
  const keys = Object.keys(file.config).filter((key) => key !== WORKSPACE_KEY);
  const values = (only ? [only] : keys.map((key) => ({ key, path: [] }))).map((address): [Address, ConfigValue] => {
    const value = configAt(own(file.config, address.key), address.path);
    if (value) return [address, value];
    throw new UserError(`${describePath([address.key, ...address.path])} is not set in ${file.name}`);
  });
  const config = Object.fromEntries(values.map(([{ key }, value]) => [key, value]));
  return { values, secrets: await openSecrets(context, stack, file, config) };
}

/** The file is written once, with all of the values or none. Its other keys and its comments stay. */
export async function writeCopy(
  context: CliContext,
  { stack, path, file }: OpenStackFile,
  { values, secrets }: CopiedConfig,
): Promise<void> {
  if (values.length === 0) return;
  const sealed = new Map<string, string>();
  if (secrets.size > 0) {
    const cipher = await cipherOf(context, stack, file);
    for (const [old, text] of secrets) sealed.set(old, await cipher.encrypt(text));
  }
  const reseal = (old: string): ConfigValue => ({ kind: 'secure', ciphertext: sealed.get(old) ?? old });
  await rewriteFile(path, (before) =>
    values.reduce(
      (bytes, [address, value]) => editedBytes(path, bytes, stack.project, address, mapSecrets(value, reseal)),
      before,
    ),
  );
}
