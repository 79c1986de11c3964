// Parses and checks a Pulumi state as users have it: an export, or a checkpoint file of a self-managed backend, which
// may be gzipped.

import { decodeText } from '../../encoding/text.ts';
import { DEPLOYMENT_VERSION, type Deployment, emptyDeployment, type Resource } from '../../model/checkpoint.ts';
import { UserError } from '../../model/diagnostics.ts';
import { MAX_IMPORT_BYTES, MAX_STATE_FILE_BYTES, MAX_VALUE_DEPTH, megabytes } from '../../model/limits.ts';
import { isMap, StoredValueMapSchema, type ValueMap } from '../../model/values.ts';
import { MASK } from '../../secrets/secret-texts.ts';
import { type StoredSecret, storedSecretsIn } from '../../secrets/stored-secrets.ts';
import {
  CheckpointFault,
  checkDeployment,
  inflate,
  parseStateJson,
  stateInLines,
} from '../../state/checkpoint-file.ts';

const NEWEST_VERSION = 4;
const GZIP_START = Buffer.of(0x1f, 0x8b);
const EXPORT_AGAIN = 'Nothing was changed. Export the state again.';
const DEPLOYMENT_FIELDS = ['manifest', 'secrets_providers', 'resources', 'pending_operations'];

export const stateTooLarge = (name: string): UserError =>
  new UserError(`${name} is larger than the limit of ${megabytes(MAX_STATE_FILE_BYTES)}`);

function namingFaults<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof CheckpointFault ? new UserError(`${name} ${error.message}`, EXPORT_AGAIN) : error;
  }
}

export async function collectState(name: string, source: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_STATE_FILE_BYTES) throw stateTooLarge(name);
  }
  return Buffer.concat(chunks);
}

/** Parses a file that is too long to be held as one string, a resource at a time. */
function parseByLines(name: string, json: Buffer): unknown {
  const lines = stateInLines(json);
  const frame = lines && parseStateJson(lines.frame);
  if (!lines || !isMap(frame) || !isMap(frame.deployment)) {
    throw new UserError(
      `${name} is larger than ${megabytes(MAX_IMPORT_BYTES)}, and is not UTF-8 with one line for each resource`,
      'Export it with `updraft stack export --file`, or take out its indentation with `jq -c`.',
    );
  }
  const resources = Array.from(lines.resources, ({ resource }) => resource);
  return { ...frame, deployment: { ...frame.deployment, resources } };
}

/** Parses a state file's JSON. A number that a double cannot hold exactly becomes a BigNumber. */
export function parseStateFile(name: string, bytes: Buffer, maxTextBytes = MAX_IMPORT_BYTES): unknown {
  return namingFaults(name, () => {
    const isGzip = bytes.subarray(0, GZIP_START.length).equals(GZIP_START);
    const json = isGzip ? inflate(bytes, MAX_STATE_FILE_BYTES) : bytes;
    if (json.length > maxTextBytes) return parseByLines(name, json);
    const text = decodeText(name, json);
    if (!/\S/.test(text)) throw new CheckpointFault('is empty');
    return parseStateJson(text);
  });
}

function checkVersion(name: string, version: unknown): void {
  if (version === DEPLOYMENT_VERSION || version === NEWEST_VERSION) return;
  const reads = `updraft reads versions ${DEPLOYMENT_VERSION} and ${NEWEST_VERSION}`;
  if (typeof version !== 'number')
    throw new UserError(`${name} has no number as its \`version\`, and ${reads}`, EXPORT_AGAIN);
  throw new UserError(
    `${name} is a Pulumi state of version ${version}, and ${reads}`,
    version < DEPLOYMENT_VERSION ? 'A current `pulumi stack export` converts it.' : 'Upgrade updraft.',
  );
}

/**
 * Normalises `fields` as Pulumi's Go decoder reads them: the case of a name is ignored, and null means absent. Pulumi
 * relies on that, since it writes `Latest` for `latest` after an import.
 */
function asGoReads(map: ValueMap, fields: string[]): ValueMap {
  const entries = Object.entries(map).flatMap(([key, value]) => {
    if (!fields.includes(key.toLowerCase())) return [[key, value]];
    return value === null ? [] : [[key.toLowerCase(), value]];
  });
  return Object.fromEntries(entries);
}

const isMalformed = (secret: StoredSecret): boolean =>
  typeof (secret.plaintext ?? secret.ciphertext) !== 'string' || Object.keys(secret).length > 2;

const isMasked = ({ plaintext, ciphertext }: StoredSecret): boolean => (plaintext ?? ciphertext) === MASK;

/**
 * Whether a secret's plaintext is not JSON. If such a secret were encrypted and stored, no later run could open the
 * state.
 */
function isUnreadable({ plaintext = 'null' }: StoredSecret): boolean {
  try {
    JSON.parse(plaintext);
    return false;
  } catch {
    return true;
  }
}

/**
 * Checks the state against the schema of stored states. That schema requires a ciphertext in every secret, so a secret
 * that is in clear is given an empty one during the check.
 */
function checkAsIfStored(deployment: unknown, envelope: ValueMap): Deployment {
  const secrets = storedSecretsIn(deployment);
  const refuse = (isFaulty: (secret: StoredSecret) => boolean, fault: string): void => {
    if (!secrets.some(isFaulty)) return;
    const resources = [(deployment as { resources?: unknown }).resources].flat();
    const index = resources.findIndex((resource) => storedSecretsIn(resource).some(isFaulty));
    throw new CheckpointFault(`has a secret ${fault}${index < 0 ? '' : `, in resources[${index}]`}`);
  };
  refuse(isMalformed, 'that is not just a `plaintext` or a `ciphertext` as text');
  refuse(isMasked, `that holds the mask ${MASK} in place of its value`);
  refuse(isUnreadable, 'whose `plaintext` is not JSON, in which a text has quotes of its own');
  const shown = secrets.filter(({ plaintext }) => plaintext !== undefined);
  for (const secret of shown) secret.ciphertext = '';
  const checked = checkDeployment({ version: DEPLOYMENT_VERSION, deployment });
  // The schema has already checked the depth of inputs and outputs, each from its own root. This checks the depth of
  // everything else.
  const bare = ({ inputs: _inputs, outputs: _outputs, ...others }: Resource): object => others;
  const resources = checked.resources.map(bare);
  const pending_operations = checked.pending_operations.map((each) => ({ ...each, resource: bare(each.resource) }));
  if (!StoredValueMapSchema.safeParse({ envelope, deployment: { ...checked, resources, pending_operations } }).success)
    throw new CheckpointFault(`is nested more than ${MAX_VALUE_DEPTH} levels deep`);
  for (const secret of shown) delete secret.ciphertext;
  return checked;
}

/** The checked state in a parsed file. Its secrets are left as the file has them, in clear or encrypted. */
export function pulumiDeploymentOf(name: string, data: unknown): Deployment {
  const { deployment, checkpoint, ...envelope } = isMap(data) ? data : {};
  if (deployment === undefined && !isMap(checkpoint)) {
    throw new UserError(
      `${name} is not a state`,
      "Give what `pulumi stack export` prints, a file from a self-managed backend's .pulumi/stacks, or a Terraform state.",
    );
  }
  checkVersion(name, envelope.version);
  // The checkpoint of a stack that was never updated has no `latest`.
  const given = (isMap(checkpoint) ? asGoReads(checkpoint as ValueMap, ['latest']).latest : deployment) ?? {};
  const whole = isMap(given) ? { manifest: emptyDeployment().manifest, ...asGoReads(given, DEPLOYMENT_FIELDS) } : given;
  const checked = namingFaults(name, () => checkAsIfStored(whole, envelope));
  const isPlain = envelope.version === DEPLOYMENT_VERSION && Object.keys(envelope).length === 1;
  return isPlain ? checked : { ...checked, envelope };
}
