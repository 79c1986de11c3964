// Bundles and plugins go straight to S3, by a presigned URL that is good for one content. It overwrites only what
// clean-up is about to erase.
import { type UploadAnswer, UploadAnswerSchema, type UploadRequest, UploadRequestSchema } from '../../contract/api.ts';
import { MAX_BUNDLE_UPLOAD_BYTES, MAX_PLUGIN_UPLOAD_BYTES } from '../../model/limits.ts';
import { FOLDERS } from '../../model/topology.ts';
import type { Store } from '../../store/store.ts';
import { UploadStore } from '../../store/uploads.ts';
import { HttpError } from '../errors.ts';
import { type Route, route, type WithBody } from '../route.ts';

const KINDS = {
  bundle: { folder: FOLDERS.bundles, maxBytes: MAX_BUNDLE_UPLOAD_BYTES },
  plugin: { folder: FOLDERS.plugins, maxBytes: MAX_PLUGIN_UPLOAD_BYTES },
};

/** After a yes, clean-up leaves it for a day. */
export async function isUploaded(store: Store, kind: UploadRequest['kind'], id: string): Promise<boolean> {
  return (await new UploadStore(store.aws).hold(KINDS[kind].folder + id, Date.now())) === 'present';
}

async function offerUpload({ store, body }: WithBody<typeof UploadRequestSchema>): Promise<UploadAnswer> {
  const { kind, id, content } = body();
  const { folder, maxBytes } = KINDS[kind];
  if (content && content.bytes > maxBytes) {
    throw new HttpError(413, `The ${kind} has ${content.bytes} bytes, and the limit is ${maxBytes}.`);
  }
  // A plugin's id is the hash of what its archive holds, which only a worker can check.
  if (content && kind === 'bundle' && content.sha256 !== id) {
    throw new HttpError(400, "A bundle's id must be the SHA-256 of its content.");
  }
  const state = await new UploadStore(store.aws).hold(folder + id, Date.now());
  const present = state === 'present';
  if (present || !content) return { present };
  return { present, put: await store.aws.blobs.uploadUrl(folder + id, content, state === 'condemned') };
}

export const uploadRoutes: Route[] = [
  route({
    method: 'POST',
    path: '/v1/uploads',
    summary: 'Get a presigned URL to upload a bundle or a plugin to',
    notes:
      'Without `content` it only says whether the service has it. What the service has, it keeps for at least a day more.',
    needs: 'plan',
    unaudited: 'An upload does nothing until a run names it',
    body: UploadRequestSchema,
    gives: UploadAnswerSchema,
    answer: offerUpload,
  }),
];
