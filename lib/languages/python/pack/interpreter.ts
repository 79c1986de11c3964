// Chooses the minor version of Python for a project. A dynamic provider is stored as bytecode, which only one minor
// version can run, so the lock file's version stays until the project asks for another.
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { z } from 'zod';
import { foldersUp } from '../../../bundles/paths.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { LOCK_FILE } from '../../../plugins/lock.ts';
import { errorAt } from '../../../plugins/needs.ts';
import type { PackHost } from '../../roles.ts';
import { readText, readToml } from './files.ts';
import type { PythonProject } from './project.ts';
import { allowsPython } from './specifiers.ts';

/** In the order in which they are chosen for a project that names none. */
const USUAL_MINORS = ['3.13', '3.12', '3.14', '3.11', '3.10', '3.9'];
const OLDEST_MINOR = 9;

const PyprojectSchema = z.object({
  project: z.object({ 'requires-python': z.string().optional() }).optional(),
  tool: z
    .object({ poetry: z.object({ dependencies: z.object({ python: z.string().optional() }).optional() }).optional() })
    .optional(),
});

const isRunnable = (minor: string): boolean => Number(minor.split('.')[1]) >= OLDEST_MINOR;

/** What `.python-version` says. One above the repository is the user's own default, and not the project's. */
function namedMinor({ root, folder, list }: PythonProject): { minor: string; file: string } | undefined {
  const folders = foldersUp(folder);
  const top = folders.find((each) => existsSync(join(each, '.git')));
  const isOwn = (each: string): boolean =>
    each.length >= root.length || each.length >= (top ?? join(list, '..')).length;
  const path = folders
    .filter(isOwn)
    .map((each) => join(each, '.python-version'))
    .find(existsSync);
  if (!path) return undefined;
  const lines = (readText(path) ?? '').split('\n').map((line) => line.replace(/#.*/, '').trim());
  const [index, file] = [lines.findIndex(Boolean), relative(root, path)];
  const text = lines[index] ?? '';
  const minor = /^(?:c?python[@-]?|v|==|~=)?(3\.\d+)(?![\d.]*t\b)(?:$|[^\d])/i.exec(text)?.[1];
  if (minor && isRunnable(minor)) return { minor, file };
  // pyenv also takes `system`, and the name of a virtualenv.
  if (!minor && /^$|^3$|^(?!pypy|graalpy)[a-z][\w-]*$|^[<>]/i.test(text)) return undefined;
  throw errorAt(
    { file, line: index + 1, column: 1, source: text },
    `${file} asks for a Python that the service cannot run`,
    `Name CPython 3.${OLDEST_MINOR} or later, with a line such as \`${USUAL_MINORS[0]}\`.`,
  );
}

/** `locked` is the version in the lock file. */
export function chooseMinor(host: PackHost, project: PythonProject, locked: string | undefined): string {
  const { root, pyproject, virtualenv } = project;
  const settings = pyproject ? readToml(root, pyproject, PyprojectSchema) : {};
  const constraints = [settings.project?.['requires-python'], settings.tool?.poetry?.dependencies?.python];
  const isAllowed = (minor: string): boolean => constraints.every((each = '') => allowsPython(each, minor));
  const asked = `${relative(root, pyproject ?? root)} asks for Python ${constraints.filter(Boolean).join(' and ')}`;
  const named = namedMinor(project);
  if (named && !isAllowed(named.minor))
    throw new UserError(`${named.file} names Python ${named.minor}, but ${asked}`, 'Change one of them.');

  const pinned = locked?.split('.').slice(0, 2).join('.');
  const mentioned = constraints.join(' ').match(/3\.\d+/g) ?? [];
  const minor = [named?.minor, pinned, virtualenv?.minor, ...USUAL_MINORS, ...mentioned].find(
    (each) => each && isRunnable(each) && isAllowed(each),
  );
  if (!minor)
    throw new UserError(`${asked}, and the service runs 3.${OLDEST_MINOR} or later`, 'Allow a newer Python there.');
  if (!pinned || pinned === minor) return minor;

  const caution = `A dynamic provider that ${pinned} has stored cannot be run by ${minor}: deploy each stack that has one before you remove any of its resources.`;
  if (host.lockMode === 'use' || host.lockMode === 'frozen') {
    throw new UserError(
      `${LOCK_FILE} pins Python ${pinned}, but ${named ? `${named.file} names ${minor}` : asked}`,
      `To move to ${minor}, run \`updraft plugin install\`, and commit that file. ${caution}`,
    );
  }
  host.report({ severity: 'warning', summary: `The project moves from Python ${pinned} to ${minor}`, detail: caution });
  return minor;
}
