// Holds a requirement that names a branch in git to one commit. Such a commit is written as COMMIT+KEY, where the key is
// a hash of the repository and the branch, so that it stops counting when the requirement names another.
import { sha256Of } from '../../../encoding/hashes.ts';
import { withoutLogins } from './credentials.ts';

const GIT = /git\+(\w+:\/\/[^/\s]*\/[^\s#;@]*)(?:@([^\s#;]+))?/;
const COMMIT = /^[0-9a-f]{40}/;

const keyOf = (url: string, branch = ''): string => sha256Of(`${withoutLogins(url)}@${branch}`).slice(0, 8);

export const isCommit = (version: string): boolean => COMMIT.test(version);

/** Reads the commit of an installed package from its `direct_url.json`. */
export function installedCommit(text: string): string | undefined {
  const field = (name: string): string | undefined => new RegExp(`"${name}": *"([^"]*)"`).exec(text)?.[1];
  const commit = field('commit_id');
  return commit && `${commit}+${keyOf(field('url') ?? '', field('requested_revision'))}`;
}

/** Puts in place of the line's branch the first of these commits that was taken from it. */
export function atKnownCommit(line: string, commits: string[]): string {
  return line.replace(GIT, (whole, url: string, branch: string | undefined) => {
    const known = commits.find((each) => each.endsWith(`+${keyOf(url, branch)}`));
    return known ? `git+${url}@${COMMIT.exec(known)?.[0]}` : whole;
  });
}

/** The commit to remember for a line of uv's answer, unless one of the `written` lines names it itself. */
export function chosenCommit(line: string, written: string[]): string | undefined {
  const [, url = '', commit = ''] = GIT.exec(line) ?? [];
  const isSame = (other = ''): boolean => withoutLogins(other) === withoutLogins(url);
  const [, , branch] = written.map((each) => GIT.exec(each)).find((each) => isSame(each?.[1])) ?? [];
  return isCommit(commit) && branch !== commit ? `${commit}+${keyOf(url, branch)}` : undefined;
}
