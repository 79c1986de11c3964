// Puts a plugin into the service's plugin store.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Client } from '../../client/client.ts';
import { localPackageName } from '../../model/names.ts';
import type { Pin } from '../../model/pins.ts';
import { hashContent, packContent, pluginChanged, sizeOf } from '../../plugins/artifact.ts';
import type { Copy } from '../../plugins/supply.ts';
import type { PluginSession } from '../plugins.ts';
import { megabytes } from './watcher.ts';

export async function uploadPlugin(client: Client, session: PluginSession, pin: Pin, copy: Copy): Promise<void> {
  const { content, sha256, where } = copy;
  if (await client.has('plugin', sha256)) return;
  const label = `${localPackageName(pin.package)} ${pin.version} (${megabytes(await sizeOf(content))})`;
  session.watcher.note(`Uploading ${label} to the service's plugin store, which is done once`);
  const file = join(await session.cache.workFolder(), 'plugin.tar.gz');
  await packContent(content, file);
  // A store object is never replaced, so a file that changed while it was packed must not get there.
  const actual = await hashContent(content, session.cache.hash);
  if (actual !== sha256) throw pluginChanged(pin, { where, expected: sha256, actual }, 'Nothing was uploaded.');
  await client.upload('plugin', sha256, { file });
  await rm(file);
}
