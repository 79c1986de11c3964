// The installation's retention, and erasing a removed stack.
import { formatStackName, StackNameSchema } from '../../model/names.ts';
import {
  describeRetention,
  EraseRequestSchema,
  type RetentionInfo,
  RetentionInfoSchema,
  RetentionRequestSchema,
} from '../../model/retention.ts';
import { eraseStack, retentionInfo, setRetention } from '../../retention/admin.ts';
import { HttpError } from '../errors.ts';
import { audit, demandOver } from '../guard.ts';
import { readPath } from '../requests.ts';
import { type Call, type Route, route, STACK_PATH, type WithBody } from '../route.ts';

function read(call: Call): Promise<RetentionInfo> {
  demandOver(call, 'admin', undefined);
  return retentionInfo(call.store);
}

async function set(call: WithBody<typeof RetentionRequestSchema>): Promise<RetentionInfo> {
  demandOver(call, 'admin', undefined);
  const { retention } = call.body();
  const before = await setRetention(call.store.aws.table, retention ?? undefined);
  const detail = `keep history ${describeRetention(retention)} (was ${describeRetention(before)})`;
  await audit(call, { action: 'retention.set', detail });
  return retentionInfo(call.store);
}

async function erase(call: WithBody<typeof EraseRequestSchema>): Promise<void> {
  const name = formatStackName(readPath(call.event, StackNameSchema));
  const { id } = call.body();
  const stack = await call.store.stacks.read(id);
  if (!stack?.removed || formatStackName(stack.name) !== name)
    throw new HttpError(404, `No removed stack named ${name} has that id.`);
  await audit(call, { action: 'stack.erase', detail: id });
  await eraseStack(call.store, id, Date.now());
}

export const retentionRoutes: Route[] = [
  route({
    method: 'GET',
    path: '/v1/retention',
    summary: 'Read how long history is kept, and how clean-up stands',
    notes: 'The token must have no scope.',
    needs: 'admin',
    gives: RetentionInfoSchema,
    answer: read,
  }),
  route({
    method: 'PUT',
    path: '/v1/retention',
    summary: 'Set how long history is kept',
    notes: 'The token must have no scope. A `retention` of null keeps everything.',
    needs: 'admin',
    audit: 'retention.set',
    body: RetentionRequestSchema,
    gives: RetentionInfoSchema,
    answer: set,
  }),
  route({
    method: 'POST',
    path: `${STACK_PATH}/erase`,
    summary: 'Erase a removed stack, with its history and secrets',
    notes: 'The path has the name that it was removed under. Safe to repeat.',
    needs: 'admin',
    audit: 'stack.erase',
    body: EraseRequestSchema,
    answer: erase,
  }),
];
