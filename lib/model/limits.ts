// Every limit and interval, named once. The functions, local mode and the CDK stack all read them from here.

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
/** The time limit of a worker or a session. The relay that waits for it needs the rest of Lambda's. */
export const WORKER_SECONDS = 870;
export const MAX_VALUE_DEPTH = 200;
export const MAX_BUNDLE_BYTES = 200 * MB;
/** A bundle of Python's packages, where the SDK of one cloud is over 100 MB. Only workers open those. */
export const MAX_WHEELS_BYTES = 500 * MB;
/** A bundle as it is uploaded. This allows for its manifest and zip headers, on top of files that may not compress. */
export const MAX_BUNDLE_UPLOAD_BYTES = 300 * MB;
export const MAX_BUNDLE_FILES = 100_000;
/** A remote asset, or an archive once unpacked. Lambda's own limit for unzipped code is 250 MB. */
export const MAX_ASSET_BYTES = 256 * MB;
/** What the steps of one run may write in the project, and what a stack keeps of that. A coordinator holds it in memory. */
export const MAX_WRITTEN_BYTES = 300 * MB;
export const MAX_WRITTEN_FILES = 100_000;
/** A payload larger than this is stored in S3, and not in its message or item. */
export const INLINE_BYTES = 128 * KB;
export const DEFAULT_PARALLEL = 256;
/** Unless a run says `--parallel`, the death of a worker leaves at most this many of a provider's creates in doubt. */
export const MAX_CREATES_PER_PROVIDER = 64;
/** A worker's memory must hold the processes of all the providers that it serves at once. */
export const MAX_PROVIDERS_PER_TICKET = 4;
/** How often a step is tried when workers keep dying under it. */
export const MAX_STEP_ATTEMPTS = 6;
/**
 * Lambda's loop detection is off, so these two limits stop a run that never ends. A hop is one invocation of the
 * coordinator.
 */
export const MAX_RUN_HOPS = 50_000;
export const MAX_RUN_MS = 24 * 60 * 60 * 1000;
export const PRESIGNED_URL_SECONDS = 300;
/** How long the link lasts by which a worker fetches a bundle or a plugin. */
export const LINK_SECONDS = 3600;
/** A worker takes a ticket only if its links last this much longer, which is more than a Lambda function runs. */
export const LINK_MARGIN_MS = 20 * 60_000;
export const PLUGIN_START_SECONDS = 60;
export const MAX_PLUGIN_MESSAGE_BYTES = 400 * MB;
/** The body of a request once it is inflated, or of a response before it is escaped into Lambda's payload. */
export const MAX_API_BODY_BYTES = 4 * MB;
/** A state that the stock pulumi CLI sends, once inflated. The API function parses it whole. */
export const MAX_PULUMI_STATE_BYTES = 64 * MB;
/** The pulumi CLI counts on a lease of 300 seconds. The extra time covers the request that grants the lease. */
export const PULUMI_CLI_LEASE_SECONDS = 330;
/** A plugin as it is uploaded. A worker's /tmp must hold it beside its unpacked form. */
export const MAX_PLUGIN_UPLOAD_BYTES = 2048 * MB;
/** A plugin once unpacked. */
export const MAX_PLUGIN_BYTES = 6144 * MB;
export const MAX_PLUGIN_FILES = 100_000;
/** A worker keeps this many idle provider processes for later steps, and keeps each for IDLE_PROVIDER_MS. */
export const MAX_IDLE_PROVIDERS = 4;
export const IDLE_PROVIDER_MS = 10 * 60 * 1000;
/** A process is retired after this many steps, because Terraform's provider libraries leak memory on every call. */
export const MAX_STEPS_PER_PROVIDER = 3_000;
/** The inputs of one resource. Its plan holds several copies of them, and must fit in one JavaScript string. */
export const MAX_INPUT_BYTES = 64 * MB;
export const MAX_CONFIG_DEPTH = 64;
/** One secret in config or in a request, before it is encrypted. */
export const MAX_SECRET_BYTES = MB;
/** The names and values of a stack's variables together, which are stored in the stack's record. */
export const MAX_STACK_ENV_BYTES = 32 * KB;
export const MAX_STACK_VARIABLES = 200;
/** The config that an org or a project shares, as it is stored. It is in one record with that scope's variables. */
export const MAX_SHARED_CONFIG_BYTES = 256 * KB;
export const MAX_POOL_RULES = 100;
/** The coordinator's policy names every pool, and IAM limits a policy to 10 KB. */
export const MAX_EXTRA_POOLS = 20;
/** A run stops before its state, as JSON without indentation, would exceed this. The coordinator holds it in memory. */
export const MAX_STATE_BYTES = 256 * MB;
/**
 * An imported state, measured in the same way. It may exceed MAX_STATE_BYTES because a real state can: a run cannot
 * foresee the outputs of its last steps. The whole state may be one resource, and Node.js holds no string over 512 MB.
 */
export const MAX_IMPORT_BYTES = 500 * MB;
/** The file of an import, once inflated. Escapes and plaintext secrets can make an export larger than its state. */
export const MAX_STATE_FILE_BYTES = 1024 * MB;
/** One secret in a state, before it is encrypted. In base64, a secret of this size would fill MAX_STATE_BYTES. */
export const MAX_STATE_SECRET_BYTES = (MAX_STATE_BYTES * 3) / 4;
/** The most of a state that the API parses in one piece. */
export const MAX_STATE_PIECE_BYTES = 32 * MB;

/** The intervals by which the service's functions keep time. */
export interface Pace {
  heartbeatMs: number;
  /** A worker that has not renewed its heartbeat for this long kills its provider. */
  giveUpMs: number;
  /** A worker whose heartbeat stands still for this long is taken for dead. It must be longer than `giveUpMs`. */
  silenceMs: number;
  leaseMs: number;
  /** A coordinator that has had no news for this long exits, and is woken by the next result. */
  lingerMs: number;
  sweepMs: number;
  /** A trigger takes a burst of events to have ended once no event has come for this long. */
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
/** The resources of one program, once every `forEach` is expanded. */
export const MAX_PROGRAM_RESOURCES = 100_000;
/** The levels of blocks and expressions in an HCL file. Each operator of a chain is a level. */
export const MAX_HCL_DEPTH = 256;
/** The parser gives up on a file after this many mistakes. */
export const MAX_HCL_SYNTAX_ERRORS = 50;

// What HCL's expressions may compute. A step is about one expression or one item.
export const MAX_HCL_EXPRESSION_STEPS = 20_000_000;
export const MAX_HCL_PROGRAM_STEPS = 100_000_000;
/** The values in one value, and the parts of its type. A part that is there twice counts twice. */
export const MAX_HCL_VALUES = 5_000_000;
export const MAX_HCL_TYPE_PARTS = 20_000_000;
/** How far from the decimal point the first digit of a number may be, if the number is to be written out. */
export const MAX_HCL_DIGITS = 10_000;
/** How deep templates may fill in other templates. */
export const MAX_TEMPLATE_DEPTH = 100;
/** A hash of this cost takes about a second, and each step doubles that. */
export const MAX_BCRYPT_COST = 14;
/** The modules of an HCL program. A module that is called from two places counts twice. */
export const MAX_MODULES = 10_000;
export const MAX_MODULE_DEPTH = 32;

// Policies.
/** For one org, its projects and its stacks together. */
export const MAX_POLICIES = 200;
export const MAX_POLICY_TEXT_BYTES = MB;
/** What one policy may take to judge one plan. */
export const POLICY_SECONDS = 20;
export const MAX_POLICY_MEMORY_BYTES = 1024 * MB;
/** How many messages of one kind a policy may show, and how long each may be. */
export const MAX_VERDICTS = 500;
export const MAX_VERDICT_LENGTH = 2000;

/** Formats a limit, or a size beside one. The size is rounded up, so that it never seems to be within the limit. */
export function megabytes(bytes: number, decimals = 0): string {
  const scale = 10 ** decimals;
  return `${Math.ceil((bytes / 2 ** 20) * scale) / scale} MB`;
}

/** Formats the size of a plugin or of its download, in millions of bytes. */
export const decimalMegabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;
