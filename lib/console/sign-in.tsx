// Signing in, with the code in a link or with a pasted token, and signing out. The sign-in page is shown at every address
// until the browser is signed in, and leaves the address alone, so the page that was asked for comes next.
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { ApiError } from '../client/calls.ts';
import { CODE_FRAGMENT } from '../contract/links.ts';
import type { NewToken } from '../contract/tokens.ts';
import { timestamp } from '../display/text.ts';
import { messageOf } from '../model/diagnostics.ts';
import { useAction } from './action.ts';
import { useTitle } from './address.ts';
import { call } from './api.ts';
import { Logo } from './parts/icons.tsx';
import { Notice, Problem } from './parts/notices.tsx';
import { Prose } from './parts/words.tsx';
import { currentSignIn, type Ending, endSession, keepSession } from './session.ts';

/** Gives whether the token is known to have ended. A 401 means that it had ended already. */
const revoke = ({ id, token }: NewToken): Promise<boolean> =>
  call('revokeToken', { tokenId: id }, { token }).then(
    () => true,
    (error) => error instanceof ApiError && error.status === 401,
  );

async function signInWithCode(code: string): Promise<void> {
  const signIn = await call('signIn', { body: { code } }, { token: '' });
  const replaced = currentSignIn();
  keepSession(signIn);
  // No later sign-out could end a token that the browser has forgotten.
  if (replaced) await revoke(replaced);
}

/** The pasted token is used for one request, which gets a sign-in code. The browser never keeps that token. */
async function signInWithToken(token: string): Promise<void> {
  if (!/^[!-~]+$/.test(token))
    throw new Error('That is not an access token. A token is one word that begins with `upd_`.');
  await signInWithCode((await call('createSignInCode', {}, { token })).code);
}

/** If the address holds a sign-in code, removes the code from the address and then signs in with it. */
export function useSignInCode(url: URL, signIn: NewToken | undefined): { busy: boolean; problem?: string } {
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
  // A link that failed is no reason for a session that ends later.
  useEffect(() => {
    if (signIn && state.problem) setState({ busy: false });
  }, [signIn, state]);
  return code === undefined ? state : { busy: true };
}

export interface SignOut {
  start: (signIn: NewToken) => void;
  busy: boolean;
  /** The token that this tab has signed out with. It stays in the tab's memory, so that revoking it can be tried again. */
  last?: NewToken;
  /** This tab has been signed in, so a sign-out that it did not start was another tab's. */
  wasSignedIn: boolean;
}

/** The browser forgets its token first, since the user may leave before the service answers. */
export function useSignOut(current: NewToken | undefined): SignOut {
  const wasSignedIn = useRef(false);
  if (current) wasSignedIn.current = true;
  const [last, setLast] = useState<NewToken>();
  const { start, busy } = useAction(async (signIn: NewToken) => {
    setLast(signIn);
    endSession(signIn, 'unrevoked');
    if (await revoke(signIn)) endSession(signIn, 'signed out');
  });
  return { start, busy, last, wasSignedIn: wasSignedIn.current };
}

function WhyEnded({ ending, signOut }: { ending: Ending; signOut: SignOut }): JSX.Element {
  const { id, ended, expiresAtMs = Infinity } = ending;
  const own = signOut.last?.id === id ? signOut.last : undefined;
  const expiry = ending.expiresAtMs === undefined ? '' : ` at ${timestamp(expiresAtMs)}`;
  if (own && signOut.busy) return <Notice tone="dim" title="Signing out…" />;
  if (ended === 'expired') return <Notice tone="yellow" title={`Your session expired${expiry}`} />;
  if (ended === 'revoked') {
    return (
      <Notice tone="yellow" title="Your session was revoked">
        The service no longer knows this browser's token. Somebody has revoked it, or the token that you signed in with.
      </Notice>
    );
  }
  if (ended === 'signed out' || expiresAtMs < Date.now()) {
    const isElsewhere = !own && signOut.wasSignedIn;
    return <Notice tone="dim" title={isElsewhere ? 'You signed out in another tab' : 'You have signed out'} />;
  }
  const retry = own && (
    <button type="button" onClick={() => signOut.start(own)}>
      Try again
    </button>
  );
  return (
    <Notice tone="yellow" title="You are signed out here, but the token may still work" action={retry}>
      <Prose
        text={`This browser has forgotten its token, but the service has not confirmed that it is revoked. The token expires${expiry}. To end it sooner, run \`updraft token revoke ${id}\`.`}
      />
    </Notice>
  );
}

interface Props {
  /** Why the link's code did not sign the browser in. */
  problem?: string;
  ending?: Ending;
  signOut: SignOut;
}

export function SignInPage({ problem, ending, signOut }: Props): JSX.Element {
  const token = useRef<HTMLInputElement>(null);
  const signIn = useAction(signInWithToken);
  useTitle('Sign in');
  const submit = (event: Event): void => {
    event.preventDefault();
    signIn.start(token.current?.value.trim() ?? '');
  };
  return (
    <main class="sign-in">
      <Logo />
      <h1>Sign in to updraft</h1>
      <div role="status">{ending && <WhyEnded {...{ ending, signOut }} />}</div>
      <Problem text={signIn.problem ?? problem} />
      <div class="card padded">
        <p>Run this where your CLI is logged in to {location.host}. This page then goes on by itself.</p>
        <pre class="command">updraft console</pre>
        <form onSubmit={submit}>
          <label for="token">Or paste an access token</label>
          <input id="token" ref={token} type="password" autocomplete="off" placeholder="upd_…" required />
          <button type="submit" class="primary" aria-busy={signIn.busy}>
            Sign in
          </button>
        </form>
      </div>
      <p class="muted">The browser keeps only a token of its own, which lasts 12 hours and cannot read secrets.</p>
    </main>
  );
}
