// What git knows of a repository: its files, and which of them a branch has changed. All paths are absolute.
import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { UserError } from '../../model/diagnostics.ts';

const MAX_OUTPUT_BYTES = 256 * 2 ** 20;

export interface Difference {
  /** The commit at which the branch left the ref. */
  base: string;
  paths: string[];
  added: Set<string>;
  deleted: Set<string>;
}

/** `explain` is given what git said of a failure. */
async function git(cwd: string, args: string[], explain?: (said: string) => UserError): Promise<Buffer> {
  try {
    const options = { cwd, encoding: 'buffer', maxBuffer: MAX_OUTPUT_BYTES } as const;
    return (await promisify(execFile)('git', ['--no-optional-locks', ...args], options)).stdout;
  } catch (error) {
    const { code, stderr = '' } = error as { code?: unknown; stderr?: Buffer };
    if (code === 'ENOENT') throw new UserError('--all and --changed-since need git, which is not on the PATH');
    throw explain?.(String(stderr).trim()) ?? new UserError(`git ${args[0]} failed`, String(stderr).trim());
  }
}

const fieldsOf = (output: Buffer): string[] => String(output).split('\0').filter(Boolean);

export class Repository {
  private constructor(readonly top: string) {}

  static async around(folder: string): Promise<Repository> {
    const explain = (said: string): UserError =>
      new UserError('--all and --changed-since work only in a git repository', said);
    const top = await git(folder, ['rev-parse', '--show-toplevel'], explain);
    return new Repository(realpathSync.native(String(top).replace(/\n$/, '')));
  }

  /** The files of these names that git tracks or does not ignore. A tracked one may have been deleted. */
  async filesNamed(names: readonly string[]): Promise<string[]> {
    const patterns = names.map((name) => `:(glob)**/${name}`);
    return this.#list('--cached', '--others', '--', ...patterns);
  }

  /** Compares the work tree, and not the last commit, because the work tree is what a run is given. */
  async changesSince(ref: string): Promise<Difference> {
    const remedy = `Check its name, and fetch it with its history. On GitHub Actions, give the checkout \`fetch-depth: 0\`. On GitLab, set GIT_DEPTH to 0.`;
    const explain = (): UserError => new UserError(`git finds no commit that HEAD shares with ${ref}`, remedy);
    const base = String(await git(this.top, ['merge-base', '--end-of-options', ref, 'HEAD'], explain)).trim();
    const fields = fieldsOf(await git(this.top, ['diff', '--name-status', '--no-renames', '-z', base, '--']));
    const untracked = await this.#list('--others');
    const found: Difference = { base, paths: [...untracked], added: new Set(untracked), deleted: new Set() };
    for (let at = 0; at < fields.length; at += 2) {
      const [status, path] = [fields[at], join(this.top, fields[at + 1] ?? '')];
      found.paths.push(path);
      if (status === 'A') found.added.add(path);
      if (status === 'D') found.deleted.add(path);
    }
    return found;
  }

  read(commit: string, path: string): Promise<Buffer> {
    return git(this.top, ['cat-file', 'blob', `${commit}:${relative(this.top, path)}`]);
  }

  async #list(...args: string[]): Promise<string[]> {
    const paths = fieldsOf(await git(this.top, ['ls-files', '-z', '--exclude-standard', ...args]));
    return [...new Set(paths)].map((path) => join(this.top, path));
  }
}
