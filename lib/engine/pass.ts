// What every part of the engine shares during one pass: the run's inputs, the tables, the status and the events.

import { createHash } from 'node:crypto';
import type { Deployment } from '../model/checkpoint.ts';
import type { OpenConfig } from '../model/config.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
import type { Counts, RunEvent } from '../model/events.ts';
import { hasAddress, packageOf, rootUrn, type StackName, type Urn } from '../model/names.ts';
import { findPin, type Pin } from '../model/pins.ts';
import type { ProgramSource } from '../model/program.ts';
import type { RunOptions, RunWork } from '../model/runs.ts';
import type { ApprovalRule } from '../model/stacks.ts';
import type { FileInputs } from '../model/written-files.ts';
import type { Environment } from '../state/provider-changes.ts';
import { pinOfRecord } from '../state/provider-versions.ts';
import { Agenda } from './agenda.ts';
import { Causes } from './causes.ts';
import { Inventory } from './inventory.ts';
import { partToKeep, withoutWholeValues } from './plan/shown.ts';
import { isInProjectCopy, isReadByDefault } from './resource/default-reads.ts';
import { RunSecrets } from './run-secrets.ts';
import {
  type AnswerRow,
  ONLY,
  type PlanEntry,
  type Slot,
  type Status,
  type StepRow,
  type Tables,
  type TablesOf,
  tablesOf,
} from './tables.ts';
import type { PoolRules } from './tickets/pools.ts';
import { isDeployment, rulesOf, skipsPreview, type WorkRules } from './work.ts';

/** Everything that the engine's decisions rest on, besides its ledger, the time and the news from workers. */
export interface RunInputs {
  runId: string;
  stack: StackName;
  work: RunWork;
  /** The state that the run began from. */
  base: Deployment;
  pins: Pin[];
  seed: string;
  pools: PoolRules;
  /** This is absent for a run that needs no program, or that is only winding down. */
  program?: { source: ProgramSource; config: OpenConfig };
  /** This is absent for a run that can have no written files. */
  files?: FileInputs;
  /** The texts of the stack's secret config and secret variables. */
  secrets?: string[];
  /** The variables and the role that plugins are given. */
  environment?: Environment;
  /** The plan of an earlier run, which this run must keep to. */
  savedPlan?: Map<string, PlanEntry>;
  /**
   * In place of `savedPlan`, one that its workers may have forged. The run reuses none of it: it makes a silent plan of
   * its own, and applies that if it shows nothing more.
   */
  untrustedPlan?: Map<string, PlanEntry>;
  /** This run's own plan will not be trusted, so it must keep what it shows. */
  isUntrusted?: boolean;
  /** The stack's approval rule. If the plan needs approval under it, the run ends after the plan. */
  approvalRule?: ApprovalRule;
  /** Policies judge the run. `approvedHold` is the digest of the verdicts that a person has approved. */
  policies?: { approvedHold?: string };
  /** Nobody is watching the run, so it also ends after a plan that would undo drift. */
  guardsDrift?: boolean;
  /** The resources whose drift an earlier `refresh` has recorded, so that no read shows it any more. */
  recordedDrift?: string[];
}

/** Why something may not be done. A deciding function returns one, and its caller reports it with `fail`. */
export interface Refusal {
  urn?: Urn;
  summary: string;
  detail?: string;
}

type Timeless<Event> = Event extends RunEvent ? Omit<Event, 'atMs'> : never;

export class PassContext {
  readonly inputs: RunInputs;
  readonly rules: WorkRules;
  readonly options: RunOptions;
  readonly root: Urn;
  readonly tables: Tables;
  readonly inventory: Inventory;
  readonly causes: Causes;
  readonly secrets: RunSecrets;
  readonly agenda = new Agenda();
  readonly #tables: TablesOf<'PassContext'>;
  /** The events since the engine last returned a decision. */
  events: RunEvent[] = [];
  nowMs = 0;
  #readsAny: boolean | undefined;

  constructor(inputs: RunInputs, tables: Tables) {
    this.inputs = inputs;
    this.rules = rulesOf(inputs.work);
    this.options = 'options' in inputs.work ? inputs.work.options : {};
    this.root = rootUrn(inputs.stack);
    this.tables = tables;
    this.#tables = tablesOf('PassContext', tables);
    this.inventory = new Inventory(inputs.base, tables);
    this.causes = new Causes(tables, this.inventory);
    this.secrets = new RunSecrets(inputs, tables, this.inventory);
  }

  get status(): Status {
    return this.tables.status.require(ONLY);
  }

  /** In a plan pass the engine makes the same decisions as in an apply, but no step may change anything. */
  get planning(): boolean {
    return this.status.pass === 'plan';
  }

  /** The program wants OpenTofu's order, which resource/graph-order.ts keeps. */
  get followsGraph(): boolean {
    return this.inputs.program?.source.order === 'graph';
  }

  /** The user has asked for every resource to be read. */
  get readsAll(): boolean {
    return this.inputs.work.kind === 'refresh' || this.options.refresh === true;
  }

  /** Whether the run reads any resource before it plans or deletes it. */
  get refreshing(): boolean {
    this.#readsAny ??= this.readsAll || this.inputs.base.resources.some((_, slot) => this.reads(slot));
    return this.#readsAny;
  }

  /** The pass is a plan that the user has not asked for. It shows only its warnings and errors. */
  get #isSilent(): boolean {
    return this.plansAgain || (this.planning && skipsPreview(this.inputs.work));
  }

  /** The pass is the plan that the run makes in place of an untrusted one. */
  get plansAgain(): boolean {
    return this.planning && this.inputs.untrustedPlan !== undefined;
  }

  get stopping(): boolean {
    return this.status.stop !== undefined;
  }

  setStatus(fields: Partial<Status>): void {
    this.#tables.status.set(ONLY, { ...this.status, ...fields });
  }

  /** Starts no more steps. The first reason to stop is the one that counts. */
  stop(reason: NonNullable<Status['stop']>): void {
    if (!this.stopping) this.setStatus({ stop: reason });
  }

  count(action: keyof Counts): void {
    const { counts } = this.status;
    this.setStatus({ counts: { ...counts, [action]: (counts[action] ?? 0) + 1 } });
  }

  /** Counts a resource that must wait until a person has settled a create in doubt. */
  countBlocked(): void {
    this.setStatus({ blocked: this.status.blocked + 1 });
  }

  emit(event: Timeless<RunEvent>): void {
    const isSilent = ['pass', 'planned', 'summary'].includes(event.type) && this.#isSilent;
    if (isSilent && !this.plansAgain) return;
    const masked = this.secrets.hideIn({ ...event, atMs: this.nowMs } as RunEvent);
    const kept = (this.plansAgain || this.inputs.isUntrusted) && partToKeep(masked);
    if (kept) this.#tables.shown.set(this.tables.shown.size, kept);
    const isJudged = this.inputs.policies && this.planning && (masked.type === 'planned' || masked.type === 'summary');
    if (isJudged) this.#tables.toJudge.set(this.tables.toJudge.size, masked);
    if (!isSilent) this.events.push(isJudged && !this.#showsWholeValues ? withoutWholeValues(masked) : masked);
  }

  get #showsWholeValues(): boolean {
    return isDeployment(this.inputs.work) && this.inputs.work.wholeValues === true;
  }

  /** Whether the resource's events need the field `whole`. Those of HCL have all their values anyway. */
  needsWholeValues(urn: Urn): boolean {
    return (this.inputs.policies !== undefined || this.#showsWholeValues) && !hasAddress(urn);
  }

  /** Shows a diagnostic. An error stops an apply, while a plan goes on so that it finds every other error too. */
  report(diagnostic: Diagnostic): void {
    this.showOnce(diagnostic, diagnostic);
    if (diagnostic.severity !== 'error') return;
    this.setStatus({ errors: this.status.errors + 1 });
    const goesOn = this.planning || this.followsGraph || this.options.continueOnError || this.rules.goesOnAfterErrors;
    if (!goesOn) this.stop('failed');
  }

  /** Shows a diagnostic, unless the run has already shown one with the same `identity`. */
  showOnce(diagnostic: Diagnostic, identity: unknown): void {
    if (!this.#isHeldBack(diagnostic)) this.#show(diagnostic, identity);
  }

  /** Shows what the coordinator has to say, which no silent plan holds back. */
  relay(diagnostic: Diagnostic): void {
    this.#show(diagnostic, diagnostic);
    this.report(diagnostic);
  }

  /** The preview has shown the warnings of a plan that is made again. Only the plugins' descriptions are new to this run. */
  #isHeldBack({ severity }: Diagnostic): boolean {
    if (severity === 'info') return this.#isSilent;
    return severity === 'warning' && this.plansAgain && this.status.phase !== 'describe';
  }

  #show(diagnostic: Diagnostic, identity: unknown): void {
    const key = this.hash(JSON.stringify(identity)).slice(0, 24);
    if (this.tables.said.has(key)) return;
    this.#tables.said.set(key, true);
    this.emit({ type: 'diagnostic', diagnostic });
  }

  /** Reports an error, at the resource's place in the program if it has a task. */
  fail({ urn, summary, detail }: Refusal): void {
    const range = urn === undefined ? undefined : this.tables.goals.get(urn)?.range;
    this.report({ severity: 'error', summary, detail, urn, range });
  }

  /** Ends a request of the program, and wakes the jobs that wait for it. */
  answer(key: string, row: AnswerRow): void {
    this.#tables.answers.set(key, row);
    this.agenda.onAnswer.wake(key);
  }

  /** Whether the run reads this resource before it plans or deletes it. */
  reads(slot: Slot): boolean {
    if (this.readsAll) return true;
    const { inventory, inputs, options } = this;
    const resource = inventory.requireOriginal(slot);
    if (isInProjectCopy(resource) && !inputs.files?.readable.has(slot)) return false;
    const provider = inventory.original(inventory.providerSlot(resource));
    return (
      isDeployment(inputs.work) && isReadByDefault(resource, options, provider, this.pinOf(packageOf(resource.type)))
    );
  }

  /** Whether a worker must read the resource before it acts: the run has yet to, or a call on it was cut off. */
  mustReread(slot: Slot): boolean {
    return (this.reads(slot) && this.tables.reads.get(slot) !== 'read') || Boolean(this.inventory.interruption(slot));
  }

  pinOf(packageName: string): Pin | undefined {
    return findPin(this.inputs.pins, packageName);
  }

  /** The plugin that runs a step. */
  pinOfStep({ pin, provider, package: packageName }: StepRow): Pin | undefined {
    if (pin || packageName === undefined) return pin;
    const record = this.inventory.providerRecord(provider);
    return record && packageOf(record.type) === packageName
      ? pinOfRecord(this.inputs.pins, record)
      : this.pinOf(packageName);
  }

  /** This is the engine's only source of chance. The same text gives the same hash in a plan and in its apply. */
  hash(text: string): string {
    return createHash('sha256').update(this.inputs.seed).update(text).digest('hex');
  }
}
