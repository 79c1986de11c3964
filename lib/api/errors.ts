// Turns whatever an answer throws into `{code, message}`. `code` repeats the status, because the pulumi CLI reads `code`.
import type { ApiErrorBody } from '../contract/route.ts';
import { UserError } from '../model/diagnostics.ts';
import { RunConflictError } from '../runs/submit.ts';

/** A message may quote the request, so it is cut short. */
const MAX_MESSAGE_LENGTH = 4000;

export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

function statusOf(error: HttpError | UserError): number {
  if (error instanceof HttpError) return error.status;
  return error instanceof RunConflictError ? 409 : 400;
}

/** Gives undefined for a fault of the service itself, whose cause goes only to the log. */
export function refusalOf(error: unknown): ApiErrorBody | undefined {
  if (!(error instanceof HttpError || error instanceof UserError)) return undefined;
  return { code: statusOf(error), message: error.message.slice(0, MAX_MESSAGE_LENGTH) };
}

/** A fault is answered with 503 rather than 500 or 429, because clients retry a 503. */
export function unavailable(requestId: string): ApiErrorBody {
  return {
    code: 503,
    message: `The service could not answer. Try again; its log has the cause, under request ${requestId}.`,
  };
}
