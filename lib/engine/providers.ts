// Provider resources: a package's configuration, kept in the state so that its resources can always be reached.
import { isDeepStrictEqual } from 'node:util';
import type { Resource } from '../model/checkpoint.ts';
import type { Goal } from '../model/goal.ts';
import { localPackageName, makeUrn, packageOf, providerReference, providerType, type Urn } from '../model/names.ts';
import { formatPath } from '../model/paths.ts';
import { DYNAMIC_PACKAGE, providerInputs } from '../model/pins.ts';
import { containsSecret, containsUnknown, type ValueMap } from '../model/values.ts';
import { diffProperties } from '../state/diff.ts';
import { settingChanges } from '../state/provider-changes.ts';
import { type Delivery, type Dispatcher, reportDelivery } from './dispatch.ts';
import { readingPool } from './pools.ts';
import { configOf, type ProviderChecks } from './provider-checks.ts';
import type { Scope } from './scope.ts';
import type { ProviderCheck, Slot, StepOwner } from './tables.ts';
import { isDefaultProvider, OpenTask } from './tasks.ts';

/** Its configuration is all of the stack's config, which says nothing of where its resources are. */
const isDynamic = (type: string): boolean => packageOf(type) === DYNAMIC_PACKAGE;

export function defaultProviderUrn(scope: Scope, packageName: string): Urn {
  return makeUrn(scope.inputs.stack, providerType(packageName), 'default');
}

export function defaultProviderGoal(scope: Scope, packageName: string, config: ValueMap): Goal {
  const urn = defaultProviderUrn(scope, packageName);
  const type = providerType(packageName);
  // Pulumi puts the plugin's version in the name.
  const earlier = scope.inputs.base.resources.find((each) => each.type === type && isDefaultProvider(each.urn));
  const options = earlier && earlier.urn !== urn ? { aliases: [earlier.urn] } : {};
  return { urn, type, custom: true, inputs: config, dependencies: [], propertyDependencies: {}, options };
}

/** `URN::id` of a provider that has been answered, or undefined if it did not come to be. */
export function referenceTo(scope: Scope, urn: Urn): string | undefined {
  const answer = scope.tables.answers.get(urn);
  const added = answer?.status === 'added' ? scope.tables.added.get(urn)?.resource : undefined;
  const provider = answer?.status === 'kept' ? scope.inventory.old(answer.slot) : added;
  return provider?.id === undefined ? undefined : providerReference(provider.urn, provider.id);
}

export class Providers {
  readonly #scope: Scope;
  readonly #dispatcher: Dispatcher;
  readonly #checks: ProviderChecks;

  constructor(scope: Scope, dispatcher: Dispatcher, checks: ProviderChecks) {
    this.#checks = checks;
    this.#scope = scope;
    this.#dispatcher = dispatcher;
  }

  begin(task: OpenTask): void {
    const { goal, old } = task;
    task.set({ stage: 'configure' });
    // The plugin of dynamic providers has no check of its configuration.
    if (isDynamic(goal.type) || (old && this.#isCurrent(old, goal.inputs))) this.#commit(task, goal.inputs, false);
    else this.#check({ kind: 'task', urn: goal.urn }, goal, goal.inputs, old);
  }

  receive(task: OpenTask, delivery: Delivery): void {
    const { outcome } = delivery;
    reportDelivery(this.#scope, delivery, task.goal.urn);
    if (outcome.status !== 'configured') task.fail();
    else if (outcome.replaces && task.old?.protect && task.goal.options.protect)
      task.fail('It is protected, and its new configuration would replace it', 'To allow that, set `protect: false`.');
    else this.#commit(task, outcome.config, outcome.replaces);
  }

  /** Gives a stored provider today's configuration, such as a rotated token, for the reads and deletes to come. */
  reconfigure(slot: Slot, config: ValueMap): void {
    const old = this.#scope.inventory.requireOld(slot);
    if (containsUnknown(config) || this.#isCurrent(old, config)) return;
    this.#check({ kind: 'reconfigure', slot }, old, config, old);
  }

  /** A configuration that is invalid, or that points somewhere else, leaves the stored one in force. */
  receiveReconfigured(slot: Slot, { outcome }: Delivery): void {
    if (outcome.status === 'configured' && !outcome.replaces) this.#putInForce(slot, outcome.config);
  }

  /** Goes on with whatever waited for the check that this read ends. */
  receiveSighting(key: string, slot: Slot, delivery: Delivery): void {
    const check = this.#checks.receive(key, slot, delivery);
    if (!check) return;
    if (check.task) this.#commit(new OpenTask(this.#scope, check.task), check.config, false);
    else if (this.#isReconfiguring(check)) this.#putInForce(check.slot, check.config);
    else this.#checks.demandStored(check.slot);
    this.#dispatcher.readmit();
  }

  /** A check of the stored configuration can end after the program has given the provider another. */
  #isReconfiguring({ slot, config }: ProviderCheck): boolean {
    const { inventory } = this.#scope;
    const stored = inventory.original(slot);
    return Boolean(stored && inventory.old(slot)) && !isDeepStrictEqual(configOf(stored as Resource), config);
  }

  #putInForce(slot: Slot, config: ValueMap): void {
    if (this.#checks.demand(slot, config) !== 'open') return;
    const old = this.#scope.inventory.requireOld(slot);
    const inputs = this.#inputs(old.type, config);
    this.#noteChange(old, inputs);
    this.#scope.inventory.edit(slot, { inputs, outputs: inputs, ...this.#checks.stamp(old.type) });
  }

  #inputs(type: string, config: ValueMap): ValueMap {
    const pin = this.#scope.pinOf(packageOf(type));
    return pin ? providerInputs(pin, config) : config;
  }

  #isCurrent(old: Resource, config: ValueMap): boolean {
    return isDeepStrictEqual(old.inputs ?? {}, this.#inputs(old.type, config));
  }

  #check(
    owner: StepOwner,
    { urn, type }: { urn: Urn; type: string },
    config: ValueMap,
    old: Resource | undefined,
  ): void {
    const verbatim = this.#scope.inputs.program?.source.verbatim;
    this.#dispatcher.enqueue({
      step: { kind: 'configure', urn, config, previous: old && configOf(old), verbatim },
      owner,
      pool: readingPool(this.#scope.inputs.pools, packageOf(type)),
      package: packageOf(type),
    });
  }

  #commit(task: OpenTask, config: ValueMap, replaces: boolean): void {
    const { inventory } = this.#scope;
    const { goal, old, row } = task;
    const passage = row.slot === undefined || replaces ? 'open' : this.#checks.demand(row.slot, config, goal.urn);
    if (passage === 'refused') task.fail();
    if (passage !== 'open') return;
    // The old one will delete its resources, some perhaps before the program ends.
    if (replaces) this.#checks.demandStored(row.slot);
    const inputs = this.#inputs(goal.type, config);
    const record = (id: string | undefined, how: 'same' | 'new'): Resource => ({
      ...task.record({ id, inputs, outputs: inputs }, how),
      ...this.#checks.stamp(goal.type),
    });
    if (old) this.#noteChange(old, inputs);
    if (old && !replaces) inventory.add(record(old.id, 'same'), row.slot);
    else {
      const id = this.#scope.hash(goal.urn).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
      inventory.supersede(record(id, 'new'), row.slot);
    }
    task.finish({ status: 'added' });
  }

  #noteChange(old: Resource, inputs: ValueMap): void {
    const changes = isDynamic(old.type) ? [] : diffProperties(old.inputs ?? {}, inputs);
    const paths = changes.map((change) => formatPath(change.path));
    // Another account or region is where later deletes would look, so a person is asked, as for any change.
    const redirects = changes.some(
      ({ path, before, after }) => path[0] !== 'version' && !containsSecret([before ?? null, after ?? null]),
    );
    const settings = settingChanges(packageOf(old.type), configOf(old), configOf({ ...old, inputs }));
    if (redirects || settings.some(({ kind }) => kind === 'place')) this.#scope.update({ redirected: true });
    if (paths.length === 0) return;
    const summary = `A provider of ${localPackageName(packageOf(old.type))} changes: ${paths.join(', ')}`;
    this.#scope.report({ severity: 'info', summary, urn: old.urn });
  }
}
