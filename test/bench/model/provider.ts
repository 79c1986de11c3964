// A provider that only creates, whose records are about as large as a `random_pet`'s. A thing's `value` is the
// milliseconds that its create waits for the cloud.

import { secret, UNKNOWN } from '../../../lib/model/values.ts';
import type { ProviderHost } from '../../../lib/providers/plugin.ts';
import { describePackage } from '../../simulation/provider.ts';
import { ASSUMED } from './assumptions.ts';
import type { Environment } from './environment.ts';

/** One create, as the cloud saw it. */
export interface Create {
  id: string;
  urn: string;
  type: string;
  /** Names the worker and the provider's configuration. */
  process: string;
  beganAtMs: number;
  endedAtMs?: number;
  /** How long its worker had left when it began. */
  remainingMs: number;
}

/** One for each environment. It adds all that it makes to `creates`. */
export function modelHost(worker: Environment, creates: Create[]): ProviderHost {
  const done = new Map<string, Promise<void>>();
  let freeAtMs = 0;
  const once = (what: string, ms: number) => done.get(what) ?? done.set(what, worker.sleep(ms)).get(what);
  const costOf = ({ source }) => ASSUMED.plugins[source.split('/').at(-1)];
  const fetch = ({ pin }) =>
    once(pin.source, Math.ceil(Math.max(costOf(pin).bytes / ASSUMED.bytesPerMs, costOf(pin).unpackMs)));
  const call = (pin, waitMs = 0) => {
    freeAtMs = Math.max(freeAtMs, worker.nowMs()) + costOf(pin).callMs;
    return worker.sleep(freeAtMs - worker.nowMs() + waitMs);
  };
  const providerOf = (pin, process: string) => ({
    checkConfig: async ({ config }) => ({ config, replaces: false }),
    async plan({ urn, type, inputs, seed }) {
      await call(pin);
      const outputs = { ...inputs, keepers: null, length: 2, prefix: null, separator: '-' };
      const apply = async () => {
        const [id, beganAtMs] = [`${seed.slice(0, 8)}-${creates.length}`, worker.nowMs()];
        const create: Create = { id, urn, type, process, beganAtMs, remainingMs: worker.remainingMs() };
        creates.push(create);
        await call(pin, Number(inputs.value));
        create.endedAtMs = worker.nowMs();
        return { id, inputs, outputs: { ...outputs, id, __meta: secret('{"v":1,"schemaVersion":0}') } };
      };
      const foreseen = { inputs, outputs: { ...outputs, id: UNKNOWN }, partial: false };
      return { action: 'create', ...foreseen, replacePaths: [], deleteBeforeReplace: true, apply };
    },
  });
  const configured = new Set<string>();
  return {
    describe: (context, wanted) => fetch(context).then(() => describePackage(context, wanted)),
    async acquire(context, config) {
      const { pin, bundle } = context;
      const process = `${worker.name} ${bundle} ${JSON.stringify(config)}`;
      await fetch(context);
      // The process that has checked a configuration serves the first one too.
      if (config && !configured.has(bundle)) done.set(process, once(bundle, costOf(pin).startMs));
      if (config) configured.add(bundle);
      await once(config ? process : bundle, costOf(pin).startMs);
      return { provider: providerOf(pin, process), release() {}, async kill() {} };
    },
  };
}
