// A provider whose settings, variables or role have changed is used, and its change recorded, only once it has shown
// that it still looks where its resources are. It shows that by reading all of them, whatever the run targets.
import { isDeepStrictEqual } from 'node:util';
import type { Resource } from '../model/checkpoint.ts';
import {
  displayUrn,
  isProviderType,
  localPackageName,
  packageOf,
  parseUrn,
  providerUrnOf,
  type Urn,
} from '../model/names.ts';
import { providerConfigOf } from '../model/pins.ts';
import type { ChangeKind, Sighting } from '../model/steps.ts';
import { containsUnknown, sameValue, type ValueMap } from '../model/values.ts';
import { addressOf, firstDoubtful, sight } from '../state/identity.ts';
import {
  type Environment,
  environmentChanges,
  environmentOf,
  gravestOf,
  KEY,
  type ProviderChange,
  settingChanges,
} from '../state/provider-changes.ts';
import { isManaged, providerIdOf, stateOf } from '../state/records.ts';
import type { Approval } from './approval.ts';
import type { Delivery, Dispatcher, Passage } from './dispatch.ts';
import { readingPool } from './pools.ts';
import type { Scope } from './scope.ts';
import type { ProviderCheck, Slot, StepRow } from './tables.ts';
import { isDefaultProvider, type OpenTask } from './tasks.ts';

/** For a record that an earlier release, the pulumi CLI or another stack wrote. */
const UNRECORDED: ProviderChange = {
  name: 'its variables and role, which the state has no record of',
  kind: 'indirect',
};

const FINDINGS: Record<Sighting, string> = {
  other: 'finds another object in place of',
  missing: 'does not find',
  found: 'cannot show that it finds the recorded',
  proven: 'finds',
};

export const configOf = (provider: Resource): ValueMap =>
  providerConfigOf(packageOf(provider.type), provider.inputs ?? {});

/** What `--accept-provider-change` calls it. */
function nameOf(provider: Urn): string {
  const { type, name } = parseUrn(provider);
  return isDefaultProvider(provider) ? localPackageName(packageOf(type)) : name;
}

export class ProviderChecks {
  readonly #scope: Scope;
  readonly #dispatcher: Dispatcher;
  readonly #approval: Approval;
  readonly #environments = new Map<string, Environment | undefined>();
  #users: Map<Slot | undefined, Slot[]> | undefined;

  constructor(scope: Scope, dispatcher: Dispatcher, approval: Approval) {
    this.#scope = scope;
    this.#dispatcher = dispatcher;
    this.#approval = approval;
    dispatcher.guard = (row) => this.#guard(row);
  }

  /** What a provider of this type is recorded with in this run. */
  stamp(type: string): Pick<Resource, 'environment'> {
    const environment = this.#environment(type);
    return environment ? { environment } : {};
  }

  #environment(type: string): Environment | undefined {
    const all = this.#scope.inputs.environment;
    if (!this.#environments.has(type)) this.#environments.set(type, all && environmentOf(packageOf(type), all));
    return this.#environments.get(type);
  }

  /** Whether a stored provider may be used with this configuration. `task` is the one that waits to record it. */
  demand(slot: Slot, config: ValueMap, task?: Urn): Passage {
    const { inventory, tables } = this.#scope;
    if (tables.refusedProviders.has(slot)) return 'refused';
    const provider = inventory.requireOld(slot);
    const changes = this.#changes(provider, config);
    if (changes.length === 0) return 'open';
    // Only a plan has unknowns, and its apply checks the real values.
    if (containsUnknown(config)) {
      this.#accept(task ?? provider.urn, changes, 'cannot be checked until its configuration is known');
      return 'open';
    }
    const key = `${slot} ${this.#scope.hash(JSON.stringify(config))}`;
    if (!tables.providerChecks.has(key)) this.#start(key, { slot, config, pending: 0 }, changes);
    const check = tables.providerChecks.require(key);
    if (check.pending > 0) {
      if (task) tables.providerChecks.set(key, { ...check, task });
      return 'waiting';
    }
    const urn = task ?? provider.urn;
    if (check.finding === undefined || this.#accept(urn, changes, check.finding)) return 'open';
    tables.refusedProviders.set(slot, true);
    if (this.#scope.stopping) return 'refused';
    if (check.hasFailed) this.#reportFailedReads(key, slot, urn, changes);
    else this.#refuse(urn, urn, changes, check.finding);
    return 'refused';
  }

  /** The same for the configuration that it has now. A provider that the program has recorded has passed already. */
  demandStored(slot: Slot | undefined): Passage {
    const { inventory, tables } = this.#scope;
    const provider = inventory.old(slot);
    if (slot === undefined || !provider) return 'open';
    if (tables.refusedProviders.has(slot)) return 'refused';
    const environment = this.#environment(provider.type);
    if (!environment || isDeepStrictEqual(environment, provider.environment)) return 'open';
    const passage = this.demand(slot, configOf(provider));
    if (passage === 'open') inventory.edit(slot, { environment });
    return passage;
  }

  /** A plan sends no deletes, so it would not learn by itself that they will be refused. True if any check is under way. */
  demandAllStored(): boolean {
    const providers = this.#scope.inventory.remaining().filter(([, { type }]) => isProviderType(type));
    return providers.map(([slot]) => this.demandStored(slot)).includes('waiting');
  }

  /** Returns the check, once this was its last read. */
  receive(key: string, slot: Slot, { outcome, diagnostics }: Delivery): ProviderCheck | undefined {
    const { tables, inventory } = this.#scope;
    const record = stateOf(inventory.original(slot) as Resource);
    let sighting: Sighting = 'missing';
    if (outcome.status === 'refreshed') sighting = outcome.unread ? 'found' : sight(record, outcome.state ?? record);
    const error = diagnostics.find(({ severity }) => severity === 'error');
    tables.sightings.set(`${key} ${slot}`, { sighting, error });
    const before = tables.providerChecks.require(key);
    const check = { ...before, pending: before.pending - 1 };
    tables.providerChecks.set(key, check.pending > 0 ? check : { ...check, ...this.#judge(key, check) });
    return check.pending > 0 ? undefined : check;
  }

  /** For a resource that passes from one provider to another: how much evidence the new one owes of that resource. */
  kindOfMove(task: OpenTask): ChangeKind | undefined {
    return task.row.accepted ? undefined : gravestOf(this.#changesOfMove(task));
  }

  /** Whether the move may go on although that evidence is lacking. */
  acceptMove(task: OpenTask, sighting: Sighting): boolean {
    const [provider, changes] = [providerUrnOf(task.row.provider ?? ''), this.#changesOfMove(task)];
    const finding = `${FINDINGS[sighting]} ${displayUrn(task.goal.urn)}, which another provider had`;
    const isAccepted = this.#accept(provider, changes, finding);
    if (isAccepted) task.set({ accepted: true });
    else
      this.#refuse(
        task.goal.urn,
        provider,
        changes,
        finding,
        'To delete it there and create it here, pass --replace for it.',
      );
    return isAccepted;
  }

  #changesOfMove({ old, row }: OpenTask): ProviderChange[] {
    const { inventory } = this.#scope;
    if (!old?.provider || !row.provider || row.imported) return [];
    if (providerIdOf(old.provider) === providerIdOf(row.provider)) return [];
    const [before = {}, after = {}] = [old.provider, row.provider].map((each) => inventory.providerConfig(each));
    if (containsUnknown([before, after])) return [];
    const stored = inventory.old(inventory.providerSlot(old));
    const changes = stored ? this.#changes(stored, after) : settingChanges(packageOf(old.type), before, after);
    // To spell out the region that the resource is recorded in moves nothing.
    const staysInRegion = after.region !== undefined && sameValue(after.region, old.outputs?.region);
    return staysInRegion ? changes.filter(({ name }) => name !== 'region') : changes;
  }

  #changes(provider: Resource, config: ValueMap): ProviderChange[] {
    const name = packageOf(provider.type);
    const [before, after] = [provider.environment, this.#environment(provider.type)];
    const settings = settingChanges(name, configOf(provider), config);
    if (!after) return settings;
    if (before && before[KEY] === after[KEY]) return [...settings, ...environmentChanges(name, before, after)];
    return settings.length > 0 ? settings : [UNRECORDED];
  }

  #guard({ step, owner, provider }: StepRow): Passage {
    if (!provider || owner.kind === 'check' || step.kind === 'invoke') return 'open';
    return this.demandStored(this.#scope.inventory.providerSlot({ provider }));
  }

  /** The provider's resources that should exist. */
  #witnesses(provider: Slot): [Slot, Resource][] {
    const { inventory, inputs } = this.#scope;
    if (!this.#users) {
      this.#users = new Map();
      for (const [slot, resource] of inputs.base.resources.entries()) {
        const owner = inventory.providerSlot(resource);
        if (!this.#users.get(owner)?.push(slot)) this.#users.set(owner, [slot]);
      }
    }
    return (this.#users.get(provider) ?? []).flatMap((slot): [Slot, Resource][] => {
      const resource = inventory.old(slot);
      return resource && isManaged(resource) && !resource.pendingReplacement ? [[slot, resource]] : [];
    });
  }

  #start(key: string, check: ProviderCheck, changes: ProviderChange[]): void {
    const { inventory, inputs, tables } = this.#scope;
    const kind = gravestOf(changes);
    // With no sign of a change, only a resource whose record says where it is can show one.
    const witnesses = this.#witnesses(check.slot).filter(
      ([, resource]) => !changes.includes(UNRECORDED) || addressOf(stateOf(resource)),
    );
    const doubt = inventory.doubts().find(({ resource }) => inventory.providerSlot(resource) === check.slot);
    const isBlind = witnesses.length === 0 && doubt && (kind === 'place' || kind === 'unknown');
    const finding = isBlind ? `cannot look for ${displayUrn(doubt.resource.urn)}, which is in doubt` : undefined;
    tables.providerChecks.set(key, { ...check, kind, pending: witnesses.length, finding });
    for (const [slot, resource] of witnesses) {
      const { urn, type, pool, provider, additionalSecretOutputs: secretOutputs } = resource;
      this.#dispatcher.enqueue({
        step: { kind: 'refresh', urn, type, old: stateOf(resource), secretOutputs },
        owner: { kind: 'check', key, slot },
        pool: readingPool(inputs.pools, type, pool),
        package: packageOf(type),
        provider,
      });
    }
  }

  #judge(key: string, { slot, kind = 'place' }: ProviderCheck): Pick<ProviderCheck, 'finding' | 'hasFailed'> {
    const { tables } = this.#scope;
    const witnesses = this.#witnesses(slot).flatMap(([each, resource]) => {
      const seen = tables.sightings.get(`${key} ${each}`);
      // A delete that began under the stored configuration may have come before the read.
      const isExpected =
        seen?.sighting === 'missing' &&
        tables.deletions.get(each)?.stage === 'deleting' &&
        tables.interrupted.has(each);
      return seen && !isExpected ? [{ ...seen, urn: resource.urn, state: stateOf(resource) }] : [];
    });
    const doubtful = firstDoubtful(kind, witnesses);
    if (!doubtful) return {};
    const { sighting, error, urn } = doubtful;
    return {
      finding: `${error ? 'cannot read' : FINDINGS[sighting]} ${displayUrn(urn)}`,
      hasFailed: error !== undefined,
    };
  }

  /** An apply that follows a plan accepts only what that plan showed as accepted, in the same environment. */
  #accept(provider: Urn, changes: ProviderChange[], finding: string): boolean {
    const scope = this.#scope;
    const [name, key, values] = [nameOf(provider), `accepted:${provider}`, scope.inputs.environment ?? {}];
    if (!scope.options.acceptProviderChanges?.includes(name)) return false;
    if (this.#approval.binds && !isDeepStrictEqual(this.#approval.entry(key)?.values, values)) return false;
    this.#approval.note(key, { values });
    scope.update({ accepted: [...new Set([...(scope.status.accepted ?? []), provider])] });
    scope.report({
      severity: 'warning',
      summary: `The change to the provider ${name} is accepted, although it ${finding}`,
      detail: `Changed: ${listOf(changes)}.\nIts resources are from now on looked for where it points. Any that are elsewhere are left behind.`,
      urn: provider,
    });
    return true;
  }

  #howToAccept(provider: Urn): string {
    const name = nameOf(provider);
    const flag = `--accept-provider-change ${/^[\w.-]+$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`}`;
    return 'options' in this.#scope.inputs.work ? `pass ${flag}` : `first run \`updraft up ${flag}\``;
  }

  #refuse(urn: Urn, provider: Urn, changes: ProviderChange[], finding: string, ...more: string[]): void {
    const detail = [
      `Changed: ${listOf(changes)}. If that is a mistake, undo it.`,
      ...more,
      `If this is the same place, or you mean to leave what is in the old one behind, ${this.#howToAccept(provider)}.`,
    ];
    this.#scope.fail(
      urn,
      `The provider ${nameOf(provider)} may point somewhere else: it ${finding}`,
      detail.join('\n'),
    );
  }

  /** Most often the new credentials are wrong, which the provider's own words say best. */
  #reportFailedReads(key: string, slot: Slot, provider: Urn, changes: ProviderChange[]): void {
    const why = `It was read because the provider ${nameOf(provider)} has changed: ${listOf(changes)}. To go on without that check, ${this.#howToAccept(provider)}.`;
    for (const [each, { urn }] of this.#witnesses(slot)) {
      const error = this.#scope.tables.sightings.get(`${key} ${each}`)?.error;
      if (error) this.#scope.fail(urn, error.summary, error.detail ? `${error.detail}\n${why}` : why);
    }
  }
}

const listOf = (changes: ProviderChange[]): string => [...new Set(changes.map(({ name }) => name))].join(', ');
