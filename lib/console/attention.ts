// Whether somebody is looking at the page, and why the page may be out of date.
import { useEffect, useState } from 'preact/hooks';

/** Polling stops after this long without input, because a tab that was left open must not keep the service busy. */
const ATTENTION_MS = 10 * 60_000;
const ATTENTION_CHECK_MS = 500;

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

let lastInputAtMs = Date.now();
for (const type of ['pointermove', 'pointerdown', 'keydown', 'wheel', 'visibilitychange']) {
  document.addEventListener(type, () => (lastInputAtMs = Date.now()), { passive: true });
}

/** What holds up each load that is behind. A load is known by its signal. */
const delays = new Map<AbortSignal, string>();
const changes = new EventTarget();

/** Says why a load is behind, or with no reason that it has caught up. */
export function noteDelay(load: AbortSignal, reason: string | undefined): void {
  if (delays.get(load) === reason) return;
  if (reason === undefined || load.aborted) delays.delete(load);
  else {
    if (!delays.has(load)) load.addEventListener('abort', () => noteDelay(load, undefined), { once: true });
    delays.set(load, reason);
  }
  changes.dispatchEvent(new Event('change'));
}

/** Why the page is out of date, if it is. */
export function useDelay(): string | undefined {
  const [reason, setReason] = useState<string>();
  useEffect(() => {
    const changed = (): void => setReason([...delays.values()][0]);
    changed();
    changes.addEventListener('change', changed);
    return () => changes.removeEventListener('change', changed);
  }, []);
  return reason;
}

/** Waits at least this long, and then until the page is visible and has had input lately. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms);
  const before = delays.get(signal);
  while (!signal.aborted && (document.hidden || Date.now() - lastInputAtMs > ATTENTION_MS)) {
    if (!document.hidden)
      noteDelay(signal, 'Nobody has used it for ten minutes. Move the pointer or press a key to update it.');
    await sleep(ATTENTION_CHECK_MS);
  }
  noteDelay(signal, before);
}
