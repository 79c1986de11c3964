// Loading a page's data, and keeping it fresh for as long as somebody is looking.
import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../model/diagnostics.ts';
import { pause } from './attention.ts';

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
