// The bucket's versions, over the objects that the simulator keeps in memory. Like local mode it keeps no old ones.
import type { VersionedObject } from '../../lib/store/ports.ts';
import type { MemoryBlobs } from '../simulation/storage.ts';

export class MemoryVersions {
  /** Each listener is called after objects have been erased. */
  readonly listeners: (() => void)[] = [];
  readonly #blobs: MemoryBlobs;
  readonly #versions = new Map<string, { version: string; modifiedAtMs: number }>();
  #puts = 0;

  constructor(blobs: MemoryBlobs, nowMs: () => number) {
    this.#blobs = blobs;
    blobs.listeners.push((key) => this.#versions.set(key, { version: `v${++this.#puts}`, modifiedAtMs: nowMs() }));
  }

  current(key: string) {
    return this.#blobs.objects.has(key) ? this.#versions.get(key) : undefined;
  }

  list(prefix: string, after = ''): VersionedObject[] {
    const keys = [...this.#blobs.objects.keys()].filter((key) => key.startsWith(prefix) && key > after);
    return keys.sort().map((key) => {
      const { version, modifiedAtMs } = this.#versions.get(key);
      return { key, versions: [version], modifiedAtMs };
    });
  }

  erase(objects: VersionedObject[]): void {
    for (const { key, versions } of objects)
      if (versions.includes(this.current(key)?.version)) this.#blobs.objects.delete(key);
    for (const listener of this.listeners) listener();
  }
}
