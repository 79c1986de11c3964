// The warnings and errors that a user gets about a Python project before it is sent.
import { basename, relative } from 'node:path';
import { type Diagnostic, UserError } from '../../../model/diagnostics.ts';
import { own } from '../../../model/values.ts';
import { some } from '../../code/remarks.ts';
import type { PackHost } from '../../roles.ts';
import { compareVersions } from './specifiers.ts';
import { SDK, type Survey } from './survey.ts';
import { noWheelError } from './uv.ts';

export function requireSdk({ packages, project: { toolchain, root, list } }: Survey): void {
  if (packages.some(({ name }) => name === SDK)) return;
  const remedy =
    toolchain === 'pip'
      ? `Add \`${SDK}>=3.0.0,<4.0.0\` to it.`
      : `Run \`${toolchain} add ${SDK}\`. If that file is another project's, set \`runtime.options.toolchain\` to pip.`;
  throw new UserError(`${relative(root, list)} does not bring the package ${SDK}`, remedy);
}

export function refuseMisfits({ packages, target }: Survey): void {
  const cause = 'It has compiled code, and a build on this machine may need libraries that the service lacks.';
  const faults = packages.flatMap(({ name, isMachineBound }) =>
    isMachineBound ? noWheelError(name, target, cause).diagnostics : [],
  );
  if (faults.length > 0) throw new UserError(faults);
}

/** Says where the run will differ from what the user has tried in the virtualenv. */
export function warningsOf({ lockMode }: PackHost, { packages, project }: Survey): Diagnostic[] {
  const { virtualenv, toolchain, root, list } = project;
  if (!virtualenv || lockMode === 'frozen') return [];
  const differing = packages.flatMap(({ name, version, editable }) => {
    const installed = own(virtualenv.versions, name);
    return installed && !editable && compareVersions(installed, version) !== 0
      ? `${name} ${version} (not ${installed})`
      : [];
  });
  if (differing.length === 0) return [];
  const command = { pip: `pip install -r ${basename(list)}`, poetry: 'poetry install', uv: 'uv sync' }[toolchain];
  return [
    {
      severity: 'warning',
      summary: `The run uses other versions than ${relative(root, virtualenv.folder)} has: ${some(differing)}`,
      detail: `It goes by ${relative(root, list)}. Run \`${command}\` to have the same on this machine.`,
    },
  ];
}
