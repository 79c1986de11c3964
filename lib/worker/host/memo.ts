// A small cache of promises, so that work is done once however many steps ask for it at the same time.

/** Keeps the results that were asked for most recently. A failure is forgotten, so the next caller tries again. */
export class Memo<T> {
  readonly #results = new Map<string, Promise<T>>();
  readonly #capacity: number;

  /** With a capacity of 0, callers share work in progress and no result is kept. */
  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get(key: string, work: () => Promise<T>): Promise<T> {
    const result = this.#results.get(key) ?? this.#start(key, work);
    this.#results.delete(key);
    this.#results.set(key, result);
    return result;
  }

  #start(key: string, work: () => Promise<T>): Promise<T> {
    const result = work();
    result.then(
      () => {
        const [oldest = key] = this.#results.keys();
        if (this.#capacity === 0) this.#results.delete(key);
        else if (this.#results.size > this.#capacity) this.#results.delete(oldest);
      },
      () => this.#results.delete(key),
    );
    return result;
  }
}
