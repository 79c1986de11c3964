// The rows of a run's ledger. They are the journal's format, so no table, field or value here can be renamed without
// a new format version. Where a stored name is obscure, its comment says what it means.

import assert from 'node:assert';
import type { PendingOperation, Resource } from '../model/checkpoint.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
import type { EarlyDelete } from '../model/early-delete.ts';
import type {
  BeforeAndAfter,
  Counts,
  Drift,
  Finding,
  Operation,
  Pass,
  PropertyChange,
  RunEvent,
} from '../model/events.ts';
import type { Goal } from '../model/goal.ts';
import type { Hook, HookArguments, HookPoint, ResourceHooks } from '../model/hooks.ts';
import type { Urn } from '../model/names.ts';
import type { Pin } from '../model/pins.ts';
import type { InvokeRequest } from '../model/program.ts';
import type { Lease, ResourceState } from '../model/provider.ts';
import type { RunResult } from '../model/runs.ts';
import type { PackageDescription } from '../model/schemas.ts';
import type { Digest, Question } from '../model/sessions.ts';
import type { ChangeKind, Claim, Planned, Sighting, Step } from '../model/steps.ts';
import type { ValueMap } from '../model/values.ts';
import type { ParcelRow } from '../model/written-files.ts';
import type { Ledger, LedgerTable, ReadonlyTable } from './ledger.ts';

/** The index of a record in the checkpoint that the run began from. A URN with old copies has several slots. */
export type Slot = number;

/** Where a record is in the middle of a run: in a slot, or under its URN in the table `added`. */
export type Place = Slot | Urn;

export type Phase = 'describe' | 'reconfigure' | 'refresh' | 'program' | 'delete' | 'edit';

export interface Status {
  pass: Pass;
  phase: Phase;
  program?: 'done' | 'failed';
  /** Once this is set no new step starts, and the pass ends when the steps in flight have ended. */
  stop?: 'failed' | 'cancelled';
  errors: number;
  /** How many resources wait for a person to settle a create in doubt. */
  blocked: number;
  counts: Counts;
  /** A provider's configuration has changed in more than its secrets or its version, so it may point elsewhere. */
  redirected?: true;
  /** A read has found something other than it did in the plan, so the program may now ask for other things. */
  readOtherwise?: true;
  /** The providers whose change the user has accepted, although they may point elsewhere. */
  accepted?: Urn[];
  /** Since when an early delete has been waiting for a session, with no other step under way. */
  awaitingSinceMs?: number;
  /** When the program began, if it may ask for the time. */
  beganAtMs?: number;
  /** The phases are over, and the pass is dismissing its program or closing its ephemeral resources. */
  closing?: true;
  /** The plan begins again once its program has been dismissed. */
  startsOver?: true;
  /** The pass has failed, and its sessions stay open because hooks are still due. */
  owesHooks?: true;
  nextStep: number;
  result?: RunResult;
}

/** Why and how a resource is replaced. */
export interface Replacement {
  changes: PropertyChange[];
  values?: BeforeAndAfter;
  reason?: Extract<RunEvent, { type: 'planned' }>['reason'];
  deleteFirst: boolean;
}

/** resource/task.ts draws how a task moves from stage to stage. */
export type TaskStage =
  | { stage: 'waiting' | 'hook' | 'configure' | 'read' | 'import' }
  | { stage: 'refresh'; slot: Slot }
  /** `imported` is the live resource that is being adopted. */
  | { stage: 'plan' | 'update'; imported?: ResourceState }
  | { stage: 'cascade' | 'delete'; slot: Slot; replacement: Replacement }
  | { stage: 'create'; replacement?: Replacement };

export type TaskRow = TaskStage & {
  /** The slot of the resource's old record, if it has one. */
  slot?: Slot;
  /** The resource's provider, as `URN::id`. */
  provider?: string;
  /** The user has accepted the resource's move to a provider that may point elsewhere. */
  accepted?: true;
  /** The bytes by which the resource is expected to grow the state. */
  reserved?: number;
};

/** How a request of the program has ended. */
export type AnswerRow =
  | {
      /** The resource's new record is in the table `added`. */
      status: 'added';
      /** An output that the record lacks is unknown, and not null. */
      partial?: boolean;
      /** The plan will change the resource. */
      changing?: boolean;
      /** The resource does not exist yet, so its id is unknown. */
      unborn?: boolean;
      /** The resource has kept its name, and its provider had nothing to do. */
      same?: boolean;
      /** The pass has created the resource, and its provisioners are due. */
      provisions?: true;
    }
  /** The resource is left as it was. */
  | { status: 'kept'; slot: Slot }
  /** The request is left out of the run, and the state has nothing to answer it with. */
  | { status: 'skipped' }
  | { status: 'invoked'; outputs: ValueMap }
  /** A message is for the program, which may handle the failure itself. */
  | { status: 'failed'; message?: string };

/** The part of the engine that is given a step's result. `Engine.#deliver` has a case for each. */
export type StepOwner =
  | { kind: 'package'; name: string }
  | { kind: 'reconfigure'; slot: Slot }
  /** If the step also plans the resource, `config` is a hash of the provider's configuration. */
  | { kind: 'refresh'; slot: Slot; config?: string }
  | { kind: 'task'; urn: Urn }
  /** A function call or a session, by the key that its result answers. */
  | { kind: 'invoke'; key: string }
  /** A step that holds or closes an ephemeral resource, by the key of the request that opened it. */
  | { kind: 'lease'; key: string }
  /** A trial plan of the dependent in `slot`, before the resource `urn` is deleted first. */
  | { kind: 'cascade'; urn: Urn; slot: Slot }
  | { kind: 'deletion'; slot: Slot }
  /** A read that a changed provider must pass. */
  | { kind: 'check'; key: string; slot: Slot }
  /** A look before the deletes, at a resource that is to go (`slot`) or at one that stays (`place`). */
  | { kind: 'twin'; slot: Slot }
  | { kind: 'twin'; place: Place }
  /** A read after the deletes of a resource that stays, or its create if the read found it gone. */
  | { kind: 'survivor'; place: Place }
  /** A provisioner of a new resource, by the key that its result answers. */
  | { kind: 'provisioner'; key: string; isLast: boolean }
  /** A provisioner that runs before the delete of the resource in `slot`, or the wait for a file that it reads. */
  | { kind: 'before-delete'; slot: Slot }
  /** The wait for the content of written files. */
  | { kind: 'load'; key: string }
  | { kind: 'edit' };

export interface StepRow {
  step: Step;
  owner: StepOwner;
  pool: string;
  /** The step is a change whose pool the user has chosen. */
  ownPool?: true;
  package?: string;
  /** The plugin of a step that has no provider to go by. It is the package's main one if this is absent. */
  pin?: Pin;
  /** The provider touches nothing outside its own state, so a create that is cut off leaves nothing behind. */
  stateOnly?: true;
  /** The provider that the worker configures, as `URN::id`. */
  provider?: string;
  /** The slot of the record that the step changes. */
  slot?: Slot;
  /** The step is one half of a replacement. */
  replacing?: boolean;
  /** For a delete, the resource whose change was the last that it had to wait for. */
  after?: Urn;
  /** The step goes on this ticket if that is still open, because the provider's process there is the one for it. */
  beside?: string;
}

/** An ephemeral resource that is open. */
export interface LeaseRow extends Pick<InvokeRequest, 'token' | 'range'> {
  lease: Lease;
  place: Pick<StepRow, 'pool' | 'package' | 'provider' | 'beside'>;
  /** What was opened later has a higher number. */
  order: number;
  /** The id of the step that keeps it open. */
  holding?: string;
}

/** A call on the resource began, and its outcome is not known. */
export type Interruption = 'updating' | 'deleting';

export interface StepProgress {
  /** This is absent while the step waits to be sent. */
  ticket?: string;
  attempts: number;
  /** The claim of the current attempt. */
  claim?: Claim;
  /** The operation that this attempt or an earlier one has begun. */
  began?: Operation;
  /** What the claim has overwritten. It is put back if the worker says that it never made the call. */
  beforeClaim?: { began?: Operation; interrupted?: Interruption | null; secretsSent: number };
}

/** How far the letters on a session's ticket have come. */
export interface LetterCounts {
  /** How many of the session's letters the engine has read. */
  heard: number;
  /** How many letters the engine has written. */
  told: number;
  /** How many of the engine's letters the session has read. */
  acknowledged: number;
  openedAtMs: number;
}

export interface TicketRow {
  pool: string;
  ticket: number;
  /** The ticket's steps. Some of them may have ended, or have moved to another ticket. */
  steps: string[];
  /** The engine may add steps to the ticket. */
  open?: true;
  /** How many additions the engine has made, and the steps of the last. Each earlier one has reached the record. */
  added?: number;
  latest?: string[];
  /** The plugins that its worker has been given. */
  packages?: string[];
  /** The number of the last chunk of the record that the engine has heard. */
  heard?: number;
  /** When the engine first heard of the ticket's worker. */
  takenAtMs?: number;
  /** Since when a change has been held back until the ticket's changes end. */
  awaitedSinceMs?: number;
  firstSentAtMs: number;
  sentAtMs: number;
  sends: number;
  /** A session's ticket has this from its first letter on. */
  line?: LetterCounts;
}

export interface SessionRow {
  step: string;
  /** The longest that the session has taken, from its start, to come to a new resource. */
  longestMs: number;
  /** How often in a row the session has run out of time without getting further. */
  stalls: number;
  /** The program knows that this is a plan, so nothing that it has asked for is certain. */
  askedDryRun?: true;
  /** No unknown value has kept any of the program's code from running in the plan. */
  ranWhole?: true;
  /** The program has ended, and has stayed for its hooks. Nothing waits for one that is `finished`, unless a hook is due. */
  stage?: 'finished' | 'dismissed';
}

/** A create, an update or a delete that the provider has refused, while its error hooks run. */
export interface FailedCall {
  urn: Urn;
  operation: Operation;
  diagnostics: Diagnostic[];
  inputs?: ValueMap;
  partial?: ResourceState;
}

/** The jobs of the agenda that can follow hooks, and are then stored. */
export type HookJob =
  /** Make the create or the update that has been planned, if its hooks have passed. */
  | { kind: 'make-change'; urn: Urn; plan: Planned }
  | { kind: 'record-component'; urn: Urn }
  | { kind: 'record-provider'; urn: Urn; config: ValueMap; replaces: boolean }
  | { kind: 'finish-task'; urn: Urn; answer: AnswerRow }
  /** Delete the resource in `slot`, if nothing that is to be deleted still uses it. */
  | { kind: 'try-delete'; slot: Slot; after?: Urn }
  | { kind: 'finish-delete'; slot: Slot; action?: 'delete' | 'forget'; after?: Urn }
  /** Try a failed call again or give it up, as its error hooks have said. */
  | { kind: 'conclude-change'; failure: FailedCall }
  | { kind: 'conclude-delete'; slot: Slot; failure: FailedCall }
  /** Take up a session's question again, now that the provider or the hooks that it waits for are done. */
  | { kind: 'take-question'; question: Question };

/** The hooks of one point of one resource, while they run. */
export interface HookRun {
  session: string;
  point: HookPoint;
  /** The hooks that have not ended. The first has been called. */
  names: string[];
  arguments: HookArguments;
  next: HookJob;
  /** An error hook has asked for another try. */
  retry?: boolean;
  /** How many attempts at the session have been given the call, if more than one. */
  attempts?: number;
}

export type HookVerdict = 'passed' | 'failed' | 'retry';

export interface Deletion {
  /** The resource is deleted before its replacement is made, and not at the end of the run. */
  ahead: boolean;
  /** A resource that is `passed` holds up no other delete any more. The row is dropped when its record leaves the state. */
  stage: 'waiting' | 'deleting' | 'passed' | 'failed';
  /** The resource that its `deletedWith` names, whose delete removes this one too. */
  carrier?: Slot;
}

/** A plan of a dependent, with the inputs that rest on a replaced resource made unknown. */
export interface TrialPlan {
  /** The inputs that were made unknown. */
  affected: string[];
  verdict: 'pending' | 'keep' | 'replace';
  changes?: PropertyChange[];
  values?: BeforeAndAfter;
}

/** Whether the provider in `slot`, given `config`, finds its resources. */
export interface ProviderCheck {
  slot: Slot;
  config: ValueMap;
  kind?: ChangeKind;
  /** How many reads have yet to end. */
  pending: number;
  /** The task that waits to record this configuration. */
  task?: Urn;
  /** Why the check has not passed. The words follow "the provider", as in "does not find X". */
  finding?: string;
  /** The finding is that a read failed. */
  hasFailed?: boolean;
}

/** A resource that is to be deleted, and may be the same object as one that stays. */
interface Twin {
  survivor: Place;
  /** The two records have the same id, name, type and provider. */
  isClose?: boolean;
  verdict?: 'same' | 'gone';
}

/** What a refresh has found. An empty row says that the record is right. */
export interface Reading {
  gone?: true;
  state?: ResourceState;
  /** This is absent if `state` differs from the record only in form. */
  drift?: Drift['changes'];
  /** The drift leads to a planned change. */
  relevant?: true;
  /** The plan would undo the drift. */
  undone?: true;
  /** With the inputs of its record, and under the provider configuration of this hash, the resource needs no change. */
  settledUnder?: string;
}

/** An event in which a plan says what is to change. */
export type ShownEvent = Extract<RunEvent, { type: 'planned' | 'summary' }>;

/** One thing that a plan has shown. plan/plan-check.ts lists the keys. */
export interface PlanEntry {
  action?: 'create' | 'same' | 'update' | 'replace';
  values?: ValueMap;
  /** To plan the resource again with the same inputs would not change a byte of its record. */
  settled?: boolean;
  options?: PropertyChange[];
  reading?: Pick<Reading, 'gone' | 'state' | 'drift'>;
  early?: EarlyDelete;
  /** The keys of the requests that an apply in a later run answers afresh. */
  reads?: string[];
  event?: ShownEvent;
}

interface AddedRow {
  resource: Resource;
  /** The slot of the record that this one continues or replaces. */
  from?: Slot;
  /** The record may not match the live resource, so the next run reads it again. */
  unsure?: true;
}

/** These tables last for the whole run. */
interface RunRows {
  status: Status;
  /** The schemas that the program needs, by package, and for a pin beside the main one by `PACKAGE@VERSION`. */
  packages: PackageDescription;
  plan: PlanEntry;
  /** The tickets that carry a step or are open, by `pool/number`. An open one serves the next pass too. */
  tickets: TicketRow;
  /** How many tickets have been issued, by pool. */
  ticketCounts: number;
  /** The tickets whose worker went silent inside a create, with those steps. */
  abandoned: Pick<TicketRow, 'pool' | 'ticket' | 'steps'>;
  /** The hashes of the diagnostics that have been reported. */
  said: true;
  /** The texts that the run has found to be secret, and those that its program has `disclosed`, by hash. */
  secrets: { text: string; disclosed?: true };
  /** By slot. */
  readings: Reading;
  /** By the provider's slot and a hash of the configuration. */
  providerChecks: ProviderCheck;
  /** What each read of a provider check has seen, by the check's key and the resource's slot. */
  sightings: { sighting: Sighting; error?: Diagnostic };
  /** The parcels of written files, by id, in the order in which they came. */
  parcels: ParcelRow;
  /** The verdicts that needed approval and have it, by hash. */
  approved: true;
}

/** Each pass starts with these tables empty. */
interface PassRows {
  /** Old records as the pass has changed them, by slot. Null means that the record has left its slot. */
  edits: Resource | null;
  /** The records that the pass has made or confirmed, by URN. */
  added: AddedRow;
  /** From the old URN of each renamed resource to its new one. */
  moves: Urn;
  /** By slot. Null means that an earlier interruption has been cleared up. */
  interrupted: Interruption | null;
  /** The creates in doubt, by URN. Null means that the doubt has been settled. */
  doubts: PendingOperation | null;
  /** What providers say of creates in doubt, by URN. */
  findings: Finding;
  /** By the slot of the resource that is replaced. */
  replacements: Replacement;
  /** In a plan, the option `deleteBeforeReplace` of each goal that has it, by URN. */
  orders: boolean;
  /** What the cascades of a plan have refused, until it is known that they are needed. */
  obstacles: { origin: Slot; refusal: { urn?: Urn; summary: string; detail?: string } };
  /** The registered resources that --target covers, by URN. */
  targets: true;
  /** How far each resource's refresh has come, by slot. */
  reads: 'reading' | 'read' | 'failed';
  /** By URN. A goal is kept for as long as its task is. */
  goals: Goal;
  tasks: TaskRow;
  /** The function calls in flight, by key. */
  invokes: Pick<InvokeRequest, 'range' | 'catchable' | 'fleeting'>;
  /** By the key of the request that opened it. */
  leases: LeaseRow;
  /** The settings of each provider that are never recorded, by its URN. */
  transients: ValueMap;
  /** By the key that the session's end answers, which is also its name. */
  sessions: SessionRow;
  /** What sessions have asked, by key. Of a resource, only the digest is kept. */
  asked: { session: string; digest?: Digest; question?: Question };
  /** The keys that each of the engine's letters answers, by ticket and number, until the session has read it. */
  letters: string[];
  /** By the request's key, which for a resource is its URN. */
  answers: AnswerRow;
  /** The stack's new outputs, in one row. */
  outputs: ValueMap;
  /** Their types, in one row. */
  outputTypes: Record<string, string>;
  /** The names of those that an HCL program calls sensitive, in one row. */
  sensitiveOutputs: string[];
  /** The trial plans of cascades, by the dependent's slot and the replaced URN. The step `probe` is unrelated. */
  probes: TrialPlan;
  /** By slot. */
  deletions: Deletion;
  /** The providers that have failed their check, by slot. No step may use them. */
  refusedProviders: true;
  /** By slot. */
  twins: Twin;
  /** The resources that stay and that a delete may take along, by place as JSON. */
  suspects: { place: Place; isRead?: true };
  /** The steps that have not ended, by id. */
  steps: StepRow;
  /** By the step's id. */
  progress: StepProgress;
  /** The providers, by id, whose changes all go to the long pool. */
  longProviders: true;
  /** By number. Only an untrusted plan keeps these, and the plan that is compared with one. */
  shown: ShownEvent;
  /** By number: the events of a plan that policies are to judge. */
  toJudge: ShownEvent;
  /** By URN: the changes that policies have judged in the apply, because the plan did not know them in full. */
  rejudged: { event: Extract<ShownEvent, { type: 'planned' }>; isCreate: boolean };
  /** How many parcels had come when a place in the program first looked at the written files, by a hash of the place. */
  fileViews: number;
  /** The parcels whose contents the program reads, by id. */
  parcelsRead: true;
  /** By slot, how many provisioners have run before the delete, or would in a plan. By key, the requests that were sent. */
  provisioned: number;
  /** The hooks that sessions have registered, by session and name. */
  hooks: Hook;
  /** By the point, and the resource's URN or the slot that is deleted. */
  hookRuns: HookRun;
  /** The runs of hooks that have ended, by the same keys. `errors` are those that error hooks have been told. */
  hookEnds: { verdict: HookVerdict; errors?: string[] };
  /** In a destroy, the hooks that the program gives a resource in place of the recorded ones, by slot. */
  adoptedHooks: ResourceHooks;
}

type Rows = RunRows & PassRows;

/** Every part of the engine may read a table, and only the class that is named here may write it. */
const RUN_WRITERS = {
  status: 'PassContext',
  packages: 'Packages',
  plan: 'PlanCheck',
  tickets: 'Dispatcher',
  ticketCounts: 'Dispatcher',
  abandoned: 'Dispatcher',
  said: 'PassContext',
  secrets: 'RunSecrets',
  readings: 'Refresh',
  providerChecks: 'ProviderChecks',
  sightings: 'ProviderChecks',
  parcels: 'WrittenFiles',
  approved: 'PolicyCheck',
} as const satisfies Record<keyof RunRows, string>;

const PASS_WRITERS = {
  edits: 'Inventory',
  added: 'Inventory',
  moves: 'Inventory',
  interrupted: 'Inventory',
  doubts: 'Inventory',
  replacements: 'Replacements',
  orders: 'CreateFirst',
  obstacles: 'CreateFirst',
  targets: 'Registration',
  goals: 'Tasks',
  tasks: 'Tasks',
  invokes: 'Invokes',
  leases: 'Ephemerals',
  transients: 'Registration',
  reads: 'Refresh',
  answers: 'PassContext',
  outputs: 'Outputs',
  outputTypes: 'Outputs',
  sensitiveOutputs: 'Outputs',
  probes: 'Cascades',
  deletions: 'Deletions',
  steps: 'Dispatcher',
  progress: 'Dispatcher',
  longProviders: 'Steps',
  sessions: 'SessionLog',
  asked: 'SessionLog',
  letters: 'Letters',
  refusedProviders: 'ProviderChecks',
  twins: 'Twins',
  suspects: 'Twins',
  findings: 'Findings',
  shown: 'PassContext',
  toJudge: 'PassContext',
  rejudged: 'PolicyCheck',
  fileViews: 'WrittenFiles',
  parcelsRead: 'WrittenFiles',
  provisioned: 'Provisioning',
  hooks: 'HookRuns',
  hookRuns: 'HookRuns',
  hookEnds: 'HookRuns',
  adoptedHooks: 'Hooks',
} as const satisfies Record<keyof PassRows, string>;

const WRITERS = { ...RUN_WRITERS, ...PASS_WRITERS };
type Writer = (typeof WRITERS)[keyof Rows];

export type Tables = { readonly [Name in keyof Rows]: ReadonlyTable<Rows[Name]> };

/** The tables as one class sees them: its own can be written, and the rest can only be read. */
export type TablesOf<Class extends Writer> = {
  readonly [Name in keyof Rows]: (typeof WRITERS)[Name] extends Class
    ? LedgerTable<Rows[Name]>
    : ReadonlyTable<Rows[Name]>;
};

/** The key in a table that has one row. */
export const ONLY = '';

export function openTables(ledger: Ledger): Tables {
  return Object.fromEntries(Object.keys(WRITERS).map((name) => [name, ledger.table(name)])) as unknown as Tables;
}

/** Each writer calls this once, with its own name. */
export function tablesOf<Class extends Writer>(_writer: Class, tables: Tables): TablesOf<Class> {
  return tables as TablesOf<Class>;
}

/** Empties the tables of the last pass, and gives the next its first status. Step ids go on from pass to pass. */
export function resetForPass(ledger: Ledger, pass: Pass): void {
  const status = ledger.table<Status>('status');
  const last = status.get(ONLY);
  assert(!last?.result, 'a run that has ended begins no pass');
  for (const name of Object.keys(PASS_WRITERS)) ledger.table(name).clear();
  status.set(ONLY, { pass, phase: 'describe', errors: 0, blocked: 0, counts: {}, nextStep: last?.nextStep ?? 1 });
}
