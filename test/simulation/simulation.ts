// One installation with one stack, wired to its model cloud and its checks, and what a person can do with it.
import { isDeepStrictEqual } from 'node:util';
import { emptyDeployment, type PendingOperation } from '../../lib/model/checkpoint.ts';
import type { Config } from '../../lib/model/config.ts';
import { FORMAT_VERSION } from '../../lib/model/formats.ts';
import { rootUrn, STACK_TYPE } from '../../lib/model/names.ts';
import type { Cancel, RunRequest, RunWork } from '../../lib/model/runs.ts';
import type { ApprovalRule } from '../../lib/model/stacks.ts';
import { PARTITIONS } from '../../lib/model/topology.ts';
import { secret } from '../../lib/model/values.ts';
import { approvedRunId, approveRun } from '../../lib/runs/proposals.ts';
import { cancelRun, RunConflictError, submitRun } from '../../lib/runs/submit.ts';
import { encryptDeployment } from '../../lib/secrets/deployments.ts';
import { createStack, stackCipher } from '../../lib/stacks/stack.ts';
import { Books } from './books.ts';
import type { Janitor } from './clean-up.ts';
import { Cloud } from './cloud.ts';
import type { Design } from './design.ts';
import { DriftAuditor } from './drift.ts';
import type { Poison } from './faults.ts';
import { watchForLeaks } from './leaks.ts';
import { hostOn } from './plugin-process.ts';
import { Poisoner } from './poison.ts';
import { Bundles, filesOf, versionsOfSim } from './programs.ts';
import { Records, Run } from './records.ts';
import { Referee } from './referee.ts';
import { Service } from './service.ts';
import { HostedPrograms } from './sessions.ts';
import { UnseenAuditor } from './unseen.ts';
import { STACK, STACK_ID, UPSTREAM, World } from './world.ts';

/** Less than the visibility timeout of the workers' queue, so that recovery cannot rest on SQS. */
const PATIENCE_MS = 14 * 60_000;

export class Simulation {
  readonly world: World;
  readonly cloud = new Cloud();
  readonly records: Records;
  readonly books: Books;
  readonly referee: Referee;
  readonly drift: DriftAuditor;
  readonly service: Service;
  /** Only a story that includes clean-up sets this. */
  janitor: Janitor | undefined;
  readonly #bundles = new Bundles();
  /** For a scenario: what the next run is poisoned with. */
  nextPoison: Poison | undefined;
  #published: Design['upstream'];
  #publishing = Promise.resolve();
  #waiting: (() => boolean)[] = [];

  /** With `hosted`, programs run in the program function, as TypeScript programs do. */
  constructor(seed: number, print?: (line: string) => void, { hosted = false } = {}) {
    const world = new World(seed, print);
    this.world = world;
    this.records = new Records(world);
    this.books = new Books(world, this.cloud, this.records);
    this.referee = new Referee(world, this.cloud, this.records, this.books);
    this.drift = new DriftAuditor(world, this.cloud, this.records);
    new UnseenAuditor(world, this.records);
    const around = { world, cloud: this.cloud, witness: this.referee };
    const programs = new HostedPrograms();
    this.service = new Service(world, {
      loadProgram: async (_store, { bundle }) => {
        const source = this.#bundles.get(bundle);
        return hosted && source ? programs.wrap(bundle, source) : source;
      },
      runWorkload: programs.runWorkload,
      wrap: new Poisoner(world, this.records).wrap,
      hostOn: (machine) => hostOn(around, machine),
    });
    watchForLeaks(world, this.service.messaging);
    world.table.listeners.push(() => {
      this.#waiting = this.#waiting.filter((isOver) => !isOver());
    });
  }

  /** Plays a story to its end, and gives the first thing that went wrong. */
  async play(story: (simulation: Simulation) => Promise<void>): Promise<string | undefined> {
    const { timeline } = this.world;
    let told = false;
    this.service
      .request(({ store }) => createStack(store, STACK, STACK_ID))
      .then(() => story(this))
      .catch((error) => timeline.fail(error.stack))
      .finally(() => {
        told = true;
        // Late messages and timers may still come, but they must die out.
        timeline.endsByMs = timeline.nowMs + 3_600_000;
      });
    await timeline.run();
    return timeline.failure ?? (told ? undefined : 'nothing is left to happen, and the story is not over');
  }

  /** Submits a run. Returns undefined if the API refuses the run. */
  async submit(
    design: Design,
    work: RunWork,
    { previewOnly = false, ...flags }: Pick<RunRequest, 'noWait' | 'overrideFreeze'> & { previewOnly?: boolean } = {},
  ): Promise<Run | undefined> {
    const { records, world } = this;
    const run = new Run(`run-${String(records.runs.size + 1).padStart(4, '0')}`, work, design);
    run.previewOnly = previewOnly;
    run.faultsBefore = world.faults.count;
    run.poison = this.nextPoison ?? world.faults.poison();
    this.nextPoison = undefined;
    run.touchesBefore = this.cloud.touches;
    if ('mode' in work) run.planner = work.mode === 'plan-and-apply' ? run : records.runs.get(work.plan ?? '');
    records.runs.set(run.id, run);
    const request = {
      v: FORMAT_VERSION,
      work,
      bundle: this.#bundles.add(design),
      ...this.#settings(design),
      ...flags,
    } as const;
    world.timeline.trace?.(
      `SUBMIT ${run.id} ${JSON.stringify({ ...work, ...flags, previewOnly, ...design.config })}\n${Object.values(
        filesOf(design),
      )
        .join('---\n')
        .replaceAll(/"n\d+":\{"type"/g, '\n  $&')
        .replaceAll(/[\w+/=]{200,}/g, '...')}`,
    );
    const shelves = this.janitor && (await this.janitor.upload(run.id, request.bundle));
    const refusal = await this.service.request(async ({ store, clock }) =>
      submitRun(store, {
        id: run.id,
        stack: await store.stacks.get(STACK_ID),
        request: { ...request, shelves },
        author: 'sam',
        previewOnly: previewOnly || undefined,
        nowMs: clock.nowMs(),
      }),
    );
    if (refusal && !(refusal instanceof RunConflictError)) throw refusal;
    run.isAccepted = !refusal;
    return refusal ? undefined : run;
  }

  /** Submits a run and waits for it. */
  async perform(design: Design, work: RunWork): Promise<Run> {
    const run = await this.submit(design, work);
    if (!run) throw new Error(`a run was refused: ${JSON.stringify(work)}`);
    if (!(await this.wait(run))) this.world.timeline.fail(`${run.id} does not end`);
    return run;
  }

  /** Waits for a run to end and leave the queue. Resolves to false if that takes longer than `patienceMs`. */
  wait({ id, end }: Run, patienceMs = PATIENCE_MS): Promise<boolean> {
    const { table, timeline } = this.world;
    return new Promise((resolve) => {
      const timer = timeline.after(patienceMs, () => resolve(false));
      const isOver = () => {
        const record = table.get({ pk: PARTITIONS.run + id, sk: 'run' });
        // A run that ended long ago may have been erased.
        if (!(record ? record.end : end) || this.records.stack.queue.includes(id)) return false;
        timer.action = undefined;
        resolve(true);
        return true;
      };
      if (!isOver()) this.#waiting.push(isOver);
    });
  }

  async cancel({ id }: Run, cancel: Cancel): Promise<void> {
    this.world.timeline.trace?.(`CANCEL ${id} ${cancel}`);
    await this.service.request(async ({ store }) => cancelRun(store, await store.runs.require(id), cancel));
  }

  /** Gives the upstream stack these outputs. This counts as a fault, so an apply may then depart from its plan. */
  publish(upstream: Design['upstream']): Promise<void> {
    // The upstream stack is deployed by one run at a time, so the last to be asked for is the last to land.
    this.#publishing = this.#publishing.then(() => this.#publish(upstream));
    return this.#publishing;
  }

  async #publish(upstream: Design['upstream']): Promise<void> {
    if (!upstream || isDeepStrictEqual(upstream, this.#published)) return;
    this.#published = upstream;
    const outputs = { ...upstream, secret: secret(upstream.secret) };
    const resources = [{ urn: rootUrn(UPSTREAM), type: STACK_TYPE, custom: false, outputs }];
    this.world.timeline.trace?.(`PUBLISH ${JSON.stringify(upstream)}`);
    this.world.faults.count++;
    await this.service.request(async ({ store }) => {
      await createStack(store, UPSTREAM, 'upstream');
      await store.stacks.change('upstream', async (stack) => {
        const deployment = encryptDeployment({ ...emptyDeployment(), resources }, await stackCipher(store, stack));
        const version = stack.version + 1;
        const settings = { grants: { secretReaders: ['acme/*/*'] } };
        return {
          ...stack,
          settings,
          version,
          checkpoint: await store.checkpoints.write(stack.id, version, deployment),
        };
      });
    });
    this.world.faults.count++;
  }

  async freeze(frozen: boolean): Promise<void> {
    const freeze = frozen ? { reason: 'a holiday', by: 'sam', atMs: 0 } : undefined;
    await this.service.request(({ store }) => store.stacks.change(STACK_ID, (stack) => ({ ...stack, freeze })));
  }

  async requireApproval(approval: ApprovalRule | undefined): Promise<void> {
    await this.service.request(({ store }) =>
      store.stacks.change(STACK_ID, (stack) => ({ ...stack, settings: { ...stack.settings, approval } })),
    );
  }

  async route(pools: Record<string, string>): Promise<void> {
    await this.service.request(({ store }) =>
      store.stacks.change(STACK_ID, (stack) => ({ ...stack, settings: { ...stack.settings, pools } })),
    );
  }

  async spread(spread: string[]): Promise<void> {
    await this.service.request(({ store }) =>
      store.stacks.change(STACK_ID, (stack) => ({ ...stack, settings: { ...stack.settings, spread } })),
    );
  }

  /** Gives the run that the approval starts, unless it is refused. */
  async approve(proposal: Run): Promise<Run | undefined> {
    const { records, world } = this;
    const plan = proposal.end?.proposal?.plan;
    const work = plan ? ({ ...proposal.work, mode: 'apply', plan } as RunWork) : proposal.work;
    const id = approvedRunId(proposal.id);
    const run = records.runs.get(id) ?? new Run(id, work, proposal.design);
    const { faultsBefore, touchesBefore } = proposal;
    Object.assign(run, { faultsBefore, touchesBefore, isApproved: true, planner: records.runs.get(plan ?? '') });
    records.runs.set(id, run);
    world.timeline.trace?.(`APPROVE ${proposal.id} as ${id}`);
    const refusal = await this.service.request(async ({ store, clock }) =>
      approveRun(store, await store.runs.require(proposal.id), 'kim', clock.nowMs()),
    );
    // Clean-up may erase a proposal once it has gone stale.
    const isStale = proposal.end?.proposal?.version !== records.stack.version;
    if (refusal && !(refusal instanceof RunConflictError) && !(isStale && /no run/.test(refusal.message)))
      throw refusal;
    run.isAccepted ||= !refusal;
    return refusal ? undefined : run;
  }

  doubts(): PendingOperation[] {
    return this.records.committed.pending_operations.filter(({ type }) => type === 'creating');
  }

  /** The run that settles a doubt, by what the cloud shows now. */
  resolution({ resource, step }: PendingOperation): RunWork {
    const thing = [...this.cloud.things.values()].find(({ madeBy }) => madeBy && madeBy.step === step);
    return { kind: 'resolve', urn: resource.urn, id: thing?.id };
  }

  /** Edits the state by hand. Only while no run holds the lock. */
  async unprotectAll(): Promise<void> {
    const { committed, cipher } = this.records;
    const edited = { ...committed, resources: committed.resources.map(({ protect: _protect, ...rest }) => rest) };
    await this.service.request(({ store }) =>
      store.stacks.change(STACK_ID, async (stack) => {
        const version = stack.version + 1;
        return {
          ...stack,
          version,
          checkpoint: await store.checkpoints.write(STACK_ID, version, encryptDeployment(edited, cipher)),
        };
      }),
    );
  }

  #settings(design: Design): Pick<RunRequest, 'config' | 'pins'> {
    const secure = (text: string) => ({ kind: 'secure', ciphertext: this.records.cipher.encryptText(text) }) as const;
    const { region, token, password, noDefaults } = design.config;
    const variables: Config = { 'shop:token': secure(token) };
    const providers: Config = {
      'sim:region': { kind: 'string', text: region },
      'sim:token': secure(token),
      'mock:token': secure(token),
      ...(noDefaults && { 'pulumi:disable-default-providers': { kind: 'string', text: noDefaults } }),
    };
    const pins = design.packages.flatMap((name) => {
      const pin = { package: name, source: name, version: '1.0.0', artifact: { kind: 'bundle', path: name } as const };
      return name === 'sim'
        ? versionsOfSim(design).map((version) => ({ ...pin, version, versioned: true as const }))
        : pin;
    });
    return { config: { 'shop:password': secure(password), ...(design.isHcl ? variables : providers) }, pins };
  }
}
