// The API function: answers the HTTP requests that API Gateway passes on.

import { Logger } from '@aws-lambda-powertools/logger';
import { createApiHandler } from '../lib/api/handler.ts';
import { EnvironmentVariablesSchema } from '../lib/model/topology.ts';
import { connectAws } from '../lib/store/aws/connect.ts';
import { Store } from '../lib/store/store.ts';

const environment = EnvironmentVariablesSchema.parse(process.env);
const store = new Store(connectAws(environment));

export const handler = createApiHandler({ store, environment }, new Logger({ serviceName: 'api' }));
