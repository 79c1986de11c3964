// Answers a program's questions about a plugin's types.
import pLimit from 'p-limit';
import { z } from 'zod';
import { UserError } from '../../model/diagnostics.ts';
import { packageOf } from '../../model/names.ts';
import type { Pin } from '../../model/pins.ts';
import type { PackageDescription, TypeKind, TypeLookup, WantedTypes } from '../../model/schemas.ts';
import { labelOf } from './binaries.ts';
import type { StoredSchema } from './schemas.ts';
import { longForm, TokenTable } from './tokens.ts';

const PARALLEL_READS = 16;
const SchemalessSchema = z.object({ schemaless: z.literal(true) });

export async function describeTypes(
  pin: Pin,
  stored: StoredSchema,
  wanted: WantedTypes,
): Promise<Omit<PackageDescription, 'origin'>> {
  const provider = await stored.entry('provider');
  if (!provider) throw new UserError(`The schema of the plugin ${labelOf(pin)} does not describe its provider`);
  const schemaless = SchemalessSchema.safeParse(provider.native).success;

  async function lookUp(kind: TypeKind, table: TokenTable, token: string): Promise<TypeLookup> {
    const resolved = table.resolve(token);
    const entry = resolved === undefined ? undefined : await stored.entry(kind, resolved);
    if (entry) return { found: entry.schema };
    if (!schemaless || packageOf(token) !== pin.package) return { similar: table.similar(token) };
    return { found: { token: longForm(token), inputs: {}, outputs: {}, open: true } };
  }

  async function lookUpAll(kind: TypeKind, tokens: string[]): Promise<Record<string, TypeLookup>> {
    const table = new TokenTable(tokens.length > 0 ? stored.tokens(kind) : []);
    const pairs = await pLimit(PARALLEL_READS).map(tokens, async (token) => [token, await lookUp(kind, table, token)]);
    return Object.fromEntries(pairs);
  }

  return {
    provider: provider.schema,
    resources: await lookUpAll('resource', wanted.resources),
    functions: await lookUpAll('function', wanted.functions),
  };
}
