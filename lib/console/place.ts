// The user's place on each page of this tab's history: how far it is scrolled, which link was followed, and what is shown
// or unfolded. The browser cannot restore these itself, because a page is still empty when Back arrives at it.
import { createContext } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { z } from 'zod';

const STORAGE_KEY = 'updraft.places';
/** Browsers keep about this many pages in a tab's history. */
const MAX_PLACES = 100;

const KeptSchema = z.union([z.string(), z.number(), z.boolean()]);
type Kept = z.infer<typeof KeptSchema>;
const PlaceSchema = z.object({ top: z.number(), link: z.string().optional(), kept: z.record(z.string(), KeptSchema) });
type Place = z.infer<typeof PlaceSchema>;

function storedPlaces(): [string, Place][] {
  try {
    return z.array(z.tuple([z.string(), PlaceSchema])).parse(JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? ''));
  } catch {
    return [];
  }
}

const places = new Map(storedPlaces());

/** The state of a history entry is the key of its place. */
function placeOfEntry(): Place {
  if (typeof history.state !== 'string') history.replaceState(crypto.getRandomValues(new Uint32Array(2)).join(), '');
  const found = places.get(history.state) ?? { top: 0, kept: {} };
  places.set(history.state, found);
  return found;
}

let place = placeOfEntry();
/** Present while the page is held at its place. */
let holder: ResizeObserver | undefined;

function letGo(): void {
  holder?.disconnect();
  holder = undefined;
}

/** A page's parts load one by one, so the place is restored each time that the page grows, until the user takes over. */
export function returnToPlace(): void {
  const { top, link } = place;
  letGo();
  scrollTo(0, top);
  if (top === 0 && link === undefined) return;
  holder = new ResizeObserver(() => {
    const followed =
      link === undefined ? null : document.querySelector<HTMLElement>(`main a[href="${CSS.escape(link)}"]`);
    if (document.activeElement?.matches('body, main')) followed?.focus({ preventScroll: true });
    scrollTo(0, top);
  });
  holder.observe(document.body);
}

function notePlace(): void {
  if (!holder) place.top = scrollY;
  place.link = document.activeElement?.closest('main a')?.getAttribute('href') ?? undefined;
}

/** To be called when the history has moved to another entry, while the old page is still on the screen. */
export function changePlace(): void {
  notePlace();
  letGo();
  place = placeOfEntry();
}

history.scrollRestoration = 'manual';
for (const type of ['wheel', 'pointerdown', 'keydown']) addEventListener(type, letGo, { passive: true, capture: true });
// A reload, or a link to another site, ends this script but not the tab's history.
addEventListener('pagehide', () => {
  notePlace();
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify([...places].slice(-MAX_PLACES)));
});

/** The names of the parts of the page that a component lies in. They keep apart the values that share a name. */
export const Path = createContext('');

/** One value of this page's place, for what is kept without drawing anything again. */
export function useKeeper<T extends Kept>(name: string): { value: T | undefined; keep: (value: T) => void } {
  const key = `${useContext(Path)}/${name}`;
  const { kept } = place;
  return { value: kept[key] as T | undefined, keep: (value) => Object.assign(kept, { [key]: value }) };
}

/** Like `useState`, but the value is still there after Back, Forward or a reload. */
export function useKept(name: string, initial: boolean): [boolean, (value: boolean) => void];
export function useKept(name: string, initial: number): [number, (value: number) => void];
export function useKept(name: string, initial: string): [string, (value: string) => void];
export function useKept<T extends Kept>(name: string, initial: T): [T, (value: T) => void] {
  const keeper = useKeeper<T>(name);
  const [value, setValue] = useState(keeper.value ?? initial);
  const change = (next: T): void => {
    keeper.keep(next);
    setValue(next);
  };
  return [value, change];
}
