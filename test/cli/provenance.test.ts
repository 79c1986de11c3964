import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { bareUrl, gatherProvenance } from '../../lib/cli/run/provenance.ts';
import { temporaryFolder } from '../support/service.ts';

describe('provenance', () => {
  it.each([
    ['https://token@example.test/a/b.git', 'https://example.test/a/b.git'],
    ['https://ci:p@ss/w#rd@example.test:8443/a?token=x', 'https://example.test:8443/a'],
    ['git@example.test:a/b.git', 'example.test:a/b.git'],
    ['ext::ssh -i key host', undefined],
  ])('strips %s', (url, stripped) => expect(bareUrl(url)).toBe(stripped));

  it.each([
    [
      { GITHUB_ACTIONS: 'true', GITHUB_SERVER_URL: 'https://example.test', GITHUB_REPOSITORY: 'r', GITHUB_RUN_ID: '7' },
      { GITHUB_REF: 'refs/pull/3/merge', GITHUB_REF_NAME: '3/merge', GITHUB_HEAD_REF: 'fix', GITHUB_SHA: 'abc' },
      { system: 'GitHub Actions', url: 'https://example.test/r/actions/runs/7' },
    ],
    [
      {
        GITLAB_CI: 'true',
        CI_PROJECT_URL: 'https://example.test/r',
        CI_JOB_ID: '7',
        CI_JOB_URL: 'https://example.test/7',
      },
      { CI_MERGE_REQUEST_IID: '3', CI_COMMIT_REF_NAME: 'fix', CI_COMMIT_SHA: 'abc' },
      { system: 'GitLab', url: 'https://example.test/7' },
    ],
    [
      { CIRCLECI: 'true', CIRCLE_REPOSITORY_URL: 'https://x@example.test/r', CIRCLE_BUILD_NUM: '7' },
      { CIRCLE_PULL_REQUEST: 'https://example.test/r/pull/3', CIRCLE_BRANCH: 'fix', CIRCLE_SHA1: 'abc' },
      { system: 'CircleCI' },
    ],
  ])('is read from the variables of %j', async (build, change, ci) => {
    expect(await gatherProvenance(temporaryFolder(), { ...build, ...change })).toEqual({
      git: { repository: 'https://example.test/r', branch: 'fix', commit: 'abc' },
      ci: { ...ci, build: '7', pullRequest: '3' },
    });
  });

  it('is read from git, and is left out where there is no commit or no git', async () => {
    const [cwd, env] = [temporaryFolder(), { PATH: process.env.PATH }];
    const git = (line: string) => String(execFileSync('git', line.split(' '), { cwd, env })).trim();
    git('init -q -b trunk');
    expect(await gatherProvenance(cwd, env)).toBeUndefined();
    git('-c user.name=a -c user.email=a@example.test commit -q --allow-empty -m first');
    git('remote add upstream https://ana:hunter2@example.test/r.git');
    writeFileSync(join(cwd, 'new'), '');
    expect(await gatherProvenance(cwd, env)).toEqual({
      git: { repository: 'https://example.test/r.git', branch: 'trunk', commit: git('rev-parse HEAD'), dirty: true },
    });
    git('checkout -q --detach');
    const { git: inCi } = await gatherProvenance(cwd, { ...env, GITLAB_CI: 'true', CI_COMMIT_REF_NAME: 'fix' });
    expect(inCi.branch).toBe('fix');
    expect(await gatherProvenance(cwd, { PATH: cwd })).toBeUndefined();
  });
});
