// `updraft config` and `config get`, which print in the same shapes as `pulumi`.

import { table } from '../../../display/terminal/text.ts';
import { sortedEntries } from '../../../display/text.ts';
import { parseExactJson, toExactJson } from '../../../encoding/exact-json.ts';
import { ciphertextsIn, configAt, parseAddress } from '../../../languages/project/trees.ts';
import { type ConfigValue, plainToJson, shortConfigKey } from '../../../model/config.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { mapValues, own } from '../../../model/values.ts';
import { MASK } from '../../../secrets/secret-texts.ts';
import type { CliContext } from '../../context.ts';
import { configView, type Entry } from './view.ts';

export interface ShowOptions {
  configFile?: string;
  scope?: string;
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

/** Gives the fields that `--json` adds to Pulumi's for a value that is in no file. */
const originOf = ({ scope, held }: Entry): object => ({ scope, held });

export async function listConfig(context: CliContext, options: ShowOptions): Promise<void> {
  const view = await configView(context, options);
  const entries = sortedEntries(view.entries);
  const opened = options.showSecrets ? await view.reveal(view.entries) : undefined;
  if (options.json) {
    const shown = entries.map(([key, each]) => [key, { ...jsonOf(each.value, opened), ...originOf(each) }]);
    return context.output.printJson(Object.fromEntries(shown));
  }
  const rows = entries.map(([key, { value, from }]) => [
    shortConfigKey(key, view.project),
    textOf(value, opened),
    from,
  ]);
  const columns = entries.some(([, { scope, held }]) => scope ?? held) ? 3 : 2;
  context.output.printRendered(table([['KEY', 'VALUE', 'FROM'], ...rows].map((row) => row.slice(0, columns))));
}

export async function getConfig(context: CliContext, key: string, options: ShowOptions): Promise<void> {
  const view = await configView(context, options);
  const address = parseAddress(key, view.project, options.path === true);
  const entry = own(view.entries, address.key);
  const value = configAt(entry?.value, address.path);
  if (!entry || !value) {
    const hint =
      !options.path && /[.[]/.test(key) ? 'To look inside a value, pass --path.' : '`updraft config` lists the keys.';
    throw new UserError(`${key} is not set for ${view.owner}`, hint);
  }
  const opened = options.showSecrets ? await view.reveal({ [address.key]: { ...entry, value } }) : undefined;
  const { output } = context;
  if (options.json) return output.printJson({ ...jsonOf(value, opened), ...originOf(entry) });
  // This fails rather than print the mask, which a script would mistake for the value.
  if (!opened && ciphertextsIn(value).length > 0)
    throw new UserError(`${key} is a secret`, 'Pass --show-secrets to print it.');
  output.printValue(textOf(value, opened));
}
