// A pin fixes exactly which plugin serves a package. The CLI chooses pins, and the service only checks them.
import { z } from 'zod';
import type { SourceRange } from './diagnostics.ts';
import { BUILTIN_PACKAGE, isTerraformPackage, NameSchema, Sha256Schema } from './names.ts';
import { isMap, reveal, type Value, type ValueMap } from './values.ts';

/** Terraform's spelling, such as `linux_amd64` or `darwin_arm64`. */
export const PlatformSchema = z.string().regex(/^[a-z]+_[a-z0-9]+$/);

const VersionSchema = z.string().max(200);

/** The plugin behind a parameterised package, and the value in base64 that turns it into that package. */
const BasePluginSchema = z.object({ name: NameSchema, version: VersionSchema, parameter: z.string() });

/** What a resource, a call or a provider's record says of its plugin. With no version, it takes the main pin. */
export const PluginChoiceSchema = z.object({
  version: VersionSchema.optional(),
  downloadUrl: z.string().max(2000).optional(),
  base: BasePluginSchema.optional(),
});
export type PluginChoice = z.infer<typeof PluginChoiceSchema>;

/** A run may have several pins of one Pulumi package. The first is its main pin. */
export const PinSchema = z.object({
  /** The package as the state names it: `tf-random` for a Terraform provider, `toy` for a Pulumi plugin. */
  package: NameSchema,
  /** `host/namespace/type` for a Terraform provider; for a Pulumi plugin, its name or download URL. */
  source: z.string().max(2000),
  version: VersionSchema,
  /**
   * Each version of the package has a pin and a default provider of its own. A pin without this serves its package
   * whatever version is asked for, as a Terraform provider's does, and as every pin of release 0.1.0 did.
   */
  versioned: z.literal(true).optional(),
  /** For a parameterised package. The source and the artifact are then those of this plugin. */
  base: BasePluginSchema.optional(),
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

/** Whether a program can choose among versions of the package. */
export const hasVersions = (packageName: string): boolean =>
  !isTerraformPackage(packageName) && !isDynamicPackage(packageName) && packageName !== BUILTIN_PACKAGE;

/** The plugin that a pin runs. */
export const pluginOfPin = ({ package: name, version, base }: Pin): { name: string; version: string } =>
  base ?? { name, version };

/** A package's main pin. */
export function findPin(pins: Pin[], packageName: string | undefined): Pin | undefined {
  return packageName === DYNAMIC_PACKAGE ? DYNAMIC_PIN : pins.find((pin) => pin.package === packageName);
}

/** One place in a program that asks for a package. All the constraints on a package decide its main pin together. */
export interface PluginRequirement {
  package: string;
  source?: string;
  /** In Terraform's syntax or npm's. Absent means any version. */
  constraint?: string;
  /** The version of a Pulumi plugin that only some resources ask for. It is pinned beside the main one if they differ. */
  version?: string;
  /** The program may never use this `version`, so a run goes on without it if it cannot be had. */
  optional?: true;
  /** The package that this plugin becomes when it is given the value, which is in base64. It needs a `version`. */
  parameterization?: { name: string; version: string; value: string };
  /** What to tell the user if the plugin cannot be found. */
  hint?: string;
  downloadUrl?: string;
  /** For a project's own plugin, its folder relative to the project's root. */
  path?: string;
  /** The SHA-256 of each archive of this release, as `.terraform.lock.hcl` has them for a provider's full source. */
  archives?: { source: string; sha256: string[] };
  range?: SourceRange;
}

/** The inputs of a provider resource in the state. For a Pulumi plugin they are laid out as Pulumi's engine reads them. */
export function providerInputs(pin: Pin, config: ValueMap): ValueMap {
  const { package: name, source, version, base } = pin;
  if (isTerraformPackage(name)) return { source, version, config };
  if (isDynamicPackage(name)) return config;
  const url = pin.versioned && downloadUrlOf(pin);
  const internal = {
    ...(url && { pluginDownloadURL: url }),
    ...(base && { name: base.name, version: base.version, parameterization: base.parameter }),
  };
  // Without `__internal`, Pulumi takes a setting called `name` for the name of the plugin.
  const needsInternal = url || base || (pin.versioned && 'name' in config);
  return { ...config, version, ...(needsInternal && { __internal: internal }) };
}

export const downloadUrlOf = (pin: Pin): string | undefined => (pin.source.includes('://') ? pin.source : undefined);

/** What the inputs of a Pulumi plugin's provider say of that plugin. A secret URL is left out. */
export function pluginChoiceOf(inputs: ValueMap = {}): PluginChoice {
  const text = (value: Value = null): string | undefined => (typeof value === 'string' ? value : undefined);
  const internal = (isMap(inputs.__internal) ? inputs.__internal : {}) as ValueMap;
  const [name, version, parameter] = [internal.name, internal.version, internal.parameterization].map(text);
  return {
    version: text(reveal(inputs.version ?? null)),
    downloadUrl: text(internal.pluginDownloadURL ?? inputs.pluginDownloadURL),
    base: name && version && parameter !== undefined ? { name, version, parameter } : undefined,
  };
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

/** For a parameterised package, this is the plugin behind it. A StatePlugin is stored and served in clear. */
export function statePluginOf(packageName: string, inputs: ValueMap): StatePlugin {
  const { base, downloadUrl, ...choice } = pluginChoiceOf(inputs);
  // Pulumi also builds plugins from git, and such a URL says nothing of where a build can be had.
  const url = downloadUrl && /^(https?|github|gitlab):/.test(downloadUrl) ? downloadUrl : undefined;
  const source = isTerraformPackage(packageName) ? inputs.source : url;
  const { version } = base ?? choice;
  return {
    package: base?.name ?? packageName,
    ...(typeof source === 'string' ? { source } : {}),
    ...(version === undefined ? {} : { version }),
  };
}
