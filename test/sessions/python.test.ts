// The twin of pulumi.test.ts. The faults of Python programs are in test/long/python.test.ts.
import { expect, it } from 'vitest';
import { PYTHON_TOOLS } from '../support/python.ts';
import { describeWith } from '../support/tools.ts';
import { itAgrees, itIsDestroyed, PYTHON, useTour } from './tour.ts';

describeWith(PYTHON_TOOLS, 'Python programs', () => {
  const tour = useTour(PYTHON, '--skip-preview');

  itAgrees(PYTHON, tour);

  it('that exit half way remove nothing, and are shown their line after what they printed, with no secret', async () => {
    const { project, ours } = tour;
    project.write({
      '__main__.py': `import sys
import pulumi
for line in ["twice", "twice", pulumi.Config().require("password") + "!"]:
    print(line)
sys.exit(0)
import programs.all`,
    });
    const { code, printed, errors, text } = await ours.json('up', '--yes', '--skip-preview');
    expect(code).toBe(1);
    expect(printed).toEqual(['twice', 'twice', '[secret]!']);
    expect(text).toContain('"twice","type":"log","range":{"filename":"__main__.py","start":{"line":4,');
    expect(errors).toMatchObject([
      { summary: expect.stringMatching(/^The program exited/), range: { filename: '__main__.py', start: { line: 5 } } },
    ]);
    expect(text).not.toMatch(/correct-horse|bundle-/);
    expect(ours.cloud.names()).toContain('all-left');
  });

  itIsDestroyed(tour);
});
