// What every part of the engine works with during one pass.
import { createHash } from 'node:crypto';
import type { Deployment } from '../model/checkpoint.ts';
import type { OpenConfig } from '../model/config.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
import type { Counts, RunEvent } from '../model/events.ts';
import { rootUrn, type StackName, type Urn } from '../model/names.ts';
import { findPin, type Pin } from '../model/pins.ts';
import type { ProgramSource } from '../model/program.ts';
import type { RunOptions, RunWork } from '../model/runs.ts';
import type { ApprovalRule } from '../model/stacks.ts';
import type { Environment } from '../state/provider-changes.ts';
import { Agenda, answerTopic } from './agenda.ts';
import { Causes } from './causes.ts';
import { Inventory } from './inventory.ts';
import type { PoolRules } from './pools.ts';
import { RunSecrets } from './run-secrets.ts';
import { Room } from './sizes.ts';
import { type AnswerRow, ONLY, type PlanEntry, type Slot, type Status, type Tables } from './tables.ts';

/** Everything that the engine's decisions rest on, besides its ledger, the time and the news from workers. */
export interface RunInputs {
  runId: string;
  stack: StackName;
  work: RunWork;
  base: Deployment;
  pins: Pin[];
  seed: string;
  pools: PoolRules;
  /** Absent for a run that needs no program, or that is only winding down. */
  program?: { source: ProgramSource; config: OpenConfig };
  /** The texts of the stack's secret config and secret variables. */
  secrets?: string[];
  /** The variables and the role that plugins are given. */
  environment?: Environment;
  /** An earlier run's plan, for this one to follow. */
  approved?: Map<string, PlanEntry>;
  /** A plan that needs approval under this rule ends the run. */
  gate?: ApprovalRule;
}

type Timeless<Event> = Event extends RunEvent ? Omit<Event, 'atMs'> : never;

export class Scope {
  readonly inputs: RunInputs;
  readonly tables: Tables;
  readonly inventory: Inventory;
  readonly causes: Causes;
  readonly room: Room;
  readonly secrets: RunSecrets;
  readonly agenda = new Agenda();
  readonly options: RunOptions;
  readonly root: Urn;
  /** Slots that a task is at work on. */
  readonly busy = new Set<Slot>();
  /** Slots that delete-first replacements are examining, and how many. No task may start on one. */
  readonly holds = new Map<Slot, number>();
  events: RunEvent[] = [];
  nowMs = 0;

  constructor(inputs: RunInputs, tables: Tables) {
    this.inputs = inputs;
    this.tables = tables;
    this.inventory = new Inventory(inputs.base, tables);
    this.causes = new Causes(tables, this.inventory);
    this.room = new Room(this);
    this.options = 'options' in inputs.work ? inputs.work.options : {};
    this.root = rootUrn(inputs.stack);
    this.secrets = new RunSecrets(this);
    for (const [, { slot }] of tables.tasks.entries()) if (slot !== undefined) this.busy.add(slot);
  }

  get status(): Status {
    return this.tables.status.require(ONLY);
  }

  get planning(): boolean {
    return this.status.pass === 'plan';
  }

  /** The program is run only to learn its providers' configuration, and is answered from the state. */
  get observing(): boolean {
    return this.inputs.work.kind === 'destroy' || this.inputs.work.kind === 'refresh';
  }

  get refreshing(): boolean {
    return this.inputs.work.kind === 'refresh' || this.options.refresh === true;
  }

  get stopping(): boolean {
    return this.status.stop !== undefined;
  }

  update(fields: Partial<Status>): void {
    this.tables.status.set(ONLY, { ...this.status, ...fields });
  }

  emit(event: Timeless<RunEvent>): void {
    this.events.push(this.secrets.hideIn({ ...event, atMs: this.nowMs } as RunEvent));
  }

  count(action: keyof Counts): void {
    const { counts } = this.status;
    this.update({ counts: { ...counts, [action]: (counts[action] ?? 0) + 1 } });
  }

  /** Says a thing once in a run. An error ends an apply, while a plan, a refresh or a resolve goes on to find every other. */
  report(diagnostic: Diagnostic): void {
    const key = this.hash(JSON.stringify(diagnostic)).slice(0, 24);
    if (!this.tables.said.has(key)) {
      this.tables.said.set(key, true);
      this.emit({ type: 'diagnostic', diagnostic });
    }
    if (diagnostic.severity !== 'error') return;
    const goesOn = ['refresh', 'resolve'].includes(this.inputs.work.kind);
    const stops = !this.planning && !this.options.continueOnError && !goesOn;
    this.update({ errors: this.status.errors + 1, stop: this.status.stop ?? (stops ? 'failed' : undefined) });
  }

  fail(urn: Urn | undefined, summary: string, detail?: string): void {
    const range = urn === undefined ? undefined : this.tables.goals.get(urn)?.range;
    this.report({ severity: 'error', summary, detail, urn, range });
  }

  answer(key: string, row: AnswerRow): void {
    this.tables.answers.set(key, row);
    this.agenda.notify(answerTopic(key));
  }

  /** Whether its record cannot be trusted, or is not to be, until the provider has read it again. */
  mustReread(slot: Slot): boolean {
    return (this.refreshing && this.tables.reads.get(slot) !== 'read') || Boolean(this.inventory.interruption(slot));
  }

  pinOf(packageName: string): Pin | undefined {
    return findPin(this.inputs.pins, packageName);
  }

  /** The engine's only source of chance: the same for the same text, from a plan through its apply. */
  hash(text: string): string {
    return createHash('sha256').update(this.inputs.seed).update(text).digest('hex');
  }
}
