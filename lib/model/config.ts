// A stack's config on its way from the stack file to the program. Scalars keep their text, so that the type which the
// program declares can decide what they mean.
import { z } from 'zod';
import { mapOf } from './values.ts';

type ConfigTree<Leaf> =
  | { kind: 'string'; text: string }
  /** An unquoted scalar that YAML would read as a number, a boolean or null. */
  | { kind: 'plain'; text: string }
  | { kind: 'list'; items: ConfigTree<Leaf>[] }
  | { kind: 'map'; entries: Record<string, ConfigTree<Leaf>> }
  | Leaf;

/** A config value as it is sent and stored, with its secrets encrypted under the stack's key. */
export type ConfigValue = ConfigTree<{ kind: 'secure'; ciphertext: string }>;
/** A config value as a program sees it, with its secrets decrypted. */
export type OpenConfigValue = ConfigTree<{ kind: 'secret'; text: string }>;

/** Keys are `namespace:name`. */
export type Config = Record<string, ConfigValue>;
export type OpenConfig = Record<string, OpenConfigValue>;

export const ConfigValueSchema: z.ZodType<ConfigValue> = z.lazy(() =>
  z.discriminatedUnion('kind', [
    z.object({ kind: z.enum(['string', 'plain']), text: z.string() }),
    z.object({ kind: z.literal('secure'), ciphertext: z.string() }),
    z.object({ kind: z.literal('list'), items: z.array(ConfigValueSchema) }),
    z.object({ kind: z.literal('map'), entries: EntriesSchema }),
  ]),
);
const EntriesSchema = mapOf(ConfigValueSchema);
export const ConfigSchema: z.ZodType<Config> = z.record(z.string().regex(/^[^:]+:[^:]+$/), ConfigValueSchema);

export const isNullText = (text: string): boolean => /^(|~|null|Null|NULL)$/.test(text);

/** A plain scalar as JSON. A number that JSON cannot spell as it was written, such as 0x1F, keeps its text as a string. */
export function plainToJson(text: string): string {
  if (isNullText(text)) return 'null';
  if (/^(true|false)$/i.test(text)) return text.toLowerCase();
  return /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/.test(text) ? text : JSON.stringify(text);
}

/** Returns the key as `namespace:name`, or undefined if the text is not a key. A bare name belongs to the project. */
export function fullConfigKey(key: string, project: string): string | undefined {
  const parts = key.split(':');
  if (parts.length === 3 && parts[1] === 'config') parts.splice(1, 1);
  if (parts.length > 2 || parts.includes('')) return undefined;
  return parts.length === 1 ? `${project}:${key}` : parts.join(':');
}

/** The name that a program calls a config key by. */
export function shortConfigKey(key: string, project: string): string {
  return key.startsWith(`${project}:`) ? key.slice(project.length + 1) : key;
}
