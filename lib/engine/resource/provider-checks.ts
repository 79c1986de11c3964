// A provider whose settings, variables or role have changed may now point to another account or region. It is used,
// and its change is recorded, only once it has shown that it still finds its resources. It shows that by reading all
// of them, whatever the run targets. state/identity.ts judges what the reads have seen.
import assert from 'node:assert';
import { isDeepStrictEqual } from 'node:util';
import type { Resource } from '../../model/checkpoint.ts';
import {
  displayUrn,
  hclProviderName,
  isProviderType,
  localPackageName,
  packageOf,
  parseUrn,
  providerUrnOf,
  type Urn,
} from '../../model/names.ts';
import type { ChangeKind, Sighting } from '../../model/steps.ts';
import { containsUnknown, sameValue, type ValueMap } from '../../model/values.ts';
import { addressOf, firstDoubtful, sight } from '../../state/identity.ts';
import {
  type Environment,
  environmentChanges,
  environmentOf,
  gravestOf,
  KEY,
  type ProviderChange,
  settingChanges,
} from '../../state/provider-changes.ts';
import {
  configOfProvider,
  isDefaultProvider,
  isManaged,
  providerIdOf,
  refreshStepOf,
  stateOf,
} from '../../state/records.ts';
import type { PassContext, Refusal } from '../pass.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import { isNarrowed } from '../plan/targets.ts';
import { type ProviderCheck, type Slot, type StepRow, type TablesOf, tablesOf } from '../tables.ts';
import type { Clearance, Delivery, Dispatcher } from '../tickets/dispatcher.ts';
import { readingPool } from '../tickets/pools.ts';
import type { Task } from './task.ts';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
  dispatcher: Dispatcher;
}

/** This is the change for a provider's record that an earlier release, the `pulumi` CLI or another stack wrote. */
const UNRECORDED: ProviderChange = {
  name: 'its variables and role, which the state has no record of',
  kind: 'indirect',
};

/** A Terraform state holds no configuration. As with a new credential, a provider must find its resources again. */
const IMPORTED: ProviderChange = {
  name: 'its configuration, which the imported state does not hold',
  kind: 'credential',
};

/** The old value of an ephemeral setting is not kept, so every run must take it for a new credential. */
const ephemeralChanges = ({ __ephemeral: names }: ValueMap): ProviderChange[] =>
  Array.isArray(names) ? names.map((name) => ({ name: `perhaps the ephemeral ${name}`, kind: 'credential' })) : [];

/** Whether the provider has come from a Terraform state, and needs a configuration before it can reach anything. */
const lacksConfig = (provider: Resource): boolean =>
  provider.undeclared === true && environmentOf(packageOf(provider.type), {}) !== undefined;

/** Each completes "the provider ... RESOURCE". */
const FINDINGS: Record<Sighting, string> = {
  other: 'finds another object in place of',
  missing: 'does not find',
  found: 'cannot show that it finds the recorded',
  proven: 'finds',
};

/** The name that `--accept-provider-change` takes. */
function nameOf(provider: Urn): string {
  const { type, name } = parseUrn(provider);
  return isDefaultProvider(provider) ? localPackageName(packageOf(type)) : (hclProviderName(provider) ?? name);
}

const listOf = (changes: ProviderChange[]): string => [...new Set(changes.map(({ name }) => name))].join(', ');

export class ProviderChecks {
  readonly #parts: Parts;
  readonly #tables: TablesOf<'ProviderChecks'>;
  readonly #environments = new Map<string, Environment | undefined>();
  #resourcesByProvider: Map<Slot | undefined, Slot[]> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = tablesOf('ProviderChecks', parts.pass.tables);
  }

  /** Whether a step may be sent now. A function call touches no recorded resource, so it waits for no check. */
  clearanceFor({ step, owner, provider }: StepRow): Clearance {
    if (!provider || owner.kind === 'check') return 'open';
    const { inventory } = this.#parts.pass;
    const slot = inventory.providerSlot({ provider });
    return step.kind === 'invoke' && !inventory.old(slot)?.undeclared ? 'open' : this.checkStored(slot);
  }

  /** The field with which a provider of this type is recorded in this run. */
  environmentFor(type: string): Pick<Resource, 'environment'> {
    const environment = this.#environmentOf(type);
    return environment ? { environment } : {};
  }

  /**
   * Whether a stored provider may be used with this configuration. If that is not known yet, this starts the check,
   * and the caller asks again once it has ended. `task` is the task that waits to record the configuration.
   */
  check(slot: Slot, config: ValueMap, task?: Urn): Clearance {
    const { pass } = this.#parts;
    const { providerChecks, refusedProviders } = this.#tables;
    if (refusedProviders.has(slot)) return 'refused';
    const provider = pass.inventory.requireOld(slot);
    const urn = task ?? provider.urn;
    const changes = this.#changesOf(provider, config);
    if (changes.length === 0) return 'open';
    // Only a plan has unknowns, and its apply checks the real values.
    if (containsUnknown(config)) {
      if (this.#isAccepted(urn)) this.#accept(urn, changes, 'cannot be checked until its configuration is known');
      return 'open';
    }
    const key = `${slot} ${pass.hash(JSON.stringify(config))}`;
    if (!providerChecks.has(key)) this.#start(key, slot, config, changes);
    const check = providerChecks.require(key);
    if (check.pending > 0) {
      if (task) providerChecks.set(key, { ...check, task });
      return 'waiting';
    }
    if (check.finding === undefined) return 'open';
    if (this.#isAccepted(urn)) {
      this.#accept(urn, changes, check.finding);
      return 'open';
    }
    refusedProviders.set(slot, true);
    if (pass.stopping) return 'refused';
    const refusals = check.hasFailed
      ? this.#failedReads(key, slot, urn, changes)
      : [this.#refusalOf(urn, changes, check.finding)];
    for (const refusal of refusals) pass.fail(refusal);
    return 'refused';
  }

  /** Checks a provider with the configuration that it has now. One that the program has recorded has passed already. */
  checkStored(slot: Slot | undefined): Clearance {
    const { inventory, tables } = this.#parts.pass;
    const provider = inventory.old(slot);
    if (slot === undefined || !provider) return 'open';
    if (this.#tables.refusedProviders.has(slot)) return 'refused';
    if (lacksConfig(provider)) return this.#checkUnconfigured(slot, provider);
    const environment = this.#environmentOf(provider.type);
    const hasNewEnvironment = environment && !isDeepStrictEqual(environment, provider.environment);
    const transient = tables.transients.get(provider.urn);
    if (!hasNewEnvironment && (!transient || containsUnknown(transient))) return 'open';
    const clearance = this.check(slot, configOfProvider(provider));
    if (clearance === 'open' && hasNewEnvironment) inventory.edit(slot, { environment });
    return clearance;
  }

  /** A plan sends no deletes, so without this it would not learn that they are going to be refused. */
  checkAllStored(): 'waiting' | 'ended' {
    const { inventory, options } = this.#parts.pass;
    // A run that leaves resources out may have left out the configuration of their provider too.
    const isLeftOut = (provider: Resource): boolean => isNarrowed(options) && lacksConfig(provider);
    const providers = inventory.remaining().filter(([, each]) => isProviderType(each.type) && !isLeftOut(each));
    return providers.map(([slot]) => this.checkStored(slot)).includes('waiting') ? 'waiting' : 'ended';
  }

  /** Takes one read of a check, and returns the check if this was its last. */
  receive(key: string, slot: Slot, { outcome, diagnostics }: Delivery): ProviderCheck | undefined {
    const { providerChecks, sightings } = this.#tables;
    const record = stateOf(this.#parts.pass.inventory.requireOriginal(slot));
    let sighting: Sighting = 'missing';
    if (outcome.status === 'refreshed') sighting = outcome.unread ? 'found' : sight(record, outcome.state ?? record);
    sightings.set(`${key} ${slot}`, { sighting, error: diagnostics.find(({ severity }) => severity === 'error') });
    const before = providerChecks.require(key);
    const check = { ...before, pending: before.pending - 1 };
    providerChecks.set(key, check.pending > 0 ? check : { ...check, ...this.#judge(key, check) });
    return check.pending > 0 ? undefined : check;
  }

  /** For a resource that passes from one provider to another, this says how much evidence the new provider owes. */
  kindOfMove(task: Task): ChangeKind | undefined {
    return task.row.accepted ? undefined : gravestOf(this.#changesOfMove(task));
  }

  /** Lets a resource pass to a provider that lacks that evidence, if the user has accepted the change. */
  acceptMove(task: Task, sighting: Sighting): Refusal | undefined {
    assert(task.provider, 'a resource that has moved has a provider');
    const [provider, changes] = [providerUrnOf(task.provider), this.#changesOfMove(task)];
    const finding = `${FINDINGS[sighting]} ${displayUrn(task.goal.urn)}, which another provider had`;
    if (!this.#isAccepted(provider)) {
      const hint = 'To delete it there and create it here, pass --replace for it.';
      return { ...this.#refusalOf(provider, changes, finding, hint), urn: task.goal.urn };
    }
    this.#accept(provider, changes, finding);
    task.acceptProviderChange();
    return undefined;
  }

  /** An imported provider is used only once the program has said how it is configured. */
  #checkUnconfigured(slot: Slot, { urn }: Resource): Clearance {
    const { pass } = this.#parts;
    const { tasks, providerChecks, steps, refusedProviders } = this.#tables;
    // As in OpenTofu, a whole program with no block for a provider gives it an empty configuration.
    const isEmptied = pass.rules.program === 'deployed' && pass.status.program === 'done' && !isNarrowed(pass.options);
    if (isEmptied && parseUrn(urn).name === 'provider') return this.check(slot, {});
    const isUnderWay =
      tasks.has(urn) ||
      providerChecks.entries().some(([, check]) => check.slot === slot && check.pending > 0) ||
      steps.entries().some(([, { owner }]) => owner.kind === 'reconfigure' && owner.slot === slot);
    if (isUnderWay) return 'waiting';
    if (this.#witnessesOf(slot).length === 0) return 'open';
    refusedProviders.set(slot, true);
    if (pass.stopping) return 'refused';
    pass.fail({
      urn,
      summary: `The provider ${nameOf(urn)} has no configuration, since the imported state does not hold one`,
      detail:
        'It must come from the program, until an `updraft up` has recorded it. Put the `provider` block back, or mend what keeps it from being evaluated.',
    });
    return 'refused';
  }

  #environmentOf(type: string): Environment | undefined {
    const all = this.#parts.pass.inputs.environment;
    if (!this.#environments.has(type)) this.#environments.set(type, all && environmentOf(packageOf(type), all));
    return this.#environments.get(type);
  }

  #changesOf(provider: Resource, config: ValueMap): ProviderChange[] {
    if (provider.undeclared) return lacksConfig(provider) ? [IMPORTED] : [];
    const name = packageOf(provider.type);
    const [before, after] = [provider.environment, this.#environmentOf(provider.type)];
    const settings = [...settingChanges(name, configOfProvider(provider), config), ...ephemeralChanges(config)];
    if (!after) return settings;
    // Digests can be compared only if they were made under the same key.
    if (before && before[KEY] === after[KEY]) return [...settings, ...environmentChanges(name, before, after)];
    return settings.length > 0 ? settings : [UNRECORDED];
  }

  #changesOfMove({ old, provider, imported }: Task): ProviderChange[] {
    const { inventory } = this.#parts.pass;
    if (!old?.provider || !provider || imported) return [];
    if (providerIdOf(old.provider) === providerIdOf(provider)) return [];
    const [before = {}, after = {}] = [old.provider, provider].map((each) => inventory.providerConfig(each));
    if (containsUnknown([before, after])) return [];
    const stored = inventory.old(inventory.providerSlot(old));
    const changes = stored ? this.#changesOf(stored, after) : settingChanges(packageOf(old.type), before, after);
    // To spell out the region that the resource is recorded in moves nothing.
    const staysInRegion = after.region !== undefined && sameValue(after.region, old.outputs?.region);
    return staysInRegion ? changes.filter(({ name }) => name !== 'region') : changes;
  }

  /** The provider's resources that should exist, and so can bear witness to where it looks. */
  #witnessesOf(provider: Slot): [Slot, Resource][] {
    const { inventory, inputs } = this.#parts.pass;
    if (!this.#resourcesByProvider) {
      this.#resourcesByProvider = new Map();
      for (const [slot, resource] of inputs.base.resources.entries()) {
        const owner = inventory.providerSlot(resource);
        if (!this.#resourcesByProvider.get(owner)?.push(slot)) this.#resourcesByProvider.set(owner, [slot]);
      }
    }
    return (this.#resourcesByProvider.get(provider) ?? []).flatMap((slot): [Slot, Resource][] => {
      const resource = inventory.old(slot);
      return resource && isManaged(resource) && !resource.pendingReplacement ? [[slot, resource]] : [];
    });
  }

  #start(key: string, provider: Slot, config: ValueMap, changes: ProviderChange[]): void {
    const { pass, dispatcher } = this.#parts;
    const { inventory } = pass;
    const kind = gravestOf(changes);
    // When nothing is known to have changed, it is enough to ask the resources whose records say where they are. But one
    // that the run reads unasked is a witness too, since a provider that looks elsewhere would have it taken for gone.
    const witnesses = this.#witnessesOf(provider).filter(
      ([slot, resource]) =>
        !changes.includes(UNRECORDED) ||
        resource.movedFrom ||
        addressOf(stateOf(resource)) ||
        (!pass.readsAll && pass.reads(slot)),
    );
    const doubt = inventory.doubts().find(({ resource }) => inventory.providerSlot(resource) === provider);
    const cannotTell = witnesses.length === 0 && doubt && (kind === 'place' || kind === 'unknown');
    const finding = cannotTell ? `cannot look for ${displayUrn(doubt.resource.urn)}, which is in doubt` : undefined;
    this.#tables.providerChecks.set(key, { slot: provider, config, kind, pending: witnesses.length, finding });
    for (const [slot, resource] of witnesses) {
      dispatcher.addCleared({
        step: refreshStepOf(resource),
        owner: { kind: 'check', key, slot },
        pool: readingPool(pass.inputs.pools, resource.type, resource.pool),
        package: packageOf(resource.type),
        provider: resource.provider,
      });
    }
  }

  #judge(key: string, { slot: provider, kind = 'place' }: ProviderCheck): Pick<ProviderCheck, 'finding' | 'hasFailed'> {
    const { sightings, deletions, interrupted } = this.#tables;
    const witnesses = this.#witnessesOf(provider).flatMap(([slot, resource]) => {
      const seen = sightings.get(`${key} ${slot}`);
      // A delete that began under the stored configuration may have come before the read.
      const isExpected =
        seen?.sighting === 'missing' && deletions.get(slot)?.stage === 'deleting' && interrupted.has(slot);
      return seen && !isExpected
        ? [{ ...seen, urn: resource.urn, state: stateOf(resource), isMoved: Boolean(resource.movedFrom) }]
        : [];
    });
    // That the stack's own resources are found says nothing of those that were moved in from another stack.
    const doubtful =
      firstDoubtful(kind, witnesses) ??
      firstDoubtful(
        kind,
        witnesses.filter(({ isMoved }) => isMoved),
      );
    if (!doubtful) return {};
    const { sighting, error, urn } = doubtful;
    return {
      finding: `${error ? 'cannot read' : FINDINGS[sighting]} ${displayUrn(urn)}`,
      hasFailed: error !== undefined,
    };
  }

  /** An apply that follows a plan accepts only what that plan showed as accepted, with the same variables and role. */
  #isAccepted(provider: Urn): boolean {
    const { pass, planCheck } = this.#parts;
    const names = [
      nameOf(provider),
      ...(pass.followsGraph || isDefaultProvider(provider) ? [] : [parseUrn(provider).name]),
    ];
    if (!names.some((name) => pass.options.acceptProviderChanges?.includes(name))) return false;
    return (
      !planCheck.binds ||
      isDeepStrictEqual(planCheck.entry(`accepted:${provider}`)?.values, pass.inputs.environment ?? {})
    );
  }

  #accept(provider: Urn, changes: ProviderChange[], finding: string): void {
    const { pass, planCheck } = this.#parts;
    planCheck.note(`accepted:${provider}`, { values: pass.inputs.environment ?? {} });
    pass.setStatus({ accepted: [...new Set([...(pass.status.accepted ?? []), provider])] });
    pass.report({
      severity: 'warning',
      summary: `The change to the provider ${nameOf(provider)} is accepted, although it ${finding}`,
      detail: `Changed: ${listOf(changes)}.\nIts resources are from now on looked for where it points. Any that are elsewhere are left behind.`,
      urn: provider,
    });
  }

  #howToAccept(provider: Urn): string {
    const name = nameOf(provider);
    const flag = `--accept-provider-change ${/^[\w.-]+$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`}`;
    return 'options' in this.#parts.pass.inputs.work ? `pass ${flag}` : `first run \`updraft up ${flag}\``;
  }

  #refusalOf(provider: Urn, changes: ProviderChange[], finding: string, ...hints: string[]): Refusal {
    const detail = [
      changes.includes(IMPORTED)
        ? 'The state was imported. Give the provider the settings, variables and credentials that it had in Terraform.'
        : `Changed: ${listOf(changes)}. If that is a mistake, undo it.`,
      ...hints,
      `If this is the same place, or you mean to leave what is in the old one behind, ${this.#howToAccept(provider)}.`,
    ];
    const summary = `The provider ${nameOf(provider)} may point somewhere else: it ${finding}`;
    return { urn: provider, summary, detail: detail.join('\n') };
  }

  /** A read most often fails because the new credentials are wrong, which the provider's own words say best. */
  #failedReads(key: string, slot: Slot, provider: Urn, changes: ProviderChange[]): Refusal[] {
    const why = `It was read because the provider ${nameOf(provider)} has changed: ${listOf(changes)}. To go on without that check, ${this.#howToAccept(provider)}.`;
    return this.#witnessesOf(slot).flatMap(([each, { urn }]) => {
      const error = this.#tables.sightings.get(`${key} ${each}`)?.error;
      return error ? { urn, summary: error.summary, detail: error.detail ? `${error.detail}\n${why}` : why } : [];
    });
  }
}
