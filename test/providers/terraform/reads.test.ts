// The read before a plan, with real providers and from the CLI.
import { expect, it } from 'vitest';
import { useSharedService } from '../../support/shared-service.ts';
import { makeStack } from '../../support/stack.ts';
import { describeWith } from '../../support/tools.ts';

describeWith(['time', 'local', 'random', 'tls'], 'the read before a plan', () => {
  const service = useSharedService();

  it('rotates a time_rotating that is due, unless it is turned off', async () => {
    const stack = await makeStack(service);
    const due = { type: 'time_rotating', properties: { rotation_rfc3339: '2020-01-01T00:00:00Z' } };
    await stack.up({ resources: { due, later: { type: 'time_rotating', properties: { rotation_days: 30 } } } });
    for (const flag of ['--no-refresh', '--refresh=false'])
      expect((await stack.json('preview', flag)).planned).toEqual([]);
    expect(await stack.ok(['preview', '--save-plan', 'plan.json'])).toMatch(
      /Drift:.*"due".*Planned changes:.*"due": create/s,
    );
    expect((await stack.json('up', '--plan', 'plan.json')).applied).toEqual(['create due']);
  });

  it("writes no checkpoint for an unchanged stack, although a worker's new copy of the project lacks its file", async () => {
    const stack = await makeStack(service);
    await stack.up({
      resources: {
        pet: { type: 'random_pet' },
        password: { type: 'random_password', properties: { length: 12 } },
        key: { type: 'tls_private_key', properties: { algorithm: 'ED25519' } },
        note: { type: 'local_file', properties: { filename: 'out/note', content: '${pet.id}' } },
      },
    });
    const before = await stack.state();
    stack.write({ 'README.md': 'Another bundle.' });
    await stack.up(undefined, '--expect-no-changes');
    expect(await stack.state()).toEqual(before);
  });
});
