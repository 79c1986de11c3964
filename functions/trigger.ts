// The trigger function: turns the events and tasks on its queue into runs and notices.

import { connectServices, once, queueHandler } from '../lib/runs/entry-points.ts';
import { handleMessage } from '../lib/triggers/handle.ts';
import type { TriggerServices } from '../lib/triggers/services.ts';

const services = once((): TriggerServices => {
  const { environment, ...rest } = connectServices('trigger');
  return { ...rest, ambient: environment.UPDRAFT_AMBIENT_DIGEST, fetch };
});

export const handler = queueHandler('trigger', ({ body, attributes }) =>
  handleMessage(services(), body, Number(attributes.SentTimestamp)),
);
