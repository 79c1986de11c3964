// The plugin processes of one worker: those that are lent to tickets, and a few idle ones that are kept for later
// tickets.

import type { LeftOutIndex } from '../../bundles/left-out.ts';
import { IDLE_PROVIDER_MS, MAX_IDLE_PROVIDERS, MAX_STEPS_PER_PROVIDER } from '../../model/limits.ts';
import type { Provider } from '../../model/provider.ts';
import type { PluginProcess, ProviderLease } from '../../providers/plugin.ts';
import { planWithWholePaths, withWholePaths } from '../../runs/steps/handed-paths.ts';
import type { RoleSession } from './credentials.ts';

export interface RunningPlugin {
  plugin: PluginProcess;
  role: RoleSession | undefined;
  /** What was left out of the project's copy in which the process runs. */
  leftOut: LeftOutIndex;
  /** Closes the role session, and allows the files that the process needed to be deleted. */
  close(): Promise<void>;
}

interface Idle {
  key: string;
  running: RunningPlugin;
  sinceMs: number;
}

export class Processes {
  readonly #all = new Map<RunningPlugin, { steps: number; ending?: Promise<void> }>();
  /** The process that has been idle for longest comes first. */
  #idle: Idle[] = [];

  add(running: RunningPlugin): RunningPlugin {
    this.#all.set(running, { steps: 0 });
    // A ticket may have several processes at work, and idle ones must leave them the memory.
    const excess = this.#all.size - (MAX_IDLE_PROVIDERS + 1);
    this.#dropIdle((_, index) => index < excess);
    return running;
  }

  /** The keys of the idle processes, the most recently used first. */
  idleKeys(): string[] {
    this.#dropStale();
    return this.#idle.map(({ key }) => key).reverse();
  }

  /** Takes an idle process that was released under this key and is still alive. */
  take(key: string): RunningPlugin | undefined {
    this.#dropStale();
    const index = this.#idle.findLastIndex((each) => each.key === key);
    return index < 0 ? undefined : this.#idle.splice(index, 1)[0]?.running;
  }

  /**
   * Lends a process. On release it becomes idle under `key`, unless there is no key or the process is spoiled, which
   * means unfit for another ticket. Then it is ended.
   */
  lend(running: RunningPlugin, key: string | undefined): ProviderLease {
    let returned = false;
    let spoiled = false;
    const spoil = (): void => {
      spoiled = true;
    };
    const countStep = (): void => {
      const state = this.#all.get(running);
      if (state && ++state.steps >= MAX_STEPS_PER_PROVIDER) spoil();
    };
    return {
      provider: lentProvider(running, spoil, countStep),
      get isSpoiled() {
        return spoiled;
      },
      release: () => {
        if (returned) return;
        returned = true;
        if (key === undefined || spoiled) return void this.end(running);
        this.#idle.push({ key, running, sinceMs: Date.now() });
        this.#dropIdle((_, index) => index < this.#idle.length - MAX_IDLE_PROVIDERS);
      },
      kill: async () => {
        // A process that has become idle may have been lent to another ticket since, and must be left alone.
        if (returned && key !== undefined && !spoiled) return;
        returned = true;
        spoiled = true;
        await this.end(running);
      },
    };
  }

  /** Kills a process and frees what it held. It never rejects, and is safe to repeat. */
  async end(running: RunningPlugin): Promise<void> {
    const state = this.#all.get(running);
    if (!state) return;
    state.ending ??= Promise.allSettled([running.plugin.kill().finally(running.close)]).then(() => {
      this.#all.delete(running);
    });
    await state.ending;
  }

  async endAll(): Promise<void> {
    this.#idle = [];
    await Promise.all([...this.#all.keys()].map((running) => this.end(running)));
  }

  #dropStale(): void {
    this.#dropIdle(({ running, sinceMs }) => !running.plugin.alive || Date.now() - sinceMs > IDLE_PROVIDER_MS);
  }

  #dropIdle(unwanted: (each: Idle, index: number) => boolean): void {
    const dropped = this.#idle.filter(unwanted);
    this.#idle = this.#idle.filter((each) => !dropped.includes(each));
    for (const { running } of dropped) void this.end(running);
  }
}

/**
 * The plugin as a borrower sees it. Paths are checked, calls are counted, and a call that spoils the process says so.
 */
function lentProvider({ plugin, leftOut }: RunningPlugin, onSpoiled: () => void, onStep: () => void): Provider {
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
    move: plugin.move?.bind(plugin),
    ephemerals: plugin.ephemerals,
    yaml: plugin.yaml,
    get components() {
      // Constructing a component runs the plugin as a program, and no other pass may see what that leaves in memory.
      onSpoiled();
      return plugin.components;
    },
    stop: () => {
      onSpoiled();
      return plugin.stop();
    },
  };
}
