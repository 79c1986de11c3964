import { sha256Of } from '../encoding/hashes.ts';
import type { Services } from '../runs/services.ts';

export interface TriggerServices extends Services {
  /** A digest of the AWS settings that plugins inherit, where they inherit any. */
  ambient?: string;
  fetch: typeof fetch;
}

/** An id that is the same whenever its parts are. None of them may be a secret. */
export const stableId = (...parts: (string | number)[]): string => sha256Of(JSON.stringify(parts)).slice(0, 22);
