// A stash lives only in the state. Its output is the first input that it was given, until it is replaced.
import { bigNumbersAsText } from '../../model/checkpoint.ts';
import type { PlanRequest, ResourcePlan } from '../../model/provider.ts';
import { reveal, sameValue } from '../../model/values.ts';

/** A stash lives only in the state. Its output is the first input that it was given, until it is replaced. */
export function planStash({ old, inputs, seed }: PlanRequest): ResourcePlan {
  const input = inputs.input ?? null;
  const isSame = sameValue(bigNumbersAsText(reveal(old?.inputs.input ?? null)), bigNumbersAsText(reveal(input)));
  const outputs = { input, output: old ? (old.outputs.output ?? null) : input };
  return {
    action: !old ? 'create' : isSame ? 'same' : 'update',
    inputs,
    outputs,
    partial: false,
    replacePaths: [],
    deleteBeforeReplace: false,
    apply: async () => ({ id: old?.id ?? seed.slice(0, 32), inputs, outputs }),
  };
}
