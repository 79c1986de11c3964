// Table tests of the engine: this state and these goals give these steps. It joins the real engine and the real
// `perform` to the simulator's model cloud, with no store, queue or process between them.

import { describe, expect, it } from 'vitest';
import { decide } from '../../lib/coordinator/policies.ts';
import { Engine, type News } from '../../lib/engine/engine.ts';
import { foldLedger } from '../../lib/engine/fold.ts';
import { Ledger } from '../../lib/engine/ledger.ts';
import type { RunInputs } from '../../lib/engine/pass.ts';
import { heldToItsPlan } from '../../lib/engine/plan/approval.ts';
import { entriesToSave } from '../../lib/engine/plan/plan-check.ts';
import { Salvage } from '../../lib/engine/salvage.ts';
import { openTables, type PlanEntry } from '../../lib/engine/tables.ts';
import type { Ticket, TicketNews } from '../../lib/engine/tickets/dispatcher.ts';
import { type Deployment, emptyDeployment, type Resource } from '../../lib/model/checkpoint.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import type { RunEvent } from '../../lib/model/events.ts';
import type { HookCall } from '../../lib/model/hooks.ts';
import { BUILTIN_PACKAGE, formatStackName, parseUrn, rootUrn, TERRAFORM_BUILTIN } from '../../lib/model/names.ts';
import type { JudgedPlan } from '../../lib/model/plan-base.ts';
import type { Verdict } from '../../lib/model/policies.ts';
import { NotBegunError, type Provider, ProviderLostError } from '../../lib/model/provider.ts';
import type { RunOptions, RunResult, RunWork } from '../../lib/model/runs.ts';
import type { PackageDescription, WantedTypes } from '../../lib/model/schemas.ts';
import type { Outcome, Step } from '../../lib/model/steps.ts';
import type { ValueMap } from '../../lib/model/values.ts';
import { builtinProvider, describeBuiltin } from '../../lib/providers/builtin.ts';
import { perform } from '../../lib/runs/steps/perform.ts';
import { givenValues } from '../../lib/runs/steps/tools.ts';
import { SecretTexts } from '../../lib/secrets/secret-texts.ts';
import { integrityProblems } from '../../lib/state/integrity.ts';
import { Cloud } from '../simulation/cloud.ts';
import { describePackage, ModelProvider } from '../simulation/provider.ts';
import { STACK } from '../simulation/world.ts';
import { type Goals, programOf } from './goals.ts';
import { type HookSpec, inSession, TestSession } from './session.ts';

export const PINS = ['sim', 'tf-mock'].map((name) => ({
  package: name,
  source: name,
  version: '1.0.0',
  artifact: { kind: 'bundle', path: name } as const,
}));

export interface Request {
  goals?: Goals;
  outputs?: ValueMap;
  /** The program runs in a session, and registers these hooks. Their calls are among the steps. */
  hooks?: Record<string, HookSpec>;
  /** The run is cancelled when this step has been made. */
  cancelsAfter?: string;
  /** The default providers' configuration. */
  config?: ValueMap;
  /** `up` with a plan and an apply, unless it says otherwise. */
  work?: Partial<RunWork>;
  options?: RunOptions;
  /** Calls that the provider refuses, spelled as steps are. A provisioner is spelled `run COMMAND`. */
  failing?: string[];
  /** The engine hears a ticket's claims in an entry of their own, before its results. */
  claimsApart?: boolean;
  /** Every step begins as soon as it is sent, and this chooses which of those under way ends next. */
  pick?(count: number): number;
  /** Salvage takes over from the engine at the first news for which this is true. */
  salvagesAt?(news: TicketNews): boolean;
  /** Is given the state that a crash after each journal entry would leave. */
  onEntry?(state: Deployment): void;
  /** Gives what a worker that has been tampered with returns in place of the true outcome. */
  forge?(outcome: Outcome, step: Step): Outcome | undefined;
  /** The parcels of written files that come with this news. */
  parcelsWith?(news: TicketNews[]): News['parcels'];
  /** Stands in for the stack's policies. */
  judge?(plan: JudgedPlan): Promise<Verdict[]>;
  /** Laid over the engine's inputs: `approvalRule`, `savedPlan`, `pins`, `program` and so on. */
  inputs?: Partial<RunInputs>;
}

export interface Ran {
  /** The planned events as `ACTION NAME`, sorted. */
  plan: string[];
  /** The calls that changed the cloud as `OPERATION NAME`, in order. */
  steps: string[];
  /** With `pick`, when each call began and ended, as `begin delete NAME` or `end change NAME`. */
  timeline: string[];
  /** By name: the pool that last changed each resource. */
  pools: Record<string, string>;
  /** By name: the version of the plugin that last changed each resource. */
  versions: Record<string, string>;
  /** As `NAME: SUMMARY`. */
  errors: string[];
  events: RunEvent[];
  hookCalls: HookCall[];
  result: RunResult;
  /** For a later run's `inputs.savedPlan`. */
  entries: Map<string, PlanEntry>;
}

const nameOf = (urn: string) => parseUrn(urn).name;

/** A stack's state and its cloud. */
export class TestStack {
  state: Deployment = emptyDeployment();
  readonly cloud = new Cloud();
  /** The outputs of other stacks, by full name. */
  readonly upstreams: Record<string, ValueMap> = {};
  /** Replace this to give the model provider other behaviour. */
  wrap = (provider: Provider, _packageName: string, _config: ValueMap): Provider => provider;
  /** Set this to have real plugins in place of the model provider. */
  plugins?: {
    provider(ticket: Ticket): Promise<Provider>;
    describe(packageName: string, wanted: WantedTypes): Promise<PackageDescription>;
  };
  #runs = 0;

  /** With `recovering`, a new engine is built from the journal after every entry. */
  constructor(readonly recovering = false) {}

  record(name: string): Resource | undefined {
    return this.state.resources.find(({ urn, delete: isOldCopy }) => nameOf(urn) === name && !isOldCopy);
  }

  async run(request: Request): Promise<Ran> {
    const runId = `run-${++this.#runs}`;
    const base = this.state;
    const work = { kind: 'up', mode: 'plan-and-apply', options: request.options ?? {}, ...request.work } as RunWork;
    if (!['up', 'destroy', 'refresh'].includes(work.kind)) delete (work as { mode?: string }).mode;
    const source = programOf(request);
    const inputs: RunInputs = {
      runId,
      stack: STACK,
      work: request.inputs?.approvalRule ? heldToItsPlan(work) : work,
      base,
      pins: PINS,
      seed: runId,
      pools: { available: ['lambda', 'long'], routes: {}, workerSeconds: 900 },
      program: { source: request.hooks ? inSession(source) : source, config: {} },
      policies: request.judge && {},
      ...request.inputs,
    };
    const journal: string[] = [];
    const [events, steps]: [RunEvent[], string[]] = [[], []];
    const [pools, versions, timeline] = [{}, {}, []];
    const session = new TestSession(source, request.hooks ?? {}, steps);
    const calls = new Map<TicketNews, string>();
    let ledger = new Ledger();
    let Decider: typeof Engine | typeof Salvage = Engine;
    let engine = new Decider(inputs, ledger);
    const waiting: Ticket[] = [];
    const unheard: TicketNews[] = [];
    for (let tickets: TicketNews[] = []; ; ) {
      // A step that does not begin stands for a cancel that has come just then.
      const isSkipped = tickets.some(({ results }) => results.some(({ outcome }) => outcome.status === 'skipped'));
      const cancel = isSkipped || steps.includes(request.cancelsAfter);
      const decision = await decide(
        engine,
        { nowMs: this.#runs * 1_000, tickets, cancel, parcels: request.parcelsWith?.(tickets) },
        request.judge,
      );
      journal.push(JSON.stringify(ledger.takeChanges()));
      events.push(...decision.events);
      waiting.push(...decision.tickets);
      // A crash after any entry must leave a valid state.
      const folded = foldLedger(base, ledger, { id: runId, root: rootUrn(STACK) });
      expect(integrityProblems(folded)).toEqual([]);
      request.onEntry?.(folded);
      const result = engine.status?.result;
      if (result) {
        this.state = JSON.parse(JSON.stringify(folded));
        return {
          ...summaryOf(events),
          steps,
          pools,
          versions,
          timeline,
          events,
          hookCalls: session.calls,
          result,
          entries: new Map(entriesToSave(openTables(ledger))),
        };
      }
      for (const ticket of request.pick ? waiting.splice(0) : []) {
        const news = await this.#work(ticket, request.failing ?? [], steps);
        for (const [at, result] of news.results.entries()) {
          const part = { ...news, claims: news.claims.filter(({ step }) => step === result.step), results: [result] };
          const [claim] = part.claims;
          if (claim)
            calls.set(
              part,
              `${claim.operation === 'delete' ? 'delete' : 'change'} ${nameOf(ticket.steps[at].step.urn)}`,
            );
          if (claim) timeline.push(`begin ${calls.get(part)}`);
          unheard.push(part);
        }
      }
      if (engine.status.stop && !engine.status.owesHooks) unheard.push(...[session.close() ?? []].flat());
      while (unheard.length === 0) {
        const ticket = waiting.shift();
        if (!ticket) throw new Error('the run has not ended, and waits for nothing');
        if (ticket.letter || ticket.steps[0]?.step.kind === 'session') {
          unheard.push(...[session.work(ticket) ?? []].flat());
          continue;
        }
        const news = await this.#work(ticket, request.failing ?? [], steps);
        for (const [at, each] of news.results.entries())
          each.outcome = request.forge?.(each.outcome, ticket.steps[at].step) ?? each.outcome;
        for (const { id, step } of ticket.steps) {
          if (!news.claims.some((claim) => claim.step === id)) continue;
          pools[nameOf(step.urn ?? step.resource)] = ticket.pool;
          versions[nameOf(step.urn ?? step.resource)] = ticket.pin?.version;
        }
        unheard.push(...(request.claimsApart ? [{ ...news, results: [] }] : []), news);
      }
      tickets = unheard.splice(request.pick?.(unheard.length) ?? 0, 1);
      if (calls.has(tickets[0])) timeline.push(`end ${calls.get(tickets[0])}`);
      const salvages = tickets.some((news) => request.salvagesAt?.(news));
      if (salvages) Decider = Salvage;
      if (!this.recovering && !salvages) continue;
      ledger = new Ledger();
      for (const entry of journal) ledger.fold(JSON.parse(entry));
      engine = new Decider(inputs, ledger);
    }
  }

  async #provider(ticket: Ticket, failing: string[], calls: string[]) {
    const { package: name = TERRAFORM_BUILTIN, config = {} } = ticket;
    if (name === TERRAFORM_BUILTIN || name === BUILTIN_PACKAGE) {
      const outputsOf = async (stack) => {
        const outputs = this.upstreams[formatStackName(stack)];
        if (!outputs) throw new UserError(`There is no stack ${formatStackName(stack)} to refer to`);
        return { outputs };
      };
      return builtinProvider(STACK, { outputsOf });
    }
    if (this.plugins) return this.plugins.provider(ticket);
    const process = {
      query: async (_call, _urn, _quoted, answer) => answer(),
      async change(change, _quoted, effect) {
        const call = `${change.operation} ${nameOf(change.urn)}`;
        if (failing.includes(call)) throw new UserError('The provider refuses');
        calls.push(call);
        return effect(change);
      },
    };
    const provider = new ModelProvider(this.cloud, process as never, { pin: { package: name } } as never);
    await provider.configure(config);
    return this.wrap(provider, name, config);
  }

  async #work(ticket: Ticket, failing: string[], calls: string[]): Promise<TicketNews> {
    const news: TicketNews = { pool: ticket.pool, ticket: ticket.ticket, claims: [], results: [], closed: false };
    const provider = await this.#provider(ticket, failing, calls);
    for (const { id, step } of JSON.parse(JSON.stringify(ticket.steps)) as Ticket['steps']) {
      // A hold has no result unless its worker must leave.
      if (step.kind === 'hold') continue;
      const diagnostics: TicketNews['results'][number]['diagnostics'] = [];
      const outcome = await perform(step, {
        provider: async () => provider,
        describe: async (wanted) =>
          ticket.package === TERRAFORM_BUILTIN
            ? describeBuiltin(wanted)
            : (this.plugins?.describe(ticket.package, wanted) ??
              describePackage({ pin: { package: ticket.package } } as never, wanted)),
        claim: async (operation, claimed) => void news.claims.push({ step: id, operation, inputs: claimed }),
        report: (diagnostic) => diagnostics.push(diagnostic),
        prepareCommand:
          async ({ words }) =>
          async () => {
            const call = `run ${words.at(-1)}`;
            calls.push(call);
            return { output: `${call} has run`, failure: failing.includes(call) ? 'exit status 1' : undefined };
          },
        config: ticket.config ?? {},
        secrets: new SecretTexts(ticket.config, ...givenValues(step)),
      }).catch((error) => {
        if (error instanceof NotBegunError) return { status: 'skipped' } as const;
        if (error instanceof ProviderLostError) return { status: 'lost' } as const;
        if (!(error instanceof UserError)) throw error;
        diagnostics.push(...error.diagnostics);
        return { status: 'failed' } as const;
      });
      news.results.push({ step: id, outcome, diagnostics, elapsedMs: 0 });
    }
    return JSON.parse(JSON.stringify(news));
  }
}

function summaryOf(events: RunEvent[]): Pick<Ran, 'plan' | 'errors'> {
  const planned = events.slice(events.findLastIndex((event) => event.type === 'pass' && event.pass === 'plan') + 1);
  return {
    plan: planned.flatMap((event) => (event.type === 'planned' ? [`${event.action} ${nameOf(event.urn)}`] : [])).sort(),
    errors: events.flatMap((event) => {
      if (event.type !== 'diagnostic' || event.diagnostic.severity !== 'error') return [];
      const { urn, summary } = event.diagnostic;
      return [urn ? `${nameOf(urn)}: ${summary}` : summary];
    }),
  };
}

export interface Row extends Request {
  /** What was deployed before. */
  state?: Goals;
  /** Changes the state or the cloud by hand, or makes further runs, before the run under test. */
  before?(stack: TestStack): unknown;
  plan?: string[];
  steps: string[];
  /** None, unless it says otherwise. */
  errors?: (string | RegExp)[];
  /** Fields of the run's result. */
  result?: Partial<RunResult>;
  after?(stack: TestStack, ran: Ran): unknown;
}

/** Plays each row twice: straight through, and with a recovery from the journal after every entry. */
export function table(title: string, rows: Record<string, Row>): void {
  describe(title, () => {
    it.each(Object.entries(rows))('%s', async (_name, row) => {
      for (const stack of [new TestStack(), new TestStack(true)]) {
        if (row.state) expect((await stack.run({ goals: row.state })).errors).toEqual([]);
        await row.before?.(stack);
        const ran = await stack.run(row);
        expect(ran.errors).toEqual((row.errors ?? []).map((error) => expect.stringMatching(error)));
        expect(ran.steps).toEqual(row.steps);
        if (row.plan) expect(ran.plan).toEqual(row.plan.toSorted());
        expect(ran.result).toMatchObject({ status: row.errors?.length ? 'failed' : 'succeeded', ...row.result });
        await row.after?.(stack, ran);
      }
    });
  });
}
