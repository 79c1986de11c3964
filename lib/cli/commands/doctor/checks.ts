// The checks of `updraft doctor`. They use an empty stack of their own, and change no other stack.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../../client/calls.ts';
import type { Client } from '../../../client/client.ts';
import type { StackInfo } from '../../../contract/stacks.ts';
import { sha256Of } from '../../../encoding/hashes.ts';
import { CheckpointSchema } from '../../../model/checkpoint.ts';
import { messageOf, UserError } from '../../../model/diagnostics.ts';
import { FORMAT_VERSION } from '../../../model/formats.ts';
import { formatStackName, type StackName } from '../../../model/names.ts';
import { withoutProgram } from '../../../model/runs.ts';
import { DEFAULT_POOL, LONG_POOL, SERVICE_POOLS } from '../../../model/topology.ts';
import type { CliContext } from '../../context.ts';
import { pollDelayMs } from '../../run/follow.ts';
import { cancelRun, submitRun } from '../../run/submit.ts';
import { fetchStacks } from '../../stacks.ts';
import { VERSION } from '../../version.ts';

export interface Finding {
  name: string;
  status: 'ok' | 'warning' | 'failed';
  summary: string;
  fix?: string;
}

const REINSTALL = "Read the api function's logs. `updraft service install` applies the functions' rights again.";
const STORAGE_FIX =
  'This machine must reach the S3 bucket as well as the API. Check your proxy, your firewall and any policy on S3.';

const UNFINISHED_UPGRADE: Finding = {
  name: 'upgrade',
  status: 'failed',
  summary: 'The secret outputs and private pools that stacks were using have not yet been turned into grants',
  fix: 'Run `updraft service install` again, which finishes the upgrade.',
};
const MAX_NAMED = 5;

/** Reports each finding as soon as it is made. A check is skipped if one that it depends on has failed. */
export async function examine(
  context: CliContext,
  options: { pools?: string[]; timeoutSeconds: number },
  report: (finding: Finding) => void,
): Promise<void> {
  const check = async (
    name: string,
    fix: string | undefined,
    work: () => Promise<string | Omit<Finding, 'name'>>,
  ): Promise<boolean> => {
    const finding = await work().then(
      (found): Finding => ({ name, ...(typeof found === 'string' ? { status: 'ok', summary: found } : found) }),
      (error: unknown): Finding => ({ name, status: 'failed', summary: messageOf(error), fix }),
    );
    report(finding);
    return finding.status !== 'failed';
  };

  // Connecting checks the address, the token and the format version, and its errors already say what to fix.
  const connected = await check('service', undefined, async () => {
    const { url, info } = await context.client();
    return `${url} answers, and takes the token as ${info.user}'s`;
  });
  if (!connected) return;
  const client = await context.client();
  const pools = choosePools(client.info.pools, options.pools);
  report(compareReleases(client));
  if (client.info.awaitsGrants) report(UNFINISHED_UPGRADE);

  const stack = { org: client.info.defaultOrg, project: 'updraft-doctor', stack: 'doctor' };
  await check('upload', STORAGE_FIX, () => tryUpload(client));
  if (!(await check('stacks', REINSTALL, () => ensureStack(client, stack)))) return;
  await check('download', STORAGE_FIX, () => tryDownload(client, stack));
  report(await tryGzip(client, stack));
  await check('roles', REINSTALL, async () => judgeRoles(await fetchStacks(client, {}), client.info.account));
  context.output.note(`Trying a run on each of ${pools.join(', ')}. A pool that has to start may take minutes.`);
  await Promise.all(
    pools.map((pool) =>
      check(`pool ${pool}`, poolFix(pool), () => probePool(client, stack, pool, options.timeoutSeconds)),
    ),
  );
}

function choosePools(known: string[], asked = known): string[] {
  const unknown = asked.find((pool) => !known.includes(pool));
  if (unknown === undefined) return [...new Set(asked)];
  throw new UserError(`The service has no pool ${JSON.stringify(unknown)}`, `Its pools are ${known.join(', ')}.`);
}

function compareReleases({ info }: Client): Finding {
  const name = 'release';
  const summary = `The service is updraft ${info.version} (format ${info.format}), and this CLI is ${VERSION}`;
  if (info.format < FORMAT_VERSION) {
    return { name, status: 'failed', summary, fix: 'Upgrade the service with `updraft service install`.' };
  }
  if (info.version === VERSION) return { name, status: 'ok', summary };
  return {
    name,
    status: 'warning',
    summary,
    fix: 'Upgrade the older. `updraft service install` upgrades the service.',
  };
}

/** A deployment has all that its role has, and no policy of the service's can keep that role from the service's own data. */
export function judgeRoles(stacks: StackInfo[], account: string | undefined): Omit<Finding, 'name'> {
  const isHere = (role: string | undefined): boolean => role !== undefined && role.split(':')[4] === account;
  const names = stacks.filter(({ settings }) => isHere(settings.deployRole)).map(({ name }) => formatStackName(name));
  if (names.length === 0)
    return { status: 'ok', summary: "No stack that this token sees has a deploy role in the service's own account" };
  const rest = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
  return {
    status: 'warning',
    summary: `These stacks have a deploy role in the service's own account, ${account}: ${names.slice(0, MAX_NAMED).join(', ')}${rest}`,
    fix: "Such a role may reach every other stack. Install the service in an account of its own, or deny the role IAM and the service's resources.",
  };
}

async function tryUpload(client: Client): Promise<string> {
  // The content must be new each time, or the service would already have it and the upload would be skipped.
  const content = Buffer.from(`updraft doctor ${randomUUID()}`);
  const id = sha256Of(content);
  await client.upload('bundle', id, content);
  if (!(await client.has('bundle', id))) throw new UserError('The upload was accepted, but the service cannot find it');
  return 'A file was sent by presigned URL';
}

async function ensureStack(client: Client, stack: StackName): Promise<string> {
  await client.call('createStack', { stack }, { idempotent: true }).catch((error: unknown) => {
    if (!(error instanceof ApiError && error.status === 409)) throw error;
  });
  await client.stack(stack);
  return `The empty stack ${formatStackName(stack)} is there for these checks`;
}

/**
 * The stock `pulumi` CLI sends a state as a gzip body that is still typed as JSON. AWS does not document what an HTTP
 * API does with such a body, so this tries one.
 */
export async function tryGzip(client: Client, stack: StackName): Promise<Finding> {
  const name = 'gzip';
  try {
    await client.call('decryptSecrets', { stack, body: { ciphertexts: [] } }, { gzip: true });
    return { name, status: 'ok', summary: 'A body arrives when it is sent as the stock pulumi CLI sends a state' };
  } catch (error) {
    const fix = 'The stock pulumi CLI cannot save a state here. `updraft` is not affected.';
    return { name, status: 'warning', summary: messageOf(error), fix };
  }
}

async function tryDownload(client: Client, stack: StackName): Promise<string> {
  const { url } = await client.call('exportState', { stack });
  await client.download(url, CheckpointSchema);
  return 'Its state was fetched by presigned URL';
}

const oldWorkerFix = (pool: string): string =>
  SERVICE_POOLS.includes(pool)
    ? 'Upgrade the service with `updraft service install`.'
    : `Upgrade its updraft, and start it with what \`updraft service worker-env --pool ${pool}\` now prints.`;

function poolFix(pool: string): string {
  if (pool === DEFAULT_POOL) {
    return "Read the logs of the coordinator, relay and worker functions, and check the account's Lambda concurrency quota.";
  }
  if (pool === LONG_POOL) {
    return "Read the relay's log and the CodeBuild project's last build. A new account's quota of concurrent builds may be 0: raise it to 1.";
  }
  return `Start \`updraft worker --pool ${pool}\` with what \`updraft service worker-env --pool ${pool}\` prints.`;
}

/**
 * Starts the smallest real run. It passes through the queues, a coordinator and one worker of the pool, and needs no
 * plugin and no lock. That worker tries the fence.
 */
async function probePool(
  client: Client,
  stack: StackName,
  pool: string,
  seconds: number,
): Promise<Omit<Finding, 'name'>> {
  const request = withoutProgram({ kind: 'probe', pool });
  const startedAtMs = Date.now();
  const { id } = await submitRun(client, stack, request);
  for (let waitedMs = 0; waitedMs < seconds * 1000; waitedMs = Date.now() - startedAtMs) {
    await sleep(pollDelayMs(waitedMs));
    const { result, events } = await client.call('getEvents', { runId: id, query: { from: 0 } });
    if (!result) continue;
    const said = events.flatMap((event) => (event.type === 'diagnostic' ? [event.diagnostic] : []));
    const errors = said.filter(({ severity }) => severity === 'error');
    if (result.status !== 'succeeded') {
      const advice = errors.find(({ summary }) => summary.startsWith('The fence'))?.detail;
      if (advice) return { status: 'failed', summary: errors.map(({ summary }) => summary).join('\n'), fix: advice };
      throw new UserError(errors.length > 0 ? errors : (result.message ?? `Run ${id} ended as ${result.status}`));
    }
    const warning = said.find(({ severity }) => severity === 'warning');
    const answered = `A worker answered in ${((Date.now() - startedAtMs) / 1000).toFixed(1)} s`;
    const summary = [answered, ...said.map((each) => each.summary)].join('. ');
    if (said.length === 0)
      return { status: 'warning', summary: `${answered}, but is too old to try the fence`, fix: oldWorkerFix(pool) };
    return { status: warning ? 'warning' : 'ok', summary, fix: warning?.detail };
  }
  await cancelRun(client, id, 'now');
  throw new UserError(`No worker answered run ${id} in ${seconds} s`);
}
