// Finds the plugins that a project's packages ask for, and the copies of Pulumi's SDK that may clash.
import semver from 'semver';
import type { Diagnostic } from '../../../model/diagnostics.ts';
import type { PluginRequirement } from '../../../model/pins.ts';
import { requirementsOfSdks, type SdkPlugin } from '../../../plugins/sdk-plugins.ts';
import { parseVersion } from '../../../plugins/versions.ts';
import { SDK } from './package-file.ts';
import { labelOf, type Package } from './packages.ts';

function sdkOf(by: Package): SdkPlugin[] {
  const { pulumi, name: packageName = by.name, version: packageVersion } = by.file;
  if (by.kind === 'own' || !pulumi?.resource) return [];
  const name = pulumi.name || packageName.replace(/^@[^/]+\//, '');
  const version = parseVersion(pulumi.version ?? '') ?? packageVersion;
  return [{ name, version, server: pulumi.server, parameterization: pulumi.parameterization, by: labelOf(by) }];
}

const userOf = (each: Package, packages: Package[]): Package | undefined =>
  packages.find(({ needs }) => [...needs.values()].includes(each));

function withUser(each: Package, packages: Package[]): string {
  const user = userOf(each, packages);
  return `${labelOf(each)} (for ${!user || user.kind === 'own' ? 'the project' : user.name})`;
}

/** `packages` are in the order in which they were reached from the project. */
export const pluginsOf = (packages: Package[], declared: PluginRequirement[]): PluginRequirement[] =>
  requirementsOfSdks(packages.flatMap(sdkOf), declared);

export function sdkClashes(packages: Package[]): Diagnostic[] {
  const copies = packages.filter(({ file }) => file.name === SDK);
  const versions = copies.flatMap(({ file }) => parseVersion(file.version ?? '') ?? []);
  if (new Set(versions.map((version) => `${semver.major(version)}.${semver.minor(version)}`)).size < 2) return [];
  const list = copies.map((each) => withUser(each, packages)).join(', ');
  return [
    {
      severity: 'warning',
      summary: `The project has copies of ${SDK} whose versions differ, and may not work together`,
      detail: `They are ${list}. Bring them to one version, with \`npm dedupe\` or \`pnpm dedupe\` for instance.`,
    },
  ];
}
