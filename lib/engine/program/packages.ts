// The phase `describe`, in a run's first pass. Before any other step, a worker checks each
// pinned plugin, and describes the types that the program uses. A provider that is too old for the state is refused here.
import type { Resource } from '../../model/checkpoint.ts';
import { isProviderType, packageOf, TERRAFORM_BUILTIN } from '../../model/names.ts';
import { type Pin, pluginOfPin, statePluginOf } from '../../model/pins.ts';
import { type RunWork, resolutionsOf } from '../../model/runs.ts';
import type { WantedTypes } from '../../model/schemas.ts';
import { own } from '../../model/values.ts';
import { pinOfRecord } from '../../state/provider-versions.ts';
import type { PassContext } from '../pass.ts';
import { announceDoubts } from '../resource/doubts.ts';
import { type TablesOf, tablesOf } from '../tables.ts';
import { type Delivery, reportDelivery } from '../tickets/dispatcher.ts';
import { readingPool } from '../tickets/pools.ts';
import type { Steps } from '../tickets/steps.ts';
import { isDeployment } from '../work.ts';
import { refuseNewerSchemas, storedTypesOf } from './schema-versions.ts';

interface Parts {
  pass: PassContext;
  steps: Steps;
}

/** To untaint a resource, or to say that a create in doubt is absent, asks nothing of a provider. */
function needsPlugins(work: RunWork): boolean {
  if (work.kind === 'resolve') return resolutionsOf(work).some((each) => !('absent' in each));
  return work.kind !== 'untaint';
}

const storedProviders = ({ inputs }: PassContext): Resource[] =>
  inputs.base.resources.filter(({ type }) => isProviderType(type));

/** The run's pins, and the parameterised packages that only the state has. A base plugin is no package by itself. */
function pinsToDescribe(pass: PassContext): Pin[] {
  const { pins, program } = pass.inputs;
  const stored = storedProviders(pass).flatMap((provider) => pinOfRecord(pins, provider) ?? []);
  const all = [...pins, ...stored.filter(({ base }) => base)];
  const isOnlyBase = (pin: Pin): boolean =>
    all.some(({ base }) => base?.name === pin.package && base.version === pin.version) &&
    !stored.includes(pin) &&
    !own(program?.source.wantedTypes, pin.package);
  const isFirst = (pin: Pin): boolean =>
    pin === all.find((each) => each.package === pin.package && each.version === pin.version);
  return all.filter((pin) => isFirst(pin) && !isOnlyBase(pin));
}

function tellOfStandIns(pass: PassContext): void {
  for (const provider of storedProviders(pass)) {
    const { package: name, version } = statePluginOf(packageOf(provider.type), provider.inputs ?? {});
    const pin = pinOfRecord(pass.inputs.pins, provider);
    const serving = pin?.versioned && pluginOfPin(pin).version;
    if (!serving || version === undefined || serving === version) continue;
    pass.report({
      severity: 'info',
      summary: `The state was written by ${name} ${version}, which is not pinned, so ${serving} takes its place`,
    });
  }
}

export class Packages {
  readonly #parts: Parts;
  readonly #tables: TablesOf<'Packages'>;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = tablesOf('Packages', parts.pass.tables);
  }

  describeAll(): void {
    const { pass } = this.#parts;
    const { program, work } = pass.inputs;
    if (isDeployment(work)) announceDoubts(pass);
    if (!needsPlugins(work)) return;
    const usesBuiltin =
      work.kind === 'import'
        ? packageOf(work.type) === TERRAFORM_BUILTIN
        : own(program?.source.wantedTypes, TERRAFORM_BUILTIN);
    if (usesBuiltin) this.#describe(TERRAFORM_BUILTIN);
    for (const pin of pinsToDescribe(pass)) this.#describe(pin.package, pin);
    tellOfStandIns(pass);
  }

  #describe(name: string, pin?: Pin): void {
    const { pass, steps } = this.#parts;
    const stored = storedTypesOf(pass.inputs.base, name);
    const wanted = { ...this.#wantedTypes(name), ...(stored.length > 0 && { stored }) };
    const isMain = !pin || pin === (pass.pinOf(name) ?? pin);
    steps.send({
      step: { kind: 'describe', wanted },
      owner: { kind: 'package', name: isMain ? name : `${name}@${pin.version}` },
      pool: readingPool(pass.inputs.pools, name),
      package: name,
      pin: pin?.versioned && pin,
    });
  }

  /** `key` is the package, or for a pin beside the main one `PACKAGE@VERSION`. */
  receive(key: string, delivery: Delivery): void {
    const { pass } = this.#parts;
    reportDelivery(pass, delivery);
    if (delivery.outcome.status !== 'described') return;
    const { description } = delivery.outcome;
    this.#tables.packages.set(key, description);
    // The built-in package has no pin, and no plugin to show.
    const pin = key === TERRAFORM_BUILTIN ? undefined : pass.pinOfStep(delivery.row);
    if (!pin) return;
    pass.emit({ type: 'plugin', package: pin.package, version: pin.version, origin: description.origin });
    const refusal = description.schemaVersions && refuseNewerSchemas(pass.inputs.base, pin, description.schemaVersions);
    if (refusal) pass.fail(refusal);
  }

  #wantedTypes(name: string): WantedTypes {
    const { inputs, rules, followsGraph } = this.#parts.pass;
    const { work, program } = inputs;
    const imported = work.kind === 'import' && packageOf(work.type) === name ? [work.type] : [];
    // Every call about a resource of HCL asks the program for its `provider_meta`, even if the program does not run.
    const isAsked = rules.program || followsGraph;
    return (isAsked && own(program?.source.wantedTypes, name)) || { resources: imported, functions: [] };
  }
}
