// The rest of the comparison in test/sessions/pulumi.test.ts: deployments that are held to a plan.
import { expect, it } from 'vitest';
import { recordsOf, useTour } from '../sessions/tour.ts';
import { describeWith } from '../support/tools.ts';

describeWith(['pulumi'], 'TypeScript programs', () => {
  const tour = useTour();

  it('follow aliases, update, replace and remove alike', async () => {
    const { ours, theirs, pulumi } = tour;
    const before = ours.cloud.changes().length;
    for (const stack of [ours, theirs]) await stack.ok('config', 'set', 'moved', 'true');
    await Promise.all([ours.ok('up', '--yes'), pulumi(theirs, 'up', '--yes', '--skip-preview')]);
    const changes = (stack) => stack.cloud.changes().slice(before).sort();
    expect(changes(ours)).toEqual(changes(theirs));
    expect(changes(ours)).toEqual([
      'create options-replaced',
      'delete options-removed',
      'delete options-replaced',
      'update options-carried',
    ]);
    expect(await recordsOf(ours)).toEqual(await recordsOf(theirs));
  });

  it('are refreshed without being run', async () => {
    tour.project.write({ 'index.ts': 'throw new Error("the program ran");' });
    const { code, diagnostics } = await tour.theirs.json('refresh', '--yes');
    expect({ code, diagnostics }).toEqual({ code: 0, diagnostics: [] });
  });
});
