// What the trigger function is given to work with, and the ids that make its work safe to repeat.
import { sha256Of } from '../encoding/hashes.ts';
import type { Services } from '../runs/services.ts';

export interface TriggerServices extends Services {
  /** In local mode: a digest of the AWS settings that plugins inherit from the user's shell. */
  ambient?: string;
  fetch: typeof fetch;
}

/** Makes an id that is the same whenever its parts are. The hash is not keyed, so no part may be a secret. */
export const stableId = (...parts: (string | number)[]): string => sha256Of(JSON.stringify(parts)).slice(0, 22);
