// The browser's own token. All tabs share it, so a link that waits for a sign-in goes on once any tab has one.
import { useEffect, useState } from 'preact/hooks';
import { type NewToken, NewTokenSchema } from '../../contract/tokens.ts';

const KEY = 'updraft.sign-in';

export function currentSignIn(): NewToken | undefined {
  try {
    return NewTokenSchema.parse(JSON.parse(localStorage.getItem(KEY) ?? ''));
  } catch {
    return undefined;
  }
}

export function keepSignIn(signIn: NewToken | undefined): void {
  if (signIn) localStorage.setItem(KEY, JSON.stringify(signIn));
  else localStorage.removeItem(KEY);
  // The browser tells only the other tabs.
  dispatchEvent(new Event('storage'));
}

export function useSignIn(): NewToken | undefined {
  const [signIn, setSignIn] = useState(currentSignIn);
  useEffect(() => {
    const changed = (): void => setSignIn(currentSignIn());
    changed();
    addEventListener('storage', changed);
    return () => removeEventListener('storage', changed);
  }, []);
  return signIn;
}
