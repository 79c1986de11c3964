// One Lambda environment: a machine with a warm store, whose calls take AWS's time.
import { Store } from '../../../lib/store/store.ts';
import { Machine } from '../../simulation/machine.ts';
import { connect } from '../../simulation/ports.ts';
import type { World } from '../../simulation/world.ts';
import { ASSUMED } from './assumptions.ts';

const cpuMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;

/** Holds a metered environment up for as long as its code has really kept this process busy. */
export class CpuMeter {
  running: Environment | undefined;
  #markMs = 0;

  settle(): void {
    if (!this.running?.metered) return;
    const nowMs = cpuMs();
    this.running.compute(nowMs - this.#markMs);
    this.#markMs = nowMs;
  }

  switchTo(environment: Environment): void {
    this.settle();
    if (environment.metered && !this.running?.metered) this.#markMs = cpuMs();
    this.running = environment;
  }
}

export interface Region {
  world: World;
  meter: CpuMeter;
  messaging: { send(queue: string, bodies: string[], delaySeconds?: number): void };
  /** By partition key: when it can take the next write. */
  partitions: Map<string, number>;
}

const bytesIn = (values: unknown[]) =>
  values.reduce((sum: number, value) => sum + (value instanceof Uint8Array ? value.length : 0), 0) as number;

export class Environment extends Machine {
  readonly store: Store;
  computedMs = 0;
  /** How long the invocation that it is running has left. */
  remainingMs = () => 0;
  readonly #region: Region;

  constructor(
    region: Region,
    name: string,
    readonly metered: boolean,
  ) {
    super(region.world.timeline, name, 0);
    this.#region = region;
    const aws = connect(region.world, region.messaging, this);
    for (const [port, latencyMs] of Object.entries(ASSUMED.extraLatencyMs)) {
      for (const [method, call] of Object.entries(aws[port])) {
        if (method !== 'query') aws[port][method] = this.#slowed(call, latencyMs);
      }
    }
    this.store = new Store(aws);
  }

  override nowMs(): number {
    return Math.round(super.nowMs());
  }

  override resume(next: () => void): void {
    const { meter } = this.#region;
    meter.settle();
    super.resume(() => {
      meter.switchTo(this);
      next();
    });
  }

  compute(ms: number): void {
    this.computedMs += ms;
    // Whole milliseconds, or those who wait for the end of a pause would put each other off for ever.
    const owedMs = Math.round(this.computedMs) - Math.round(this.computedMs - ms);
    if (owedMs > 0) this.pausedUntilMs = Math.max(this.pausedUntilMs, this.#region.world.timeline.nowMs) + owedMs;
  }

  #slowed(call, latencyMs: number) {
    const { partitions, world } = this.#region;
    return async (...args) => {
      await this.sleep(latencyMs + Math.round(bytesIn(args) / ASSUMED.bytesPerMs));
      const { pk, ...item } = typeof args[0] === 'object' ? args[0] : {};
      const writtenBytes = pk ? bytesIn(Object.values(item)) : 0;
      if (writtenBytes > 0) {
        const freeAtMs = Math.max(partitions.get(pk) ?? 0, world.timeline.nowMs);
        partitions.set(pk, freeAtMs + Math.ceil(writtenBytes / ASSUMED.partitionBytesPerMs));
        await this.sleep(freeAtMs - world.timeline.nowMs);
      }
      const result = await call(...args);
      if (result instanceof Uint8Array) await this.sleep(Math.round(result.length / ASSUMED.bytesPerMs));
      return result;
    };
  }
}
