// Drives a provider as a worker does: the schema comes from one process, and the calls go to another.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isBigNumber, isSecret, mapChildren, secret } from '../../../lib/model/values.ts';
import { startTerraformPlugin } from '../../../lib/providers/terraform/provider.ts';
import { cleanUps } from '../../support/clean-ups.ts';
import { temporaryFolder } from '../../support/service.ts';

export const scratch = temporaryFolder();
const storedSchemas = new Map();

/** What a trip through a checkpoint does to a value. */
function stored(value) {
  if (isSecret(value)) return secret(stored(value.value));
  return isBigNumber(value) ? value.digits : mapChildren(value, stored);
}

export async function startProvider(command, config = {}, environment = {}) {
  const [, name, version] = /terraform-provider-(\w+)_v(.+)$/.exec(command);
  const source = `registry.opentofu.org/hashicorp/${name}`;
  const launch = {
    pin: { package: `tf-${name}`, source, version, artifact: { kind: 'store', sha256: {} } },
    command,
    args: [],
    directory: scratch,
    environment,
    async schemaOf(kind, token) {
      const json = storedSchemas.get(command).get(`${kind} ${token}`);
      return json && JSON.parse(json);
    },
    async placeAsset(asset) {
      writeFileSync(join(scratch, asset.hash), asset.text);
      return asset.hash;
    },
  };
  if (!storedSchemas.has(command)) {
    const first = await startTerraformPlugin(launch);
    const entries = [...(await first.fetchSchema())];
    storedSchemas.set(
      command,
      new Map(entries.map((each) => [`${each.kind} ${each.schema.token}`, JSON.stringify(each)])),
    );
    await first.kill();
  }
  const plugin = await startTerraformPlugin(launch);
  cleanUps.push(() => plugin.kill());
  if (config) await plugin.configure(config);
  return driver(plugin, launch);
}

export type Driver = ReturnType<typeof driver>;

function driver(plugin, launch) {
  const warnings = [];
  const token = (type) => `${launch.pin.package}:index:${type}`;
  const call = (type) => ({
    urn: `urn:pulumi:s::p::${token(type)}::r`,
    type: token(type),
    report: (each) => warnings.push(each),
  });
  const plan = (type, inputs, old, more = {}) =>
    plugin.plan({
      ...call(type),
      inputs,
      old: old && stored(old),
      ignoreChanges: [],
      seed: '00',
      preview: false,
      timeouts: {},
      ...more,
    });
  return {
    plugin,
    warnings,
    plan,
    up: async (...args) => (await plan(...args)).apply(),
    schema: async (type, kind = 'resource') => (await launch.schemaOf(kind, token(type))).schema,
    delete: (type, old, timeoutSeconds) => plugin.delete({ ...call(type), old: stored(old), timeoutSeconds }),
    refresh: (type, old) => plugin.refresh({ ...call(type), old: stored(old) }),
    find: (type, id) => plugin.find({ ...call(type), id, hints: {} }),
    invoke: (type, args) => plugin.invoke({ ...call(type), token: token(type), args }),
    checkConfig: (config, previous) => plugin.checkConfig({ ...call('provider'), config, previous }),
  };
}

/** The error that a promise must end in. */
export const failure = (promise) =>
  promise.then(
    () => Promise.reject(new Error('expected a failure')),
    (error) => error,
  );
