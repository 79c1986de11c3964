// Takes the steps of a walk that can be taken now: it hears of the previews that have ended, and starts those whose
// turn has come.
//
// A stack is previewed with the planned outputs of the stacks above it. If that fails or finds a change, it is previewed
// again as a baseline, with the outputs of their baselines. What differs between the two is the doing of the change.
//
// A run is started before the walk notes it. Its id follows from what it assumes, so a call that is repeated after a
// crash finds the same run.

import { UserError } from '../model/diagnostics.ts';
import { type ChangedRead, MAX_ROUNDS } from '../model/downstream.ts';
import { type Access, leastAccess } from '../model/isolation.ts';
import type { StackName } from '../model/names.ts';
import type { RunRequest } from '../model/runs.ts';
import { accessToAssume, plannedOutputsOf } from '../runs/assumed-plans.ts';
import { repeatedRequest } from '../runs/past-programs.ts';
import { loadRequest } from '../runs/requests.ts';
import { launchRun, type Submission, submitRun } from '../runs/submit.ts';
import type { Cipher } from '../secrets/cipher.ts';
import { stackCipher } from '../stacks/stack.ts';
import type { PlannedOutputs } from '../store/planned-outputs.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { TriggerStore } from '../store/triggers.ts';
import type { Stop } from '../store/walks.ts';
import { changedFor, cutToRoom } from './changes.ts';
import { isRunning, turnsIn } from './order.ts';
import { readingOf } from './readers.ts';

const MAX_AT_ONCE = 8;

/** Whoever moves the walk on. Each preview is theirs, and has the rights of their token. */
interface Caller {
  mayPreview(stack: StackName): boolean;
  originIn(stack: StackName): Pick<Submission, 'author' | 'coauthors' | 'ambient' | 'previewOnly'>;
  /** Writes the audit log's entry for a run that is about to be submitted. */
  announce(id: string, stack: StackName): Promise<void>;
}

export interface WalkContext {
  store: Store;
  /** The preview that the walk begins at. */
  root: RunRecord;
  /** Uses the key of its stack. */
  cipher: Cipher;
  caller: Caller;
  nowMs: number;
}

export const runningIn = (stop: Stop): string | undefined =>
  stop.stage === 'preview' || stop.stage === 'baseline' ? stop[stop.stage]?.id : undefined;

/** The run whose outputs the stack would have after the change. */
const planOf = ({ preview, source }: Stop): string | undefined => (preview?.succeeded ? preview.id : source);

/** The run whose outputs the stack would have without the change. With none, it would keep those that it has. */
const baselineOf = ({ preview, baseline, source }: Stop): string | undefined =>
  !source && preview?.succeeded && baseline?.succeeded ? baseline.id : undefined;

export class Walker {
  readonly #context: WalkContext;
  readonly #stops: Stop[];
  readonly #planned = new Map<string, Promise<PlannedOutputs>>();

  /** The stops are changed in place. */
  constructor(context: WalkContext, stops: Stop[]) {
    this.#context = context;
    this.#stops = stops;
  }

  async advance(): Promise<void> {
    const running = this.#stops.filter(isRunning);
    const runs = await this.#context.store.runs.getMany(running.flatMap((stop) => runningIn(stop) ?? []));
    for (const stop of running) {
      const run = runs.find(({ id }) => id === runningIn(stop));
      if (!run || run.end) await this.#hear(stop, run);
    }
    const turns = turnsIn(this.#stops);
    for (;;) {
      const ready = turns().slice(0, MAX_AT_ONCE - this.#stops.filter(isRunning).length);
      if (ready.length === 0) return;
      await Promise.all(ready.map((stop) => this.#takeTurn(stop)));
    }
  }

  /** `run` is undefined if it has been erased. */
  async #hear(stop: Stop, run: RunRecord | undefined): Promise<void> {
    const { store, caller } = this.#context;
    const { status, changed } = run?.end?.result ?? {};
    const ended = { id: runningIn(stop) as string, succeeded: status === 'succeeded' };
    if (stop.stage === 'baseline') stop.baseline = ended;
    else {
      stop.preview = ended;
      const needsBaseline = status === 'succeeded' ? changed : status === 'failed' && !run?.cancel;
      const stack = await store.stacks.get(stop.stackId);
      if (run && needsBaseline && !stack.removed && caller.mayPreview(stack.name))
        return this.#startBaseline(stop, stack, run);
    }
    stop.stage = 'rest';
    const at = this.#stops.indexOf(stop);
    for (const reader of this.#stops) if (reader.stage === 'rest' && reader.above.includes(at)) reader.stage = 'due';
  }

  async #takeTurn(stop: Stop): Promise<void> {
    const { store, caller } = this.#context;
    stop.stage = 'rest';
    const stack = await store.stacks.get(stop.stackId);
    const { reads, isNews } = stack.removed ? { reads: [], isNews: false } : await this.#changesFor(stop, stack);
    if (!isNews) return;
    const source = stop.source === undefined ? undefined : await store.runs.require(stop.source);
    // What a stack reads makes no difference to its destroy.
    if (source?.kind === 'destroy') return;
    if (stop.rounds >= MAX_ROUNDS) {
      stop.unsettled = true;
      return;
    }
    stop.reads = cutToRoom(reads);
    const mayPreview = caller.mayPreview(stack.name);
    const request = mayPreview && (await this.#requestFor(stack, source));
    if (request) await this.#startPreview(stop, stack, request);
    else stop.skipped = mayPreview ? 'no-program' : 'forbidden';
  }

  async #startPreview(stop: Stop, stack: StackRecord, request: RunRequest): Promise<void> {
    // A source's new program may read stacks that its deployed one does not, and it goes on assuming their plans.
    const assumed = this.#stops.filter(
      ({ source: id }, at) => stop.above.includes(at) || request.assumes?.includes(id ?? ''),
    );
    const id = await this.#start(stack, { ...request, assumes: assumed.flatMap((each) => planOf(each) ?? []) });
    Object.assign(stop, {
      stage: 'preview',
      rounds: stop.rounds + 1,
      preview: { id },
      baseline: undefined,
      skipped: undefined,
    });
  }

  /** `isNews` says whether the stack would be given anything that its last preview was not. */
  async #changesFor(stop: Stop, stack: StackRecord): Promise<{ reads: ChangedRead[]; isNews: boolean }> {
    const { store } = this.#context;
    const above = stop.above.flatMap((at) => this.#stops[at] ?? []).filter(planOf);
    if (above.length === 0) return { reads: [], isNews: false };
    const last = stop.preview?.id ?? stop.source;
    const given = await store.runs.getMany((last && (await store.runs.get(last))?.assumes) || []);
    const { upstreams } = (await store.open(TriggerStore).get(stack.id)).reads;
    const reads: ChangedRead[] = [];
    let isNews = false;
    for (const other of above) {
      const upstream = upstreams.find((each) => each.stack === other.name);
      const read = await store.stacks.get(other.stackId);
      const reading = await readingOf(store, { stack, upstream }, read, stop.source !== undefined);
      const [planned, baseline] = [await this.#outputsOf(planOf(other) as string), baselineOf(other)];
      const without = baseline ? (await this.#outputsOf(baseline)).after : planned.before;
      const outputs = changedFor(reading, without, planned.after);
      if (outputs.length > 0) reads.push({ stack: other.name, outputs, mayReadAny: reading.names ? undefined : true });
      const seen = given.find(({ stackId }) => stackId === other.stackId);
      const news = seen
        ? changedFor(reading, (await this.#outputsOf(seen.id)).after, planned.after, { unknownsAlike: true })
        : outputs;
      isNews ||= news.length > 0;
    }
    return { reads, isNews };
  }

  #outputsOf(id: string): Promise<PlannedOutputs> {
    const { store } = this.#context;
    const planned = this.#planned.get(id) ?? store.runs.require(id).then((run) => plannedOutputsOf(store, run));
    this.#planned.set(id, planned);
    return planned;
  }

  /** A cycle can lead back to a stack with a change of its own. That is previewed as it was asked for. */
  async #requestFor(stack: StackRecord, source: RunRecord | undefined): Promise<RunRequest | undefined> {
    const { store } = this.#context;
    if (source) return loadRequest(store, await stackCipher(store, stack), source);
    if (!stack.deployed) return undefined;
    try {
      const work = { kind: 'up', mode: 'preview', options: {} } as const;
      return { ...(await repeatedRequest(store, stack, stack.deployed.runId, work)), eventValues: {} };
    } catch (error) {
      if (error instanceof UserError) return undefined;
      throw error;
    }
  }

  async #startBaseline(stop: Stop, stack: StackRecord, preview: RunRecord): Promise<void> {
    const { store } = this.#context;
    const request = await loadRequest(store, await stackCipher(store, stack), preview);
    const assumes = stop.above.flatMap((at) => baselineOf(this.#stops[at] as Stop) ?? []);
    stop.baseline = { id: await this.#start(stack, { ...request, assumes }, preview) };
    stop.stage = 'baseline';
  }

  /** A baseline has the access of the preview that it is `comparedWith`, or they might differ for that reason. */
  async #start(stack: StackRecord, request: RunRequest, comparedWith?: RunRecord): Promise<string> {
    const { store, root, cipher, caller, nowMs } = this.#context;
    const { assumes = [] } = request;
    // The digest is keyed, so that nobody can foresee the id and put a run of their own there.
    const id = cipher.digest(JSON.stringify([root.id, stack.id, assumes, comparedWith?.maxAccess ?? null]));
    const begun = await store.runs.get(id);
    if (begun) return (await launchRun(store, begun)).id;
    const plans = await Promise.all(assumes.map((each) => store.runs.require(each)));
    const maxAccess = leastAccess([
      await accessToAssume(store, stack, plans),
      comparedWith?.maxAccess,
      await this.#accessOfCode(stack),
    ]);
    const downstream = { of: root.id, isBaseline: comparedWith && (true as const) };
    await caller.announce(id, stack.name);
    await submitRun(store, { id, stack, request, ...caller.originIn(stack.name), maxAccess, downstream, nowMs });
    return id;
  }

  /** A source's program is run again with no more access than it had. */
  async #accessOfCode(stack: StackRecord): Promise<Access | undefined> {
    const source = this.#stops.find(({ stackId }) => stackId === stack.id)?.source;
    return source === undefined ? undefined : (await this.#outputsOf(source)).access;
  }
}
