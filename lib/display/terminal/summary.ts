// Renders what a pass or a run came to: its counts, its outputs and the plugins that it used.
import type { RunInfo } from '../../contract/runs.ts';
import type { Counts, Pass } from '../../model/events.ts';
import { localPackageName } from '../../model/names.ts';
import type { ValueMap } from '../../model/values.ts';
import { wordsFor } from '../counts.ts';
import { ACTION_MARKS, type PluginUsed, type Summary } from '../steps.ts';
import { compareText, indent, type Paint, sortedEntries, timestamp } from '../text.ts';
import { labelled, renderEntries, renderKey, renderValue } from '../values.ts';
import { oneLine } from './text.ts';

const ORIGINS = { layer: 'a layer', store: 'the plugin store', bundle: 'the project' } as const;

/** What to say when no resource changes. */
function describeOtherChanges({ outputs = {}, records }: Partial<Summary>): string {
  if (records) return 'only the state changes';
  return Object.values(outputs).some(({ action }) => action !== 'same') ? 'only outputs change' : 'no changes';
}

export function renderCounts(pass: Pass, counts: Counts, paint: Paint, others: Partial<Summary> = {}): string {
  const changes = wordsFor(counts, pass).map(({ count, words, style }) => paint(style, `${count} ${words}`));
  const parts = [
    ...(changes.length > 0 ? changes : [describeOtherChanges(others)]),
    counts.same && `${counts.same} unchanged`,
  ];
  return `${paint('bold', pass === 'plan' ? 'Plan:' : 'Resources:')} ${parts.filter(Boolean).join(', ')}`;
}

export function renderOutputChanges(outputs: Summary['outputs'], paint: Paint): string[] {
  const lines = sortedEntries(outputs).flatMap(([name, { action, value }]) => {
    if (action === 'same') return [];
    const [first, ...rest] = value === undefined ? [renderKey(name)] : labelled(renderKey(name), renderValue(value));
    return [`${paint(ACTION_MARKS[action].style, ACTION_MARKS[action].sign)} ${first}`, ...indent(rest, 2)];
  });
  return lines.length === 0 ? [] : [paint('bold', 'Changes to outputs:'), ...indent(lines, 2)];
}

export function renderOutputs(outputs: ValueMap, paint: Paint): string[] {
  const lines = renderEntries(outputs);
  return lines.length === 0 ? [] : [paint('bold', 'Outputs:'), ...indent(lines, 2)];
}

const pluginName = (plugin: PluginUsed): string => oneLine(`${localPackageName(plugin.package)} ${plugin.version}`);

export const describePlugin = (plugin: PluginUsed): string => `${pluginName(plugin)} from ${ORIGINS[plugin.origin]}`;

export function renderPlugins(plugins: PluginUsed[], paint: Paint): string[] {
  const groups = Object.entries(ORIGINS).flatMap(([origin, place]) => {
    const names = new Set(plugins.filter((plugin) => plugin.origin === origin).map(pluginName));
    return names.size === 0 ? [] : [`${[...names].sort(compareText).join(', ')} from ${place}`];
  });
  return groups.length === 0 ? [] : [`${paint('bold', 'Plugins:')} ${groups.join('; ')}`];
}

export function describeRun({ id, kind, author, createdAtMs }: RunInfo): string {
  return oneLine(`run ${id} (${kind} by ${author}, submitted ${timestamp(createdAtMs)})`);
}

export function describeWait([holder, ...others]: RunInfo[]): string {
  const more = others.length > 0 ? ` and ${others.length} more` : '';
  return holder ? `Waiting for ${describeRun(holder)}${more}` : 'Waiting for the stack';
}
