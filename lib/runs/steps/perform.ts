// Carries out one step against a provider, and keeps its secrets secret on the way back.

import { UserError } from '../../model/diagnostics.ts';
import type { Operation, PropertyChange } from '../../model/events.ts';
import { type Path, parsePath, pathsOverlap } from '../../model/paths.ts';
import {
  type Provider,
  ProviderError,
  type Report,
  type ResourcePlan,
  type ResourceState,
} from '../../model/provider.ts';
import type { PackageDescription, WantedTypes } from '../../model/schemas.ts';
import type { ApplyStep, Outcome, Planned, SeekStep, Sighting, Step } from '../../model/steps.ts';
import {
  containsUnknown,
  isUnknown,
  own,
  reveal,
  type Value,
  type ValueMap,
  withoutUnknowns,
} from '../../model/values.ts';
import { markSecrets } from '../../secrets/secret-marks.ts';
import type { SecretTexts } from '../../secrets/secret-texts.ts';
import { diffProperties, markForcing, maskBothSides } from '../../state/diff.ts';
import { firstDoubtful, sight } from '../../state/identity.ts';
import { lingeringSecrets, markState, withRealId } from '../../state/secrecy.ts';
import { refreshStep, storableRead } from './refresh.ts';
import { seek } from './seek.ts';

export interface StepTools {
  provider(): Promise<Provider>;
  describe(wanted: WantedTypes): Promise<PackageDescription>;
  /** Records that the call is about to be made, or throws if it may not be. */
  claim(operation: Operation, inputs: ValueMap): Promise<void>;
  report: Report;
  /** The provider's configuration. */
  config: ValueMap;
  /** The secrets that the step and its provider were given. An output that holds one is secret. */
  secrets: SecretTexts;
}

/** The values in a step that can hold such secrets. */
export function givenValues(step: Step): (Value | undefined)[] {
  if (step.kind === 'apply')
    return [step.inputs, step.previousConfig, step.old && lingeringSecrets(step.old, step.inputs)];
  if (step.kind === 'find') return [step.id, step.hints, step.planned];
  if (step.kind === 'seek') return [step.inputs];
  if (step.kind === 'configure') return [step.config, step.previous];
  return step.kind === 'invoke' ? [step.args] : [];
}

/** Messages and diffs hide the old state's secrets too. */
export function secretsToHide(step: Step, given: SecretTexts): SecretTexts {
  if (step.kind === 'invoke' && step.hidden) return given.with(step.hidden);
  return 'old' in step && step.old ? given.with(step.old.inputs, step.old.outputs) : given;
}

function markAnswer(state: ResourceState, step: ApplyStep, { secrets: texts }: StepTools): ResourceState {
  return markState(state, { inputs: step.inputs, texts, named: step.secretOutputs, old: step.old });
}

function storable(state: ResourceState, step: ApplyStep, tools: StepTools): ResourceState {
  const known = containsUnknown(state.outputs) ? { ...state, outputs: withoutUnknowns(state.outputs) } : state;
  return markAnswer(known, step, tools);
}

function planned(
  step: ApplyStep,
  old: ResourceState | undefined,
  plan: ResourcePlan,
  tools: StepTools,
  sets?: Path[],
): Planned {
  const mark = (values: ValueMap, inputs: ValueMap): ValueMap =>
    markSecrets(values, inputs, secretsToHide(step, tools.secrets), step.secretOutputs);
  const { before, after } = plan.view ?? { before: old?.inputs ?? {}, after: plan.inputs };
  const forcing = (step.replaceOnChanges ?? []).map(parsePath);
  const sides =
    plan.action === 'same' ? undefined : ([mark(before, old?.inputs ?? {}), mark(after, step.inputs)] as const);
  const changes = sides ? diffProperties(...sides, plan.replacePaths, { sets }) : [];
  // An attribute that merely turns unknown is not a change that the program made.
  const asked =
    plan.action === 'update' && forcing.length > 0
      ? diffProperties(old?.inputs ?? {}, plan.inputs, [], { sets, asEdits: true })
      : [];
  const forced = asked.map(({ path }) => path).filter((path) => forcing.some((pattern) => pathsOverlap(pattern, path)));
  return {
    status: 'planned',
    action: forced.length > 0 ? 'replace' : plan.action,
    state: markAnswer({ id: old?.id ?? '(not yet known)', inputs: plan.inputs, outputs: plan.outputs }, step, tools),
    partial: plan.partial,
    changes: markForcing(changes, forced, sets),
    values: sides && old && step.preview ? maskBothSides(...sides) : undefined,
    deleteBeforeReplace: plan.deleteBeforeReplace,
  };
}

/** What the resource's new provider sees of it, if that leaves room for its looking elsewhere than the old one. */
async function lookAfterMove(step: ApplyStep, provider: Provider, report: Report): Promise<Sighting | undefined> {
  if (!step.old || !step.providerChange) return undefined;
  const old = withRealId(step.old);
  const live = await provider.refresh({ urn: step.urn, type: step.type, old, report });
  return firstDoubtful(step.providerChange, [{ state: old, sighting: live === old ? 'found' : sight(old, live) }])
    ?.sighting;
}

/** For a call that has failed and returned a state all the same. Any other error is thrown on. */
function partialFailure(error: unknown, { report }: StepTools, mark: (state: ResourceState) => ResourceState): Outcome {
  if (!(error instanceof ProviderError && error.partial)) throw error;
  for (const diagnostic of error.diagnostics) report(diagnostic);
  return { status: 'failed', partial: mark(error.partial) };
}

async function apply(step: ApplyStep, tools: StepTools): Promise<Outcome> {
  const { urn, type, inputs, seed, preview, previousConfig: previous } = step;
  const { report, config } = tools;
  const provider = await tools.provider();
  let old = step.old && withRealId(step.old);
  const moves = previous !== undefined && (await provider.checkConfig({ urn, config, previous, report })).replaces;
  // From where it is moving to, it would look gone. Its delete reads it again, through the provider that made it.
  const unconfirmed = moves ? undefined : await lookAfterMove(step, provider, report);
  if (old && step.reread && !moves && !unconfirmed) {
    const { tainted } = old;
    old = await provider.refresh({ urn, type, old, report });
    if (!old) return { status: 'gone' };
    if (tainted) old = { ...old, tainted };
  }
  const request = {
    urn,
    type,
    inputs,
    old,
    seed,
    preview,
    report,
    ignoreChanges: step.ignoreChanges ?? [],
    timeouts: step.timeouts ?? {},
  };
  const plan = await provider.plan(request);
  const isChange = old && plan.view && plan.action !== 'same';
  const sets = isChange
    ? await provider.setsIn?.({ urn, type, report, values: Object.values(plan.view ?? {}) })
    : undefined;
  const outcome = planned(step, old, plan, tools, sets);
  if (moves) return { ...outcome, action: 'replace', providerChanged: true };
  if (unconfirmed) return { ...outcome, unconfirmed };
  if (outcome.action !== step.allow) return outcome;
  await tools.claim(step.allow, outcome.state.inputs);
  try {
    return { status: 'applied', state: storable(await plan.apply(), step, tools) };
  } catch (error) {
    return partialFailure(error, tools, (made) => storable(made, step, tools));
  }
}

async function remove(step: Extract<Step, { kind: 'delete' }>, tools: StepTools): Promise<Outcome> {
  const provider = await tools.provider();
  const call = { urn: step.urn, type: step.type, report: tools.report, old: withRealId(step.old) };
  const old = step.reread ? await provider.refresh(call) : call.old;
  if (!old) return { status: 'gone' };
  await tools.claim('delete', {});
  try {
    await provider.delete({ ...call, old, timeoutSeconds: step.timeoutSeconds });
    return { status: 'gone' };
  } catch (error) {
    return partialFailure(error, tools, (left) => storableRead(left, step, secretsToHide(step, tools.secrets)));
  }
}

/** How a found resource differs from its plan. Its provider judges, since it knows which differences are only of form. */
async function compare(step: SeekStep, found: ResourceState, tools: StepTools): Promise<PropertyChange[] | undefined> {
  const isPlanned = (key: string): boolean => Object.hasOwn(step.inputs, key);
  // A Pulumi plugin may read outputs alone.
  const read = Object.fromEntries(Object.entries(found.outputs).filter(([key]) => isPlanned(key)));
  const old = Object.keys(found.inputs).length > 0 ? found : { ...found, inputs: read };
  try {
    const outcome = await apply({ ...step, kind: 'apply', old, preview: true }, { ...tools, report: () => undefined });
    if (outcome.status !== 'planned') return undefined;
    // A default that the provider cannot read back, such as `force_destroy`, is no difference.
    const changes = outcome.changes.filter(
      ({ path, before = null, after, forcesReplacement }) =>
        forcesReplacement ||
        (!isUnknown(after) && (before !== null || own(step.inputs, String(path[0])) !== undefined)),
    );
    return outcome.action === 'replace' && changes.length === 0 ? undefined : changes;
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

async function look(step: SeekStep, tools: StepTools): Promise<Outcome> {
  const { state: live, ...clue } = (await seek(step, await tools.provider(), tools.report)) ?? {};
  if (!live) return { status: 'gone', ...clue };
  const state = markState(live, { inputs: step.inputs, texts: tools.secrets, named: step.secretOutputs });
  return { status: 'found', state, ...clue, changes: await compare(step, state, tools) };
}

export async function perform(step: Step, tools: StepTools): Promise<Outcome> {
  const { report, secrets } = tools;
  switch (step.kind) {
    case 'probe':
      return { status: 'answered', outputs: {} };
    case 'session':
      throw new UserError('Only the program function runs programs');
    case 'describe':
      return { status: 'described', description: await tools.describe(step.wanted) };
    case 'configure': {
      const { config, replaces } = await (await tools.provider()).checkConfig({ ...step, report });
      return { status: 'configured', config: markSecrets(config, step.config, secrets), replaces };
    }
    case 'apply':
      return apply(step, tools);
    case 'delete':
      return remove(step, tools);
    case 'refresh':
      return refreshStep(step, await tools.provider(), secretsToHide(step, secrets), report);
    case 'seek':
      return look(step, tools);
    case 'find': {
      const { urn, type, hints, toDeclare } = step;
      const state = await (await tools.provider()).find({
        urn,
        type,
        hints,
        toDeclare,
        id: String(reveal(step.id)),
        report,
      });
      return state
        ? {
            status: 'found',
            state: markState(state, { inputs: step.planned ?? hints, texts: secrets, named: step.secretOutputs }),
          }
        : { status: 'gone' };
    }
    case 'invoke': {
      const outputs = await (await tools.provider()).invoke({ token: step.token, args: step.args, report });
      return { status: 'answered', outputs: markSecrets(outputs, step.args, secrets) };
    }
  }
}
