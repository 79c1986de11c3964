// Loading a page's data, and keeping it fresh for as long as somebody is looking.
import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../model/diagnostics.ts';
import { sleep } from './api.ts';

/** Polling stops after this long without input, because a tab that was left open must not keep the service busy. */
const ATTENTION_MS = 10 * 60_000;
const ATTENTION_CHECK_MS = 500;

let lastInputAtMs = Date.now();
for (const type of ['pointermove', 'pointerdown', 'keydown', 'wheel', 'visibilitychange']) {
  document.addEventListener(type, () => (lastInputAtMs = Date.now()), { passive: true });
}

/** Waits at least this long, and then until the page is visible and has had input lately. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms);
  while (!signal.aborted && (document.hidden || Date.now() - lastInputAtMs > ATTENTION_MS)) {
    await sleep(ATTENTION_CHECK_MS);
  }
}

export interface Loaded<T> {
  data?: T;
  /** If `data` is present too, this is why the data could not be refreshed. */
  error?: string;
}

/** `show` puts a part of the data on the page before all of it has come. */
export type Loader<T> = (signal: AbortSignal, show: (part: T) => void) => Promise<T>;

/** Loads again whenever one of `inputs` changes, and every `refreshMs`. The old data stays until the new data comes. */
export function useLoad<T>(load: Loader<T>, inputs: unknown[], refreshMs?: number): Loaded<T> {
  const [state, setState] = useState<Loaded<T>>({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const show = (data: T): void => void (signal.aborted || setState({ data }));
    const fail = (error: unknown): void =>
      void (signal.aborted || setState(({ data }) => ({ data, error: messageOf(error) })));
    async function keepFresh(): Promise<void> {
      await load(signal, show).then(show, fail);
      while (refreshMs !== undefined && !signal.aborted) {
        await pause(refreshMs, signal);
        await load(signal, () => {}).then(show, fail);
      }
    }
    keepFresh();
    return () => controller.abort();
  }, inputs);
  return state;
}

/** The current time, updated every `everyMs`, for durations and ages. Without `everyMs` the time stands still. */
export function useNow(everyMs: number | undefined): number {
  const [nowMs, setNow] = useState(Date.now);
  useEffect(() => {
    if (everyMs === undefined) return undefined;
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return nowMs;
}
