// `updraft config` and `config get`, which print in the same shapes as `pulumi`.

import { table } from '../../../display/terminal/text.ts';
import { sortedEntries } from '../../../display/text.ts';
import { parseExactJson, toExactJson } from '../../../encoding/exact-json.ts';
import type { YamlNode } from '../../../languages/project/nodes.ts';
import { Problems } from '../../../languages/project/places.ts';
import { readProjectFile } from '../../../languages/project/project.ts';
import { configValueOf } from '../../../languages/project/stack-file.ts';
import { ciphertextsIn, configAt, isNull, parseAddress } from '../../../languages/project/trees.ts';
import { type Config, type ConfigValue, fullConfigKey, plainToJson, shortConfigKey } from '../../../model/config.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName } from '../../../model/names.ts';
import { mapValues, own } from '../../../model/values.ts';
import { MASK } from '../../../secrets/secret-texts.ts';
import type { CliContext } from '../../context.ts';
import { type OpenStackFile, openStackFile } from '../../stack-file/read.ts';
import { openSecrets } from '../../stack-file/secrets.ts';

export interface ShowOptions {
  configFile?: string;
  path?: boolean;
  json?: boolean;
  showSecrets?: boolean;
}

/** The decrypted secrets, by ciphertext. Undefined if secrets are to be masked. */
type Opened = Map<string, string> | undefined;

function dataOf(value: ConfigValue, opened: Opened): unknown {
  if (value.kind === 'secure') return opened?.get(value.ciphertext) ?? MASK;
  if (value.kind === 'list') return value.items.map((item) => dataOf(item, opened));
  if (value.kind === 'map') return mapValues(value.entries, (child) => dataOf(child, opened));
  return value.kind === 'plain' ? parseExactJson(plainToJson(value.text)) : value.text;
}

function textOf(value: ConfigValue, opened: Opened): string {
  if (value.kind === 'plain') return value.text;
  const data = dataOf(value, opened);
  return typeof data === 'string' ? data : toExactJson(data);
}

function jsonOf(value: ConfigValue, opened: Opened): object {
  const secret = ciphertextsIn(value).length > 0;
  if (secret && !opened) return { secret };
  const isObject = value.kind === 'list' || value.kind === 'map';
  return { value: textOf(value, opened), ...(isObject ? { objectValue: dataOf(value, opened) } : {}), secret };
}

/** The values and defaults in the project file, which apply to keys that the stack file does not set. */
async function projectConfig(context: CliContext): Promise<Config> {
  const { project, root } = readProjectFile((await context.project()).files);
  const declared = root.entries.get('config')?.value;
  if (declared?.kind !== 'map') return {};
  const entries = [...declared.entries].flatMap(([name, { value: node }]) => {
    const field = (key: string): YamlNode | undefined =>
      node.kind === 'map' ? node.entries.get(key)?.value : undefined;
    const [key, secret] = [fullConfigKey(name, project.name), field('secret')];
    const given = node.kind === 'map' ? (field('value') ?? field('default')) : node;
    const isSecret = secret !== undefined && !(secret.kind === 'scalar' && /^false$/i.test(secret.text));
    const value = given && !isSecret ? configValueOf(given, new Problems()) : undefined;
    return key && value && !isNull(value) ? [[key, value] as const] : [];
  });
  return Object.fromEntries(entries);
}

async function reveal(
  context: CliContext,
  { stack, file }: OpenStackFile,
  config: Config,
  options: ShowOptions,
): Promise<Opened> {
  return options.showSecrets ? openSecrets(context, stack, file, config) : undefined;
}

export async function listConfig(context: CliContext, options: ShowOptions): Promise<void> {
  const open = await openStackFile(context, options.configFile);
  const all = { ...(await projectConfig(context)), ...open.file.config };
  const opened = await reveal(context, open, all, options);
  const entries = sortedEntries(all);
  if (options.json) {
    context.output.printJson(Object.fromEntries(entries.map(([key, value]) => [key, jsonOf(value, opened)])));
    return;
  }
  const rows = entries.map(([key, value]) => [shortConfigKey(key, open.stack.project), textOf(value, opened)]);
  context.output.printRendered(table([['KEY', 'VALUE'], ...rows]));
}

export async function getConfig(context: CliContext, key: string, options: ShowOptions): Promise<void> {
  const address = parseAddress(key, (await context.project()).project.name, options.path === true);
  const open = await openStackFile(context, options.configFile);
  const whole = own(open.file.config, address.key) ?? own(await projectConfig(context), address.key);
  const value = configAt(whole, address.path);
  if (!value) {
    const hint =
      !options.path && /[.[]/.test(key) ? 'To look inside a value, pass --path.' : '`updraft config` lists the keys.';
    throw new UserError(`${key} is not set for stack ${formatStackName(open.stack)}`, hint);
  }
  const opened = await reveal(context, open, { [address.key]: value }, options);
  const { output } = context;
  if (options.json) return output.printJson(jsonOf(value, opened));
  // This fails rather than print the mask, which a script would mistake for the value.
  if (!opened && ciphertextsIn(value).length > 0)
    throw new UserError(`${key} is a secret`, 'Pass --show-secrets to print it.');
  output.printValue(textOf(value, opened));
}
