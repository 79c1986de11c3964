// A provider that only creates, whose records are about as large as a `random_pet`'s. A thing's `value` is the
// milliseconds that its create waits for the cloud.

import { secret, UNKNOWN } from '../../../lib/model/values.ts';
import type { ProviderHost } from '../../../lib/providers/plugin.ts';
import { describePackage } from '../../simulation/provider.ts';
import { ASSUMED } from './assumptions.ts';
import type { Environment } from './environment.ts';

/** One for each environment. `created` gets the id and URN of all that it makes. */
export function modelHost(worker: Environment, created: Map<string, string>): ProviderHost {
  let fetched: Promise<void> | undefined;
  let freeAtMs = 0;
  const fetch = () => (fetched ??= worker.sleep(ASSUMED.pluginFetchMs));
  const call = (waitMs = 0) => {
    freeAtMs = Math.max(freeAtMs, worker.nowMs()) + ASSUMED.providerCallMs;
    return worker.sleep(freeAtMs - worker.nowMs() + waitMs);
  };
  const provider = {
    checkConfig: async ({ config }) => ({ config, replaces: false }),
    async plan({ urn, inputs, seed }) {
      await call();
      const outputs = { ...inputs, keepers: null, length: 2, prefix: null, separator: '-' };
      const apply = async () => {
        await call(Number(inputs.value));
        const id = `${seed.slice(0, 8)}-${created.size}`;
        created.set(id, urn);
        return { id, inputs, outputs: { ...outputs, id, __meta: secret('{"v":1,"schemaVersion":0}') } };
      };
      const foreseen = { inputs, outputs: { ...outputs, id: UNKNOWN }, partial: false };
      return { action: 'create', ...foreseen, replacePaths: [], deleteBeforeReplace: true, apply };
    },
  };
  return {
    describe: (context, wanted) => fetch().then(() => describePackage(context, wanted)),
    acquire: () => fetch().then(() => ({ provider, release() {}, async kill() {} })),
  };
}
