import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { Diagnostic } from '../../../lib/model/diagnostics.ts';
import type { PlanRequest, ResourceState } from '../../../lib/model/provider.ts';
import type { SchemaEntry } from '../../../lib/model/schemas.ts';
import type { ValueMap } from '../../../lib/model/values.ts';
import { startPulumiPlugin } from '../../../lib/providers/pulumi/provider.ts';
import { cleanUps } from '../../support/clean-ups.ts';
import { temporaryFolder } from '../../support/service.ts';
import { installToy, type ToyVariant, toyCloud } from '../../support/toy.ts';

export const THING = 'toy:index:Thing';
export const urnOf = (name: string, type = THING) => `urn:pulumi:dev::demo::${type}::${name}`;

const scratch = temporaryFolder();

export const newFolder = () => mkdtempSync(join(scratch, 'case-'));

export async function launch(
  command: string,
  args: string[],
  directory: string,
  { entries = [] as SchemaEntry[], environment = {} } = {},
) {
  const plugin = await startPulumiPlugin({
    pin: { package: 'toy', source: 'toy', version: '1.0.0', artifact: { kind: 'store', sha256: {} } },
    command,
    args,
    directory,
    environment,
    schemaOf: async (kind, token) => entries.find((entry) => entry.kind === kind && entry.schema.token === token),
    placeAsset: () => Promise.reject(new Error('A Pulumi plugin reads its assets itself')),
  });
  cleanUps.push(() => plugin.kill());
  return plugin;
}

/** A toy with its schema read, not yet configured. */
export async function startToy(variant: ToyVariant = 'modern', version = '1.0.0') {
  const directory = newFolder();
  const cloud = toyCloud(join(directory, 'cloud'));
  const entries: SchemaEntry[] = [];
  const plugin = await launch(installToy(directory, version, variant), [], directory, { entries });
  entries.push(...(await plugin.fetchSchema()));
  const reported: Diagnostic[] = [];
  const report = (diagnostic: Diagnostic) => void reported.push(diagnostic);
  const call = (name: string) => ({ urn: urnOf(name), type: THING, report });
  const plan = (name: string, inputs: ValueMap, more: Partial<PlanRequest> = {}) =>
    plugin.plan({ ...call(name), inputs, ignoreChanges: [], seed: 'ab12', preview: false, timeouts: {}, ...more });
  const apply = async (name: string, inputs: ValueMap, old?: ResourceState) =>
    (await plan(name, inputs, { old })).apply();
  return { plugin, cloud, directory, entries, reported, report, call, plan, apply };
}

export async function configuredToy(variant: ToyVariant = 'modern', version = '1.0.0') {
  const toy = await startToy(variant, version);
  await toy.plugin.configure({ cloud: toy.cloud.path });
  return toy;
}
export type Toy = Awaited<ReturnType<typeof startToy>>;

export const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    () => Promise.reject(new Error('It did not fail')),
    (error) => error,
  );
