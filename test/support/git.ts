// A git repository for a test, whatever the machine's own settings.
import { execFileSync } from 'node:child_process';

/** Commits all that the folder holds. The first call makes the repository, with the branch main. */
export function commitAll(cwd: string) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  for (const args of ['-c init.defaultBranch=main init -q', 'add -A', 'commit -q -m change'])
    execFileSync('git', [...author, ...args.split(' ')], { cwd, env });
}
