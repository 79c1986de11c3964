// Buttons that must act once, however they are pressed.
import { useRef, useState } from 'preact/hooks';
import { messageOf } from '../model/diagnostics.ts';

interface Action<Args extends unknown[]> {
  /** Does nothing while an earlier start is still under way. */
  start: (...args: Args) => void;
  busy: boolean;
  /** Why the last start failed. */
  problem?: string;
}

export function useAction<Args extends unknown[]>(act: (...args: Args) => Promise<unknown>): Action<Args> {
  const [state, setState] = useState<{ busy: boolean; problem?: string }>({ busy: false });
  // State changes only with the next drawing, and a second press can come before that.
  const isUnderWay = useRef(false);
  async function start(...args: Args): Promise<void> {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    setState({ busy: true });
    const problem = await act(...args).then(() => undefined, messageOf);
    isUnderWay.current = false;
    setState({ busy: false, problem });
  }
  return { ...state, start };
}

/** The second click of a double click would press a button again, or press whatever the first has put in its place. */
export function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest('a, button')) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}
