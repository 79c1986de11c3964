// What the verdicts of policies come to, and how they are shown.
import { sha256Of } from '../encoding/hashes.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
import type { Verdict } from '../model/policies.ts';

export const denies = (verdicts: Verdict[]): boolean => verdicts.some(({ verdict }) => verdict === 'deny');

export const keyOfVerdict = ({ scope, name, verdict, message }: Verdict): string =>
  sha256Of(JSON.stringify([scope, name, verdict, message]));

/** A digest of all that needs approval, if anything does. An approval counts only for the digest that it was given for. */
export function holdOf(verdicts: Verdict[]): string | undefined {
  const keys = verdicts.filter(({ verdict }) => verdict === 'needs_approval').map(keyOfVerdict);
  return keys.length > 0 ? sha256Of(keys.sort().join()) : undefined;
}

export function verdictDiagnostic({ message, ...policy }: Verdict): Diagnostic {
  return { severity: policy.verdict === 'deny' ? 'error' : 'warning', summary: message, policy };
}
