// Config as the pulumi CLI sends and reads it: each value is one string, which for a map or a list is JSON.
import { z } from 'zod';
import { parseExactJson } from '../../../encoding/exact-json.ts';
import { type Config, type ConfigValue, plainToJson } from '../../../model/config.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { MAX_CONFIG_DEPTH } from '../../../model/limits.ts';
import { isBigNumber, mapValues } from '../../../model/values.ts';

export const PulumiValueSchema = z.object({
  string: z.string(),
  /** The string is a ciphertext, or with `object`, holds one somewhere as `{"secure": ...}`. */
  secret: z.boolean().default(false),
  object: z.boolean().default(false),
});
type PulumiValue = z.infer<typeof PulumiValueSchema>;

const SecureSchema = z.strictObject({ secure: z.string() });

function fromJson(json: unknown, depth: number): ConfigValue {
  if (depth > MAX_CONFIG_DEPTH) throw new RangeError();
  if (typeof json === 'string') return { kind: 'string', text: json };
  if (isBigNumber(json)) return { kind: 'plain', text: json.digits };
  if (typeof json !== 'object' || json === null) return { kind: 'plain', text: String(json) };
  if (Array.isArray(json)) return { kind: 'list', items: json.map((item) => fromJson(item, depth + 1)) };
  const secure = SecureSchema.safeParse(json).data?.secure;
  if (secure !== undefined) return { kind: 'secure', ciphertext: secure };
  return { kind: 'map', entries: mapValues(json as Record<string, unknown>, (child) => fromJson(child, depth + 1)) };
}

/** Ciphertexts stay as they are, whichever secrets provider made them. */
export function fromPulumiConfig(config: Record<string, PulumiValue>): Config {
  return mapValues(config, ({ string, secret, object }, key): ConfigValue => {
    if (!object) return secret ? { kind: 'secure', ciphertext: string } : { kind: 'string', text: string };
    try {
      return fromJson(parseExactJson(string), 0);
    } catch {
      throw new UserError(`The config value ${key} is not JSON nested at most ${MAX_CONFIG_DEPTH} levels deep`);
    }
  });
}

function toJson(value: ConfigValue, onSecret: () => void): string {
  switch (value.kind) {
    case 'list':
      return `[${value.items.map((item) => toJson(item, onSecret))}]`;
    case 'map':
      return `{${Object.entries(value.entries).map(([key, child]) => `${JSON.stringify(key)}:${toJson(child, onSecret)}`)}}`;
    case 'secure':
      onSecret();
      return JSON.stringify({ secure: value.ciphertext });
    default:
      return value.kind === 'plain' ? plainToJson(value.text) : JSON.stringify(value.text);
  }
}

export function toPulumiConfig(config: Config): Record<string, PulumiValue> {
  return mapValues(config, (value) => {
    if (value.kind === 'secure') return { string: value.ciphertext, secret: true, object: false };
    if ('text' in value) return { string: value.text, secret: false, object: false };
    let secret = false;
    const string = toJson(value, () => {
      secret = true;
    });
    return { string, secret, object: true };
  });
}
