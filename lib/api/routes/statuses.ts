// How stacks stand, and which lie around one.
import { z } from 'zod';
import {
  type Neighbours,
  NeighboursSchema,
  type StackStatus,
  StackStatusSchema,
  type StatusPage,
  StatusPageSchema,
} from '../../contract/console-api.ts';
import { formatStackName } from '../../model/names.ts';
import { ANSWER_BYTES } from '../../stacks/outline.ts';
import { neighboursOf, statusesOf } from '../../triggers/statuses.ts';
import { type Call, type Route, route, STACK_PATH, stackOf, type WithQuery } from '../route.ts';
import { PAGE_STACKS, readPage, StackCursorSchema } from './stacks.ts';

const MAX_STACKS = 10_000;

const StatusQuerySchema = z.object({ after: StackCursorSchema });

async function list(call: WithQuery<typeof StatusQuerySchema>): Promise<StatusPage> {
  const found = await readPage(call, call.query());
  const stacks: StackStatus[] = [];
  let bytes = 0;
  for (const status of await statusesOf(call.store, found.slice(0, PAGE_STACKS))) {
    if (bytes > ANSWER_BYTES) break;
    stacks.push(status);
    bytes += Buffer.byteLength(JSON.stringify(status));
  }
  const last = stacks.at(-1);
  return { stacks, next: last && stacks.length < found.length ? formatStackName(last.name) : undefined };
}

async function status(call: Call): Promise<StackStatus> {
  return (await statusesOf(call.store, [await stackOf(call)]))[0] as StackStatus;
}

async function neighbours(call: Call): Promise<Neighbours> {
  const { store, holder } = call;
  const stack = await stackOf(call);
  const inScope = await store.stacks.list({ prefix: holder.scope ? `${holder.scope}/` : '', limit: MAX_STACKS });
  return neighboursOf(store, formatStackName(stack.name), [stack, ...inScope.filter(({ id }) => id !== stack.id)]);
}

export const statusRoutes: Route[] = [
  route({
    method: 'GET',
    path: '/v1/statuses',
    summary: 'List stacks with their last run, drift and staleness',
    needs: 'token',
    query: StatusQuerySchema,
    gives: StatusPageSchema,
    answer: list,
  }),
  route({
    method: 'GET',
    path: `${STACK_PATH}/status`,
    summary: "Get a stack's last run, drift and staleness",
    needs: 'read',
    gives: StackStatusSchema,
    answer: status,
  }),
  route({
    method: 'GET',
    path: `${STACK_PATH}/neighbours`,
    summary: 'Get the stacks that a stack reads, and those that read it',
    notes: "Directly or not, up to 80. Readers beyond the token's scope are left out.",
    needs: 'read',
    gives: NeighboursSchema,
    answer: neighbours,
  }),
];
