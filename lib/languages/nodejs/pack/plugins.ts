// Finds the plugins that a project's packages ask for, and the clashes of versions that the user should know of.
import semver from 'semver';
import type { Diagnostic } from '../../../model/diagnostics.ts';
import { NameSchema } from '../../../model/names.ts';
import type { PluginRequirement } from '../../../model/pins.ts';
import { newestFirst, parseVersion } from '../../../plugins/versions.ts';
import { SDK } from './package-file.ts';
import { labelOf, type Package } from './packages.ts';

interface PluginRequest {
  name: string;
  version: string | undefined;
  server: string | undefined;
  by: Package;
}

function requestOf(by: Package): PluginRequest[] {
  const { pulumi, name: packageName = by.name, version: packageVersion } = by.file;
  // A parameterised package asks for nothing here. If the program uses it, the service refuses it by name.
  if (by.kind === 'own' || !pulumi?.resource || pulumi.parameterization) return [];
  const name = pulumi.name || packageName.replace(/^@[^/]+\//, '');
  const version = parseVersion(pulumi.version ?? '') ?? parseVersion(packageVersion ?? '');
  return NameSchema.safeParse(name).success ? [{ name, version, server: pulumi.server || undefined, by }] : [];
}

const userOf = (each: Package, packages: Package[]): Package | undefined =>
  packages.find(({ needs }) => [...needs.values()].includes(each));

function withUser(each: Package, packages: Package[]): string {
  const user = userOf(each, packages);
  return `${labelOf(each)} (for ${!user || user.kind === 'own' ? 'the project' : user.name})`;
}

/**
 * A run has one version of a plugin: the newest that is asked for within the major version of the nearest package.
 * What the project file says of a plugin comes first.
 */
export function pluginsOf(
  packages: Package[],
  declared: PluginRequirement[],
): { requirements: PluginRequirement[]; warnings: Diagnostic[] } {
  const requests = packages.flatMap(requestOf);
  const requirements: PluginRequirement[] = [];
  const warnings: Diagnostic[] = [];
  for (const name of new Set(requests.map((request) => request.name))) {
    const written = declared.filter((each) => each.package === name);
    if (written.some(({ path }) => path !== undefined)) continue;
    const all = requests.filter((request) => request.name === name);
    const versions = written.some(({ constraint }) => constraint) ? [] : all.flatMap(({ version }) => version ?? []);
    const [chosen] = newestFirst(
      versions.filter((version) => semver.major(version) === semver.major(versions[0] ?? version)),
    );
    const { server } = all.find(({ version }) => version === chosen) ?? all[0] ?? {};
    const downloadUrl = written.some((each) => each.downloadUrl) ? undefined : server;
    requirements.push({ package: name, constraint: chosen, downloadUrl });
    if (new Set(versions.map((version) => semver.major(version))).size < 2) continue;
    // The user can do nothing if one installed package brings both versions, as awsx does with docker.
    const [user, other] = new Set(all.map(({ by }) => userOf(by, packages)));
    if (!other && user?.kind === 'installed') continue;
    warnings.push({
      severity: 'warning',
      summary: `Packages ask for different major versions of the plugin ${name}, and ${chosen} will serve them all`,
      detail: `They are ${all.map(({ by }) => withUser(by, packages)).join(', ')}. To choose, name it under \`packages\` in the project file.`,
    });
  }
  return { requirements, warnings };
}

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
