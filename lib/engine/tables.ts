// The rows of a run's ledger. They are the journal's format: a change here needs a new format version.
import type { PendingOperation, Resource } from '../model/checkpoint.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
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
import type { Urn } from '../model/names.ts';
import type { InvokeRequest } from '../model/program.ts';
import type { ResourceState } from '../model/provider.ts';
import type { RunResult } from '../model/runs.ts';
import type { PackageDescription } from '../model/schemas.ts';
import type { Digest, Question } from '../model/sessions.ts';
import type { ChangeKind, Claim, Sighting, Step } from '../model/steps.ts';
import type { ValueMap } from '../model/values.ts';
import type { Ledger, LedgerTable } from './ledger.ts';

/** A resource's place in the checkpoint that the run began from. A URN can have several. */
export type Slot = number;

/** Where a record is in the middle of a run: in a slot, or under its URN in `added`. */
export type Place = Slot | Urn;

export interface Status {
  pass: Pass;
  phase: 'describe' | 'reconfigure' | 'refresh' | 'program' | 'delete' | 'edit';
  program?: 'done' | 'failed';
  /** No new step starts, and those in flight are awaited. */
  stop?: 'failed' | 'cancelled';
  errors: number;
  /** How many resources wait for a person to settle a create in doubt. */
  blocked: number;
  counts: Counts;
  /** A provider's configuration has changed, and in more than its secrets or its version. */
  redirected?: true;
  /** A read has found something other than the plan did, so the program may now ask for other things. */
  readOtherwise?: true;
  /** The providers whose change was accepted, although they may point elsewhere. */
  accepted?: Urn[];
  nextStep: number;
  result?: RunResult;
}

export interface Replacement {
  changes: PropertyChange[];
  values?: BeforeAndAfter;
  reason?: Extract<RunEvent, { type: 'planned' }>['reason'];
  deleteFirst: boolean;
}

/** A registered resource on its way to an answer. */
export interface Task {
  stage: 'waiting' | 'configure' | 'read' | 'import' | 'refresh' | 'plan' | 'update' | 'cascade' | 'delete' | 'create';
  slot?: Slot;
  /** `URN::id` */
  provider?: string;
  /** The live resource that is being adopted. */
  imported?: ResourceState;
  replacement?: Replacement;
  /** Its move to a provider that may point elsewhere was accepted. */
  accepted?: true;
  /** The bytes by which it is expected to grow the state. */
  reserved?: number;
}

export type AnswerRow =
  /** The resource is in `added`. With `same`, it has kept its name and its provider had nothing to do. */
  | { status: 'added'; partial?: boolean; changing?: boolean; unborn?: boolean; same?: boolean }
  /** Left as it was. */
  | { status: 'kept'; slot: Slot }
  /** Left out of the run, and not in the state. */
  | { status: 'skipped' }
  | { status: 'invoked'; outputs: ValueMap }
  /** A message is for the program, which may handle it. */
  | { status: 'failed'; message?: string };

export type StepOwner =
  | { kind: 'package'; name: string }
  | { kind: 'reconfigure'; slot: Slot }
  | { kind: 'refresh'; slot: Slot }
  | { kind: 'task'; urn: Urn }
  /** A call or a session, by the key that it answers. */
  | { kind: 'invoke'; key: string }
  | { kind: 'cascade'; urn: Urn; slot: Slot }
  | { kind: 'deletion'; slot: Slot }
  | { kind: 'check'; key: string; slot: Slot }
  /** Before the deletes: of a resource that is to go, or of one that stays. */
  | { kind: 'twin'; slot: Slot }
  | { kind: 'twin'; place: Place }
  /** After the deletes. */
  | { kind: 'survivor'; place: Place }
  | { kind: 'edit' };

export interface StepRow {
  step: Step;
  owner: StepOwner;
  pool: string;
  package?: string;
  /** `URN::id` of the provider to configure. */
  provider?: string;
  /** The resource that it changes, if that is in the base. */
  slot?: Slot;
  replacing?: boolean;
  /** For a delete: the resource whose change was the last that it had to wait for. */
  after?: Urn;
}

export interface StepProgress {
  /** Absent while it waits to be sent. */
  ticket?: string;
  attempts: number;
  /** This attempt's claim. */
  claim?: Claim;
  /** What any attempt has begun. */
  began?: Operation;
  /** What the claim has changed, as it was. That is put back if the worker says that it never made the call. */
  beforeClaim?: { began?: Operation; interrupted?: 'updating' | 'deleting' | null; secretsSent: number };
}

export interface TicketRow {
  pool: string;
  ticket: number;
  steps: string[];
  /** About how large its steps are. */
  bytes?: number;
  firstSentAtMs: number;
  sentAtMs: number;
  sends: number;
  /** On a session's ticket: how many letters were read and written, and how many of ours it has read. */
  line?: { heard: number; told: number; acknowledged: number; openedAtMs: number };
}

export interface SessionRow {
  step: string;
  longestMs: number;
  stalls: number;
}

export interface Deletion {
  /** Deleted before its replacement is made, and not at the end of the run. */
  ahead: boolean;
  /** `passed` holds nothing up, and leaves the state later. */
  stage: 'waiting' | 'deleting' | 'passed' | 'failed';
  /** The resource whose delete removes this one too. */
  carrier?: Slot;
}

export interface Probe {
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
  /** How many reads are still out. */
  pending: number;
  /** The task that waits to record this configuration. */
  task?: Urn;
  /** Why it has not passed, as what the provider does. */
  finding?: string;
  /** That is for a read which failed. */
  hasFailed?: boolean;
}

/** A resource that is to be deleted, and may be the same object as one that stays. */
export interface Twin {
  survivor: Place;
  /** The two have the same id, name, type and provider. */
  isClose?: boolean;
  verdict?: 'same' | 'gone';
}

/** What a read found. An empty row says that the record is right. */
export interface Reading {
  gone?: true;
  state?: ResourceState;
  /** Absent if `state` differs only in form. */
  drift?: Drift['changes'];
  relevant?: true;
}

/** Keyed by URN, by `slot:N` for a delete, by `invoke:KEY` or `read:URN` for what was read, by `options:URN`, and by `outputs`. */
export interface PlanEntry {
  action?: 'create' | 'same' | 'update' | 'replace';
  values?: ValueMap;
  /** Planning it again with the same inputs would change not a byte of its state. */
  settled?: boolean;
  options?: PropertyChange[];
}

/** Rows that last for the whole run. */
interface RunRows {
  status: Status;
  packages: PackageDescription;
  plan: PlanEntry;
  /** By pool. */
  ticketCounts: number;
  /** Tickets whose worker went silent inside a create, and those steps. */
  abandoned: Pick<TicketRow, 'pool' | 'ticket' | 'steps'>;
  /** Hashes of the diagnostics reported so far. */
  said: true;
  /** By hash: the texts that the run has found to be secret, and those that its program has `disclosed`. */
  secrets: { text: string; disclosed?: true };
  /** By slot. */
  readings: Reading;
  /** By the provider's slot and a hash of the configuration. */
  providerChecks: ProviderCheck;
  /** By the check's key and the resource's slot. */
  sightings: { sighting: Sighting; error?: Diagnostic };
}

/** Rows that each pass starts without. */
interface PassRows {
  /** By slot. Null is a resource that has left the state. */
  edits: Resource | null;
  /** By URN: resources as this run has made or confirmed them. */
  added: { resource: Resource; from?: Slot; unsure?: true };
  /** From old URN to new. */
  moves: Urn;
  /** By slot: a call on the resource broke off, or with null, has since been made good. */
  interrupted: 'updating' | 'deleting' | null;
  /** By URN. Null is a doubt that has been settled. */
  doubts: PendingOperation | null;
  /** By URN: what a look has learned of a doubt. */
  findings: Finding;
  /** By slot: why the resource was, or is to be, replaced in this run. */
  replacements: Replacement;
  /** By URN: registered resources that --target covers. */
  targets: true;
  /** By slot: how far a refresh has come. */
  reads: 'reading' | 'read' | 'failed';
  goals: Goal;
  tasks: Task;
  /** Calls in flight. */
  invokes: Pick<InvokeRequest, 'range' | 'catchable' | 'fleeting'>;
  /** By the key that each answers. */
  sessions: SessionRow;
  /** By key: what sessions have asked. Of a resource only its digest is kept. */
  asked: { session: string; digest?: Digest; question?: Question };
  /** By ticket and number: the keys that a letter answers, until it is acknowledged. */
  letters: string[];
  answers: AnswerRow;
  /** The stack's new outputs, in one row. */
  outputs: ValueMap;
  probes: Probe;
  deletions: Deletion;
  /** By slot. No step may use one of these. */
  refusedProviders: true;
  /** By slot. */
  twins: Twin;
  /** By place, as JSON: resources that a delete may take along. */
  suspects: { place: Place; isRead?: true };
  steps: StepRow;
  progress: StepProgress;
  tickets: TicketRow;
}

const RUN_TABLES = [
  'status',
  'packages',
  'plan',
  'ticketCounts',
  'abandoned',
  'said',
  'secrets',
  'readings',
  'providerChecks',
  'sightings',
] satisfies (keyof RunRows)[];
const PASS_TABLES = [
  ...['edits', 'added', 'moves', 'interrupted', 'doubts', 'replacements', 'targets', 'goals', 'tasks', 'invokes'],
  ...['reads', 'answers', 'outputs', 'probes', 'deletions', 'steps', 'progress', 'tickets'],
  ...['sessions', 'asked', 'letters', 'refusedProviders', 'twins', 'suspects', 'findings'],
] as (keyof PassRows)[];

type Rows = RunRows & PassRows;
export type Tables = { readonly [Name in keyof Rows]: LedgerTable<Rows[Name]> };

/** The key in a table that has one row. */
export const ONLY = '';

export function openTables(ledger: Ledger): Tables {
  return Object.fromEntries(
    [...RUN_TABLES, ...PASS_TABLES].map((name) => [name, ledger.table(name)]),
  ) as unknown as Tables;
}

export function clearPass(tables: Tables): void {
  for (const name of PASS_TABLES) tables[name].clear();
}
