// The events behind a page's `more`, for a client that may talk to no other origin than the service's.
import { z } from 'zod';
import { type EventPiece, EventPieceSchema } from '../../contract/console-api.ts';
import { HttpError } from '../errors.ts';
import { readPath, WholeNumberSchema } from '../requests.ts';
import { type Route, route, type WithQuery } from '../route.ts';
import { runOf } from './runs.ts';

const PIECE_BYTES = 3 * 1024 * 1024;

const PieceQuerySchema = z.object({ start: WholeNumberSchema.default(0) });

async function piece(call: WithQuery<typeof PieceQuerySchema>): Promise<EventPiece> {
  const { journal, aws } = call.store;
  const run = await runOf(call, () => 'read');
  const { position } = readPath(call.event, z.object({ position: WholeNumberSchema }));
  const { start } = call.query();
  for await (const { events } of journal.read(run.id, position)) {
    const bytes = typeof events === 'string' && (await aws.blobs.get(events, { start, bytes: PIECE_BYTES }));
    if (!bytes) break;
    const next = bytes.length === PIECE_BYTES ? start + PIECE_BYTES : undefined;
    return { gzip: Buffer.from(bytes).toString('base64'), next };
  }
  throw new HttpError(404, `Run ${run.id} keeps no events apart at position ${position}.`);
}

export const eventPieceRoute: Route = route({
  method: 'GET',
  path: '/v1/runs/{runId}/events/{position}',
  summary: "Get a piece of the events behind a page's `more`",
  notes: "The position is one less than that page's `next`. The pieces, decoded from base64 and joined, are gzip JSON.",
  needs: 'token',
  query: PieceQuerySchema,
  gives: EventPieceSchema,
  answer: piece,
});
