// A stack's history as the pulumi CLI reads it: our runs and its own, in one list.
import { z } from 'zod';
import type { RunRequest } from '../../../model/runs.ts';
import { sharedCounts } from '../../../runs/pulumi-cli/events.ts';
import { loadRequest } from '../../../runs/requests.ts';
import { stackCipher } from '../../../stacks/create.ts';
import { type HistoryEntry, readHistory } from '../../../stacks/history.ts';
import type { RunRecord } from '../../../store/runs.ts';
import { HttpError } from '../../errors.ts';
import { type Call, type Route, route, stackOf, type WithQuery } from '../../route.ts';
import { PulumiValueSchema, toPulumiConfig } from './config.ts';
import { surroundingsOf } from './provenance.ts';
import { PULUMI_STACK_PATH, unixSeconds } from './shared.ts';

/** Each entry's config is read from the bucket. */
const MAX_PAGE_SIZE = 200;

const count = z.coerce.number().int().min(0).max(1_000_000);
const PageSchema = z.object({
  pageSize: count.max(MAX_PAGE_SIZE, `expected at most ${MAX_PAGE_SIZE}: use --page for the rest`).default(0),
  page: count.default(1),
});
const UpdateInfoSchema = z.object({
  kind: z.string(),
  startTime: z.int(),
  endTime: z.int(),
  message: z.string(),
  environment: z.record(z.string(), z.string().optional()),
  config: z.record(z.string(), PulumiValueSchema),
  result: z.enum(['succeeded', 'failed']),
  version: z.int(),
  resourceChanges: z.record(z.string(), z.int().optional()),
});
type UpdateInfo = z.infer<typeof UpdateInfoSchema>;

const KINDS: Record<string, string> = {
  up: 'update',
  refresh: 'refresh',
  destroy: 'destroy',
  import: 'resource-import',
  'rename-stack': 'rename',
};

/** Any other run edits the state, which that CLI does by an import. */
export const pulumiKindOf = ({ kind }: RunRecord): string => KINDS[kind] ?? 'import';

function infoOf({ run, result, version }: HistoryEntry, request: RunRequest): UpdateInfo {
  return {
    kind: pulumiKindOf(run),
    startTime: unixSeconds(run.createdAtMs),
    endTime: unixSeconds(result.atMs),
    message: run.message ?? '',
    environment: request.surroundings ?? surroundingsOf(run.provenance),
    config: toPulumiConfig(request.config),
    result: result.status === 'succeeded' ? 'succeeded' : 'failed',
    version,
    resourceChanges: sharedCounts(result.counts),
  };
}

async function list(call: WithQuery<typeof PageSchema>): Promise<{ updates: UpdateInfo[] }> {
  const { store } = call;
  const { pageSize, page } = call.query();
  const stack = await stackOf(call);
  const query = { limit: pageSize || MAX_PAGE_SIZE, skip: pageSize * Math.max(0, page - 1) };
  const [{ entries }, cipher] = await Promise.all([readHistory(store, stack, query), stackCipher(store, stack)]);
  const updates = entries.map(async (entry) => infoOf(entry, await loadRequest(store, cipher, entry.run)));
  return { updates: await Promise.all(updates) };
}

/** `pulumi config refresh` replaces the stack file's config with this one's, so a run that had none is passed over. */
async function latest(call: Call): Promise<{ info: UpdateInfo }> {
  const { store } = call;
  const stack = await stackOf(call);
  for (let after: string | undefined, more = true; more; more = after !== undefined) {
    const page = await readHistory(store, stack, { limit: 20, after });
    const entry = page.entries.find(({ run }) => ['up', 'refresh', 'destroy'].includes(run.kind));
    if (entry) return { info: infoOf(entry, await loadRequest(store, await stackCipher(store, stack), entry.run)) };
    after = page.next;
  }
  throw new HttpError(404, 'The stack has never been updated.');
}

export const historyRoutes: Route[] = [
  route({
    method: 'GET',
    path: `${PULUMI_STACK_PATH}/updates`,
    summary: "Read a stack's history",
    needs: 'read',
    query: PageSchema,
    gives: z.object({ updates: z.array(UpdateInfoSchema) }),
    answer: list,
  }),
  route({
    method: 'GET',
    path: `${PULUMI_STACK_PATH}/updates/latest`,
    summary: 'Read the last update, with its config',
    needs: 'read',
    gives: z.object({ info: UpdateInfoSchema }),
    answer: latest,
  }),
];
