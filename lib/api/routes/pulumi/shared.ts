// What the routes of the stock pulumi CLI have in common.
import { z } from 'zod';
import { RunIdSchema } from '../../../model/names.ts';
import { paceOf } from '../../../model/topology.ts';
import { mapOf } from '../../../model/values.ts';
import { cloudWatchObserver, once } from '../../../runs/entry-points.ts';
import { type Services, systemClock } from '../../../runs/services.ts';
import type { RunRecord } from '../../../store/runs.ts';
import type { StackRecord } from '../../../store/stacks.ts';
import { HttpError } from '../../errors.ts';
import { readPath } from '../../requests.ts';
import { type Call, type Service, stackOf } from '../../route.ts';

export const PROJECT_PATH = '/api/stacks/{org}/{project}';
export const PULUMI_STACK_PATH = `${PROJECT_PATH}/{stack}`;
/** The word is `update` for every kind of run. */
export const UPDATE_PATH = `${PULUMI_STACK_PATH}/update/{updateId}`;

export const UpdatePathSchema = z.object({ updateId: RunIdSchema });

/** Go writes an empty map as null. */
export const goMapOf = <T>(item: z.ZodType<T>): z.ZodType<Record<string, T>> =>
  mapOf(item)
    .nullish()
    .transform((map) => map ?? {});

export const unixSeconds = (ms: number): number => Math.floor(ms / 1000);

const observer = once(() => cloudWatchObserver('api'));

/** The API ends such a run itself, since the CLI's next command follows at once. */
export function servicesOf({ store, environment }: Service): Services {
  return { store, clock: systemClock, pace: paceOf(environment), observer: observer() };
}

/** The run that the path names, which must be of the stack that it names. */
export async function updateOf(call: Call): Promise<{ stack: StackRecord; run: RunRecord }> {
  const { updateId } = readPath(call.event, UpdatePathSchema);
  const [stack, run] = await Promise.all([stackOf(call), call.store.runs.get(updateId)]);
  if (run?.stackId !== stack.id) throw new HttpError(404, `This stack has no update with the id ${updateId}.`);
  return { stack, run };
}
