// Answers a `describe` step: finds the schemas of the types that a program names, and suggests names for those that the
// plugin lacks.

import { distance } from 'fastest-levenshtein';
import pLimit from 'p-limit';
import { z } from 'zod';
import { UserError } from '../../model/diagnostics.ts';
import { displayType, isTerraformPackage, packageOf } from '../../model/names.ts';
import type { Pin } from '../../model/pins.ts';
import type {
  PackageDescription,
  SchemaEntry,
  TypeKind,
  TypeLookup,
  TypeSchema,
  WantedTypes,
} from '../../model/schemas.ts';
import { nativeSchema } from '../../providers/terraform/described.ts';
import { nativeOf, schemaVersionsOf } from '../../providers/terraform/schemas.ts';
import { labelOf } from './binaries.ts';
import type { StoredSchema } from './schemas.ts';

const PARALLEL_READS = 16;
const SchemalessSchema = z.object({ schemaless: z.literal(true) });
const ComponentsSchema = z.object({ components: z.array(z.string()) });

export async function describeTypes(
  pin: Pin,
  stored: StoredSchema,
  wanted: WantedTypes,
): Promise<Omit<PackageDescription, 'origin'>> {
  const provider = await stored.entry('provider');
  if (!provider) throw new UserError(`The schema of the plugin ${labelOf(pin)} does not describe its provider`);
  const schemaless = SchemalessSchema.safeParse(provider.native).success;
  const schemaOf = (entry: SchemaEntry): TypeSchema =>
    wanted.native ? nativeSchema(entry.schema.token, nativeOf(entry).type) : entry.schema;

  async function lookUp(kind: TypeKind, table: TokenTable, token: string): Promise<TypeLookup> {
    const resolved = table.resolve(token);
    const entry = resolved === undefined ? undefined : await stored.entry(kind, resolved);
    if (entry) return { found: schemaOf(entry) };
    if (!schemaless || packageOf(token) !== pin.package) return { similar: table.similar(token) };
    // A plugin that has no schema is taken to have every type of its own package, with any properties.
    return { found: { token: longForm(token), inputs: {}, outputs: {}, open: true } };
  }

  async function lookUpAll(kind: TypeKind, tokens: string[]): Promise<Record<string, TypeLookup>> {
    const table = new TokenTable(tokens.length > 0 ? stored.tokens(kind) : []);
    const pairs = await pLimit(PARALLEL_READS).map(tokens, async (token) => [token, await lookUp(kind, table, token)]);
    return Object.fromEntries(pairs);
  }

  async function schemaVersions(tokens: string[]): Promise<PackageDescription['schemaVersions']> {
    const entries = await pLimit(PARALLEL_READS).map(tokens, (token) => stored.entry('resource', token));
    return Object.fromEntries(
      entries.flatMap((entry) => (entry ? [[entry.schema.token, schemaVersionsOf(entry)]] : [])),
    );
  }

  const metaType = wanted.native && nativeOf(provider).metaType;
  const components = schemaless ? 'unknown' : ComponentsSchema.safeParse(provider.native).data?.components;
  return {
    provider: schemaOf(provider),
    ...(components && { components }),
    resources: await lookUpAll('resource', wanted.resources),
    functions: await lookUpAll('function', wanted.functions),
    ...(wanted.ephemerals && { ephemerals: await lookUpAll('ephemeral', wanted.ephemerals) }),
    ...(metaType && { providerMeta: nativeSchema(provider.schema.token, metaType) }),
    ...(wanted.stored && { schemaVersions: await schemaVersions(wanted.stored) }),
  };
}

const MAX_SUGGESTIONS = 3;

/**
 * The tokens that a Pulumi type may stand for: as written, `pkg:Name` as `pkg:index:Name`, and `pkg:mod:Name` as
 * `pkg:mod/name:Name`.
 */
function spellings(token: string): string[] {
  const parts = token.split(':');
  if (parts.length < 2 || parts.length > 3) return [token];
  const [packageName, module, name = ''] = parts.length === 2 ? [parts[0], 'index', parts[1]] : parts;
  const file = name.charAt(0).toLowerCase() + name.slice(1);
  return [token, `${packageName}:${module}:${name}`, `${packageName}:${module}/${file}:${name}`];
}

/** The token to record for a plugin that has no schema to ask. */
const longForm = (token: string): string => spellings(token)[1] ?? token;

/** Turns `pkg:mod/name:Name` into `pkg:mod:Name`. The part after the slash only repeats the type's name. */
const shortForm = (token: string): string => displayType(token).replace(/\/[^:]*:/, ':');

/** A plugin's tokens of one kind. It maps a type as a program spells it to the type as the plugin spells it. */
export class TokenTable {
  readonly #exact: Set<string>;
  readonly #caseless: Map<string, string>;
  readonly #tokens: string[];

  constructor(tokens: string[]) {
    this.#tokens = tokens;
    this.#exact = new Set(tokens);
    this.#caseless = new Map(tokens.map((token) => [token.toLowerCase(), token]));
  }

  resolve(wanted: string): string | undefined {
    // Terraform's names have one spelling.
    if (isTerraformPackage(wanted)) return this.#exact.has(wanted) ? wanted : undefined;
    for (const spelling of spellings(wanted)) {
      const found = this.#exact.has(spelling) ? spelling : this.#caseless.get(spelling.toLowerCase());
      if (found) return found;
    }
    return undefined;
  }

  /** The nearest tokens, best first. */
  similar(wanted: string): string[] {
    const comparable = (token: string): string => shortForm(token).replace(':index:', ':').toLowerCase();
    const lastPart = (text: string): string => text.slice(text.lastIndexOf(':') + 1);
    const target = comparable(wanted);
    const reach = Math.max(2, Math.floor(lastPart(target).length / 3));
    return this.#tokens
      .map((token) => {
        const candidate = comparable(token);
        const edits = distance(target, candidate);
        // The right name in the wrong module always counts as near, however different the modules are.
        return { token, edits: lastPart(candidate) === lastPart(target) ? Math.min(edits, reach) : edits };
      })
      .filter(({ edits }) => edits <= reach)
      .sort((a, b) => a.edits - b.edits || a.token.localeCompare(b.token))
      .slice(0, MAX_SUGGESTIONS)
      .map(({ token }) => token);
  }
}
