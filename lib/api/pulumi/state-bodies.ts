// Reads the states that the pulumi CLI sends. That CLI sends a whole state in the body of one request, so Lambda's
// limit on a request is also a limit on the size of the state.
import { gunzipSync, gzipSync } from 'node:zlib';
import { MAX_API_BODY_BYTES, MAX_PULUMI_STATE_BYTES, megabytes } from '../../model/limits.ts';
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
/** Deflate cannot shrink anything by a greater factor, so a state that is small as gzip need not be inflated. */
const MAX_RATIO = 1032;
const LIMITS = `The pulumi CLI can save a state of at most ${megabytes(MAX_API_BODY_BYTES)} as gzip and ${megabytes(MAX_PULUMI_STATE_BYTES)} as JSON.`;
const WAY_OUT =
  'Split the stack with `updraft stack export` and `updraft stack import`, which take far more, or deploy it with `updraft up`.';

const tooLarge = (what: string): HttpError => new HttpError(413, `${what} is too large. ${LIMITS} ${WAY_OUT}`);

/** The size of the inflated JSON. It is Infinity if that is past the limit, and 0 if the bytes are not gzip. */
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

/** The body of an upload or an import is itself a checkpoint, and is parsed here just as it will be from storage. */
export function readState(call: Call): Upload {
  return readPacked(call, (bytes) => ({
    bytes,
    deployment: decodeCheckpoint(bytes, { jsonBytes: MAX_PULUMI_STATE_BYTES, verbatim: true }),
  }));
}

/** Like `readState`, for a body that holds the checkpoint in its field `untypedDeployment`. */
export function readVerbatimState(call: Call): Upload {
  return readPacked(call, (bytes) => {
    const body = parseStateJson(inflate(bytes, MAX_PULUMI_STATE_BYTES).toString());
    const deployment = checkDeployment((body as { untypedDeployment?: unknown } | null)?.untypedDeployment);
    return { bytes: encodeCheckpoint(deployment).bytes, deployment };
  });
}

/**
 * A request that is past Lambda's limit never reaches us: the gateway refuses it, and names no remedy. So an update of
 * a state that is already too large is refused before it begins. For a state near the limit, this gives a warning.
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
