// The worker's way in. It runs the steps of one ticket side by side, and stops their providers before the worker's own
// time is up.
//
//   workTicket        unseals the ticket that coordinator/tickets/sender.ts sent, and the relay assigned
//     takeAddedSteps  reads the steps that the coordinator adds while the ticket is open (intake.ts)
//     perform         makes one step's calls to the provider (runs/steps/)
//       use.provider  starts the provider when a step first needs it (leases.ts, host/host.ts)
//       writer.claim  stores a claim before a step changes anything (runs/tickets/writer.ts)
//     keepWritten     sends the files that the step has written in the project (written.ts)
//     writer.report   stores the step's result, and wakes a coordinator if none is polling

import { setMaxListeners } from 'node:events';
import { type Diagnostic, errorDiagnostic, messageOf, UserError } from '../model/diagnostics.ts';
import type { Operation } from '../model/events.ts';
import { NotBegunError, ProviderLostError, type Report } from '../model/provider.ts';
import { type Outcome, type Step, type StepResult, StepResultSchema, type TicketPayload } from '../model/steps.ts';
import { secret } from '../model/values.ts';
import type { CloudRole } from '../providers/plugin.ts';
import { every, type RemainingMs, type Services } from '../runs/services.ts';
import { Holds } from '../runs/steps/holds.ts';
import { perform } from '../runs/steps/perform.ts';
import { givenValues, type StepTools, secretsToHide } from '../runs/steps/tools.ts';
import { type AssignedTicket, readPayload } from '../runs/tickets/assigned.ts';
import { parcelPost } from '../runs/tickets/parcel-post.ts';
import { TicketWriter } from '../runs/tickets/writer.ts';
import { SecretTexts } from '../secrets/secret-texts.ts';
import type { WorkerStore } from '../store/worker-store.ts';
import { runCommand } from './commands.ts';
import type { ProjectHost } from './host/host.ts';
import { type Runner, takeAddedSteps } from './intake.ts';
import { Leases, type ProviderUse } from './leases.ts';
import { keepWritten } from './written.ts';

export interface WorkerServices extends Services<WorkerStore> {
  host: ProjectHost;
  tryFence?(report: Report): Promise<void>;
  /** Once this aborts, the worker finishes the steps that it has and takes no more. */
  drain?: AbortSignal;
}

/** How long a provider that was asked to stop has to return what it has made. */
const STOP_GRACE_MS = 10_000;
/** A step keeps this many diagnostics. Errors are kept even beyond it. */
const MAX_DIAGNOSTICS = 50;
const MAX_DIAGNOSTIC_LENGTH = 10_000;

const OUT_OF_TIME = errorDiagnostic(
  "The step outlasted the worker function's time limit",
  'Send it to the long pool with the option `pool: long`.',
);

const DENIED = /AccessDenied|Access Denied|not authorized|UnauthorizedOperation|StatusCode: 403/;
const READ_ONLY_HINT =
  "This run may only read, so it has the deploy role under AWS's ReadOnlyAccess, which covers neither secrets nor " +
  'sts:AssumeRole. An admin can give such runs a role of their own with `updraft stack settings --read-only-role ARN`.';

/** Two workers on one ticket are safe, since only the first to write becomes its owner. `read` is its payload. */
export async function workTicket(
  services: WorkerServices,
  ticket: AssignedTicket,
  remainingMs: RemainingMs,
  read?: TicketPayload,
): Promise<void> {
  const payload = read ?? (await readPayload(services, ticket));
  if (!payload) return;
  const facts = { ...ticket.address, steps: payload.steps.length, package: payload.pin?.package };
  services.observer.log('info', 'working a ticket', facts);
  await new TicketRunner(services, ticket, new TicketWriter(services, ticket, remainingMs), remainingMs).run(payload);
}

/** How long before its time limit a worker stops taking steps, stops claiming, asks its providers to stop, and kills them. */
interface Margins {
  takeMs: number;
  claimMs: number;
  stopMs: number;
  killMs: number;
}

function marginsOf(totalMs: number): Margins {
  return {
    // On Lambda the last step to be taken thus has over 10 minutes before it is stopped.
    takeMs: Number.isFinite(totalMs) ? (totalMs * 11) / 15 : 0,
    claimMs: Math.min(120_000, totalMs * 0.5),
    stopMs: Math.min(30_000, totalMs * 0.25),
    killMs: Math.min(10_000, totalMs * 0.12),
  };
}

/** What the steps of one payload share. */
interface Batch {
  payload: TicketPayload;
  use: ProviderUse;
  /** The secrets of the provider's configuration and of the stack's variables. */
  secrets: SecretTexts;
}

class TicketRunner implements Runner {
  readonly #services: WorkerServices;
  readonly runId: string;
  readonly #role: CloudRole | undefined;
  readonly #writer: TicketWriter;
  readonly #remainingMs: RemainingMs;
  readonly #margins: Margins;
  readonly #leases: Leases;
  readonly #holds: Holds;
  /** One promise for each payload that has a step running. */
  readonly #running = new Set<Promise<void>>();
  /** By step: the changes that have been claimed and have not yet returned. */
  readonly #changesInFlight = new Map<string, { operation: Operation; use: ProviderUse }>();
  readonly #counts = { Steps: 0, StepsFailed: 0 };
  /** A step was lost or skipped, so a provider or this worker may be unwell. */
  #hasMishap = false;
  /** Set once the providers have been asked to stop. */
  #stopped: { atMs: number; why: 'deadline' | 'cancel' } | undefined;
  /** Set once any provider has been killed. */
  #killed = false;
  /** Ends the commands of provisioners. */
  readonly #commands = new AbortController();

  constructor(
    services: WorkerServices,
    { address, cipher, role }: AssignedTicket,
    writer: TicketWriter,
    remainingMs: RemainingMs,
  ) {
    setMaxListeners(0, this.#commands.signal);
    this.#role = role;
    this.#services = services;
    this.runId = address.runId;
    this.#writer = writer;
    this.#holds = new Holds(services.clock);
    this.#remainingMs = remainingMs;
    this.#margins = marginsOf(remainingMs());
    this.#leases = new Leases(services.host, this.runId, role, parcelPost(services.store, { address, cipher }, 'ask'));
  }

  get isIdle(): boolean {
    return this.#running.size === 0 && !this.#holds.isAwaited;
  }

  get hasHadEnough(): boolean {
    const isOld = this.#remainingMs() < this.#margins.takeMs || this.#holds.isOverdue;
    return isOld || this.#isDraining || this.#hasMishap || this.#leases.isAnySpoiled || !this.#mayChange();
  }

  get #isDraining(): boolean {
    return this.#services.drain?.aborted === true;
  }

  async run(first: TicketPayload): Promise<void> {
    const { clock, pace, observer } = this.#services;
    const timers = [
      every(clock, pace.heartbeatMs, () => this.#writer.heartbeat()),
      every(clock, pace.heartbeatMs, () => this.#stopIfCancelled()),
      every(clock, Math.min(pace.heartbeatMs, this.#margins.killMs) / 5, () => this.#watchdog()),
    ];
    const intake = first.open && takeAddedSteps(this.#services, this.#writer, this);
    this.start(first);
    await intake;
    this.#holds.endAll();
    await Promise.all(this.#running);
    await this.#writer.flushed();
    await Promise.all(timers.map((stop) => stop()));
    if (this.#stopped || this.#killed) await this.#leases.killAll();
    else this.#leases.releaseIdle();
    observer.count(this.#counts);
  }

  start(payload: TicketPayload): void {
    const variables = payload.secretVariables.map((name) => secret(payload.environment[name] ?? null));
    const secrets = new SecretTexts().learnAmbient([payload.config ?? null, variables]);
    const batch = { payload, secrets, use: this.#leases.use(payload) };
    const steps = payload.steps.map(async ({ id, step }) => {
      this.#writer.expect(id);
      // The coordinator may add a step before it hears that this worker is draining.
      const result: StepResult = this.#isDraining
        ? { step: id, outcome: { status: 'skipped' }, diagnostics: [], elapsedMs: 0 }
        : await this.#runStep(batch, id, step);
      const { status } = result.outcome;
      this.#hasMishap ||= status === 'lost' || status === 'skipped';
      this.#counts.Steps++;
      this.#counts.StepsFailed += Number(status === 'failed' || status === 'lost');
      this.#writer.report(result);
    });
    const running: Promise<void> = Promise.all(steps).then(() => {
      batch.use.end();
      this.#running.delete(running);
    });
    this.#running.add(running);
  }

  /** Never rejects: whatever goes wrong becomes the step's outcome. */
  async #runStep(batch: Batch, id: string, step: Step): Promise<StepResult> {
    const { clock } = this.#services;
    const secrets = batch.secrets.with(...givenValues(step));
    const startedAtMs = clock.nowMs();
    const diagnostics: Diagnostic[] = [];
    const report = (diagnostic: Diagnostic): void => {
      if (diagnostics.length < MAX_DIAGNOSTICS || diagnostic.severity === 'error')
        diagnostics.push(explainDenial(this.#role, shorten(secretsToHide(step, secrets).scrub(diagnostic))));
    };
    const performed = await perform(step, this.#tools(batch, id, secrets, report)).catch((error) =>
      this.#outcomeOfError(id, error, report),
    );
    this.#changesInFlight.delete(id);
    const { outcome, parcel } = await keepWritten(batch.use, step, performed, report);
    if (this.#stopped?.why === 'deadline' && (outcome.status === 'failed' || outcome.status === 'lost'))
      report(OUT_OF_TIME);
    const result = { step: id, outcome, parcel, diagnostics, elapsedMs: clock.nowMs() - startedAtMs };
    // A result that the coordinator cannot parse would cost it all the other results that are written with it.
    if (StepResultSchema.safeParse(result).success) return result;
    return {
      ...result,
      outcome: { status: 'lost' },
      diagnostics: [errorDiagnostic('The provider gave an answer that cannot be stored')],
    };
  }

  #tools({ payload, use }: Batch, id: string, secrets: SecretTexts, report: StepTools['report']): StepTools {
    const { host, tryFence } = this.#services;
    return {
      secrets,
      report,
      tryFence: tryFence && (() => tryFence(report)),
      holds: this.#holds,
      readS3State: async (args) => (await import('./s3-state.ts')).readS3State(args, payload.environment, this.#role),
      config: payload.config ?? {},
      describe: (wanted) => host.describe(use.context(), wanted),
      provider: async () => {
        // A provider that is started now would be stopped by nothing.
        if (this.#stopped || this.#killed) throw new NotBegunError();
        return use.provider();
      },
      prepareCommand: async (command) => {
        const place = await use.workplace();
        return () => runCommand(place, command, this.#commands.signal);
      },
      claim: async (operation, inputs) => {
        // Writing the claim takes time, so the conditions are checked again afterwards.
        const granted = this.#mayChange() && (await this.#writer.claim({ step: id, operation, inputs }));
        if (!granted || !this.#mayChange()) throw new NotBegunError();
        this.#changesInFlight.set(id, { operation, use });
      },
    };
  }

  #mayChange(): boolean {
    return !this.#stopped && !this.#killed && !this.#writer.lapsed && this.#remainingMs() > this.#margins.claimMs;
  }

  /**
   * - `skipped`: nothing was changed, and the step may be sent again.
   * - `failed`: the provider said no.
   * - `lost`: nobody knows what the call did. For a create, that puts the resource in doubt.
   */
  #outcomeOfError(id: string, error: unknown, report: StepTools['report']): Outcome {
    // Stopping a provider makes its reads and plans fail too. That is no fault of theirs, so they are only skipped.
    if (error instanceof NotBegunError || ((this.#stopped || this.#killed) && !this.#changesInFlight.has(id))) {
      if (this.#remainingMs() <= this.#margins.claimMs) report(OUT_OF_TIME);
      return { status: 'skipped' };
    }
    if (error instanceof UserError) {
      for (const diagnostic of error.diagnostics) report(diagnostic);
      // A create that was told to stop may have been in the middle of the very request that makes the resource.
      return { status: this.#stopped && this.#changesInFlight.get(id)?.operation === 'create' ? 'lost' : 'failed' };
    }
    report(
      error instanceof ProviderLostError
        ? errorDiagnostic(error.message)
        : errorDiagnostic('The worker could not finish the step', messageOf(error)),
    );
    return { status: 'lost' };
  }

  /** An ordinary cancel lets the calls in flight finish. Only a cancel `now` stops the provider. */
  async #stopIfCancelled(): Promise<void> {
    if ((await this.#services.store.runs.get(this.runId))?.cancel === 'now') this.#stopProvider('cancel');
  }

  /** Stops the provider as the time limit nears, and kills it when waiting any longer would do harm. */
  #watchdog(): void {
    const remainingMs = this.#remainingMs();
    const graceIsOver = this.#stopped && this.#services.clock.nowMs() - this.#stopped.atMs > STOP_GRACE_MS;
    // Once the heartbeat has lapsed, the coordinator may send an update or a delete to another worker, and the two
    // calls must not overlap. A create is never sent again, so its result is worth waiting for.
    for (const { operation, use } of this.#writer.lapsed ? this.#changesInFlight.values() : []) {
      if (operation === 'create') continue;
      this.#killed = true;
      use.kill();
      this.#commands.abort();
    }
    if (remainingMs < this.#margins.stopMs) this.#stopProvider('deadline');
    if (!graceIsOver && remainingMs >= this.#margins.killMs) return;
    this.#killed = true;
    this.#commands.abort();
    void this.#leases.killAll();
  }

  #stopProvider(why: 'deadline' | 'cancel'): void {
    if (this.#stopped) return;
    this.#stopped = { atMs: this.#services.clock.nowMs(), why };
    this.#leases.stopAll();
    this.#commands.abort();
  }
}

/** A user who is denied something that the deploy role may do would otherwise look for the fault in that role. */
function explainDenial(role: CloudRole | undefined, diagnostic: Diagnostic): Diagnostic {
  const { severity, summary, detail } = diagnostic;
  if (!role?.cutDown || severity !== 'error' || !DENIED.test(`${summary} ${detail}`)) return diagnostic;
  return { ...diagnostic, detail: [detail ?? [], READ_ONLY_HINT].flat().join('\n') };
}

/** Call this only after the secrets have been hidden: a secret that is cut in two would no longer be recognised. */
export function shorten(diagnostic: Diagnostic): Diagnostic {
  const cut = (text: string): string =>
    text.length > MAX_DIAGNOSTIC_LENGTH ? `${text.slice(0, MAX_DIAGNOSTIC_LENGTH)}…` : text;
  return { ...diagnostic, summary: cut(diagnostic.summary), detail: diagnostic.detail && cut(diagnostic.detail) };
}
