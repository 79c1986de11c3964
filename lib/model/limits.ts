// Every limit and pace, named once. The functions, local mode and the CDK stack all read them here.

const KB = 1024;
const MB = 1024 * KB;

// Set by AWS.
export const LAMBDA_MAX_SECONDS = 900;
export const LAMBDA_PAYLOAD_BYTES = 6 * MB;
export const LAMBDA_MAX_LAYERS = 5;
/** A function's code and its layers together. */
export const LAMBDA_UNZIPPED_BYTES = 250 * MB;
export const DYNAMODB_ITEM_BYTES = 400 * KB;
export const SQS_MESSAGE_BYTES = MB;
export const SQS_MAX_DELAY_SECONDS = 900;

// Set by updraft.
export const MAX_VALUE_DEPTH = 200;
export const MAX_BUNDLE_BYTES = 200 * MB;
/** A bundle as it is uploaded. Its manifest and headers come on top of files that may not compress. */
export const MAX_BUNDLE_UPLOAD_BYTES = 300 * MB;
export const MAX_BUNDLE_FILES = 100_000;
/** A remote asset, or an archive once unpacked. Lambda's own limit for unzipped code is 250 MB. */
export const MAX_ASSET_BYTES = 256 * MB;
/** Anything larger than this leaves its message or item for S3. */
export const INLINE_BYTES = 128 * KB;
export const DEFAULT_PARALLEL = 256;
export const MAX_STEPS_PER_TICKET = 64;
/** How often a step is tried when workers keep dying under it. */
export const MAX_STEP_ATTEMPTS = 6;
/** Lambda's loop detection is off, so a run carries its own brakes. */
export const MAX_RUN_HOPS = 50_000;
export const MAX_RUN_MS = 24 * 60 * 60 * 1000;
export const PRESIGNED_URL_SECONDS = 300;
export const PLUGIN_START_SECONDS = 60;
export const MAX_PLUGIN_MESSAGE_BYTES = 400 * MB;
/** A request's body once inflated, and an answer's before it is escaped into Lambda's response. */
export const MAX_API_BODY_BYTES = 4 * MB;
/** A state that the stock pulumi CLI sends, once inflated. The API function parses it whole. */
export const MAX_PULUMI_STATE_BYTES = 64 * MB;
/** That CLI counts on a lease of 300 seconds. The rest covers the request that grants it. */
export const PULUMI_CLI_LEASE_SECONDS = 330;
/** A plugin as it is uploaded. A worker's /tmp must hold it beside its unpacked form. */
export const MAX_PLUGIN_UPLOAD_BYTES = 2048 * MB;
/** A plugin once unpacked. */
export const MAX_PLUGIN_BYTES = 6144 * MB;
export const MAX_PLUGIN_FILES = 100_000;
/** A worker keeps this many provider processes for later steps, each for this long. */
export const MAX_IDLE_PROVIDERS = 4;
export const IDLE_PROVIDER_MS = 10 * 60 * 1000;
/** A process is not kept after this many: Terraform's provider libraries hold on to some memory for every call. */
export const MAX_STEPS_PER_PROVIDER = 3_000;
/** The inputs of one resource. Its plan holds them several times over, and must fit in one text. */
export const MAX_INPUT_BYTES = 64 * MB;
export const MAX_CONFIG_DEPTH = 64;
/** One secret in config or in a request, before it is encrypted. */
export const MAX_SECRET_BYTES = MB;
/** The names and values of a stack's variables together. They live in the stack's record. */
export const MAX_STACK_ENV_BYTES = 32 * KB;
export const MAX_STACK_VARIABLES = 200;
export const MAX_POOL_RULES = 100;
/** Every pool is named in the coordinator's policy, which IAM holds to 10 KB. */
export const MAX_EXTRA_POOLS = 20;
/** A run stops before its state, as JSON with no indentation, would pass this. The coordinator must hold all of it. */
export const MAX_STATE_BYTES = 256 * MB;
/**
 * An imported state, measured in the same way. A run cannot foresee outputs, so its last steps can pass its limit.
 * All of it may be in one resource, and Node holds no text longer than 512 MB.
 */
export const MAX_IMPORT_BYTES = 500 * MB;
/** The file that it comes from, once inflated. Escapes and secrets in clear can make an export larger than its state. */
export const MAX_STATE_FILE_BYTES = 1024 * MB;
/** One secret in a state, before it is encrypted. In base64 it is as large as all that a run may write. */
export const MAX_STATE_SECRET_BYTES = (MAX_STATE_BYTES * 3) / 4;
/** The most of a state that the API parses in one piece. */
export const MAX_STATE_PIECE_BYTES = 32 * MB;

export interface Pace {
  heartbeatMs: number;
  /** A worker that has not renewed its heartbeat for this long kills its provider. */
  giveUpMs: number;
  /** A heartbeat that stands still for this long means a dead worker. Longer than `giveUpMs`. */
  silenceMs: number;
  leaseMs: number;
  /** A coordinator that has had no news for this long exits, and is woken by the next result. */
  lingerMs: number;
  sweepMs: number;
  /** A burst of events has ended once none has come for this long. */
  quietMs: number;
}

export const PACES = {
  standard: {
    heartbeatMs: 7_000,
    giveUpMs: 25_000,
    silenceMs: 35_000,
    leaseMs: 15_000,
    lingerMs: 1_500,
    sweepMs: 60_000,
    quietMs: 10_000,
  },
  quick: {
    heartbeatMs: 1_000,
    giveUpMs: 6_000,
    silenceMs: 8_000,
    leaseMs: 5_000,
    lingerMs: 1_000,
    sweepMs: 2_000,
    quietMs: 5_000,
  },
} as const satisfies Record<string, Pace>;

// A user's YAML or JSON file, and the values that a program builds from it.
export const MAX_DOCUMENT_BYTES = 8 * MB;
export const MAX_DOCUMENT_DEPTH = 100;
/** How many values and characters aliases may add to a file, or references to one value of a program. */
export const MAX_EXPANDED_VALUES = 1_000_000;
export const MAX_EXPANDED_CHARACTERS = 64 * MB;
/** Resources in one program, once every `forEach` is counted out. */
export const MAX_PROGRAM_RESOURCES = 100_000;
