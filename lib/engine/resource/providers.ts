// Provider resources. Each holds one configuration of a package, and is kept in the state so that the resources made
// with it can always be reached, even after it has left the program.
import { isDeepStrictEqual } from 'node:util';
import type { Resource } from '../../model/checkpoint.ts';
import type { Goal } from '../../model/goal.ts';
import {
  BUILTIN_PACKAGE,
  localPackageName,
  packageOf,
  providerReference,
  TERRAFORM_BUILTIN,
  type Urn,
} from '../../model/names.ts';
import { formatPath } from '../../model/paths.ts';
import { isDynamicPackage, type Pin, pluginChoiceOf, providerInputs } from '../../model/pins.ts';
import { containsSecret, containsUnknown, type ValueMap } from '../../model/values.ts';
import { diffProperties } from '../../state/diff.ts';
import { settingChanges } from '../../state/provider-changes.ts';
import { pinAskedFor, pinOfRecord } from '../../state/provider-versions.ts';
import { configOfProvider, isDefaultProvider } from '../../state/records.ts';
import type { PassContext } from '../pass.ts';
import { unpinnedError } from '../program/unpinned.ts';
import type { ProviderCheck, Slot, StepOwner } from '../tables.ts';
import { type Delivery, reportDelivery } from '../tickets/dispatcher.ts';
import { readingPool } from '../tickets/pools.ts';
import type { Steps } from '../tickets/steps.ts';
import { changeOf, type Hooks } from './hooks.ts';
import type { ProviderChecks } from './provider-checks.ts';
import type { Task, Tasks } from './task.ts';

interface Parts {
  pass: PassContext;
  tasks: Tasks;
  providerChecks: ProviderChecks;
  steps: Steps;
  hooks: Hooks;
}

/** The plugin of dynamic providers is given all of the stack's config, which says nothing of where its resources are. */
const isDynamic = (type: string): boolean => isDynamicPackage(packageOf(type));

/** A provider's inputs without what only says where its plugin was downloaded from. */
function essenceOf(inputs: ValueMap = {}): ValueMap {
  const { __internal: _internal, pluginDownloadURL: _url, ...rest } = inputs;
  const { base } = pluginChoiceOf(inputs);
  return base ? { ...rest, version: [rest.version ?? null, base] } : rest;
}

/** A provider's record keeps its plugin's version beside its configuration. What Pulumi has added to it stays. */
function inputsOf(pin: Pin | undefined, config: ValueMap, old: Resource | undefined): ValueMap {
  const inputs = pin ? providerInputs(pin, config) : config;
  return old?.inputs && !old.undeclared && isDeepStrictEqual(essenceOf(old.inputs), essenceOf(inputs))
    ? old.inputs
    : inputs;
}

/**
 * Pulumi records an explicit provider of one of the project's parameterised packages with the version of the base plugin.
 * It would show any other as a change.
 */
function asRecorded(pass: PassContext, { urn }: Goal, pin: Pin | undefined): Pin | undefined {
  const takesBase = pin?.base && !isDefaultProvider(urn) && pass.pinOf(pin.package)?.base;
  return takesBase ? { ...pin, version: takesBase.version } : pin;
}

/** Pulumi hands a provider's outputs to its plugin, which must not see the engine's own field. */
const outputsOf = ({ __internal: _internal, ...outputs }: ValueMap): ValueMap => outputs;

const isUnchanged = (pin: Pin | undefined, config: ValueMap, old: Resource): boolean =>
  !old.undeclared && isDeepStrictEqual(old.inputs ?? {}, inputsOf(pin, config, old));

/** The `URN::id` of a provider that has been answered. It is undefined if the provider has failed or was left out. */
export function referenceTo({ tables, inventory }: PassContext, urn: Urn): string | undefined {
  const answer = tables.answers.get(urn);
  const added = answer?.status === 'added' ? tables.added.get(urn)?.resource : undefined;
  const provider = answer?.status === 'kept' ? inventory.old(answer.slot) : added;
  return provider?.id === undefined ? undefined : providerReference(provider.urn, provider.id);
}

export class Providers {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Has the plugin check the goal's configuration, unless that is unchanged or the plugin has no such check. */
  begin(task: Task): void {
    const { goal, old } = task;
    const [name, pin] = [packageOf(goal.type), this.#pinFor(goal)];
    if (!pin && name !== BUILTIN_PACKAGE && name !== TERRAFORM_BUILTIN) {
      const { pass } = this.#parts;
      const urn = isDefaultProvider(goal.urn) ? undefined : goal.urn;
      pass.report({ ...unpinnedError(pass, name, goal.plugin), urn, range: goal.range });
      return task.fail();
    }
    task.moveTo({ stage: 'configure' });
    if (isDynamic(goal.type) || (old && isUnchanged(pin, goal.inputs, old))) this.finish(task, goal.inputs, false);
    else this.#sendConfigure({ kind: 'task', urn: goal.urn }, goal, pin, goal.inputs, old);
  }

  receive(task: Task, delivery: Delivery): void {
    const { outcome } = delivery;
    const wasUndeclared = task.old?.undeclared;
    reportDelivery(this.#parts.pass, delivery, task.goal.urn);
    if (outcome.status !== 'configured') task.fail();
    else if (outcome.replaces && task.old?.protect && task.goal.options.protect) {
      const summary = 'It is protected, and its new configuration would replace it';
      task.fail({ summary, detail: 'To allow that, set `protect: false`.' });
    } else this.finish(task, outcome.config, outcome.replaces);
    if (wasUndeclared) this.#parts.steps.readmitUnsent();
  }

  /**
   * In a destroy or a refresh of HCL, brings up a provider that has no record, since it serves only data sources or
   * ephemeral resources. No checkpoint keeps it. Its configuration is not checked, so that it cannot stop the run.
   */
  borrow(task: Task): void {
    this.finish(task, task.goal.inputs, false);
  }

  /** Gives a stored provider today's configuration, such as a rotated token, for the reads and deletes to come. */
  reconfigure(slot: Slot, config: ValueMap): 'sent' | 'kept' {
    const { inventory, inputs } = this.#parts.pass;
    const old = inventory.requireOld(slot);
    const pin = pinOfRecord(inputs.pins, old);
    if (containsUnknown(config) || isUnchanged(pin, config, old)) return 'kept';
    this.#sendConfigure({ kind: 'reconfigure', slot }, old, pin, config, old);
    return 'sent';
  }

  /** If the new configuration is invalid, or points somewhere else, the stored one stays in force. */
  receiveReconfigured(slot: Slot, delivery: Delivery): void {
    const { outcome } = delivery;
    const { pass, steps } = this.#parts;
    const isAwaited = pass.inventory.old(slot)?.undeclared;
    if (outcome.status === 'configured' && !outcome.replaces) this.#putInForce(slot, outcome.config);
    // An imported provider has no configuration to fall back on, so its user must learn what is wrong with this one.
    else if (isAwaited) reportDelivery(pass, delivery, pass.inventory.requireOld(slot).urn);
    if (isAwaited) steps.readmitUnsent();
  }

  /** Takes one read of a provider check. After the last read, it goes on with whatever waited for the check. */
  receiveCheck(key: string, slot: Slot, delivery: Delivery): void {
    const { tasks, providerChecks, steps } = this.#parts;
    const check = providerChecks.receive(key, slot, delivery);
    if (!check) return;
    if (check.task) this.finish(tasks.get(check.task), check.config, false);
    else if (this.#isOfNewConfig(check)) this.#putInForce(check.slot, check.config);
    else providerChecks.checkStored(check.slot);
    steps.readmitUnsent();
  }

  /** A check of the stored configuration can end after the program has given the provider another. */
  #isOfNewConfig({ slot, config }: ProviderCheck): boolean {
    const { inventory } = this.#parts.pass;
    const original = inventory.requireOriginal(slot);
    const isNew = original.undeclared || !isDeepStrictEqual(configOfProvider(original), config);
    return Boolean(inventory.old(slot)) && isNew;
  }

  #putInForce(slot: Slot, config: ValueMap): void {
    const { pass, providerChecks } = this.#parts;
    if (providerChecks.check(slot, config) !== 'open') return;
    const old = pass.inventory.requireOld(slot);
    const inputs = inputsOf(pinOfRecord(pass.inputs.pins, old), config, old);
    this.#showChange(old, inputs);
    pass.inventory.edit(slot, {
      inputs,
      outputs: outputsOf(inputs),
      undeclared: undefined,
      ...providerChecks.environmentFor(old.type),
    });
  }

  #pinFor({ type, plugin }: Goal): Pin | undefined {
    return pinAskedFor(this.#parts.pass.inputs.pins, packageOf(type), plugin);
  }

  #sendConfigure(
    owner: StepOwner,
    { urn, type }: Pick<Goal, 'urn' | 'type'>,
    pin: Pin | undefined,
    config: ValueMap,
    old: Resource | undefined,
  ): void {
    const { pass, steps } = this.#parts;
    const verbatim = pass.inputs.program?.source.verbatim;
    steps.send({
      step: {
        kind: 'configure',
        urn,
        config,
        transient: pass.tables.transients.get(urn),
        previous: old && !old.undeclared ? configOfProvider(old) : undefined,
        verbatim,
      },
      owner,
      pool: readingPool(pass.inputs.pools, packageOf(type)),
      package: packageOf(type),
      pin: pin?.versioned && pin,
    });
  }

  /** Records the provider. If it must first pass a check, `receiveCheck` calls this again once that has ended. */
  finish(task: Task, config: ValueMap, replaces: boolean): void {
    const { pass, providerChecks, hooks } = this.#parts;
    const { goal, old, slot } = task;
    const inputs = inputsOf(asRecorded(pass, goal, this.#pinFor(goal)), config, old);
    const change = changeOf(replaces ? undefined : old, inputs);
    if (!hooks.before(task, change, inputs, { kind: 'record-provider', urn: goal.urn, config, replaces })) return;
    const clearance = slot === undefined || replaces ? 'open' : providerChecks.check(slot, config, goal.urn);
    if (clearance === 'refused') task.fail();
    if (clearance !== 'open') return;
    // The old provider will delete its resources, some of them perhaps before the program ends.
    if (replaces) providerChecks.checkStored(slot);
    const record = (id: string | undefined, how: 'same' | 'new'): Resource => ({
      ...task.record({ id, inputs, outputs: outputsOf(inputs) }, how),
      ...providerChecks.environmentFor(goal.type),
    });
    if (old) this.#showChange(old, inputs);
    if (old && !replaces) pass.inventory.add(record(old.id, 'same'), slot);
    else {
      const uuid = pass.hash(goal.urn).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
      pass.inventory.supersede(record(uuid, 'new'), slot);
    }
    hooks.finishAfter(task, change, old, { status: 'added' });
  }

  #showChange(old: Resource, inputs: ValueMap): void {
    const { pass } = this.#parts;
    const packageName = packageOf(old.type);
    // An imported provider takes up its first configuration, which is no change.
    if (old.undeclared) return;
    const changes = isDynamic(old.type) ? [] : diffProperties(essenceOf(old.inputs), essenceOf(inputs));
    // Later deletes would look in the new account or region, so this counts as a change, and a person is asked.
    const hasOpenChange = changes.some(
      ({ path, before, after }) => path[0] !== 'version' && !containsSecret([before ?? null, after ?? null]),
    );
    const settings = settingChanges(packageName, configOfProvider(old), configOfProvider({ ...old, inputs }));
    if (hasOpenChange || settings.some(({ kind }) => kind === 'place')) pass.setStatus({ redirected: true });
    if (changes.length === 0) return;
    const paths = [...new Set(changes.map(({ path }) => (path[0] === 'version' ? 'version' : formatPath(path))))].join(
      ', ',
    );
    pass.report({
      severity: 'info',
      summary: `A provider of ${localPackageName(packageName)} changes: ${paths}`,
      urn: old.urn,
    });
  }
}
