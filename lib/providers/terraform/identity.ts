// A resource identity is a small object by which a provider knows a resource. It has a schema and a schema version of
// its own. Providers count on getting it back with each call, and fail an update that would end without one.
import { errorDiagnostic } from '../../model/diagnostics.ts';
import { ProviderError } from '../../model/provider.ts';
import { RpcError } from '../process/rpc.ts';
import type { Connection } from './connection.ts';
import type { Exchange } from './exchange.ts';
import { pack, unpack, untypedJson } from './msgpack.ts';
import type { IdentitySchemas, WireObject } from './protocol.ts';
import type { StoredIdentity } from './state.ts';

type Identity = WireObject['identity'];

/** Returns no schemas for a provider that predates resource identities, and so does not implement the call. */
export async function identitySchemasOf(connection: Connection): Promise<IdentitySchemas> {
  try {
    return (await connection.call('identitySchemas', {})).schemas;
  } catch (error) {
    if (error instanceof RpcError) return {};
    throw error;
  }
}

/** Returns a stored identity in the provider's current schema, or undefined if only a read can give it again. */
export async function loadIdentity(exchange: Exchange, stored: StoredIdentity | undefined): Promise<Identity> {
  if (!stored) return undefined;
  const data = { msgpack: Buffer.from(stored.data, 'base64') };
  if (stored.providerVersion === exchange.providerVersion) return { data };
  const { version } = stored;
  const schema = exchange.schema.identity;
  if (version === undefined || !schema) return undefined;
  // The framework refuses to upgrade an identity that is current. But a release may add or drop an attribute without
  // raising the version, so the identity is packed again.
  if (version === schema.version) return { data: pack(schema.type, unpack(schema.type, data)) };
  return upgradeIdentity(exchange, version, untypedJson(data));
}

/** Calls UpgradeResourceIdentity for an identity whose schema version is not the current one. */
export async function upgradeIdentity(exchange: Exchange, version: number, json: Uint8Array): Promise<Identity> {
  const current = exchange.schema.identity?.version ?? 0;
  if (version > current) {
    throw new ProviderError([
      errorDiagnostic(
        `This ${exchange.type} was written by a newer provider than ${exchange.instance.connection.name}`,
        `Its identity has schema version ${version}, and this provider reads up to ${current}. ` +
          'Go back to the newer provider version.',
      ),
    ]);
  }
  return (await exchange.ask('upgradeIdentity', { version, rawIdentity: { json } })).identity;
}

/** Whether the type has identities and this object has none. To a provider, an identity of only nulls is none. */
export function lacksIdentity({ schema }: Exchange, { identity }: WireObject): boolean {
  if (!schema.identity) return false;
  return Object.values(unpack(schema.identity.type, identity?.data ?? null) ?? {}).every((value) => value === null);
}
