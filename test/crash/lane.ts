// One service with one stack, which is deployed again and again with a `kill -9` in every run.
import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { jsonLines, type Outcome, type RunningCli } from '../support/cli.ts';
import { type Service, startService, temporaryFolder } from '../support/service.ts';
import { descendantsOf, signal } from './processes.ts';
import { program, type Revision } from './program.ts';
import { isChange, makeStack, runIn, type Stack, until } from './stack.ts';
import { Truth } from './truth.ts';

export const VICTIMS = ['worker', 'provider', 'coordinator', 'service'] as const;
export type Victim = (typeof VICTIMS)[number];
/** Each lane goes round these, so that even a few runs have them all. */
export const EDITS = ['create', 'replace, create first', 'replace, delete first', 'update', 'destroy'] as const;
export type Edit = (typeof EDITS)[number];

/** A number from 0 up to 1. */
export type Draw = () => number;

export interface Crash {
  edit: Edit;
  victim: Victim;
  succeeded: boolean;
  doubts: number;
  /** Of those in doubt. */
  existed: number;
  /** The longest time after the kill in which the run recorded nothing. */
  standstillMs: number;
  killToEndMs: number;
  /** Why a run failed that left nothing in doubt. */
  errors: string[];
}

/** Between a change and its answer, a kill leaves a resource that exists and that nobody has heard of. */
const ANSWER_DELAY_MS = 200;
const SHARE_IN_PLAN = 0.15;
const SHARE_IN_CALL = 0.6;
const SHARE_KILL_ALL = 0.7;
const STUCK_MS = 180_000;

const pick = <T>(draw: Draw, list: readonly T[]): T => list[Math.floor(draw() * list.length)];

/** Resolves with the run's id at a random point of it. Progress is counted, so the machine's speed does not matter. */
function randomPoint(cli: RunningCli, draw: Draw): Promise<string> {
  const [inPlan, share, delayMs] = [draw() < SHARE_IN_PLAN, draw(), draw() * 200];
  let [id, calls, seen] = ['', 0, 0];
  return new Promise((resolve) => {
    cli.done.then(() => resolve(id));
    createInterface(cli.child.stdout).on('line', (line) => {
      const { type, run, change } = JSON.parse(line);
      if (type === 'run') id = run.id;
      if (type === 'planned_change') calls += change.action === 'replace' ? 2 : 1;
      const reached = inPlan ? type === 'run' : type.startsWith('apply_') && seen++ === Math.floor(share * 2 * calls);
      if (reached) sleep(delayMs + (inPlan ? share * 1000 : 0)).then(() => resolve(id));
    });
  });
}

async function endOf(cli: RunningCli): Promise<Outcome> {
  const stuck = setTimeout(() => cli.child.kill('SIGKILL'), STUCK_MS);
  const outcome = await cli.done.finally(() => clearTimeout(stuck));
  assert.notEqual(outcome.code, null, `The run did not end:\n${outcome.stdout}`);
  return outcome;
}

export class Lane {
  private revision: Revision = { value: 0, key: 0, deleteFirst: false };
  private edits = 0;
  private readonly folder = temporaryFolder();
  private readonly truth: Truth;

  private constructor(
    readonly service: Service,
    private readonly stack: Stack,
  ) {
    this.truth = new Truth(stack, this.folder);
    stack.declare(program(this.folder), {
      value: { type: 'string' },
      key: { type: 'string' },
      deleteFirst: { type: 'boolean' },
    });
    stack.cloud.delayAnswers(ANSWER_DELAY_MS);
  }

  static async open(): Promise<Lane> {
    const service = await startService();
    return new Lane(service, await makeStack(service, {}));
  }

  async close(): Promise<void> {
    await this.service.stop();
    this.stack.remove();
  }

  /** Throws if a promise is broken. Undefined if the run was over before the kill. */
  async crash(victim: Victim, draw: Draw): Promise<Crash | undefined> {
    const { stack, truth } = this;
    const edit = this.nextEdit();
    const command = [edit === 'destroy' ? 'destroy' : 'up', '--yes', '--no-wait'];
    const earlier = stack.cloud.changes().length;
    const logged = stack.cloud.log().length;
    let cli = stack.start([...command, '--json']);
    const id = await randomPoint(cli, draw);
    if (draw() < SHARE_IN_CALL) await this.catchCall(cli, logged);
    const killedAtMs = await this.kill(victim, cli, draw);
    stack.cloud.delayAnswers(ANSWER_DELAY_MS);
    if (victim === 'service' && killedAtMs) cli = stack.start(['watch', id, '--json']);
    const { code, stdout } = await endOf(cli);

    let state = await stack.state();
    truth.checkAfterCrash(state, stack.cloud.changes().slice(earlier));
    const doubts = state.doubts.length;
    // A plugin that dies as it starts fails its steps. Nothing else but a doubt may keep a run from succeeding.
    assert(code === 0 || doubts > 0 || victim === 'provider', `The run did not recover:\n${stdout}`);
    const existed = await truth.settle(state);
    await stack.ok(code === 0 ? [...command, '--expect-no-changes'] : command);
    if (code !== 0) state = await stack.state();
    truth.checkConverged(state, edit === 'destroy' ? undefined : this.revision);
    const calls = stack.cloud.log().slice(logged).filter(isChange);
    if (edit.startsWith('replace')) truth.checkReplacementOrder(calls, this.revision);
    if (edit === 'destroy') truth.checkDestroyOrder(calls);

    const messages = jsonLines(stdout);
    const after = messages.map((each) => Date.parse(each['@timestamp'])).filter((atMs) => atMs > killedAtMs);
    const times = [killedAtMs, ...after.sort((a, b) => a - b)];
    if (!killedAtMs || after.length === 0) return undefined;
    const errors = messages.filter((each) => doubts === 0 && each.diagnostic?.severity === 'error');
    return {
      edit,
      victim,
      succeeded: runIn(stdout).status === 'succeeded',
      doubts,
      existed,
      standstillMs: Math.max(...after.map((atMs, index) => atMs - times[index])),
      killToEndMs: times.at(-1) - killedAtMs,
      errors: errors.map(({ diagnostic }) => diagnostic.summary),
    };
  }

  private nextEdit(): Edit {
    const edit = EDITS[this.edits++ % EDITS.length];
    const { value, key, deleteFirst } = this.revision;
    this.revision = edit.startsWith('replace')
      ? { value, key: key + 1, deleteFirst: edit === 'replace, delete first' }
      : { value: value + Number(edit === 'update'), key, deleteFirst };
    this.stack.write({ 'Pulumi.dev.yaml': stringify({ config: this.revision }) });
    return edit;
  }

  /** Keeps the toy's next change unanswered. On a busy machine, a kill would otherwise seldom fall inside one. */
  private async catchCall({ child }: RunningCli, logged: number): Promise<void> {
    const { cloud } = this.stack;
    cloud.delayAnswers(STUCK_MS);
    await until(() => {
      const changes = cloud.log().slice(logged).filter(isChange);
      return child.exitCode !== null || changes.filter(({ phase }) => phase === 'start').length * 2 > changes.length;
    }, 200);
  }

  /** Gives the time of the kill, or nothing if the run had ended or there was nobody to kill. */
  private async kill(victim: Victim, cli: RunningCli, draw: Draw): Promise<number | undefined> {
    const roles = victim === 'worker' ? ['worker', 'pool'] : [victim];
    const candidates = (await descendantsOf(this.service.pid)).filter(({ role }) => roles.includes(role));
    const chosen = draw() < SHARE_KILL_ALL ? candidates : [pick(draw, candidates)].filter(Boolean);
    const { queue } = await this.stack.info();
    if (queue.length === 0) return undefined;
    const atMs = Date.now();
    if (victim !== 'service') return chosen.filter((each) => signal(each, 'SIGKILL')).length > 0 ? atMs : undefined;
    cli.child.kill('SIGKILL');
    await this.service.kill();
    Object.assign(this.service, await startService({ data: this.service.data }));
    return atMs;
  }
}
