// Starts a Terraform provider, performs go-plugin's handshake, and connects to the provider's gRPC server.
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../../model/diagnostics.ts';
import type { PluginLaunch } from '../../model/provider.ts';
import { connectRpc } from '../process/rpc.ts';
import { type SpawnedPlugin, spawnPlugin } from '../process/spawn.ts';
import { type CallName, isError, methodsOf, type Protocol, type Reply, type SchemaReply } from './protocol.ts';

const MAGIC_COOKIE = 'd602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2';
const HANDSHAKE = /^1\|([56])\|(unix|tcp)\|([^|]+)\|grpc(?:\||$)/;
/** The whole path of a Unix socket must fit in about a hundred bytes. */
const MAX_TEMP_PATH_BYTES = 60;
/**
 * With Go's default settings, a small provider spends a quarter of its time collecting its tiny heap. A big provider
 * keeps the defaults, because it has no memory to spare.
 */
const ROOMY_HEAP = { GOGC: '400', GOMEMLIMIT: '512MiB' };
const SMALL_PROVIDER_BYTES = 64 * 2 ** 20;

export interface Connection {
  /** How messages name the provider. */
  name: string;
  plugin: SpawnedPlugin;
  call<Call extends CallName>(call: Call, request: object): Promise<Reply<Call>>;
}

export async function connect(launch: PluginLaunch): Promise<Connection> {
  const name = `${launch.pin.source} ${launch.pin.version}`;
  const plugin = await spawnProvider(name, launch);
  const [, protocol, network, address] = HANDSHAKE.exec(plugin.handshake) ?? [];
  if (!address) {
    await plugin.kill();
    throw new UserError(
      `The plugin ${name} does not speak Terraform's plugin protocol 5 or 6`,
      'Check its source and version. A provider made for Terraform 0.11 or older cannot be used.',
    );
  }
  const methods = methodsOf(Number(protocol) as Protocol);
  const rpc = connectRpc(plugin, network === 'unix' ? `unix:${address}` : address);
  // After the handshake, go-plugin sends whatever the provider prints down this stream. If nobody read the stream, it
  // would fill up and block the provider.
  rpc.drain('/plugin.GRPCStdio/StreamStdio');
  return { name, plugin, call: (call, request) => rpc.call(methods[call], request) };
}

/** Asks the provider for its whole schema. */
export async function requestSchema(connection: Connection): Promise<SchemaReply> {
  const reply = await connection.call('schema', {});
  const error = reply.diagnostics?.find(isError);
  if (error) throw new UserError(`The provider ${connection.name} gave no schema: ${error.summary}`, error.detail);
  return reply;
}

async function spawnProvider(name: string, launch: PluginLaunch): Promise<SpawnedPlugin> {
  // The socket has no TLS, so it lives in a folder that only this user can enter.
  const parent = Buffer.byteLength(tmpdir()) <= MAX_TEMP_PATH_BYTES ? tmpdir() : '/tmp';
  const scratch = await mkdtemp(join(parent, 'updraft-'));
  const type = launch.pin.source.slice(launch.pin.source.lastIndexOf('/') + 1);
  const { size } = await stat(launch.command).catch(() => ({ size: 0 }));
  const environment = {
    ...(size < SMALL_PROVIDER_BYTES && ROOMY_HEAP),
    ...launch.environment,
    TF_PLUGIN_MAGIC_COOKIE: MAGIC_COOKIE,
    PLUGIN_PROTOCOL_VERSIONS: '6,5',
    PLUGIN_UNIX_SOCKET_DIR: scratch,
    // Nobody reads these logs, and writing them costs more than most calls do.
    TF_LOG_SDK: 'off',
    TF_LOG_SDK_PROTO: 'off',
    TF_LOG_SDK_FRAMEWORK: 'off',
    [`TF_LOG_PROVIDER_${type.toUpperCase().replaceAll('-', '_')}`]: 'off',
  };
  try {
    return await spawnPlugin({ ...launch, name, environment, scratch });
  } catch (error) {
    await rm(scratch, { recursive: true, force: true });
    throw error;
  }
}
