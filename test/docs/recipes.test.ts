import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { describeWith, toolPath } from '../support/tools.ts';

const page = readFileSync(new URL('../../docs/ci.md', import.meta.url), 'utf8');
const [github, gitlab] = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);

describeWith(['actionlint'], 'the recipe for GitHub Actions', () => {
  const lint = (input) => spawnSync(toolPath('actionlint'), ['-no-color', '-'], { input, encoding: 'utf8' });

  it('passes actionlint, which refuses it with a slip', () => {
    expect(lint(github)).toMatchObject({ status: 0, stdout: '' });
    expect(lint(github.replace('github.event_name', 'github.event_nmae')).status).toBe(1);
  });
});

it('the recipe for GitLab is YAML, with both jobs', () => {
  expect(Object.keys(parse(gitlab))).toEqual(['default', 'preview', 'deploy']);
});
