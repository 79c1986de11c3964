// `updraft worker`: serves a pool of the user's own, as a plain process.

import { parseArgs } from 'node:util';
import { UserError } from '../lib/model/diagnostics.ts';
import { SERVICE_POOLS, schemaRoot } from '../lib/model/topology.ts';
import { servePool } from '../lib/pools/private-pool.ts';
import { namesOf } from '../lib/rights/policies.ts';
import { surroundings } from '../lib/runs/entry-points.ts';
import { connectAws } from '../lib/store/aws/connect.ts';
import { StsRoles } from '../lib/store/aws/roles.ts';
import { Store } from '../lib/store/store.ts';
import { poolOptions, runAndExit } from '../lib/worker/entry-points.ts';
import { TenantHosts } from '../lib/worker/tenant-hosts.ts';

await runAndExit(async () => {
  const { values } = parseArgs({ options: { pool: { type: 'string' }, 'idle-seconds': { type: 'string' } } });
  const { environment, ...rest } = surroundings('worker');
  const pool = values.pool ?? '';
  if (!environment.UPDRAFT_POOLS.includes(pool)) {
    throw new UserError(
      `There is no pool named ${JSON.stringify(pool)}`,
      `This service has: ${environment.UPDRAFT_POOLS.join(', ')}.`,
    );
  }
  if (SERVICE_POOLS.includes(pool))
    throw new UserError(`The service runs the pool ${pool} itself`, 'Name a pool of your own.');
  const options = poolOptions(rest.observer, values['idle-seconds']);
  const aws = connectAws(environment, {}, false);
  const store = new Store(aws);
  const hosts = new TenantHosts((tenant) => ({
    schemas: { root: schemaRoot(pool, tenant), blobs: () => store.artifacts },
    platform: environment.UPDRAFT_PLATFORM,
    environment: process.env,
  }));
  rest.observer.log('info', `serving the pool ${pool}`, { runId: '' });
  const services = { ...rest, aws, store, roles: new StsRoles(), names: namesOf(environment) };
  await servePool({ ...services, withHosts: (tenant, work) => hosts.lend(tenant, work) }, { ...options, pool });
  await hosts.close();
});
