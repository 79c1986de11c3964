// Looks for what a create that was cut off may have made. It changes nothing.

import { type Diagnostic, UserError } from '../../model/diagnostics.ts';
import { displayType } from '../../model/names.ts';
import type { Provider, Report, ResourceState, Sought } from '../../model/provider.ts';
import type { SeekStep } from '../../model/steps.ts';
import { own, reveal, sameValue, type ValueMap } from '../../model/values.ts';
import { snakeCase } from '../../state/provider-changes.ts';

/** The inputs that name the resource itself: `name`, a bucket's `bucket`, a function's `function_name`. */
export function namesOf(type: string, inputs: ValueMap): [property: string, name: string][] {
  const noun = `_${snakeCase(displayType(type).replace(/.*:/, '')).replace(/_v\d+$/, '')}`;
  return Object.entries(inputs).flatMap(([property, value]): [string, string][] => {
    const [key, name] = [snakeCase(property), reveal(value)];
    const isName = /^(name|identifier)$/.test(key) || noun.endsWith(`_${key.replace(/_(name|id|identifier)$/, '')}`);
    // A policy's `policy` is a document.
    return isName && typeof name === 'string' && /^[^\s{]+$/.test(name) ? [[property, name]] : [];
  });
}

/** A name such as `7` can be the id of something else. */
function bears({ inputs, outputs }: ResourceState, property: string, name: string): boolean {
  return sameValue(reveal(own(outputs, property) ?? own(inputs, property) ?? name), name);
}

/** Undefined if there is nothing to look by. It throws if the provider refused every way of looking. */
export async function seek(step: SeekStep, provider: Provider, report: Report): Promise<Sought | undefined> {
  const { urn, type, inputs } = step;
  const call = { urn, type, report };
  const ways = [
    async () => provider.seek?.({ ...call, inputs }),
    ...namesOf(type, inputs).map(([property, id]) => async (): Promise<Sought | undefined> => {
      const state = await provider.find({ ...call, id, hints: {} });
      return !state || bears(state, property, id) ? { by: 'name', property, state } : undefined;
    }),
  ];
  let missing: Sought | undefined;
  let refusal: Diagnostic[] | undefined;
  for (const way of ways) {
    try {
      const sought = await way();
      if (sought && (sought.state || sought.by !== 'name')) return sought;
      missing ??= sought;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      refusal ??= error.diagnostics;
    }
  }
  if (refusal) throw new UserError(refusal);
  return missing;
}
