// Gives out the presigned URLs by which whole states, bundles and plugins go to and from the bucket.
import type { transferRoutes, UploadRequest } from '../../contract/transfers.ts';
import { MAX_BUNDLE_UPLOAD_BYTES, MAX_IMPORT_BYTES, MAX_PLUGIN_UPLOAD_BYTES } from '../../model/limits.ts';
import { FOLDERS } from '../../model/topology.ts';
import { prepareExport } from '../../runs/export.ts';
import { toConfigSecret } from '../../stacks/operations/import-secrets.ts';
import { stackCipher } from '../../stacks/stack.ts';
import type { Store } from '../../store/store.ts';
import { UploadStore } from '../../store/uploads.ts';
import { type Answers, stackOf } from '../call.ts';
import { HttpError } from '../errors.ts';
import { originOf } from '../requests.ts';

const UPLOAD_KINDS = {
  bundle: { folder: FOLDERS.bundles, maxBytes: MAX_BUNDLE_UPLOAD_BYTES },
  plugin: { folder: FOLDERS.plugins, maxBytes: MAX_PLUGIN_UPLOAD_BYTES },
};

export const transferAnswers: Answers<typeof transferRoutes> = {
  async exportState(call) {
    const { committed, stored, version } = call.query();
    const serviceUrl = stored ? undefined : originOf(call.event);
    return prepareExport(call.store, await stackOf(call), { serviceUrl, committedOnly: committed, version });
  },

  async offerImport(call) {
    const content = call.body();
    if (content.bytes > MAX_IMPORT_BYTES)
      throw new HttpError(413, `The state has ${content.bytes} bytes, and the limit is ${MAX_IMPORT_BYTES}.`);
    const put = await call.store.checkpoints.uploadUrl((await stackOf(call)).id, content);
    return { present: put === undefined, put };
  },

  async copySecretToConfig(call) {
    const { ciphertext } = call.body();
    return toConfigSecret(ciphertext, await stackCipher(call.store, await stackOf(call)));
  },

  /** The URL accepts only the described content, and may overwrite only an object that clean-up is about to erase. */
  async offerUpload({ store, body }) {
    const { kind, id, content } = body();
    const { folder, maxBytes } = UPLOAD_KINDS[kind];
    if (content && content.bytes > maxBytes) {
      throw new HttpError(413, `The ${kind} has ${content.bytes} bytes, and the limit is ${maxBytes}.`);
    }
    // Only a bundle's id is checked here. A plugin's id is the hash of what its archive holds, which a worker checks.
    if (content && kind === 'bundle' && content.sha256 !== id) {
      throw new HttpError(400, "A bundle's id must be the SHA-256 of its content.");
    }
    const state = await store.open(UploadStore).hold(folder + id, Date.now());
    const present = state === 'present';
    if (present || !content) return { present };
    return { present, put: await store.open(UploadStore).uploadUrl(folder + id, content, state === 'condemned') };
  },
};

/** Once this has answered true, clean-up leaves the bundle or plugin alone for a day. */
export async function isUploaded(store: Store, kind: UploadRequest['kind'], id: string): Promise<boolean> {
  return (await store.open(UploadStore).hold(UPLOAD_KINDS[kind].folder + id, Date.now())) === 'present';
}
