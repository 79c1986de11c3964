// The notes, warnings and errors that a user gets about a Node.js project before it is sent.
import { posix } from 'node:path';
import { withoutSlash } from '../../../bundles/paths.ts';
import { type Diagnostic, errorDiagnostic, UserError } from '../../../model/diagnostics.ts';
import { noteOfLeftOut, some } from '../../code/remarks.ts';
import { nodePlatform, platformName } from './native.ts';
import { labelOf } from './packages.ts';
import { sdkClashes } from './plugins.ts';
import { installerOf, type Survey } from './survey.ts';

export function leftOutNote({ root, sources, packages }: Survey): string | undefined {
  const packed = new Set(packages.map(({ folder }) => posix.relative(root, posix.join(folder, 'node_modules'))));
  return noteOfLeftOut(
    sources.gaps.leftOut.filter(({ path }) => !packed.has(withoutSlash(path)) && !path.endsWith('.d.ts')),
  );
}

export function warningsOf(survey: Survey): Diagnostic[] {
  const { sources, packages, program, finder } = survey;
  const warnings = sdkClashes(packages);
  const { dependencies, optionalDependencies } = program.file;
  const missing = dependencies.filter(
    (name) => !optionalDependencies.includes(name) && !finder.locate(program.folder, name),
  );
  if (missing.length > 0) {
    const summary = `package.json names what is not installed: ${some(missing)}`;
    warnings.push({ severity: 'warning', summary, detail: `Run \`${installerOf(program)} install\`.` });
  }
  const strays = [{ name: '', sources }, ...packages].flatMap(
    (each) =>
      each.sources?.strayImports.map(({ file, specifier }) => `${specifier} in ${posix.join(each.name, file)}`) ?? [],
  );
  if (strays.length > 0) {
    warnings.push({
      severity: 'warning',
      summary: `These imports lead out of what is sent, and fail if they are run: ${some(strays)}`,
      detail:
        "Give that code a folder of its own, and import it by a name: as a package of the workspace, as a `file:` dependency, or through the tsconfig's `paths`.",
    });
  }
  const outside = new Set(sources.strayPaths.map(({ file, specifier }) => `${specifier} in ${file}`));
  if (outside.size > 0) {
    warnings.push({
      severity: 'warning',
      summary: `These paths lead out of the project, and the service has nothing there: ${some([...outside])}`,
      detail: 'A program that looks there fails. Copy what it needs into the project.',
    });
  }
  return warnings;
}

export function refuseMisfits({ packages, finder }: Survey, servicePlatform: string): void {
  const platform = nodePlatform(servicePlatform);
  const faults = packages.flatMap((each) => {
    const misfit = finder.misfitOf(each);
    if (!misfit) return [];
    return errorDiagnostic(
      `The native module ${labelOf(each)} ${misfit}, and the service runs on ${platformName(platform)}`,
      `Install the packages on such a machine, in a container, or with \`npm install --os=${platform.os} --cpu=${platform.cpu}\`. ` +
        `If the program never loads it, add a line node_modules/${each.name} to .updraftignore.`,
    );
  });
  if (faults.length > 0) throw new UserError(faults);
}
