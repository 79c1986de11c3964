// The browser's own token, or why it has none. All tabs share both, so a tab that waits for a sign-in goes on as soon as
// any tab has signed in, and every tab can say why the session ended.
import { useLayoutEffect, useState } from 'preact/hooks';
import { z } from 'zod';
import { type NewToken, NewTokenSchema } from '../contract/tokens.ts';

const STORAGE_KEY = 'updraft.sign-in';

const EndingSchema = NewTokenSchema.pick({ id: true, expiresAtMs: true }).extend({
  /** `unrevoked` is a sign-out that the service has not confirmed, so the token may still work. */
  ended: z.enum(['expired', 'revoked', 'signed out', 'unrevoked']),
});
export type Ending = z.infer<typeof EndingSchema>;

function stored<T>(schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? ''));
  } catch {
    return undefined;
  }
}

export const currentSignIn = (): NewToken | undefined => stored(NewTokenSchema);

export function keepSession(session: NewToken | Ending): void {
  localStorage.setItem(STORAGE_KEY, JSON.stringify(session));
  // The browser sends this event only to the other tabs, and this tab needs it too.
  dispatchEvent(new Event('storage'));
}

/** Forgets the token, unless another sign-in has taken its place. */
export function endSession({ id, expiresAtMs }: NewToken, ended: Ending['ended']): void {
  if ((currentSignIn()?.id ?? id) === id) keepSession({ id, expiresAtMs, ended });
}

const currentSession = (): { signIn?: NewToken; ending?: Ending } => ({
  signIn: currentSignIn(),
  ending: stored(EndingSchema),
});

export function useSession(): ReturnType<typeof currentSession> {
  const [session, setSession] = useState(currentSession);
  useLayoutEffect(() => {
    const changed = (): void => setSession(currentSession());
    addEventListener('storage', changed);
    return () => removeEventListener('storage', changed);
  }, []);
  return session;
}
