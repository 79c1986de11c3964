// The two steps that can change a resource: `apply`, which plans and then perhaps creates or updates, and `delete`.
// Each makes its claim just before the one call that changes anything.
//
// A worker never replaces a resource. It returns a plan that says `replace`, and the engine then sends the create and
// the delete as steps of their own, in the order that it chooses.

import { type Path, parsePath, pathsOverlap } from '../../model/paths.ts';
import {
  type Provider,
  ProviderError,
  type Report,
  type ResourcePlan,
  type ResourceState,
} from '../../model/provider.ts';
import type { ApplyStep, Outcome, Planned, Sighting, Step } from '../../model/steps.ts';
import { containsUnknown, type ValueMap, withoutUnknowns } from '../../model/values.ts';
import { markSecrets } from '../../secrets/secret-marks.ts';
import { diffProperties, markForcing, maskBothSides } from '../../state/diff.ts';
import { firstDoubtful, sight } from '../../state/identity.ts';
import { markState, withRealId } from '../../state/secrecy.ts';
import { storableRead } from './refresh.ts';
import { type StepTools, secretsToHide } from './tools.ts';

/**
 * Plans a resource. If the plan needs exactly the operation that `step.allow` permits, the step claims that operation
 * and performs it. In every other case it returns the plan, and the engine decides what comes next.
 */
export async function applyStep(step: ApplyStep, tools: StepTools): Promise<Outcome> {
  const { urn, type, inputs, transient, native, providerMeta, seed, preview, previousConfig: previous } = step;
  const { report, config } = tools;
  const provider = await tools.provider();
  let old = step.old && withRealId(step.old);
  const providerForcesReplacement =
    previous !== undefined && (await provider.checkConfig({ urn, config, previous, report })).replaces;
  // A provider that forces a replacement points somewhere else, such as another region, so a read through it would find
  // nothing. Both reads are left out: the delete reads the old resource again, through the provider that made it.
  const unconfirmed = providerForcesReplacement ? undefined : await doubtAboutProvider(step, provider, report);
  if (old && step.reread && !providerForcesReplacement && !unconfirmed) {
    const { tainted } = old;
    const live = await provider.refresh({ urn, type, old, report, providerMeta });
    if (!live) return { status: 'gone' };
    old = live.asRead ?? live;
    if (tainted) old = { ...old, tainted };
  }
  const request = {
    urn,
    type,
    inputs,
    transient,
    native,
    providerMeta,
    old,
    seed,
    preview,
    report,
    isRecorded: step.isRecorded,
    ignoreChanges: step.ignoreChanges ?? [],
    timeouts: step.timeouts ?? {},
  };
  const plan = await provider.plan(request);
  const view = old && plan.action !== 'same' ? plan.view : undefined;
  const sets = view && (await provider.setsIn?.({ urn, type, report, values: Object.values(view) }));
  const outcome = plannedOutcome(step, old, plan, tools, sets);
  if (providerForcesReplacement) return { ...outcome, action: 'replace', providerChanged: true };
  if (unconfirmed) return { ...outcome, unconfirmed };
  if (outcome.action !== step.allow) return outcome;
  await tools.claim(step.allow, outcome.state.inputs);
  try {
    return { status: 'applied', state: storableState(await plan.apply(), step, tools) };
  } catch (error) {
    return partialFailure(error, tools, (made) => storableState(made, step, tools));
  }
}

/** Deletes a resource. With `step.reread` it looks first, since an earlier try may have deleted it already. */
export async function deleteStep(step: Extract<Step, { kind: 'delete' }>, tools: StepTools): Promise<Outcome> {
  const provider = await tools.provider();
  const call = {
    urn: step.urn,
    type: step.type,
    report: tools.report,
    providerMeta: step.providerMeta,
    old: withRealId(step.old),
  };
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

/**
 * A resource that has moved to another provider is read through that provider, which may be looking at another account.
 * Returns what the read saw if that leaves a doubt, and undefined if the resource has not moved or was found.
 */
async function doubtAboutProvider(step: ApplyStep, provider: Provider, report: Report): Promise<Sighting | undefined> {
  if (!step.old || !step.providerChange) return undefined;
  const old = withRealId(step.old);
  const live = await provider.refresh({ urn: step.urn, type: step.type, old, report });
  // A provider that cannot read returns the very state that it was given, which proves nothing.
  const sighting = live === old ? 'found' : sight(old, live);
  return firstDoubtful(step.providerChange, [{ state: old, sighting }])?.sighting;
}

/**
 * The changed inputs that turn an update into a replacement, because the resource's `replaceOnChanges` names them.
 *
 * That is one of four causes of a replacement. The provider's own plan may say `replace`, as it does for a tainted
 * Terraform resource. The provider's configuration may have changed in a way that it says replaces its resources, which
 * `applyStep` asks. And the engine replaces for reasons that need no provider, such as `--replace`.
 */
function pathsForcingReplacement(
  step: ApplyStep,
  old: ResourceState | undefined,
  plan: ResourcePlan,
  sets: Path[] | undefined,
): Path[] {
  const patterns = (step.replaceOnChanges ?? []).map(parsePath);
  if (plan.action !== 'update' || patterns.length === 0) return [];
  // Only the inputs are compared. A computed attribute that turns unknown in the plan is no change by the program.
  const edits = diffProperties(old?.inputs ?? {}, plan.inputs, [], { sets, asEdits: true });
  return edits.map(({ path }) => path).filter((path) => patterns.some((pattern) => pathsOverlap(pattern, path)));
}

/** Turns a provider's plan into an outcome with a masked diff. `sets` are the lists whose order means nothing. */
function plannedOutcome(
  step: ApplyStep,
  old: ResourceState | undefined,
  plan: ResourcePlan,
  tools: StepTools,
  sets: Path[] | undefined,
): Planned {
  const mark = (values: ValueMap, inputs: ValueMap): ValueMap =>
    markSecrets(values, inputs, secretsToHide(step, tools.secrets), step.secretOutputs);
  const { before, after } = plan.view ?? { before: old?.inputs ?? {}, after: plan.inputs };
  const sides =
    plan.action === 'same' ? undefined : ([mark(before, old?.inputs ?? {}), mark(after, step.inputs)] as const);
  const changes = sides ? diffProperties(...sides, plan.replacePaths, { sets }) : [];
  const forcing = pathsForcingReplacement(step, old, plan, sets);
  const expected = { id: old?.id ?? '(not yet known)', inputs: plan.inputs, outputs: plan.outputs };
  return {
    status: 'planned',
    action: forcing.length > 0 ? 'replace' : plan.action,
    state: withSecretsMarked(expected, step, tools),
    partial: plan.partial,
    changes: markForcing(changes, forcing, sets),
    values: sides && old && !step.allow ? maskBothSides(...sides) : undefined,
    deleteBeforeReplace: plan.deleteBeforeReplace,
  };
}

function withSecretsMarked(state: ResourceState, step: ApplyStep, { secrets: texts }: StepTools): ResourceState {
  return markState(state, { inputs: step.inputs, texts, named: step.secretOutputs, old: step.old });
}

/** A checkpoint cannot hold unknown values, and a provider may leave some in what it returns. */
function storableState(state: ResourceState, step: ApplyStep, tools: StepTools): ResourceState {
  const known = containsUnknown(state.outputs) ? { ...state, outputs: withoutUnknowns(state.outputs) } : state;
  return withSecretsMarked(known, step, tools);
}

/**
 * A call can fail and still return a state, as when a resource was made but never became ready. That state must be
 * recorded, so it goes into the outcome. Any other error is rethrown.
 */
function partialFailure(error: unknown, { report }: StepTools, mark: (state: ResourceState) => ResourceState): Outcome {
  if (!(error instanceof ProviderError && error.partial)) throw error;
  for (const diagnostic of error.diagnostics) report(diagnostic);
  return { status: 'failed', partial: mark(error.partial) };
}
