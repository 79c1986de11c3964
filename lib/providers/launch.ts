// Chooses the adapter for a plugin's protocol.
import { isTerraformPackage } from '../model/names.ts';
import type { PluginLaunch } from '../model/provider.ts';
import type { PluginProcess } from './plugin.ts';
import { startTerraformPlugin } from './terraform/provider.ts';

export async function startPlugin(launch: PluginLaunch): Promise<PluginProcess> {
  if (isTerraformPackage(launch.pin.package)) return startTerraformPlugin(launch);
  // The import is lazy because only a Pulumi plugin needs a gRPC server, and grpc-js is slow to load.
  return (await import('./pulumi/provider.ts')).startPulumiPlugin(launch);
}
