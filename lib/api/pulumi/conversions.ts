// Converts between the pulumi CLI's forms and ours: config, where a run came from, and entries of history.
import { z } from 'zod';
import type { PulumiUpdateInfo } from '../../contract/pulumi-stacks.ts';
import type { PulumiValue } from '../../contract/pulumi-updates.ts';
import { parseExactJson } from '../../encoding/exact-json.ts';
import { type Config, type ConfigValue, plainToJson } from '../../model/config.ts';
import { UserError } from '../../model/diagnostics.ts';
import { MAX_CONFIG_DEPTH } from '../../model/limits.ts';
import { type Provenance, ProvenanceSchema, type RunRequest } from '../../model/runs.ts';
import { isBigNumber, mapValues } from '../../model/values.ts';
import { sharedCounts } from '../../runs/pulumi-cli/events.ts';
import type { HistoryEntry } from '../../stacks/history.ts';
import type { RunRecord } from '../../store/runs.ts';

const SecureSchema = z.strictObject({ secure: z.string() });

function fromJson(json: unknown, depth: number): ConfigValue {
  if (depth > MAX_CONFIG_DEPTH) throw new RangeError();
  if (typeof json === 'string') return { kind: 'string', text: json };
  if (isBigNumber(json)) return { kind: 'plain', text: json.digits };
  if (typeof json !== 'object' || json === null) return { kind: 'plain', text: String(json) };
  if (Array.isArray(json)) return { kind: 'list', items: json.map((item) => fromJson(item, depth + 1)) };
  const secure = SecureSchema.safeParse(json).data?.secure;
  if (secure !== undefined) return { kind: 'secure', ciphertext: secure };
  return { kind: 'map', entries: mapValues(json as Record<string, unknown>, (child) => fromJson(child, depth + 1)) };
}

/** Ciphertexts stay as they are, whichever secrets provider made them. */
export function fromPulumiConfig(config: Record<string, PulumiValue>): Config {
  return mapValues(config, ({ string, secret, object }, key): ConfigValue => {
    if (!object) return secret ? { kind: 'secure', ciphertext: string } : { kind: 'string', text: string };
    try {
      return fromJson(parseExactJson(string), 0);
    } catch {
      throw new UserError(`The config value ${key} is not JSON nested at most ${MAX_CONFIG_DEPTH} levels deep`);
    }
  });
}

/** The text is put together by hand, so that a number keeps all of its digits. */
function toJson(value: ConfigValue, onSecret: () => void): string {
  switch (value.kind) {
    case 'list':
      return `[${value.items.map((item) => toJson(item, onSecret))}]`;
    case 'map':
      return `{${Object.entries(value.entries).map(([key, child]) => `${JSON.stringify(key)}:${toJson(child, onSecret)}`)}}`;
    case 'secure':
      onSecret();
      return JSON.stringify({ secure: value.ciphertext });
    default:
      return value.kind === 'plain' ? plainToJson(value.text) : JSON.stringify(value.text);
  }
}

export function toPulumiConfig(config: Config): Record<string, PulumiValue> {
  return mapValues(config, (value) => {
    if (value.kind === 'secure') return { string: value.ciphertext, secret: true, object: false };
    if ('text' in value) return { string: value.text, secret: false, object: false };
    let secret = false;
    const string = toJson(value, () => {
      secret = true;
    });
    return { string, secret, object: true };
  });
}

const BRANCH_PREFIX = 'refs/heads/';
const hasAny = (fields: object): boolean => Object.values(fields).some((value) => value !== undefined);

/**
 * Reads the `environment` in which the pulumi CLI describes the git commit and the CI job of an update. A description
 * that does not fit our schema gives undefined, because it must not make the update fail.
 */
export function provenanceOf(environment: Record<string, string>): Provenance | undefined {
  const { 'vcs.kind': host, 'vcs.owner': owner, 'vcs.repo': repository, 'git.dirty': dirty } = environment;
  const git = {
    repository: repository && [host, owner, repository].filter(Boolean).join('/'),
    branch: environment['git.headName']?.replace(BRANCH_PREFIX, ''),
    commit: environment['git.head'],
    dirty: dirty === undefined ? undefined : dirty === 'true',
  };
  const ci = {
    system: environment['ci.system'],
    build: environment['ci.build.id'],
    url: environment['ci.build.url'],
    pullRequest: environment['ci.pr.number'],
  };
  return ProvenanceSchema.safeParse({ ...(hasAny(git) && { git }), ...(hasAny(ci) && { ci }) }).data;
}

/** Makes up such an `environment` for a run that the pulumi CLI did not perform. */
function environmentOf({ git, ci }: Provenance = {}): PulumiUpdateInfo['environment'] {
  return {
    'git.head': git?.commit,
    'git.headName': git?.branch && BRANCH_PREFIX + git.branch,
    'git.dirty': git?.dirty?.toString(),
    'ci.system': ci?.system,
    'ci.build.id': ci?.build,
    'ci.build.url': ci?.url,
    'ci.pr.number': ci?.pullRequest,
  };
}

const PULUMI_KINDS: Record<string, string> = {
  up: 'update',
  refresh: 'refresh',
  destroy: 'destroy',
  import: 'resource-import',
  'rename-stack': 'rename',
};

/** Every other kind of run edits the state, which the pulumi CLI does by importing a whole state. */
export const pulumiKindOf = ({ kind }: RunRecord): string => PULUMI_KINDS[kind] ?? 'import';

export const unixSeconds = (ms: number): number => Math.floor(ms / 1000);

export function updateInfoOf({ run, result, version }: HistoryEntry, request: RunRequest): PulumiUpdateInfo {
  return {
    kind: pulumiKindOf(run),
    startTime: unixSeconds(run.createdAtMs),
    endTime: unixSeconds(result.atMs),
    message: run.message ?? '',
    environment: request.surroundings ?? environmentOf(run.provenance),
    config: toPulumiConfig(request.config),
    result: result.status === 'succeeded' ? 'succeeded' : 'failed',
    version,
    resourceChanges: sharedCounts(result.counts),
  };
}
