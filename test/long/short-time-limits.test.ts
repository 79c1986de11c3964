// Deployments and steps that outlast a function's time limit. time-limits.test.ts has them at full length.
import { afterAll, beforeAll, expect, it } from 'vitest';
import { callsIn, chain, fixtures, pause, thing } from '../crash/stack.ts';
import { type Service, startService } from '../support/service.ts';
import { makeStack } from '../support/stack.ts';
import { describeWith } from '../support/tools.ts';

describeWith(['time'], 'limits', () => {
  let brief: Service;
  beforeAll(async () => {
    brief = await startService({ args: ['--function-seconds', '5'] });
  });
  afterAll(() => brief.stop());

  it.concurrent('completes a deployment, and a step on the long pool, that outlast functions of 5 s', async (test) => {
    const stack = await fixtures(test).stack(brief, { ...chain(12, pause(1)), slow: pause(8, { pool: 'long' }) });
    const stdout = await stack.ok(['up', '--yes', '--skip-preview', '--json']);
    const creates = [...Array.from({ length: 12 }, (_, link) => `create link${link}`), 'create slow'].sort();
    for (const type of ['apply_start', 'apply_complete']) expect(callsIn(stdout, type).sort()).toEqual(creates);
  });

  it.concurrent('refuses a state that would pass its limit, and frees the lock', async () => {
    const stack = await makeStack(brief);
    const keys = Array.from({ length: 38 }, (_, index) => `k${index}`);
    const properties = { input: { 'fn::readFile': 'large.txt' } };
    stack.write({ 'large.txt': 'x'.repeat(5 * 2 ** 20) });
    stack.program({ resources: { copies: { type: 'terraform_data', forEach: keys, properties } } });
    const { code, errors } = await stack.json('up', '--yes');
    expect([code, errors]).toMatchObject([1, [{ summary: 'The state would pass the limit of 256 MB' }]]);
    expect(await stack.ok(['stack'])).toMatch(/Lock: +free/);
  });

  it.concurrent('stops a provider before the deadline, and taints what it made until `state untaint`', async (test) => {
    const stack = await fixtures(test).stack(brief, { kept: thing(), redone: thing() });
    stack.cloud.delayAnswers(100_000);
    const cut = await stack.run(['up', '--yes']);
    expect(cut).toMatchObject({ code: 1, stderr: expect.stringMatching(/outlasted.*time limit.*pool: long/s) });
    expect((await stack.state()).records.map(({ id }) => id).sort()).toEqual(stack.cloud.names());
    expect((await stack.ok(['stack'])).match(/\(tainted\)/g)).toHaveLength(2);

    stack.cloud.delayAnswers(0);
    await stack.ok(['state', 'untaint', 'kept']);
    // A Pulumi plugin repairs a tainted resource by an update.
    expect(callsIn(await stack.ok(['up', '--yes', '--json']), 'apply_complete')).toEqual(['update redone']);
    expect(await stack.ok(['stack'])).not.toContain('tainted');
  });
});
