// A run's request, sealed in S3: it can be large, and it is not for workers to read.
import { createHash } from 'node:crypto';
import { UserError } from '../model/diagnostics.ts';
import { parseVersioned } from '../model/formats.ts';
import { type RunRequest, StoredRequestSchema } from '../model/runs.ts';
import { FOLDERS } from '../model/topology.ts';
import type { Cipher } from '../secrets/cipher.ts';
import type { RunHead } from '../store/runs.ts';
import type { Store } from '../store/store.ts';

type RequestName = Pick<RunHead, 'stackId' | 'id' | 'requestHash'>;

const keyOf = (run: RequestName): string => `${FOLDERS.requests}${run.stackId}/${run.id}-${run.requestHash}`;

/** The run that a key belongs to. */
export function requestAt(key: string): RequestName {
  const [, stackId = '', name = ''] = key.split('/');
  const dash = name.lastIndexOf('-');
  return { stackId, id: name.slice(0, dash), requestHash: name.slice(dash + 1) };
}

/** Salted with the wrapped key, which workers never see, so that the hash gives no secret away. */
export function hashRequest(request: RunRequest, wrappedKey: string): string {
  return createHash('sha256').update(wrappedKey).update(JSON.stringify(request)).digest('hex').slice(0, 32);
}

export function saveRequest(store: Store, cipher: Cipher, run: RunHead, request: RunRequest): Promise<void> {
  return store.aws.blobs.put(keyOf(run), cipher.seal(request, keyOf(run)));
}

export async function readRequest(store: Store, cipher: Cipher, run: RequestName): Promise<RunRequest | undefined> {
  const sealed = await store.aws.blobs.get(keyOf(run));
  return sealed && parseVersioned(StoredRequestSchema, 'run request', cipher.unseal(sealed, keyOf(run)));
}

export async function loadRequest(store: Store, cipher: Cipher, run: RunHead): Promise<RunRequest> {
  const request = await readRequest(store, cipher, run);
  if (!request) throw new UserError(`The request of run ${run.id} is missing from the bucket`, 'Start the run again.');
  return request;
}
