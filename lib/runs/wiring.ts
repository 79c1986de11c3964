// Builds a function's services from its environment.
import { Logger } from '@aws-lambda-powertools/logger';
import { z } from 'zod';
import { UserError } from '../model/diagnostics.ts';
import { EnvironmentVariablesSchema, paceOf, type ServiceEnvironment } from '../model/topology.ts';
import { connectAws } from '../store/aws/connect.ts';
import { Store } from '../store/store.ts';
import { systemClock } from './clock.ts';
import type { Observer, Services } from './services.ts';

export function cloudWatchObserver(serviceName: string): Observer {
  const logger = new Logger({ serviceName });
  return {
    log: (level, message, fields) => logger[level](message, fields),
    // CloudWatch's embedded metric format: a log line that it turns into metrics.
    count: (metrics) => {
      const Metrics = Object.keys(metrics).map((Name) => ({ Name, Unit: 'Count' }));
      const _aws = { Timestamp: Date.now(), CloudWatchMetrics: [{ Namespace: 'Updraft', Dimensions: [[]], Metrics }] };
      process.stdout.write(`${JSON.stringify({ _aws, ...metrics })}\n`);
    },
  };
}

export function connectServices(serviceName: string): Services & { environment: ServiceEnvironment } {
  const parsed = EnvironmentVariablesSchema.safeParse(process.env);
  if (!parsed.success)
    throw new UserError(`The ${serviceName} lacks settings in its environment`, z.prettifyError(parsed.error));
  const environment = parsed.data;
  return {
    environment,
    store: new Store(connectAws(environment)),
    clock: systemClock,
    pace: paceOf(environment),
    observer: cloudWatchObserver(serviceName),
  };
}

/** Makes a thing on first use and keeps it while the function stays warm. */
export function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}
