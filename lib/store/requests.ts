// Runs' requests. A request is kept in S3 because it can be large, and is sealed with the stack's key because workers
// must not read it. Every run's request is saved before its record, so a stack's requests are also the list of its
// runs.
import { parseVersioned } from '../model/formats.ts';
import { type RunRequest, StoredRequestSchema } from '../model/runs.ts';
import { FOLDERS } from '../model/topology.ts';
import type { Cipher } from '../secrets/cipher.ts';
import { firstOf } from './erasing.ts';
import type { Aws, Blobs, VersionedObject } from './ports.ts';
import type { RunHead } from './runs.ts';

type RequestName = Pick<RunHead, 'stackId' | 'id' | 'requestHash'>;

const keyOf = (run: RequestName): string => `${FOLDERS.requests}${run.stackId}/${run.id}-${run.requestHash}`;

/** Says which run the request under an S3 key belongs to. A stray object gives a name that no run has. */
export function requestAt(key: string): RequestName {
  const [, stackId = '', name = ''] = key.split('/');
  const dash = name.lastIndexOf('-');
  return { stackId, id: name.slice(0, dash), requestHash: name.slice(dash + 1) };
}

export class RequestStore {
  readonly #blobs: Blobs;

  constructor({ blobs }: Aws) {
    this.#blobs = blobs;
  }

  save(cipher: Cipher, run: RequestName, request: RunRequest): Promise<void> {
    return this.#blobs.put(keyOf(run), cipher.seal(request, keyOf(run)));
  }

  async read(cipher: Cipher, run: RequestName): Promise<RunRequest | undefined> {
    const sealed = await this.#blobs.get(keyOf(run));
    return sealed && parseVersioned(StoredRequestSchema, 'run request', cipher.unseal(sealed, keyOf(run)));
  }

  list(stackId: string, limit: number): Promise<VersionedObject[]> {
    return firstOf(this.#blobs.listVersions(`${FOLDERS.requests}${stackId}/`), limit);
  }

  erase(request: VersionedObject): Promise<void> {
    return this.#blobs.eraseVersions([request]);
  }
}
