// The browser's address, which decides the page that is shown. Every page has an address that can be shared, and a link
// changes the address without loading the document again.
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { CONSOLE_PATH, stackPage } from '../contract/links.ts';
import type { StackName } from '../model/names.ts';
import { changePlace, returnToPlace } from './place.ts';

export const searchPage = (query: string): string => `${CONSOLE_PATH}/search?q=${encodeURIComponent(query)}`;
export const resourcePage = (stack: StackName, urn: string): string =>
  `${stackPage(stack)}/resource?urn=${encodeURIComponent(urn)}`;

export function navigate(href: string): void {
  // As in a browser, a link to the page that is open adds nothing for Back to step through.
  if (new URL(href, location.href).href === location.href) history.replaceState(null, '', href);
  else history.pushState(null, '', href);
  dispatchEvent(new PopStateEvent('popstate'));
}

function followLink(event: MouseEvent): void {
  const href = (event.target as Element).closest('a')?.getAttribute('href');
  if (!href?.startsWith(CONSOLE_PATH) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigate(href);
}

/** `visit` counts navigations. A page that keeps state in its address uses it as a key, to start afresh after each. */
export function useAddress(): { url: URL; visit: number } {
  const [visit, setVisit] = useState(0);
  useLayoutEffect(returnToPlace, [visit]);
  useLayoutEffect(() => {
    function moved(): void {
      changePlace();
      setVisit((count) => count + 1);
    }
    addEventListener('popstate', moved);
    addEventListener('click', followLink);
    return () => {
      removeEventListener('popstate', moved);
      removeEventListener('click', followLink);
    };
  }, []);
  return { url: new URL(location.href), visit };
}

/** State that is kept in the address, such as a filter. */
export function useParameter(name: string): [string, (value: string) => void] {
  const [value, setValue] = useState(new URLSearchParams(location.search).get(name) ?? '');
  const change = (next: string): void => {
    setValue(next);
    const url = new URL(location.href);
    if (next === '') url.searchParams.delete(name);
    else url.searchParams.set(name, next);
    history.replaceState(history.state, '', url);
  };
  return [value, change];
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · updraft`;
  }, [title]);
}
