// How a project of each runtime names a plugin, for the error about one that a run lacks.
import { isTerraformPackage, localPackageName } from '../model/names.ts';

const SDK_HINTS: Record<string, (name: string, version: string) => string> = {
  nodejs: (name, version) => `install and import its SDK, as in \`npm install @pulumi/${name}@${version}\``,
  python: (name, version) => `require and import its SDK, as in \`pulumi-${name}==${version}\``,
};

/** Completes the sentence "To pin it, ...". */
export function howToPin(runtime: string, packageName: string, version = 'VERSION'): string {
  const name = localPackageName(packageName);
  if (runtime === 'hcl') return `name ${name} in a \`required_providers\` block`;
  if (isTerraformPackage(packageName)) return `name ${name} under \`requiredProviders\` in Pulumi.yaml`;
  const inProjectFile = `add \`${name}: ${name}@${version}\` under \`packages\` in Pulumi.yaml`;
  const sdk = SDK_HINTS[runtime]?.(name, version);
  return sdk ? `${sdk}, or ${inProjectFile}` : inProjectFile;
}
