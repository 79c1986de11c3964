// Gathers the git and CI details that a stack's history shows for a run. They are optional, so whatever cannot be found
// out is left out.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Provenance } from '../../model/runs.ts';
import { isOn } from '../command-line.ts';

type Env = NodeJS.ProcessEnv;

/** git is given up on after this long, so that a huge work tree does not hold up the run. */
const GIT_PATIENCE_MS = 1_000;
const MAX_LENGTH = 500;

/** The URL without its user, password, query and fragment, any of which may hold a token. */
export function bareUrl(url: string | undefined): string | undefined {
  // A remote whose URL has a space is a command for git to run, and may hold anything.
  if (!url || /\s/.test(url)) return undefined;
  return url.replace(/^([\w+:.-]+:\/\/)?.*@/, '$1').replace(/[?#].*/, '');
}

function fromCi(env: Env): Provenance {
  if (isOn(env.GITHUB_ACTIONS)) {
    const repository =
      env.GITHUB_REPOSITORY && `${env.GITHUB_SERVER_URL ?? 'https://github.com'}/${env.GITHUB_REPOSITORY}`;
    const build = env.GITHUB_RUN_ID;
    const url = repository && build && `${repository}/actions/runs/${build}`;
    const pullRequest = /^refs\/pull\/(\d+)\//.exec(env.GITHUB_REF ?? '')?.[1];
    return {
      git: { repository, branch: env.GITHUB_HEAD_REF || env.GITHUB_REF_NAME, commit: env.GITHUB_SHA },
      ci: { system: 'GitHub Actions', build, url, pullRequest },
    };
  }
  if (isOn(env.GITLAB_CI)) {
    return {
      git: { repository: env.CI_PROJECT_URL, branch: env.CI_COMMIT_REF_NAME, commit: env.CI_COMMIT_SHA },
      ci: { system: 'GitLab', build: env.CI_JOB_ID, url: env.CI_JOB_URL, pullRequest: env.CI_MERGE_REQUEST_IID },
    };
  }
  if (isOn(env.CIRCLECI)) {
    const pullRequest = /\/(\d+)$/.exec(env.CIRCLE_PULL_REQUEST ?? '')?.[1];
    return {
      git: { repository: env.CIRCLE_REPOSITORY_URL, branch: env.CIRCLE_BRANCH, commit: env.CIRCLE_SHA1 },
      ci: { system: 'CircleCI', build: env.CIRCLE_BUILD_NUM, url: env.CIRCLE_BUILD_URL, pullRequest },
    };
  }
  return {};
}

const isInWorkTree = (folder: string): boolean =>
  existsSync(join(folder, '.git')) || (folder !== dirname(folder) && isInWorkTree(dirname(folder)));

async function fromGit(cwd: string, env: Env): Promise<NonNullable<Provenance['git']>> {
  if (!isInWorkTree(cwd)) return {};
  const git = (...args: string[]): Promise<string | undefined> =>
    new Promise((resolve) => {
      execFile('git', args, { cwd, env, timeout: GIT_PATIENCE_MS }, (error, out) => resolve(error ? undefined : out));
    });
  const [head, remotes = '', changes] = await Promise.all([
    git('rev-parse', 'HEAD', '--abbrev-ref', 'HEAD'),
    git('config', '--get-regexp', String.raw`^remote\..*\.url$`),
    git('--no-optional-locks', 'status', '--porcelain', '--', '.'),
  ]);
  const [commit, branch] = head?.split('\n') ?? [];
  return {
    repository: (/^remote\.origin\.url (.*)/m.exec(remotes) ?? / (.*)/.exec(remotes))?.[1],
    branch: branch === 'HEAD' ? undefined : branch,
    commit,
    dirty: changes === undefined ? undefined : changes !== '',
  };
}

const clipped = (text: string | undefined): string | undefined => text?.slice(0, MAX_LENGTH) || undefined;

/**
 * `dirty` covers only the files under `folder`. CI systems often check out a commit without a branch, so their
 * variables fill in what git cannot tell.
 */
export async function gatherProvenance(folder: string, env: Env): Promise<Provenance | undefined> {
  const [tree, { git: told, ci }] = [await fromGit(folder, env), fromCi(env)];
  const git = {
    repository: clipped(bareUrl(tree.repository ?? told?.repository)),
    branch: clipped(tree.branch ?? told?.branch),
    commit: clipped(tree.commit ?? told?.commit),
    dirty: tree.dirty,
  };
  if (!git.commit && !ci) return undefined;
  return {
    git: git.commit ? git : undefined,
    ci: ci && {
      ...ci,
      build: clipped(ci.build),
      url: clipped(bareUrl(ci.url)),
      pullRequest: clipped(ci.pullRequest),
    },
  };
}
