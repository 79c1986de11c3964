// What is in committed states, with secrets masked: one stack's resources and outputs, and a search of all.
import { z } from 'zod';
import {
  type ResourcePage,
  ResourcePageSchema,
  type ResourceRecords,
  ResourceRecordsSchema,
  type SearchPage,
  SearchPageSchema,
  ShownValuesSchema,
} from '../../contract/console-api.ts';
import { MAX_QUERY_LENGTH, resourceTest } from '../../contract/resource-query.ts';
import { parseStackName, UrnSchema } from '../../model/names.ts';
import { checkpointOfVersion } from '../../stacks/history.ts';
import { ANSWER_BYTES, outlineOf, shownOutputs, shownRecords } from '../../stacks/outline.ts';
import { searchStacks } from '../../stacks/search.ts';
import { HttpError } from '../errors.ts';
import { permits } from '../guard.ts';
import { cursorSchema } from '../requests.ts';
import { type Route, route, STACK_PATH, stackOf, type WithQuery } from '../route.ts';
import { PAGE_STACKS, readPage } from './stacks.ts';

const ListQuerySchema = z.object({ after: cursorSchema(/^\d{1,9}:\d{1,9}$/) });
const RecordsQuerySchema = z.object({ urn: UrnSchema });
const SearchQuerySchema = z.object({
  q: z
    .string()
    .max(MAX_QUERY_LENGTH)
    .default('')
    .describe(
      'Words that must each be part of the type, name or id. `type:`, `name:` or `id:` holds one to that field.',
    ),
  after: cursorSchema(/^[\w.-]{1,100}\/[\w.-]{1,100}\/[\w.-]{1,100}(:\d{1,9})?$/),
});

async function list(call: WithQuery<typeof ListQuerySchema>): Promise<ResourcePage> {
  const { store } = call;
  const stack = await stackOf(call);
  const [version = stack.version, start = 0] = call.query().after?.split(':').map(Number) ?? [];
  const key = version === 0 ? undefined : await checkpointOfVersion(store, stack, version);
  const rows = await outlineOf(store.aws.blobs, key);
  let end = start;
  for (let bytes = 0; end < rows.length && bytes < ANSWER_BYTES; end++) {
    bytes += Buffer.byteLength(JSON.stringify(rows[end]));
  }
  return { resources: rows.slice(start, end), next: end < rows.length ? `${version}:${end}` : undefined };
}

async function records(call: WithQuery<typeof RecordsQuerySchema>): Promise<ResourceRecords> {
  const { urn } = call.query();
  const found = await shownRecords(call.store.aws.blobs, (await stackOf(call)).checkpoint, urn);
  if (found.records.length === 0) throw new HttpError(404, "The stack's committed state has no such resource.");
  return found;
}

async function search(call: WithQuery<typeof SearchQuerySchema>): Promise<SearchPage> {
  const { q, after: position } = call.query();
  const [after, row] = position?.split(':') ?? [];
  const name = after && row ? parseStackName(after, { org: '' }) : undefined;
  const resumed = name && permits(call, 'read', name) ? await call.store.stacks.find(name) : undefined;
  const found = await readPage(call, { after });
  return searchStacks(call.store.aws.blobs, {
    test: resourceTest(q),
    stacks: [...(resumed ? [resumed] : []), ...found.slice(0, PAGE_STACKS)],
    fromRow: resumed ? Number(row) : 0,
    hasMore: found.length > PAGE_STACKS,
  });
}

export const resourceRoutes: Route[] = [
  route({
    method: 'GET',
    path: `${STACK_PATH}/resources`,
    summary: "List a stack's resources, without their properties",
    needs: 'read',
    query: ListQuerySchema,
    gives: ResourcePageSchema,
    answer: list,
  }),
  route({
    method: 'GET',
    path: `${STACK_PATH}/resource`,
    summary: "Get one resource's properties, with secrets masked",
    needs: 'read',
    query: RecordsQuerySchema,
    gives: ResourceRecordsSchema,
    answer: records,
  }),
  route({
    method: 'GET',
    path: `${STACK_PATH}/outputs`,
    summary: "Get a stack's outputs, with secrets masked",
    needs: 'read',
    gives: ShownValuesSchema,
    answer: async (call) => shownOutputs(call.store.aws.blobs, (await stackOf(call)).checkpoint),
  }),
  route({
    method: 'GET',
    path: '/v1/search',
    summary: "Find resources in all the stacks within the token's scope",
    notes: 'A page ends after 100 hits, 100 stacks or about three seconds, so one may be empty and have a `next`.',
    needs: 'token',
    query: SearchQuerySchema,
    gives: SearchPageSchema,
    answer: search,
  }),
];
