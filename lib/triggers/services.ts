import type { Services } from '../runs/services.ts';

export interface TriggerServices extends Services {
  /** In local mode: a digest of the AWS settings that plugins inherit from the user's shell. */
  ambient?: string;
  fetch: typeof fetch;
}
