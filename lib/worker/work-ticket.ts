// The worker: runs one ticket's steps side by side on one provider, and stops that provider in good time.

import { type Diagnostic, errorDiagnostic, messageOf, UserError } from '../model/diagnostics.ts';
import type { Operation } from '../model/events.ts';
import type { TicketMessage } from '../model/messages.ts';
import { NotBegunError, ProviderLostError } from '../model/provider.ts';
import { type Outcome, type Step, type StepResult, StepResultSchema, type TicketPayload } from '../model/steps.ts';
import { secret } from '../model/values.ts';
import type { PluginContext, ProviderHost, ProviderLease } from '../providers/plugin.ts';
import { dynamicVariables } from '../providers/pulumi/node-sdk.ts';
import { every, type RemainingMs, type Services } from '../runs/services.ts';
import { perform } from '../runs/steps/perform.ts';
import { givenValues, type StepTools, secretsToHide } from '../runs/steps/tools.ts';
import { poolCipher, readPayload } from '../runs/tickets/reader.ts';
import { TicketWriter } from '../runs/tickets/writer.ts';
import { SecretTexts } from '../secrets/secret-texts.ts';

export interface WorkerServices extends Services {
  host: ProviderHost;
}

const WATCH_MS = 100;
/** How long a provider that was asked to stop has to return what it has made. */
const STOP_GRACE_MS = 10_000;
const MAX_DIAGNOSTICS = 50;
const MAX_DIAGNOSTIC_LENGTH = 10_000;

const OUT_OF_TIME = errorDiagnostic(
  "The step outlasted the worker function's time limit",
  'Send it to the long pool with the option `pool: long`.',
);

/** Before the deadline a worker claims nothing more, then stops its provider, then kills it. */
function marginsOf(totalMs: number): { claimMs: number; stopMs: number; killMs: number } {
  return {
    claimMs: Math.min(120_000, totalMs * 0.5),
    stopMs: Math.min(30_000, totalMs * 0.25),
    killMs: Math.min(10_000, totalMs * 0.12),
  };
}

export function shorten(diagnostic: Diagnostic): Diagnostic {
  const cut = (text: string): string =>
    text.length > MAX_DIAGNOSTIC_LENGTH ? `${text.slice(0, MAX_DIAGNOSTIC_LENGTH)}…` : text;
  return { ...diagnostic, summary: cut(diagnostic.summary), detail: diagnostic.detail && cut(diagnostic.detail) };
}

class Shift {
  readonly #services: WorkerServices;
  readonly #runId: string;
  readonly #payload: TicketPayload;
  readonly #writer: TicketWriter;
  readonly #remainingMs: RemainingMs;
  readonly #margins: ReturnType<typeof marginsOf>;
  readonly #calls = new Map<string, Operation>();
  /** Those of the provider's configuration and the stack's variables. */
  readonly #secrets: SecretTexts;
  #lease: Promise<ProviderLease> | undefined;
  #stopped: { atMs: number; why: 'deadline' | 'cancel' } | undefined;
  #killed = false;

  constructor(
    services: WorkerServices,
    runId: string,
    payload: TicketPayload,
    writer: TicketWriter,
    remainingMs: RemainingMs,
  ) {
    this.#services = services;
    this.#runId = runId;
    this.#payload = payload;
    this.#writer = writer;
    this.#remainingMs = remainingMs;
    this.#margins = marginsOf(remainingMs());
    const variables = payload.secretVariables.map((name) => secret(payload.environment[name] ?? null));
    this.#secrets = new SecretTexts().learnAmbient([payload.config ?? null, variables]);
  }

  async run(): Promise<void> {
    const { clock, pace, observer } = this.#services;
    const timers = [
      every(clock, pace.heartbeatMs, () => this.#writer.heartbeat()),
      every(clock, pace.heartbeatMs, () => this.#heedCancel()),
      every(clock, WATCH_MS, () => this.#watch()),
    ];
    const statuses = await Promise.all(
      this.#payload.steps.map(async ({ id, step }) => {
        const result = await this.#runStep(id, step);
        this.#writer.report(result);
        return result.outcome.status;
      }),
    );
    await this.#writer.flushed();
    await Promise.all(timers.map((stop) => stop()));
    const lease = await this.#lease?.catch(() => undefined);
    if (this.#stopped || this.#killed) await lease?.kill();
    else lease?.release();
    observer.count({
      Steps: statuses.length,
      StepsFailed: statuses.filter((status) => status === 'failed' || status === 'lost').length,
    });
  }

  async #heedCancel(): Promise<void> {
    if ((await this.#services.store.runs.get(this.#runId))?.cancel === 'now') this.#stop('cancel');
  }

  #watch(): void {
    const remainingMs = this.#remainingMs();
    const overdue = this.#stopped && this.#services.clock.nowMs() - this.#stopped.atMs > STOP_GRACE_MS;
    // An update or a delete is about to be tried again elsewhere. A create never is, and its result is worth the wait.
    const mayOverlap = this.#writer.lapsed && [...this.#calls.values()].some((operation) => operation !== 'create');
    if (remainingMs < this.#margins.stopMs) this.#stop('deadline');
    if (this.#killed || !(overdue || mayOverlap || remainingMs < this.#margins.killMs)) return;
    this.#killed = true;
    void this.#lease?.then((lease) => lease.kill()).catch(() => undefined);
  }

  #stop(why: 'deadline' | 'cancel'): void {
    if (this.#stopped) return;
    this.#stopped = { atMs: this.#services.clock.nowMs(), why };
    void this.#lease?.then((lease) => lease.provider.stop()).catch(() => undefined);
  }

  #context(): PluginContext {
    const { pin, bundle, dependencies, stack, config, role } = this.#payload;
    if (!pin) throw new UserError('The step names no plugin');
    const environment = { ...this.#payload.environment, ...(stack && dynamicVariables(stack, config ?? {})) };
    return { runId: this.#runId, pin, bundle, dependencies, environment, role };
  }

  #tools(id: string, secrets: SecretTexts, report: StepTools['report']): StepTools {
    const { host } = this.#services;
    const mayChange = (): boolean =>
      !this.#stopped && !this.#killed && !this.#writer.lapsed && this.#remainingMs() > this.#margins.claimMs;
    return {
      secrets,
      report,
      config: this.#payload.config ?? {},
      describe: (wanted) => host.describe(this.#context(), wanted),
      provider: async () => {
        this.#lease ??= host.acquire(this.#context(), this.#payload.config);
        return (await this.#lease).provider;
      },
      claim: async (operation, inputs) => {
        if (!(mayChange() && (await this.#writer.claim({ step: id, operation, inputs })) && mayChange()))
          throw new NotBegunError();
        this.#calls.set(id, operation);
      },
    };
  }

  async #runStep(id: string, step: Step): Promise<StepResult> {
    const { clock } = this.#services;
    const secrets = this.#secrets.with(...givenValues(step));
    const startedAtMs = clock.nowMs();
    const diagnostics: Diagnostic[] = [];
    const report = (diagnostic: Diagnostic): void => {
      if (diagnostics.length < MAX_DIAGNOSTICS || diagnostic.severity === 'error')
        diagnostics.push(shorten(secretsToHide(step, secrets).scrub(diagnostic)));
    };
    const outcome = await perform(step, this.#tools(id, secrets, report)).catch((error) =>
      this.#outcomeOf(id, error, report),
    );
    this.#calls.delete(id);
    if (this.#stopped?.why === 'deadline' && (outcome.status === 'failed' || outcome.status === 'lost'))
      report(OUT_OF_TIME);
    const result = { step: id, outcome, diagnostics, elapsedMs: clock.nowMs() - startedAtMs };
    if (StepResultSchema.safeParse(result).success) return result;
    return {
      ...result,
      outcome: { status: 'lost' },
      diagnostics: [errorDiagnostic('The provider gave an answer that cannot be stored')],
    };
  }

  #outcomeOf(id: string, error: unknown, report: StepTools['report']): Outcome {
    // A call that changes nothing fails when its provider is stopped, through no fault of its own.
    if (error instanceof NotBegunError || ((this.#stopped || this.#killed) && !this.#calls.has(id))) {
      if (this.#remainingMs() <= this.#margins.claimMs) report(OUT_OF_TIME);
      return { status: 'skipped' };
    }
    if (error instanceof UserError) {
      for (const diagnostic of error.diagnostics) report(diagnostic);
      // A create that was told to stop may have been in the middle of the very request that makes the resource.
      return { status: this.#stopped && this.#calls.get(id) === 'create' ? 'lost' : 'failed' };
    }
    report(
      error instanceof ProviderLostError
        ? errorDiagnostic(error.message)
        : errorDiagnostic('The worker could not finish the step', messageOf(error)),
    );
    return { status: 'lost' };
  }
}

export async function workTicket(
  services: WorkerServices,
  message: TicketMessage,
  remainingMs: RemainingMs,
): Promise<void> {
  const { store, observer } = services;
  const address = { pool: message.pool, runId: message.runId, ticket: message.ticket };
  if (message.resent) {
    const [record, run] = await Promise.all([store.tickets.get(address), store.runs.get(address.runId)]);
    if (record || !run || run.end) return;
  }
  const cipher = await poolCipher(store, address, message.wrappedKey);
  const payload = await readPayload(store, message, cipher);
  observer.log('info', 'working a ticket', { ...address, steps: payload.steps.length, package: payload.pin?.package });
  const writer = new TicketWriter(services, { address, cipher, steps: payload.steps.length }, remainingMs);
  await new Shift(services, address.runId, payload, writer, remainingMs).run();
}
