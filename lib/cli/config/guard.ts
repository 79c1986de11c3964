// Keeps `config set` and `env set` from storing a secret in clear by a slip.

import { UserError } from '../../model/diagnostics.ts';
import { looksLikeCredential } from '../../secrets/credentials.ts';

export interface ClearValue {
  /** As the user wrote it. */
  label: string;
  /** Its last part, which says what the value is. */
  name: string;
  text: string;
  /** The value that it replaces is a secret. */
  wasSecret: boolean;
}

/** Call it when neither --secret nor --plaintext was given. */
export function refuseLikelySecret({ label, name, text, wasSecret }: ClearValue): void {
  const remedy = 'Pass --secret to keep it secret, or --plaintext to store it in clear.';
  if (wasSecret) throw new UserError(`${label} is a secret, and its new value would be in clear`, remedy);
  if (looksLikeCredential(name, text)) throw new UserError(`The value of ${label} looks like a secret`, remedy);
}
