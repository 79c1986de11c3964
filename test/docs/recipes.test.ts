import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { describeWith, toolPath } from '../support/tools.ts';

const page = readFileSync(new URL('../../docs/deploy/ci.md', import.meta.url), 'utf8');
const [github, gitlab, review] = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);

describeWith(['actionlint'], 'the recipes for GitHub Actions', () => {
  const lint = (input) => spawnSync(toolPath('actionlint'), ['-no-color', '-'], { input, encoding: 'utf8' });

  it('pass actionlint, which refuses one with a slip', () => {
    for (const recipe of [github, review]) expect(lint(recipe)).toMatchObject({ status: 0, stdout: '' });
    expect(lint(github.replace('github.event_name', 'github.event_nmae')).status).toBe(1);
  });
});

it('the recipe for GitLab is YAML, with both jobs', () => {
  expect(Object.keys(parse(gitlab))).toEqual(['default', 'preview', 'deploy']);
});
