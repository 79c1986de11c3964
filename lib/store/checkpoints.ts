// Checkpoints in S3, along with the copies that are exported and the states that are uploaded for import. Every key
// holds the hash of its content, so no checkpoint is ever overwritten with another.
import { sha256Of } from '../encoding/hashes.ts';
import { type Deployment, emptyDeployment } from '../model/checkpoint.ts';
import { UserError } from '../model/diagnostics.ts';
import { MAX_IMPORT_BYTES, MAX_STATE_PIECE_BYTES } from '../model/limits.ts';
import { FOLDERS } from '../model/topology.ts';
import {
  CheckpointFault,
  type DecodeOptions,
  decodeInSlices,
  encodeCheckpoint,
  encodeInSlices,
  inflate,
  withSecretsProvider,
} from '../state/checkpoint-file.ts';
import { inTurns } from '../state/slices.ts';
import type { Blobs, PresignedUpload } from './ports.ts';

const RESTORE = 'The bucket keeps old versions: restore that object, then try again.';

export const uploadKey = (stackId: string, sha256: string): string => `${FOLDERS.imports}${stackId}/${sha256}.json.gz`;

export interface ExportForm {
  /** The secrets provider to name in the download, if the state has secrets under the stack's key. */
  provider?: Deployment['secrets_providers'];
  contentEncoding?: 'gzip';
}

export class CheckpointStore {
  readonly #blobs: Blobs;

  constructor(blobs: Blobs) {
    this.#blobs = blobs;
  }

  /** An undefined key stands for a stack that has no checkpoint yet, and gives an empty state. */
  async read(key: string | undefined, options?: DecodeOptions): Promise<Deployment> {
    return key === undefined ? emptyDeployment() : this.#open(key, (bytes) => inTurns(decodeInSlices(bytes, options)));
  }

  /** Returns the key of the new object. The stack's record must point to it before it counts. */
  async write(stackId: string, version: number, deployment: Deployment): Promise<string> {
    const { bytes } = await inTurns(encodeInSlices(deployment));
    return this.#put(`${FOLDERS.checkpoints}${stackId}/${version}-`, bytes);
  }

  /** The size of a checkpoint as it is stored, in gzip. Undefined if the object is missing. */
  packedSize(key: string): Promise<number | undefined> {
    return this.#blobs.size(key);
  }

  readPacked(key: string): Promise<Uint8Array | undefined> {
    return this.#blobs.get(key);
  }

  streamPacked(key: string): Promise<AsyncIterable<Uint8Array> | undefined> {
    return this.#blobs.stream(key);
  }

  /** Whether the checkpoint is small enough for the API function to read whole, given its memory and time. */
  async isSmall(key: string | undefined): Promise<boolean> {
    if (key === undefined) return true;
    if (((await this.#blobs.size(key)) ?? 0) > MAX_STATE_PIECE_BYTES) return false;
    return this.#open(key, (bytes) => {
      try {
        return inflate(bytes, MAX_STATE_PIECE_BYTES).length > 0;
      } catch {
        return false;
      }
    });
  }

  /**
   * Returns a presigned URL for downloading a state. A `source` that is a string is the key of a checkpoint, which is
   * never parsed and so may be of any size.
   */
  async exportUrl(stackId: string, source: Deployment | string, form: ExportForm = {}): Promise<string> {
    const { provider, contentEncoding } = form;
    const named = (bytes: Uint8Array): Buffer | undefined => provider && withSecretsProvider(bytes, provider);
    const copy = (bytes: Uint8Array): Promise<string> => this.downloadUrlOf(stackId, bytes, contentEncoding);
    if (typeof source === 'string') {
      const changed = provider && (await this.#open(source, named));
      return changed ? copy(changed) : this.#blobs.downloadUrl(source, contentEncoding);
    }
    const { bytes } = encodeCheckpoint(source);
    return copy(named(bytes) ?? bytes);
  }

  /** Stores the bytes as a short-lived export, and returns a presigned URL of it. */
  async downloadUrlOf(stackId: string, bytes: Uint8Array, contentEncoding?: 'gzip'): Promise<string> {
    return this.#blobs.downloadUrl(await this.#put(`${FOLDERS.exports}${stackId}/`, bytes), contentEncoding);
  }

  /** Returns undefined if the service has that content already. */
  async uploadUrl(stackId: string, content: { sha256: string; bytes: number }): Promise<PresignedUpload | undefined> {
    const key = uploadKey(stackId, content.sha256);
    return (await this.#blobs.size(key)) === undefined ? this.#blobs.uploadUrl(key, content) : undefined;
  }

  /** Returns the hash that names the upload. */
  async writeUpload(stackId: string, deployment: Deployment): Promise<string> {
    const { bytes } = encodeCheckpoint(deployment);
    await this.#put(`${FOLDERS.imports}${stackId}/`, bytes);
    return sha256Of(bytes);
  }

  async uploadedBytes(stackId: string, sha256: string): Promise<Uint8Array> {
    const bytes = await this.#blobs.get(uploadKey(stackId, sha256));
    const again = 'Nothing was changed. Import it again.';
    if (!bytes)
      throw new UserError(
        `No state with the hash ${sha256} has been uploaded for this stack, or it has expired`,
        again,
      );
    // S3 checks this too, but not every store that speaks its protocol does.
    if (sha256Of(bytes) !== sha256) throw new UserError(`The uploaded state does not have the hash ${sha256}`, again);
    return bytes;
  }

  async readUpload(stackId: string, sha256: string): Promise<Deployment> {
    const bytes = await this.uploadedBytes(stackId, sha256);
    try {
      return await inTurns(decodeInSlices(bytes, { jsonBytes: MAX_IMPORT_BYTES }));
    } catch (error) {
      if (!(error instanceof CheckpointFault)) throw error;
      throw new UserError(`The uploaded state ${error.message}`, 'Nothing was changed.');
    }
  }

  eraseUpload(stackId: string, sha256: string): Promise<void> {
    return this.#blobs.erase(uploadKey(stackId, sha256));
  }

  async #open<T>(key: string, use: (bytes: Uint8Array) => T | Promise<T>): Promise<T> {
    const bytes = await this.#blobs.get(key);
    if (!bytes) throw new UserError(`The checkpoint ${key} is missing from the bucket`, RESTORE);
    try {
      return await use(bytes);
    } catch (error) {
      if (!(error instanceof CheckpointFault)) throw error;
      const upgrade = 'If a later release wrote it, upgrade the service with `updraft service install`.';
      throw new UserError(`The checkpoint ${key} ${error.message}`, `${RESTORE} ${upgrade}`);
    }
  }

  async #put(prefix: string, bytes: Uint8Array): Promise<string> {
    const key = `${prefix}${sha256Of(bytes)}.json.gz`;
    await this.#blobs.put(key, bytes);
    return key;
  }
}
