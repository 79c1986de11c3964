// Simulated time: a heap of events, run one at a time. All that an event sets going comes to rest before the next.

export interface Timer {
  atMs: number;
  order: number;
  /** Unset the action to call the event off. */
  action: (() => void) | undefined;
}

const before = (a: Timer, b: Timer) => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);

export class Timeline {
  nowMs = 0;
  /** When the last pause or loss of the network is over. */
  calmAtMs = 0;
  endsByMs = 24 * 3_600_000;
  /** The first thing that went wrong. Time stops with it. */
  failure: string | undefined;
  /** Receives the trace, if one is wanted. Call it as `trace?.(...)`, so that no line is built otherwise. */
  readonly trace: ((line: string) => void) | undefined;
  readonly #heap: Timer[] = [];
  #order = 0;

  constructor(print?: (line: string) => void) {
    this.trace = print && ((line) => print(`${(this.nowMs / 1000).toFixed(3).padStart(9)} ${line}`));
  }

  fail(problem: string): void {
    this.trace?.(`FAILED: ${problem}`);
    this.failure ??= problem;
  }

  after(ms: number, action: () => void): Timer {
    const timer = { atMs: this.nowMs + Math.max(0, ms), order: this.#order++, action };
    const heap = this.#heap;
    let place = heap.length;
    while (place > 0 && before(timer, heap[(place - 1) >> 1])) {
      heap[place] = heap[(place - 1) >> 1];
      place = (place - 1) >> 1;
    }
    heap[place] = timer;
    return timer;
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Runs events until none is left, or something has failed. */
  run(): Promise<void> {
    return new Promise((done) => {
      const resolved = Promise.resolve();
      // Node runs a tick that a promise asked for only once no promise has anything left to do.
      const onceAtRest = () => process.nextTick(step);
      const step = () => {
        let timer = this.#pop();
        while (timer && !timer.action) timer = this.#pop();
        if (timer && timer.atMs > this.endsByMs) this.fail('the service never comes to rest');
        if (!timer || this.failure !== undefined) return done();
        this.nowMs = timer.atMs;
        try {
          timer.action?.();
        } catch (error) {
          this.fail(`an event threw ${(error as Error).stack}`);
        }
        resolved.then(onceAtRest);
      };
      resolved.then(onceAtRest);
    });
  }

  #pop(): Timer | undefined {
    const heap = this.#heap;
    const first = heap[0];
    const last = heap.pop();
    if (!last || last === first) return last;
    let place = 0;
    for (let child = 1; child < heap.length; child = 2 * place + 1) {
      if (child + 1 < heap.length && before(heap[child + 1], heap[child])) child++;
      if (!before(heap[child], last)) break;
      heap[place] = heap[child];
      place = child;
    }
    heap[place] = last;
    return first;
  }
}
