// Reads CloudWatch Logs. `updraft logs` loads this as a bundle of its own, because the CLI's bundle holds no AWS SDK.
import { CloudWatchLogsClient, paginateFilterLogEvents } from '@aws-sdk/client-cloudwatch-logs';
import type { LogEvent, ReadLogGroup } from '../lib/cli/commands/logs/show.ts';
import { isNamed } from '../lib/store/aws/clients.ts';
import { requestHandler } from './proxy-handler.ts';

const clients = new Map<string, CloudWatchLogsClient>();

export const readLogGroup: ReadLogGroup = async ({ region, name }, sinceMs) => {
  const client = clients.get(region) ?? new CloudWatchLogsClient({ region, requestHandler, maxAttempts: 6 });
  clients.set(region, client);
  const found: LogEvent[] = [];
  try {
    for await (const { events = [] } of paginateFilterLogEvents(
      { client },
      { logGroupName: name, startTime: sinceMs },
    )) {
      for (const { eventId = '', logStreamName = '', timestamp = 0, message = '' } of events)
        found.push({ id: eventId, stream: logStreamName, atMs: timestamp, message });
    }
  } catch (error) {
    // Lambda creates the log group when the function first runs, so it may not exist yet.
    if (!isNamed(error, 'ResourceNotFoundException')) throw error;
  }
  return found;
};
