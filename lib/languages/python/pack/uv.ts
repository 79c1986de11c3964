// Runs the user's own uv, which resolves and installs packages for a platform other than this machine's. No shell is
// involved, and no credential is put on a command line or into an error.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { codeOf } from '../../../disk/folders.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { withoutCredentials } from './credentials.ts';
import type { PythonProject } from './project.ts';
import { describeTarget, fullVersionOf, type Target } from './target.ts';

const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const MAX_SHOWN_CHARACTERS = 2000;
const INSTALL_UV =
  'Install the latest with `pipx install uv` or `brew install uv`, or with `pip install uv` in the virtualenv.';

/** Each captures the name of a package that uv could neither download as a wheel nor build for the target. */
const NO_WHEEL = [
  /Because (?:all versions of )?([\w.-]+)\S* has no (?:usable )?wheels/,
  /(?:Distribution|Package) `([\w.-]+)[^`]*` can't be installed/,
  /Failed to (?:download and )?build `([\w.-]+)/,
];
const NOT_FOUND =
  'updraft reads the settings of pip, Poetry and uv for private indexes, but not a keyring. Give a password in ~/.netrc instead.';

export function noWheelError(name: string, target: Target, cause: string): UserError {
  return new UserError(
    `The package ${name} has no wheel for ${describeTarget(target)}, where the program runs`,
    `${cause}\nChoose a version or a package that has one, or build a manylinux wheel and name that. ` +
      `If the program never imports it, add a line site-packages/${name} to .updraftignore.`,
  );
}

export interface UvCall {
  args: string[];
  cwd: string;
  environment?: Record<string, string>;
  /** Texts that an error must not show. */
  secrets?: string[];
}

export class Uv {
  readonly #project: PythonProject;
  readonly #target: Target;
  readonly #environment: NodeJS.ProcessEnv;
  /** A private folder, for the files that uv is given. */
  readonly scratch: string;

  constructor(project: PythonProject, target: Target, environment: NodeJS.ProcessEnv, scratch: string) {
    this.#project = project;
    this.#target = target;
    const path = [environment.PATH, project.virtualenv && join(project.virtualenv.folder, 'bin')].filter(Boolean);
    // The project's lock file decides which of these modes uv is in.
    const { UV_FROZEN: _frozen, UV_LOCKED: _locked, UV_COMPILE_BYTECODE: _bytecode, ...rest } = environment;
    this.#environment = { ...rest, PATH: path.join(delimiter), GIT_TERMINAL_PROMPT: '0', UV_NO_WRAP: '1' };
    this.scratch = scratch;
  }

  /** Runs `uv pip` for the target. Any Python on this machine serves to build a package, so none is downloaded. */
  pip({ args, ...call }: UvCall): Promise<string> {
    const { virtualenv } = this.#project;
    const python = virtualenv && join(virtualenv.folder, 'bin/python');
    const builder = python && existsSync(python) ? ['--python', python] : [];
    const target = ['--python-version', fullVersionOf(this.#target), '--python-platform', this.#target.triple];
    return this.run({ ...call, args: ['pip', ...args, ...target, ...builder, '--no-python-downloads'] });
  }

  /** Gives what it prints. */
  async run({ args, cwd, environment, secrets = [] }: UvCall): Promise<string> {
    const options = { cwd, env: { ...this.#environment, ...environment }, maxBuffer: MAX_OUTPUT_BYTES };
    try {
      const running = promisify(execFile)('uv', [...args, '--color', 'never', '--no-progress'], options);
      running.child.stdin?.end();
      return (await running).stdout;
    } catch (error) {
      if (codeOf(error) === 'ENOENT')
        throw new UserError(
          "updraft needs uv to install a Python project's packages, and it is not on the PATH",
          INSTALL_UV,
        );
      const { stderr, code, signal } = error as { stderr?: string; code?: string; signal?: string };
      const said = secrets.reduce((text, secret) => text.replaceAll(secret, '****'), stderr ?? '');
      throw this.#explain(
        withoutCredentials(said).replaceAll(`${this.scratch}/`, '') || `It ended with ${signal ?? code}.`,
      );
    }
  }

  #explain(output: string): UserError {
    const said = output
      .slice(Math.max(output.search(/^(error:| *×)/m), 0))
      .replaceAll(fullVersionOf(this.#target), this.#target.minor)
      .trim();
    const shown = said.length > MAX_SHOWN_CHARACTERS ? `${said.slice(0, MAX_SHOWN_CHARACTERS)}...` : said;
    const detail = `uv says: ${shown.replace(/^error: /, '')}`;
    if (/^error: (unexpected argument|invalid value)/.test(said))
      return new UserError('This uv is too old for updraft', `${detail.split('\n')[0]}\n${INSTALL_UV}`);
    if (/lockfile .*needs to be updated/.test(said))
      return new UserError('uv.lock does not match pyproject.toml', 'Run `uv lock`, and commit that file.');
    const name = NO_WHEEL.map((pattern) => pattern.exec(said)?.[1]).find(Boolean);
    const isLocal = /Failed to build `[^`]*file:/.test(said);
    if (name && !isLocal) return noWheelError(name, this.#target, detail);
    const hint = /\b40[13]\b|authentication/i.test(said) ? `\n${NOT_FOUND}` : '';
    return new UserError("Cannot install the project's packages", detail + hint);
  }
}
