// The pulumi CLI sends a whole state in the body of a request, so Lambda's limit on that is a limit on the state.
import { gunzipSync, gzipSync } from 'node:zlib';
import { MAX_API_BODY_BYTES, MAX_PULUMI_STATE_BYTES } from '../../model/limits.ts';
import { megabytes } from '../../model/sizes.ts';
import type { Upload } from '../../runs/pulumi-cli/uploads.ts';
import {
  CheckpointFault,
  checkDeployment,
  decodeCheckpoint,
  encodeCheckpoint,
  inflate,
  parseStateJson,
} from '../../state/checkpoint-file.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Call } from '../call.ts';
import { HttpError } from '../errors.ts';
import { sentBody } from '../requests.ts';

const WARN_FROM_SHARE = 0.75;
/** Deflate shrinks nothing by more than this. */
const MAX_RATIO = 1032;
const LIMITS = `The pulumi CLI can save a state of at most ${megabytes(MAX_API_BODY_BYTES)} as gzip and ${megabytes(MAX_PULUMI_STATE_BYTES)} as JSON.`;
const WAY_OUT =
  'Split the stack with `updraft stack export` and `updraft stack import`, which take far more, or deploy it with `updraft up`.';

const tooLarge = (what: string): HttpError => new HttpError(413, `${what} is too large. ${LIMITS} ${WAY_OUT}`);

/** Infinite past the limit, and 0 if it is not gzip. */
function jsonBytesOf(packed: Uint8Array): number {
  try {
    return gunzipSync(packed, { maxOutputLength: MAX_PULUMI_STATE_BYTES }).length;
  } catch (error) {
    return error instanceof RangeError ? Infinity : 0;
  }
}

function readPacked<T>({ event }: Call, read: (bytes: Uint8Array) => T): T {
  const sent = sentBody(event);
  if (sent.bytes.length > MAX_API_BODY_BYTES) throw tooLarge('The new state');
  const bytes = sent.gzip ? sent.bytes : gzipSync(sent.bytes);
  try {
    return read(bytes);
  } catch (error) {
    if (!(error instanceof CheckpointFault)) throw error;
    throw jsonBytesOf(bytes) === Infinity
      ? tooLarge('The new state')
      : new HttpError(400, `The state ${error.message}.`);
  }
}

/** The body of an upload or an import is itself a checkpoint. It is read here just as it will be read from storage. */
export function readState(call: Call): Upload {
  return readPacked(call, (bytes) => ({
    bytes,
    deployment: decodeCheckpoint(bytes, { jsonBytes: MAX_PULUMI_STATE_BYTES, verbatim: true }),
  }));
}

/** The same, one level down. */
export function readVerbatimState(call: Call): Upload {
  return readPacked(call, (bytes) => {
    const body = parseStateJson(inflate(bytes, MAX_PULUMI_STATE_BYTES).toString());
    const deployment = checkDeployment((body as { untypedDeployment?: unknown } | null)?.untypedDeployment);
    return { bytes: encodeCheckpoint(deployment).bytes, deployment };
  });
}

/**
 * Past Lambda's own limit it is the gateway that answers, and it names no remedy. So an update of such a state is
 * refused before it begins. Gives a warning for one that comes near.
 */
export async function checkStateSize({ store }: Call, { checkpoint }: StackRecord): Promise<string | undefined> {
  const packedBytes = (checkpoint && (await store.checkpoints.packedSize(checkpoint))) || 0;
  if (!checkpoint || packedBytes * MAX_RATIO < MAX_PULUMI_STATE_BYTES * WARN_FROM_SHARE) return undefined;
  const packed = packedBytes > MAX_API_BODY_BYTES ? undefined : await store.checkpoints.readPacked(checkpoint);
  const share = Math.max(packedBytes / MAX_API_BODY_BYTES, packed ? jsonBytesOf(packed) / MAX_PULUMI_STATE_BYTES : 0);
  if (share > 1) throw tooLarge("The stack's state");
  if (share < WARN_FROM_SHARE) return undefined;
  return `The stack's state has reached ${Math.floor(share * 100)}% of the limit. ${LIMITS} ${WAY_OUT}`;
}
