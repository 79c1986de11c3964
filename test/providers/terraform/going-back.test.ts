// Going back to an older release of a provider, from the CLI.
import { expect, it } from 'vitest';
import { makeRosterStack } from '../../support/roster.ts';
import { useSharedService } from '../../support/shared-service.ts';
import { describeWith } from '../../support/tools.ts';

const user = (name: string) => ({ ada: { type: 'roster_user', properties: { name } } });
const member = { bo: { type: 'roster_member', properties: { list: 'team', name: 'bo' } } };

describeWith(['roster@1.0.0', 'roster@2.0.0', 'roster@2.1.0'], 'an older provider', () => {
  const service = useSharedService();

  it('updates and destroys what a newer one wrote under the same schemas', async () => {
    const stack = await makeRosterStack(service);
    stack.use('2.1.0', user('ada'));
    await stack.up();
    stack.use('2.0.0', user('eve'));
    expect((await stack.up()).applied).toEqual(['update ada']);
    expect((await stack.records('default'))[0].inputs.version).toBe('2.0.0');

    stack.use('2.1.0', user('eve'));
    await stack.up();
    stack.use('2.0.0', user('eve'));
    expect(await stack.ok(['destroy', '--yes'])).toContain('roster 2.0.0');
    expect(stack.world.read()).toEqual({});
  });

  it('is refused before anything changes if a stored schema version is too new for it', async () => {
    const stack = await makeRosterStack(service);
    stack.use('1.0.0', user('ada'));
    await stack.up();
    stack.use('2.0.0', user('eve'));
    expect((await stack.up()).applied).toEqual(['update ada']);
    const before = [await stack.state(), stack.world.read()];

    stack.use('1.0.0', { ...member, ...user('eve') });
    for (const command of ['up', 'destroy', 'refresh']) {
      const { code, errors } = await stack.json(command, '--yes');
      expect([code, errors.map(({ summary }) => summary)]).toEqual([
        1,
        ['roster 1.0.0 is too old for 1 resource in the state'],
      ]);
      expect(errors[0].detail).toMatch(/ada.* has schema version 1, and 1.0.0 reads up to 0.*2\.0\.0/s);
    }
    expect([await stack.state(), stack.world.read()]).toEqual(before);
  });

  it('is refused by the schema version of an identity alone', async () => {
    const stack = await makeRosterStack(service);
    stack.use('1.0.0', user('ada'));
    await stack.up();
    // The user is left in the world and taken out of the state, so that the state holds only the key.
    const key = { laptop: { type: 'roster_key', properties: { user: 'ada', label: 'laptop' } } };
    await stack.ok(['state', 'delete', 'ada', '--yes']);
    stack.use('2.0.0', key);
    await stack.up();
    stack.use('1.0.0', key);
    const { errors } = await stack.json('preview');
    expect(errors[0].detail).toContain('The identity of roster_key "laptop" has schema version 1');
  });
});
