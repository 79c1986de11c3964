// The rest of the comparison in test/sessions: deployments that are held to a plan.
import { expect, it } from 'vitest';
import { PYTHON, recordsOf, TYPESCRIPT, useTour } from '../sessions/tour.ts';
import { PYTHON_TOOLS } from '../support/python.ts';
import { describeWith } from '../support/tools.ts';

function compare(language, broken) {
  const tour = useTour(language);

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
    tour.project.write(broken);
    const { code, diagnostics } = await tour.theirs.json('refresh', '--yes');
    expect({ code, diagnostics }).toEqual({ code: 0, diagnostics: [] });
  });
}

describeWith(['pulumi'], 'TypeScript programs', () =>
  compare(TYPESCRIPT, { 'index.ts': 'throw new Error("it ran");' }),
);
describeWith(PYTHON_TOOLS, 'Python programs', () => compare(PYTHON, { '__main__.py': 'raise Exception("it ran")' }));
