// Starts the runs of one command. The project is packed and its plugins are pinned once, and then serve every run that
// the command needs, such as a preview and the apply that follows it.

import type { Client } from '../../client/client.ts';
import type { RunEvent } from '../../model/events.ts';
import type { StackName } from '../../model/names.ts';
import type { PluginRequirement } from '../../model/pins.ts';
import type { RunResult, RunWork } from '../../model/runs.ts';
import type { AddedVersion } from '../../plugins/lock.ts';
import type { CliContext } from '../context.ts';
import { readOutputs } from '../stacks.ts';
import type { RunFlags } from './flags.ts';
import { versionsToAdd } from './late-pins.ts';
import { type Prepared, prepareRun } from './prepare.ts';
import { performRun, submitRun } from './submit.ts';
import type { RunView } from './view.ts';

export interface Ended {
  id: string;
  result: RunResult;
  /** True if Ctrl-C was pressed, even if that came too late to stop this run. */
  interrupted: boolean;
}

/** A run stops at the first version that it lacks, and a program that asks for ever new ones must come to an end. */
const MAX_REPEATS = 8;

export class RunStarter {
  readonly #view: RunView;
  #repeats = 0;

  constructor(
    readonly client: Client,
    view: RunView,
    public prepared: Prepared,
  ) {
    this.#view = view;
  }

  static async open(
    context: CliContext,
    view: RunView,
    kind: RunWork['kind'],
    flags: RunFlags,
    alsoNeeded: PluginRequirement[] = [],
  ): Promise<RunStarter> {
    const prepared = await prepareRun(context, kind, flags, alsoNeeded);
    return new RunStarter(await context.client(), view, prepared);
  }

  get stack(): StackName {
    return this.prepared.stack;
  }

  /** A copy of this starter that uses another bundle, which the service must already have. */
  withBundle(bundle: string, inputVariables = this.prepared.request.inputVariables): RunStarter {
    const request = { ...this.prepared.request, bundle, inputVariables };
    return new RunStarter(this.client, this.#view, { ...this.prepared, request });
  }

  /** A copy of this starter whose runs end as stale unless the stack is still at this version. */
  atVersion(expectedVersion: number): RunStarter {
    const request = { ...this.prepared.request, expectedVersion };
    return new RunStarter(this.client, this.#view, { ...this.prepared, request });
  }

  async perform(work: RunWork, { showSecrets = false } = {}): Promise<Ended> {
    const { request, pinMore } = this.prepared;
    const adds: AddedVersion[] = [];
    const watch = (events: RunEvent[]): void => void adds.push(...versionsToAdd(events, request.pins));
    const ended = await performRun(this.client, this.stack, { ...request, work }, this.#view, watch);
    const reveal = showSecrets && ended.result.status === 'succeeded';
    this.#view.end(ended.result, reveal ? await readOutputs(this.client, this.stack, { decrypt: true }) : undefined);
    // A run that follows a plan must have that plan's pins.
    const mayRepeat = work.kind === 'up' && !work.plan && ended.result.status === 'failed' && !ended.interrupted;
    if (!pinMore || !mayRepeat || adds.length === 0 || ++this.#repeats > MAX_REPEATS) return ended;
    const list = [...new Set(adds.map(({ package: name, version }) => `${name} ${version}`))].join(', ');
    this.#view.notice(`Pinning ${list}, and starting again.`);
    this.prepared = { ...this.prepared, request: { ...request, pins: await pinMore(adds) } };
    return this.perform(work, { showSecrets });
  }

  /**
   * Submits a run without following it. Returns a result only if the run ended as soon as it was submitted, as a
   * refused run does.
   */
  async detach(work: RunWork): Promise<RunResult | undefined> {
    const run = await submitRun(this.client, this.stack, { ...this.prepared.request, work });
    this.#view.begin(run);
    if (run.result) this.#view.end(run.result);
    else this.#view.notice(`The run goes on by itself. Follow it with: updraft watch ${run.id}`);
    return run.result;
  }
}

/** For a command that is a single run of the project, and asks nothing. Sets the exit status. */
export async function runOnce(context: CliContext, view: RunView, work: RunWork, flags: RunFlags): Promise<void> {
  const starter = await RunStarter.open(context, view, work.kind, flags);
  const { result } = await starter.perform(work);
  if (result.status !== 'succeeded') context.exitCode = 1;
}
