// Signing in, with the code in a link or with a pasted token. The sign-in page is shown at every address until the
// browser is signed in, and leaves the address alone, so the page that was asked for comes next.
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { CODE_FRAGMENT } from '../contract/links.ts';
import { messageOf } from '../model/diagnostics.ts';
import { useTitle } from './address.ts';
import { signInWithCode, signInWithToken } from './api.ts';
import { Logo } from './parts/icons.tsx';
import { Problem } from './parts/notices.tsx';

/** If the address holds a sign-in code, removes the code from the address and then signs in with it. */
export function useSignInCode(url: URL): { busy: boolean; problem?: string } {
  const [state, setState] = useState<{ busy: boolean; problem?: string }>({ busy: false });
  const code = url.hash.startsWith(CODE_FRAGMENT) ? url.hash.slice(CODE_FRAGMENT.length) : undefined;
  useEffect(() => {
    if (code === undefined) return;
    history.replaceState(history.state, '', location.pathname + location.search);
    setState({ busy: true });
    signInWithCode(code).then(
      () => setState({ busy: false }),
      (error) => setState({ busy: false, problem: messageOf(error) }),
    );
  }, [code]);
  return code === undefined ? state : { busy: true };
}

export function SignInPage({ problem }: { problem?: string }): JSX.Element {
  const [refusal, setRefusal] = useState(problem);
  const token = useRef<HTMLInputElement>(null);
  useTitle('Sign in');
  const submit = (event: Event): void => {
    event.preventDefault();
    signInWithToken(token.current?.value.trim() ?? '').catch((error) => setRefusal(messageOf(error)));
  };
  return (
    <main class="sign-in">
      <Logo />
      <h1>Sign in to updraft</h1>
      <Problem text={refusal} />
      <div class="card padded">
        <p>Run this where your CLI is logged in to {location.host}. This page then goes on by itself.</p>
        <pre class="command">updraft console</pre>
        <form onSubmit={submit}>
          <label for="token">Or paste an access token</label>
          <input id="token" ref={token} type="password" autocomplete="off" placeholder="upd_…" required />
          <button type="submit" class="primary">
            Sign in
          </button>
        </form>
      </div>
      <p class="muted">The browser keeps only a token of its own, which lasts 12 hours and cannot read secrets.</p>
    </main>
  );
}
