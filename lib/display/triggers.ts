// What a trigger does, in words.
import type { TriggerInfo, TriggerList } from '../contract/triggers.ts';
import type { TriggerSpec } from '../model/triggers.ts';
import { timestamp } from './text.ts';

function occasionOf(spec: TriggerSpec): string {
  switch (spec.on) {
    case 'upstream':
      return 'on a change upstream';
    case 'event':
      return `on an event${spec.bus ? ` of the bus ${spec.bus}` : ''}`;
    case 'schedule':
      return `on the schedule ${spec.cron} (${spec.timeZone})`;
    case 'ttl':
      return `at ${timestamp(spec.atMs)}${spec.remove ? ', then remove the stack' : ''}`;
    case 'webhook':
      return 'on a webhook';
  }
}

export const describeTrigger = (spec: TriggerSpec): string =>
  `${spec.action}${spec.approval ? ' with approval' : ''} ${occasionOf(spec)}`;

/** What a trigger listens to and what it sets. Each has a text for every line, and none if it does not apply. */
export function settingsOf(
  { spec, url }: TriggerInfo,
  { upstreams }: TriggerList,
): Record<'reads' | 'url' | 'pattern' | 'sets', string[]> {
  return {
    reads: (spec.on === 'upstream' ? upstreams : []).map(
      ({ stack, outputs, changed }) =>
        `${stack}: ${outputs ? outputs.join(', ') || 'no output' : 'every output'}${changed ? ' (changed)' : ''}`,
    ),
    url: url === undefined ? [] : [url],
    pattern: 'pattern' in spec && spec.pattern !== undefined ? [JSON.stringify(spec.pattern)] : [],
    sets: Object.entries(('set' in spec && spec.set) || {}).map(([key, field]) => `${key} from ${field}`),
  };
}
