// A project that lists its packages in requirements.txt. A version that the list leaves open is the virtualenv's, or
// else the one in updraft.lock.json, and it is written there so that no later run chooses anew.
import { existsSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { plural } from '../../../display/text.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { own } from '../../../model/values.ts';
import { LOCK_FILE, type LockedPackages } from '../../../plugins/lock.ts';
import { some } from '../../code/remarks.ts';
import { lockPath, readLockFile, updateLock } from '../../project/lock-file.ts';
import type { PackHost } from '../../roles.ts';
import { readText } from './files.ts';
import { atKnownCommit, chosenCommit, isCommit } from './git.ts';
import { readPipSettings } from './pip-settings.ts';
import type { PythonProject } from './project.ts';
import { type Requirements, readRequirements } from './requirements.ts';
import { parseRequirement } from './specifiers.ts';
import type { Resolution, Toolchain } from './toolchain.ts';
import type { Uv, UvCall } from './uv.ts';

const FILE_OPTIONS = /^--(index-url|extra-index-url|find-links|no-index|only-binary|no-binary)$/;

/** How uv is told where to look. Lines go into a file, since a URL may hold a password. */
function indexesOf(
  host: PackHost,
  project: PythonProject,
  requirements: Requirements,
): Omit<UvCall, 'cwd'> & { lines: string[] } {
  const settings = readPipSettings(host.environment, project.virtualenv?.folder);
  const all = [...settings.options, ...requirements.options];
  const main = all.findLast(([name]) => name === '--index-url');
  const options = all.filter((each) => each[0] !== '--index-url' || each === main);
  const lines = options.flatMap(([name, value]) => {
    if (name !== '--find-links' || value.includes('://'))
      return FILE_OPTIONS.test(name) ? `${name} ${value}`.trim() : [];
    // pip passes over a folder of wheels that is not there.
    const folder = resolve(dirname(project.list), value);
    return existsSync(folder) ? `${name} ${pathToFileURL(folder)}` : [];
  });
  const args = options.flatMap(([name, value]) => {
    if (name === '--trusted-host') return ['--allow-insecure-host', value];
    return name === '--pre' ? ['--prerelease', 'allow'] : [];
  });
  return { lines: [...new Set(lines)], args, environment: settings.environment, secrets: requirements.secrets };
}

/** The file or folder on this machine that a line of uv's answer names, if it names one. */
function localPathOf(line: string, cwd: string): string | undefined {
  const place = line.replace(/^-e |^[\w.-]+ @ /, '').replace(/ ; .*/, '');
  if (place.startsWith('file:/')) return fileURLToPath(place);
  const path = resolve(cwd, place.replace(/^file:/, ''));
  return !/^[\w.-]+===?|:\/\//.test(place) && existsSync(path) ? path : undefined;
}

export class Pip implements Toolchain {
  readonly #host: PackHost;
  readonly #project: PythonProject;
  /** Pulumi needs a requirements.txt for pip, but people also run `pip install .` by hand. */
  readonly #pyproject: string | undefined;
  readonly #requirements: Requirements;
  readonly #indexes: ReturnType<typeof indexesOf>;

  constructor(host: PackHost, project: PythonProject) {
    this.#host = host;
    this.#project = project;
    const { root, list, plugins } = project;
    this.#pyproject = list.endsWith('.toml') ? list : undefined;
    const files = [this.#pyproject ? [] : list, plugins.map((each) => join(each, 'requirements.txt'))].flat();
    this.#requirements = readRequirements(root, files, host.environment);
    this.#indexes = indexesOf(host, project, this.#requirements);
  }

  async inputs(): Promise<unknown> {
    const mode = this.#host.lockMode === 'upgrade' ? Math.random() : this.#host.lockMode;
    const pyproject = this.#pyproject && readText(this.#pyproject);
    const { packages, constraints } = this.#requirements;
    const { lines, args } = this.#indexes;
    return [packages, constraints, lines, args, pyproject, await this.#locked(), this.#project.virtualenv, mode];
  }

  async resolve(uv: Uv): Promise<Resolution> {
    const locked = await this.#locked();
    const cwd = dirname(this.#project.list);
    const { lines: indexes, ...call } = this.#indexes;
    const chosen = await this.#choose(uv, locked);
    await this.#lock(locked, chosen);

    const hashes = new Map(
      [...this.#requirements.constraints, ...this.#requirements.packages].flatMap((line) => {
        const own = line.match(/--hash[= ]\S+/g);
        return own ? [[parseRequirement(line)?.name, own]] : [];
      }),
    );
    const localPaths = indexes.flatMap((line) =>
      line.startsWith('--find-links file:') ? fileURLToPath(line.slice(line.indexOf('file:'))) : [],
    );
    const lines = chosen.flatMap((line) => {
      const name = parseRequirement(line)?.name;
      if (name && this.#project.omitted.includes(name)) return [];
      const path = localPathOf(line, cwd);
      if (path) localPaths.push(path);
      if (path && statSync(path).isDirectory()) return `-e ${pathToFileURL(path)}`;
      return [line, ...(hashes.get(name) ?? [])].join(' ');
    });
    const batch = { ...call, cwd, file: 'requirements.txt' as const, text: [...indexes, ...lines].join('\n') };
    const importRoots = this.#pyproject ? [cwd, join(cwd, 'src')] : [];
    return { batches: [batch], localPaths, development: [], importRoots };
  }

  async #locked(): Promise<LockedPackages> {
    return (await readLockFile(lockPath(this.#project.root))).pythonPackages;
  }

  /** Gives a line for each package. uv keeps the versions that it finds in its output file, wherever they fit. */
  async #choose(uv: Uv, locked: LockedPackages): Promise<string[]> {
    const { lockMode } = this.#host;
    const { list, virtualenv } = this.#project;
    const preferred = {
      ...(lockMode !== 'upgrade' && locked),
      ...(lockMode !== 'frozen' && { ...virtualenv?.versions, ...virtualenv?.commits }),
    };
    const write = (name: string, lines: string[]): string => {
      writeFileSync(join(uv.scratch, name), lines.map((line) => `${line}\n`).join(''));
      return join(uv.scratch, name);
    };
    const { lines, args, ...call } = this.#indexes;
    const versions = Object.entries(preferred).filter(([, version]) => !isCommit(version));
    const output = write(
      'chosen.txt',
      versions.map(([name, version]) => `${name}==${version}`),
    );
    const packages = this.#requirements.packages.map((line) => atKnownCommit(line, Object.values(preferred)));
    const inputs = [write('requirements.txt', [...lines, ...packages]), this.#pyproject ?? []].flat();
    const files = ['--constraint', write('constraints.txt', this.#requirements.constraints), '--output-file', output];
    const plain = ['--no-header', '--no-annotate', '--no-generate-hashes', '--no-universal'];
    await uv.pip({ ...call, cwd: dirname(list), args: ['compile', ...inputs, ...files, ...plain, ...args] });
    return (readText(output) ?? '').split('\n').filter((line) => /^(?!#|--)\S/.test(line));
  }

  /** Writes down the versions that the requirements do not fix themselves. */
  async #lock(locked: LockedPackages, chosen: string[]): Promise<void> {
    const { lockMode, note } = this.#host;
    const written = [...this.#requirements.packages, ...this.#requirements.constraints];
    const fixed = new Set(
      written.map(parseRequirement).flatMap((each) => (each && /^===?[^,*]+$/.test(each.constraint) ? each.name : [])),
    );
    const open: LockedPackages = {};
    for (const line of chosen) {
      const name = parseRequirement(line)?.name;
      const version = /^[\w.-]+===?(\S+)/.exec(line)?.[1] ?? chosenCommit(line, written);
      if (name && version && !fixed.has(name)) open[name] = version;
    }
    const moved = Object.entries(open).filter(([name, version]) => own(locked, name) !== version);
    const list = some(
      moved.map(([name, version]) => `${name} ${version}${own(locked, name) ? ` (was ${locked[name]})` : ''}`),
    );
    if (lockMode === 'frozen') {
      if (moved.length === 0) return;
      throw new UserError(
        `${LOCK_FILE} is frozen, and lacks versions that ${basename(this.#project.list)} now needs: ${list}`,
        'Run `updraft plugin install`, and commit that file.',
      );
    }
    // Another platform may need packages that this one does not.
    const others = lockMode === 'use' ? Object.entries(locked).filter(([name]) => !fixed.has(name)) : [];
    await updateLock(
      lockPath(this.#project.root),
      locked,
      { ...Object.fromEntries(others), ...open },
      'pythonPackages',
    );
    const isFirst = Object.keys(locked).length === 0;
    if (moved.length > 0)
      note(
        `Pinned ${isFirst ? `the versions of ${plural(moved.length, 'package')}` : list} in ${LOCK_FILE}. Commit that file.`,
      );
  }
}
