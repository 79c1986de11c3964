// The frame around every page, and which page an address stands for.
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { CONSOLE_PATH } from '../contract/links.ts';
import type { NewToken } from '../contract/tokens.ts';
import { RunIdSchema, StackNameSchema } from '../model/names.ts';
import { navigate, searchPage, useAddress } from './address.ts';
import { useDelay } from './attention.ts';
import { Icon, Logo } from './parts/icons.tsx';
import { NoSuchPage, Notice } from './parts/notices.tsx';
import { Prose } from './parts/words.tsx';
import { RunPage } from './runs/run.tsx';
import { SearchPage } from './search.tsx';
import { useSession } from './session.ts';
import { SignInPage, useSignInCode, useSignOut } from './sign-in.tsx';
import { StackListPage } from './stacks/list.tsx';
import { StackPage } from './stacks/stack.tsx';

function pageAt(url: URL, visit: number): JSX.Element {
  const [section = '', ...rest] = url.pathname.slice(CONSOLE_PATH.length).split('/').filter(Boolean);
  const [org, project, stack, tab = ''] = rest;
  const name = StackNameSchema.safeParse({ org, project, stack }).data;
  const runId = RunIdSchema.safeParse(rest.join('/')).data;
  if (section === '') return <StackListPage key={visit} />;
  if (section === 'search') return <SearchPage key={visit} query={url.searchParams.get('q') ?? ''} />;
  if (section === 'runs' && runId) return <RunPage key={visit} id={runId} />;
  if (section !== 'stacks' || !name) return <NoSuchPage />;
  return <StackPage key={rest.slice(0, 3).join('/')} name={name} tab={tab} visit={visit} />;
}

function SearchBox({ query }: { query: string }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent): void {
      if (event.key !== '/' || (event.target as Element).matches('input, textarea, select')) return;
      event.preventDefault();
      input.current?.select();
    }
    addEventListener('keydown', focusOnSlash);
    return () => removeEventListener('keydown', focusOnSlash);
  }, []);
  const submit = (event: Event): void => {
    event.preventDefault();
    navigate(searchPage(input.current?.value.trim() ?? ''));
  };
  return (
    <search class="search-box">
      <form onSubmit={submit}>
        <Icon name="search" />
        <input
          key={query}
          ref={input}
          type="search"
          aria-label="Search resources in all stacks"
          placeholder="Search resources"
          defaultValue={query}
        />
        <kbd>/</kbd>
      </form>
    </search>
  );
}

function Masthead({
  signIn,
  query,
  onSignOut,
}: {
  signIn: NewToken;
  query: string;
  onSignOut: () => void;
}): JSX.Element {
  return (
    <header class="masthead">
      <a class="brand" href={CONSOLE_PATH} aria-label="updraft: all stacks">
        <Logo /> <span>updraft</span>
      </a>
      <SearchBox query={query} />
      <span class="who" title={`On ${signIn.scope ?? 'every org'}`}>
        {signIn.user} <span class="tag">{signIn.role}</span>
      </span>
      <button type="button" class="quiet" onClick={onSignOut}>
        Sign out
      </button>
    </header>
  );
}

function OutOfDate(): JSX.Element {
  const reason = useDelay();
  return (
    <div class="out-of-date" aria-live="polite">
      {reason && (
        <Notice tone="yellow" title="This page is out of date">
          <Prose text={reason} />
        </Notice>
      )}
    </div>
  );
}

export function App(): JSX.Element | null {
  const { url, visit } = useAddress();
  const { signIn, ending } = useSession();
  const { busy, problem } = useSignInCode(url, signIn);
  const signOut = useSignOut(signIn);
  const main = useRef<HTMLElement>(null);
  // A link that was followed has disappeared with its page, so the keyboard's focus moves to the new page.
  useEffect(() => {
    if (visit > 0 && document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [visit]);
  if (busy) return null;
  if (!signIn) return <SignInPage {...{ problem, ending, signOut }} />;
  const query = url.pathname === `${CONSOLE_PATH}/search` ? url.searchParams.get('q') : '';
  return (
    <>
      <Masthead signIn={signIn} query={query ?? ''} onSignOut={() => signOut.start(signIn)} />
      <OutOfDate />
      <main key={signIn.id} ref={main} tabIndex={-1}>
        {pageAt(url, visit)}
      </main>
    </>
  );
}
