// Paths and errors of the API. Apart from client.ts, so that a command can import them without loading the client.
import { UserError } from '../model/diagnostics.ts';
import { formatStackName, type StackName } from '../model/names.ts';

export { runPath, stackPath } from '../contract/links.ts';

/** The same stack among Pulumi's routes. */
export const pulumiStackPath = (name: StackName): string => `/api/stacks/${formatStackName(name)}`;

/** An answer that is not 2xx. */
export class ApiError extends UserError {
  constructor(
    readonly status: number,
    summary: string,
    detail?: string,
  ) {
    super(summary, detail);
  }
}
