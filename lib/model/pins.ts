// A pin fixes exactly which plugin serves a package. The CLI chooses pins, and the service only checks them.
import { z } from 'zod';
import type { SourceRange } from './diagnostics.ts';
import { isTerraformPackage, NameSchema, Sha256Schema } from './names.ts';
import { isMap, reveal, type ValueMap } from './values.ts';

/** Terraform's spelling, such as `linux_amd64` or `darwin_arm64`. */
export const PlatformSchema = z.string().regex(/^[a-z]+_[a-z0-9]+$/);

export const PinSchema = z.object({
  /** The package as the state names it: `tf-random` for a Terraform provider, `toy` for a Pulumi plugin. */
  package: NameSchema,
  /** `host/namespace/type` for a Terraform provider; for a Pulumi plugin, its name or download URL. */
  source: z.string().max(2000),
  version: z.string().max(200),
  artifact: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('store'), sha256: z.record(PlatformSchema, Sha256Schema) }),
    // A project's own plugin is a folder in the bundle.
    z.object({ kind: z.literal('bundle'), path: z.string() }),
  ]),
});
export type Pin = z.infer<typeof PinSchema>;

/** The package of dynamic providers. Their plugin is part of the project's own Pulumi SDK, so no run has to pin it. */
export const DYNAMIC_PACKAGE = 'pulumi-nodejs';
const DYNAMIC_PIN: Pin = {
  package: DYNAMIC_PACKAGE,
  source: DYNAMIC_PACKAGE,
  version: '',
  artifact: { kind: 'bundle', path: '.' },
};

/** The package of Python's dynamic providers. Its pin is the interpreter, on which a project's Python code runs. */
export const PYTHON_PACKAGE = 'pulumi-python';

export const isDynamicPackage = (packageName: string | undefined): boolean =>
  packageName === DYNAMIC_PACKAGE || packageName === PYTHON_PACKAGE;

/** Whether the plugin is the project's own code, or serves it, and so needs the project's packages. */
export const runsProjectCode = (pin: Pin): boolean => pin.artifact.kind === 'bundle' || isDynamicPackage(pin.package);

export function findPin(pins: Pin[], packageName: string | undefined): Pin | undefined {
  return packageName === DYNAMIC_PACKAGE ? DYNAMIC_PIN : pins.find((pin) => pin.package === packageName);
}

/** One place in a program that asks for a package. All the requirements of one package are merged into one pin. */
export interface PluginRequirement {
  package: string;
  source?: string;
  /** In Terraform's syntax or npm's. Absent means any version. */
  constraint?: string;
  downloadUrl?: string;
  /** For a project's own plugin, its folder relative to the project's root. */
  path?: string;
  /** The SHA-256 of each archive of this release, as `.terraform.lock.hcl` has them for a provider's full source. */
  archives?: { source: string; sha256: string[] };
  range?: SourceRange;
}

/** The inputs of a provider resource in the state. */
export function providerInputs(pin: Pin, config: ValueMap): ValueMap {
  if (isTerraformPackage(pin.package)) return { source: pin.source, version: pin.version, config };
  return isDynamicPackage(pin.package) ? config : { ...config, version: pin.version };
}

export function providerConfigOf(packageName: string, inputs: ValueMap): ValueMap {
  if (isTerraformPackage(packageName)) return isMap(inputs.config) ? inputs.config : {};
  const { version: _version, pluginDownloadURL: _url, __internal: _internal, ...config } = inputs;
  return config;
}

/** A plugin that wrote resources in a stack's state. */
export const StatePluginSchema = z.object({
  package: z.string(),
  source: z.string().optional(),
  version: z.string().optional(),
});
export type StatePlugin = z.infer<typeof StatePluginSchema>;

export function statePluginOf(packageName: string, inputs: ValueMap): StatePlugin {
  // A secret URL is left out, since a StatePlugin is stored and served in clear.
  const source = isTerraformPackage(packageName) ? inputs.source : inputs.pluginDownloadURL;
  const version = reveal(inputs.version ?? null);
  return {
    package: packageName,
    ...(typeof source === 'string' ? { source } : {}),
    ...(typeof version === 'string' ? { version } : {}),
  };
}
