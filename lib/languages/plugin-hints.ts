// How a project of each runtime names a plugin, for the error about one that a run lacks.
import { isTerraformPackage, localPackageName } from '../model/names.ts';

const SDK_HINTS: Record<string, (name: string) => string> = {
  nodejs: (name) => `install its SDK, as in \`npm install @pulumi/${name}\`, and import that`,
  python: (name) => `add its SDK, such as pulumi-${name}, to the project's requirements`,
};

export function howToPin(runtime: string, packageName: string): string {
  const name = localPackageName(packageName);
  if (runtime === 'hcl') return `Name ${name} in a \`required_providers\` block.`;
  if (isTerraformPackage(packageName))
    return `Name ${name} and its version under \`requiredProviders\` in Pulumi.yaml.`;
  const inProjectFile = `add \`${name}: ${name}@VERSION\` under \`packages\` in Pulumi.yaml`;
  const sdk = SDK_HINTS[runtime]?.(name);
  return `To use ${name} in the program itself, ${sdk ? `${sdk}, or ` : ''}${inProjectFile}.`;
}
