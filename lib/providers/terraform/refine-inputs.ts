// Refines the generated inputs of an imported resource by trial plans. `updraft import` prints these inputs as YAML,
// and once pasted into a program they should plan as no change.
import { formatPath, type Path } from '../../model/paths.ts';
import { ProviderError, type ResourceCall, type ResourceState } from '../../model/provider.ts';
import { isUnknown, own, reveal, sameValue, type ValueMap } from '../../model/values.ts';
import { Exchange } from './exchange.ts';
import { hasContent } from './generate-inputs.ts';
import { planResource } from './plan.ts';
import type { Found } from './read.ts';
import { isEmpty } from './types.ts';

/**
 * Returns the attributes that a plan of `old.inputs` would change, or undefined if the provider refuses to plan them.
 */
async function changedBy(exchange: Exchange, call: ResourceCall, old: ResourceState): Promise<string[] | undefined> {
  try {
    const request = { ...call, inputs: old.inputs, old, ignoreChanges: [], seed: '', preview: true, timeouts: {} };
    const { action, view, replacePaths } = await planResource(exchange, request);
    if (action === 'same' || !view) return [];
    if (action === 'replace') return [...new Set(replacePaths.map(([name]) => String(name)))];
    return Object.keys({ ...view.before, ...view.after }).filter((name) => {
      const [before = null, after = null] = [own(view.before, name), own(view.after, name)];
      return !isUnknown(after) && !sameValue(before, after) && !(isEmpty(before) && isEmpty(after));
    });
  } catch (error) {
    if (error instanceof ProviderError) return undefined;
    throw error;
  }
}

const without = (inputs: ValueMap, name: string): ValueMap =>
  Object.fromEntries(Object.entries(inputs).filter(([key]) => key !== name));

/**
 * Drops each input that causes a diff when set and none when unset. Then tells the user what was left out, and what
 * they must complete by hand.
 */
export async function refineInputs(exchange: Exchange, call: ResourceCall, found: Found): Promise<ResourceState> {
  // The object that was read may hold secrets, which no message may quote.
  exchange.subject.values.push(found.state.outputs);
  // The plans below are trials, so their warnings are of no interest.
  const trial = new Exchange(exchange.instance, { ...exchange.subject, report: () => undefined });
  let { state } = found;
  let changed = await changedBy(trial, call, state);
  const leftOut = [...found.leftOut];
  for (const name of changed?.filter((each) => Object.hasOwn(state.inputs, each)) ?? []) {
    const next = { ...state, inputs: without(state.inputs, name) };
    const left = await changedBy(trial, call, next);
    if (!left || left.includes(name)) continue;
    if (hasContent(reveal(state.inputs[name] ?? null))) leftOut.push([name]);
    [state, changed] = [next, left];
  }

  const names = (paths: Path[]): string => paths.map(formatPath).join(', ');
  const warn = (summary: string, detail: string): void => call.report({ severity: 'warning', summary, detail });
  if (leftOut.length > 0) {
    call.report({
      severity: 'info',
      summary: `The YAML leaves out ${names(leftOut)}`,
      detail:
        'The provider has deprecated these, or does not take them as it read them. Check that a replacement could do without them.',
    });
  }
  if (found.missing.length > 0)
    warn(`The provider cannot read ${names(found.missing)}, which it requires`, 'Add each to the YAML by hand.');
  for (const { summary, detail } of exchange.errorsOf(found.objections))
    warn(`The YAML has to be completed by hand: ${summary}`, detail ?? '');
  if (changed?.length) {
    warn(
      `The next preview will show a change to ${changed.join(', ')}`,
      'The provider cannot read these, or fills in a default. Write the values that you want, or list them under `ignoreChanges`.',
    );
  } else if (!changed && found.missing.length + found.objections.length === 0) {
    warn(
      'The provider refuses to plan the resource as it read it',
      'The next preview says what to change in the YAML.',
    );
  }
  return state;
}
