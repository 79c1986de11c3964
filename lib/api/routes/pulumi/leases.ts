// The routes that the pulumi CLI calls during an update, with that update's lease in place of an access token.
import { z } from 'zod';
import { completeRun } from '../../../runs/pulumi-cli/end.ts';
import { EngineEventSchema } from '../../../runs/pulumi-cli/events.ts';
import { findLeased, type Leased, LeaseEndedError, recordEvents, renewLease } from '../../../runs/pulumi-cli/lease.ts';
import { recordUpload } from '../../../runs/pulumi-cli/uploads.ts';
import { HttpError } from '../../errors.ts';
import { type Call, type Route, route, type WithBody } from '../../route.ts';
import { servicesOf, UPDATE_PATH, UpdatePathSchema } from './shared.ts';
import { readState, readVerbatimState, STATE_BODY } from './sizes.ts';

const EventsSchema = z.object({ events: z.array(EngineEventSchema).nullish() });
const CompleteSchema = z.object({ status: z.enum(['succeeded', 'failed', 'cancelled']) });

const tokenOf = ({ event }: Call): string | undefined =>
  /^update-token +(\S+)$/i.exec(event.headers.authorization ?? '')?.[1];

async function leaseOf(call: Call): Promise<Leased> {
  const path = call.event.pathParameters ?? {};
  const [id, token] = [UpdatePathSchema.safeParse(path).data?.updateId, tokenOf(call)];
  const leased = id && token && (await findLeased(call.store, id, token));
  if (leased && Object.entries(leased.run.stack).every(([part, name]) => path[part] === name)) return leased;
  throw new HttpError(401, "Send this update's own lease, as the header `Authorization: update-token TOKEN`.");
}

const leaseRoute = (method: Route['method'], name: string): Pick<Route, 'method' | 'path' | 'needs' | 'unaudited'> => ({
  method,
  path: `${UPDATE_PATH}/${name}`,
  needs: 'nothing',
  unaudited: 'it is part of an update whose start is in the log',
});

function withLease<C extends Call, T>(answer: (call: C, lease: Leased) => Promise<T>): (call: C) => Promise<T> {
  return async (call) => {
    try {
      return await answer(call, await leaseOf(call));
    } catch (error) {
      // 403 is what makes the CLI stop renewing.
      throw error instanceof LeaseEndedError ? new HttpError(403, error.message) : error;
    }
  };
}

/** Deltas are not offered: each update's first upload is whole, so they lift no limit. A CLI takes this refusal well. */
async function refuseDeltas(): Promise<void> {
  throw new HttpError(400, 'This service does not offer delta checkpoints. Send whole ones to `checkpoint`.');
}

export const leaseRoutes: Route[] = [
  route({
    ...leaseRoute('PATCH', 'checkpoint'),
    summary: 'Save the state so far',
    rawBody: STATE_BODY,
    answer: withLease((call, lease) => recordUpload(servicesOf(call), lease, readState(call))),
  }),
  route({
    ...leaseRoute('PATCH', 'checkpointverbatim'),
    summary: 'Save the state so far, wrapped',
    rawBody: 'An object whose `untypedDeployment` is a checkpoint of version 3',
    answer: withLease((call, lease) => recordUpload(servicesOf(call), lease, readVerbatimState(call))),
  }),
  route({
    ...leaseRoute('PATCH', 'checkpointdelta'),
    summary: 'Refuse a partial state',
    notes: 'Always 400, after which the pulumi CLI sends the whole state.',
    answer: withLease(refuseDeltas),
  }),
  route({
    ...leaseRoute('POST', 'events/batch'),
    summary: "Record the engine's events",
    body: EventsSchema,
    answer: withLease((call: WithBody<typeof EventsSchema>, lease) =>
      recordEvents(servicesOf(call), lease, call.body().events ?? []),
    ),
  }),
  route({
    ...leaseRoute('POST', 'renew_lease'),
    summary: 'Renew the lease',
    gives: z.object({ token: z.string().optional() }),
    answer: withLease(async (call, lease) => {
      await renewLease(servicesOf(call), lease);
      return { token: tokenOf(call) };
    }),
  }),
  route({
    ...leaseRoute('POST', 'complete'),
    summary: 'End the update, and free the lock',
    body: CompleteSchema,
    answer: withLease((call: WithBody<typeof CompleteSchema>, lease) =>
      completeRun(servicesOf(call), lease, call.body().status),
    ),
  }),
];
