import { expect, it } from 'vitest';
import { describeWith } from '../support/tools.ts';
import { itAgrees, itIsDestroyed, TYPESCRIPT, useTour } from './tour.ts';

describeWith(['pulumi'], 'TypeScript programs', () => {
  const tour = useTour(TYPESCRIPT, '--skip-preview');

  itAgrees(TYPESCRIPT, tour);

  it('that throw are shown their source line, after what they printed, with no secret', async () => {
    const { project, ours } = tour;
    project.write({
      'index.ts': `import * as pulumi from '@pulumi/pulumi';
type Unused = string;
const password = new pulumi.Config().require('password');
const thing = new pulumi.CustomResource('toy:index:Thing', 'pem', { value: pulumi.secret('first line\\nsecond line'), apiKey: undefined });
pulumi.all([thing.apiKey, thing.value]).apply(([apiKey, value]: string[]) => {
  for (const line of ['twice', 'twice', value]) console.log(line);
  console.error({ password, apiKey });
  throw new Error(\`no good: \${password}\`);
});`,
    });
    const { code, printed, errors, text } = await ours.json('up', '--yes', '--skip-preview');
    expect(code).toBe(1);
    expect(printed.filter((line) => line === 'twice')).toHaveLength(2);
    expect(text).toContain('"twice","type":"log","range":{"filename":"index.ts","start":{"line":6,');
    expect(errors).toMatchObject([
      { summary: 'Error: no good: [secret]', range: { filename: 'index.ts', start: { line: 8 } } },
    ]);
    expect(text).toContain("apiKey: '[secret]'");
    expect(text).not.toMatch(/correct-horse|(first|second) line|key-[0-9a-f]{24}|bundle-/);
    expect(ours.cloud.names()).toContain('apply-first');
  });

  itIsDestroyed(tour);
});
