import { uuidFrom } from '../../encoding/hashes.ts';
import { bigNumbersAsText } from '../../model/checkpoint.ts';
import type { PlanRequest, ResourcePlan, ResourceState } from '../../model/provider.ts';
import { reveal, sameValue, UNKNOWN, type ValueMap } from '../../model/values.ts';

export function dataState(id: string, { input = null, triggers_replace = null }: ValueMap): ResourceState {
  const given = Object.entries({ input, triggers_replace }).filter(([, value]) => value !== null);
  return { id, inputs: Object.fromEntries(given), outputs: { id, input, output: input, triggers_replace } };
}

function actionFor(old: ResourceState | undefined, differs: (name: string) => boolean): ResourcePlan['action'] {
  if (!old) return 'create';
  if (old.tainted || differs('triggers_replace')) return 'replace';
  return differs('input') ? 'update' : 'same';
}

export function planData({ old, inputs, seed }: PlanRequest): ResourcePlan {
  const differs = (name: string): boolean =>
    !sameValue(bigNumbersAsText(reveal(old?.outputs[name] ?? null)), bigNumbersAsText(reveal(inputs[name] ?? null)));
  const action = actionFor(old, differs);
  const keepsId = old && action !== 'replace';
  const state = dataState(keepsId ? old.id : uuidFrom(seed), inputs);
  // As in OpenTofu, `output` is unknown until the change has been applied.
  const pending = { output: state.outputs.input === null ? null : UNKNOWN, ...(keepsId ? {} : { id: UNKNOWN }) };
  return {
    action,
    inputs: state.inputs,
    outputs: action === 'same' ? state.outputs : { ...state.outputs, ...pending },
    partial: false,
    replacePaths: old && differs('triggers_replace') ? [['triggers_replace']] : [],
    deleteBeforeReplace: true,
    apply: async () => state,
  };
}
