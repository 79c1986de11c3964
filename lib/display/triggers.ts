// What a trigger does, in words.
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
