// One command's runs against one stack.

import type { Client } from '../../client/client.ts';
import { runPage } from '../../contract/links.ts';
import type { StackName } from '../../model/names.ts';
import type { PluginRequirement } from '../../model/pins.ts';
import type { RunResult, RunWork } from '../../model/runs.ts';
import type { CliContext } from '../context.ts';
import { readOutputs } from '../state/outputs.ts';
import type { RunFlags } from './flags.ts';
import { JsonView } from './json-view.ts';
import { type Prepared, prepareRun } from './prepare.ts';
import { performRun, submitRun } from './submit.ts';
import { TextView } from './text-view.ts';
import type { RunView, ViewOptions } from './view.ts';

export interface Ended {
  id: string;
  result: RunResult;
  /** Ctrl-C was pressed, perhaps too late to stop this run. */
  interrupted: boolean;
}

export function viewOptions(context: CliContext, { suppressOutputs, suppressPermalink }: RunFlags): ViewOptions {
  const linkTo = (id: string): string | undefined => context.connected && context.connected.url + runPage(id);
  return { suppressOutputs, linkTo: suppressPermalink ? undefined : linkTo };
}

/** Under --json, every later error and warning of the command becomes a message too. */
export function openView(context: CliContext, flags: RunFlags): RunView {
  if (!flags.json) return new TextView(context.output, viewOptions(context, flags));
  const view = new JsonView(context.output, viewOptions(context, flags));
  context.output.diagnosticSink = (diagnostic) => view.report(diagnostic);
  return view;
}

export class Session {
  private constructor(
    readonly client: Client,
    private readonly view: RunView,
    readonly prepared: Prepared,
  ) {}

  static async open(
    context: CliContext,
    view: RunView,
    kind: RunWork['kind'],
    flags: RunFlags,
    alsoNeeded: PluginRequirement[] = [],
  ): Promise<Session> {
    const prepared = await (flags.rollBackTo === undefined
      ? prepareRun(context, kind, flags, alsoNeeded)
      : (await import('./rollback.ts')).prepareRollback(context, flags.rollBackTo, flags));
    return new Session(await context.client(), view, prepared);
  }

  get stack(): StackName {
    return this.prepared.stack;
  }

  /** The same, with a bundle that the service has already. */
  withBundle(bundle: string): Session {
    return new Session(this.client, this.view, { ...this.prepared, request: { ...this.prepared.request, bundle } });
  }

  /** The same, but a run ends as stale unless the stack is still at this version. */
  atVersion(expectedVersion: number): Session {
    const request = { ...this.prepared.request, expectedVersion };
    return new Session(this.client, this.view, { ...this.prepared, request });
  }

  async perform(work: RunWork, { showSecrets = false } = {}): Promise<Ended> {
    const ended = await performRun(this.client, this.stack, { ...this.prepared.request, work }, this.view);
    const reveal = showSecrets && ended.result.status === 'succeeded';
    this.view.end(ended.result, reveal ? await readOutputs(this.client, this.stack, { decrypt: true }) : undefined);
    return ended;
  }

  /** Gives a result only if the run was over as soon as it was submitted, as a refused one is. */
  async detach(work: RunWork): Promise<RunResult | undefined> {
    const run = await submitRun(this.client, this.stack, { ...this.prepared.request, work });
    this.view.begin(run);
    if (run.result) this.view.end(run.result);
    else this.view.notice(`The run goes on by itself. Follow it with: updraft watch ${run.id}`);
    return run.result;
  }
}
