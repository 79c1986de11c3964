// The long pool's worker, as a plain process. A CodeBuild job runs it for one tenant.

import { parseArgs } from 'node:util';
import type { Assignment } from '../lib/model/assignments.ts';
import { runJob } from '../lib/pools/job.ts';
import { surroundings } from '../lib/runs/entry-points.ts';
import { workloadRunner } from '../lib/sessions/runner.ts';
import { connectWorker } from '../lib/store/aws/connect.ts';
import { Mailbox } from '../lib/store/jobs.ts';
import { poolOptions, runAndExit } from '../lib/worker/entry-points.ts';
import { Tenant } from '../lib/worker/tenant.ts';

await runAndExit(async () => {
  const { values } = parseArgs({ options: { 'idle-seconds': { type: 'string' } } });
  const { environment, ...rest } = surroundings('worker');
  const build = process.env.CODEBUILD_BUILD_ID ?? '';
  const mailbox = new Mailbox(connectWorker(environment), environment.UPDRAFT_JOB_ROLE_ID, build);
  const tenant = new Tenant(environment);
  const options = poolOptions(rest.observer, values['idle-seconds']);
  const connect = (newest: () => Assignment) => {
    const { sessionHost, ...connected } = tenant.connect(newest);
    return { ...connected, runWorkload: workloadRunner(sessionHost) };
  };
  await runJob({ ...rest, mailbox, connect }, options);
  await tenant.close();
});
