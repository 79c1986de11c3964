// Local mode's stand-ins in this process, with the production SDK clients connected to them. No function runs.
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type StandInOptions, startStandIns } from '../../lib/local/aws/stand-ins.ts';
import { createDatabase } from '../../lib/local/storage/database.ts';
import { Records } from '../../lib/local/storage/records.ts';
import { EnvironmentVariablesSchema } from '../../lib/model/topology.ts';
import { connectAws } from '../../lib/store/aws/connect.ts';

export type TestAws = Awaited<ReturnType<typeof startAws>>;

/** To test a handler, put `variables` into process.env before importing it. */
export async function startAws(options: Partial<Pick<StandInOptions, 'pools' | 'runBuild' | 'chaosSeed'>> = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'updraft-aws-'));
  await createDatabase(join(folder, 'sqlite'), []);
  const records = Records.open(join(folder, 'sqlite'));
  const standIns = await startStandIns({
    folder,
    records,
    secret: randomUUID(),
    pools: [],
    runBuild: async () => {},
    ...options,
  });
  const environment = EnvironmentVariablesSchema.parse(standIns.variables);
  return {
    ...standIns,
    aws: connectAws(environment, standIns.connection),
    environment,
    async stop() {
      await standIns.stop();
      records.close();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
