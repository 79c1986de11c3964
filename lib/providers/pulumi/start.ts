// Starts a Pulumi plugin: it is given the address of an Engine service, and prints the port that it listens on.
import { UserError } from '../../model/diagnostics.ts';
import { DYNAMIC_PACKAGE } from '../../model/pins.ts';
import { SecretTexts } from '../../secrets/secret-texts.ts';
import type { PluginLaunch, PluginProcess } from '../plugin.ts';
import { connectRpc } from '../process/rpc.ts';
import { spawnPlugin } from '../process/spawn.ts';
import { Connection } from './connection.ts';
import { LogRouter, serveEngine } from './logs.ts';
import { PulumiProvider } from './provider.ts';

/**
 * The plugin is given the address of an Engine service as its last argument, and prints the port that it listens on.
 */
export async function startPulumiPlugin(launch: PluginLaunch): Promise<PluginProcess> {
  const name = `${launch.pin.package} ${launch.pin.version}`.trim();
  const secrets = new SecretTexts();
  const logs = new LogRouter(secrets);
  const engine = await serveEngine((line) => logs.deliver(line));
  // A dynamic provider is part of the user's program, so what it prints is meant for the user.
  const print = (text: string): void => logs.deliver({ severity: 1, text, urn: '', ephemeral: false });
  const onOutput = launch.pin.package === DYNAMIC_PACKAGE ? print : undefined;
  const args = [...launch.args, engine.address];
  const plugin = await spawnPlugin({ ...launch, name, args, onOutput }).catch((error) => {
    engine.close();
    throw error;
  });
  void plugin.ended.then(() => engine.close());
  const port = /^\d{1,5}$/.test(plugin.handshake) ? Number(plugin.handshake) : 0;
  if (port < 1 || port > 65_535) {
    await plugin.kill();
    throw new UserError(
      `The plugin ${name} did not begin by printing its port`,
      'A Pulumi plugin must write nothing else to standard output first. Have it log to standard error.',
    );
  }
  return new PulumiProvider(
    launch,
    plugin,
    new Connection(name, connectRpc(plugin, `127.0.0.1:${port}`), secrets),
    logs,
  );
}
