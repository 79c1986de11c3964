// A view that holds a preview back until it is known to be worth showing, and notes which stacks the preview has read.
import type { RunInfo } from '../../contract/runs.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import { STACK_READ } from '../../model/downstream.ts';
import type { RunEvent } from '../../model/events.ts';
import type { RunResult } from '../../model/runs.ts';
import { REMINDER_MS } from '../run/text-view.ts';
import type { RunView } from '../run/view.ts';

export class HeldView implements RunView {
  readonly reads = new Set<string>();
  readonly #calls: ((view: RunView) => void)[] = [];
  readonly #view: RunView;
  readonly #stack: string;
  readonly #isPlanned: (stack: string) => boolean;
  #remindAtMs = Date.now() + REMINDER_MS;

  constructor(view: RunView, stack: string, isPlanned: (stack: string) => boolean) {
    this.#isPlanned = isPlanned;
    this.#view = view;
    this.#stack = stack;
  }

  /** Shows all that was held back. */
  release(): void {
    for (const call of this.#calls.splice(0)) call(this.#view);
  }

  begin(run: RunInfo): void {
    // A view remarks on the plans that a run assumes, which matters only if it has read one.
    this.#calls.push((view) =>
      view.begin([...this.reads].some(this.#isPlanned) ? run : { ...run, assumes: undefined }),
    );
  }

  show(events: RunEvent[]): void {
    const shown = events.filter((event) => {
      if (event.type !== 'diagnostic' || event.diagnostic.summary !== STACK_READ) return true;
      this.reads.add(event.diagnostic.detail ?? '');
      return false;
    });
    this.#calls.push((view) => view.show(shown, []));
    if (Date.now() < this.#remindAtMs) return;
    this.#remindAtMs = Date.now() + REMINDER_MS;
    this.notice(`Still planning ${this.#stack}`);
  }

  notice(text: string): void {
    this.#view.notice(text);
  }

  report(diagnostic: Diagnostic): void {
    this.#view.report(diagnostic);
  }

  end(result: RunResult): void {
    this.#calls.push((view) => view.end(result));
  }

  leave(): void {
    this.release();
    this.#view.leave();
  }
}
