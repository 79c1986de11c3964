import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { describeWith } from '../support/tools.ts';
import { TOUR } from '../support/typescript.ts';
import { recordsOf, useTour } from './tour.ts';

const PROGRAMS = readdirSync(join(TOUR, 'programs')).map((file) => file.replace('.ts', ''));

/** The resources and stack outputs of one program. */
function partOf(records, program: string) {
  const all = Object.values(records);
  const resources = all.filter(({ urn }) => urn.split('::').at(-1).startsWith(`${program}-`));
  return {
    resources: Object.fromEntries(resources.map((each) => [each.urn, each])),
    outputs: all.find(({ type }) => type === 'pulumi:pulumi:Stack').outputs[program],
  };
}

describeWith(['pulumi'], 'TypeScript programs', () => {
  const tour = useTour('--skip-preview');
  let project;
  let pulumi;
  let ours;
  let theirs;
  let first;
  let deployed;

  beforeAll(async () => {
    ({ project, pulumi, ours, theirs, first } = tour);
    deployed = { ours: await recordsOf(ours), theirs: await recordsOf(theirs) };
  });

  it.each(PROGRAMS)('%s gives the same resources, dependencies and outputs under both engines', (program) => {
    const part = partOf(deployed.ours, program);
    expect(Object.keys(part.resources).length).toBeGreaterThan(0);
    expect(part).toEqual(partOf(deployed.theirs, program));
  });

  it('agree on all the rest, and give no warning', () => {
    expect(deployed.ours).toEqual(deployed.theirs);
    expect(first.diagnostics).toEqual([]);
    expect(first.text).toContain('writing toy://north/dynamic-subject');
    expect(first.text).not.toMatch(/correct-horse|inner-secret|sesame|shared-key/);
  });

  it('preview as no change under the engine that did not deploy them', async () => {
    const [preview] = await Promise.all([
      theirs.json('preview', '--expect-no-changes'),
      pulumi(ours, 'preview', '--expect-no-changes', '--diff'),
    ]);
    expect(preview.planned).toEqual([]);
    expect(preview.code, preview.text).toBe(0);
  });

  it('that throw are shown their source line, after what they printed, with no secret', async () => {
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

  it('are destroyed without being run', async () => {
    await theirs.ok('destroy', '--yes', '--skip-preview');
    expect(theirs.cloud.names().filter((name) => name !== 'options-carried')).toEqual(['outside']);
    expect(readFileSync(join(theirs.cloud.path, 'dynamic.log'), 'utf8')).toMatch(/^create (.*)\ndelete \1\n$/);
  });
});
