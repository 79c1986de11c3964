// The plugin processes of one worker: those lent to steps, and a few idle ones kept for the next.
import type { LeftOutIndex } from '../../bundles/left-out.ts';
import { IDLE_PROVIDER_MS, MAX_IDLE_PROVIDERS, MAX_STEPS_PER_PROVIDER } from '../../model/limits.ts';
import type { Provider } from '../../model/provider.ts';
import type { PluginProcess, ProviderLease } from '../../providers/plugin.ts';
import type { RoleSession } from './credentials.ts';
import { planWithWholePaths, withWholePaths } from './handed-paths.ts';

export interface Running {
  plugin: PluginProcess;
  role: RoleSession | undefined;
  /** What its copy of the project lacks. */
  leftOut: LeftOutIndex;
  /** Lets go of its role, and of the files that it needed. */
  close(): Promise<void>;
}

export class Processes {
  private readonly all = new Map<Running, { steps: number; ending?: Promise<void> }>();
  /** The longest idle comes first. */
  private idle: { key: string; running: Running; sinceMs: number }[] = [];

  add(running: Running): Running {
    this.all.set(running, { steps: 0 });
    return running;
  }

  /** The keys of the idle processes, the latest first. */
  idleKeys(): string[] {
    this.dropStale();
    return this.idle.map(({ key }) => key).reverse();
  }

  /** An idle process that was released under this key and is still alive. */
  take(key: string): Running | undefined {
    this.dropStale();
    const index = this.idle.findLastIndex((each) => each.key === key);
    return index < 0 ? undefined : this.idle.splice(index, 1)[0]?.running;
  }

  /** With no key, the process ends when it is released. */
  lend(running: Running, key: string | undefined): ProviderLease {
    let returned = false;
    let spoiled = false;
    const spoil = (): void => {
      spoiled = true;
    };
    const countStep = (): void => {
      const state = this.all.get(running);
      if (state && ++state.steps >= MAX_STEPS_PER_PROVIDER) spoil();
    };
    return {
      provider: watched(running, spoil, countStep),
      release: () => {
        if (returned) return;
        returned = true;
        if (key === undefined || spoiled) return void this.end(running);
        this.idle.push({ key, running, sinceMs: Date.now() });
        this.dropIdle((_, index) => index < this.idle.length - MAX_IDLE_PROVIDERS);
      },
      kill: async () => {
        // Once released it may be another step's.
        if (returned && key !== undefined && !spoiled) return;
        returned = true;
        spoiled = true;
        await this.end(running);
      },
    };
  }

  /** Never rejects, and is safe to repeat. */
  async end(running: Running): Promise<void> {
    const state = this.all.get(running);
    if (!state) return;
    state.ending ??= Promise.allSettled([running.plugin.kill().finally(running.close)]).then(() => {
      this.all.delete(running);
    });
    await state.ending;
  }

  async endAll(): Promise<void> {
    this.idle = [];
    await Promise.all([...this.all.keys()].map((running) => this.end(running)));
  }

  private dropStale(): void {
    this.dropIdle(({ running, sinceMs }) => !running.plugin.alive || Date.now() - sinceMs > IDLE_PROVIDER_MS);
  }

  private dropIdle(unwanted: (each: Processes['idle'][number], index: number) => boolean): void {
    const dropped = this.idle.filter(unwanted);
    this.idle = this.idle.filter((each) => !dropped.includes(each));
    for (const { running } of dropped) void this.end(running);
  }
}

function watched({ plugin, leftOut }: Running, onSpoiled: () => void, onStep: () => void): Provider {
  const counted = <T>(step: T): T => {
    onStep();
    return step;
  };
  return {
    checkConfig: (call) => plugin.checkConfig(call),
    configure: (config) => {
      // The process no longer has the configuration that its key says.
      onSpoiled();
      return plugin.configure(config);
    },
    plan: (request) => counted(planWithWholePaths(leftOut, plugin, request)),
    delete: (call) => counted(plugin.delete(call)),
    refresh: (call) => counted(plugin.refresh(call)),
    find: (call) => counted(plugin.find(call)),
    seek: async (call) => counted(plugin.seek?.(call)),
    setsIn: async (call) => (await plugin.setsIn?.(call)) ?? [],
    invoke: (call) => counted(withWholePaths(leftOut, call.args, () => plugin.invoke(call))),
    get components() {
      // Constructing runs the plugin as a program, and what that leaves in memory is for no other pass to find.
      onSpoiled();
      return plugin.components;
    },
    stop: () => {
      onSpoiled();
      return plugin.stop();
    },
  };
}
