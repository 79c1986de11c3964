// Turns what a project's installed SDKs say of their plugins into requirements. It serves every language that has SDKs.
import { z } from 'zod';
import { NameSchema } from '../model/names.ts';
import type { PluginRequirement } from '../model/pins.ts';
import { isSameMajor, newestFirst, parseVersion } from './versions.ts';

const ParameterizationSchema = z.object({ name: NameSchema, version: z.string(), value: z.base64().default('') });

/** The field `pulumi` of a package.json, or a pulumi-plugin.json, with the name and the version filled in. */
export interface SdkPlugin {
  name: string;
  version: string | undefined;
  server: string | undefined;
  parameterization?: unknown;
  /** The SDK as messages name it, such as `@pulumi/aws 7.0.0`. */
  by: string;
}

/**
 * Every version is pinned. The main one, which serves a resource that names none, is the newest within the major version
 * of the first SDK, so give the project's own dependencies first. What the project file declares overrules that choice.
 */
export function requirementsOfSdks(sdks: SdkPlugin[], declared: PluginRequirement[]): PluginRequirement[] {
  const names = new Set(sdks.flatMap(({ name }) => NameSchema.safeParse(name).data ?? []));
  return [...names].flatMap((name) => {
    const written = declared.filter((each) => each.package === name);
    const isOwn = written.some(({ path }) => path !== undefined);
    const all = sdks.flatMap((sdk) => (sdk.name === name ? requirementOf(sdk, written) : []));
    const parameterised = all.filter(({ parameterization }) => parameterization);
    if (isOwn) return parameterised.map(({ parameterization }) => ({ package: name, parameterization }));
    const versions = written.some(({ constraint }) => constraint) ? [] : all.flatMap(({ version }) => version ?? []);
    const [constraint] = newestFirst(versions.filter((version) => isSameMajor(version, versions[0] ?? version)));
    const { downloadUrl, hint } = all.find(({ version }) => version === constraint) ?? all[0] ?? {};
    const others = all.filter((each) => each.parameterization || (each.version && each.version !== constraint));
    return [{ package: name, constraint, downloadUrl, hint }, ...others];
  });
}

function requirementOf(sdk: SdkPlugin, written: PluginRequirement[]): PluginRequirement {
  const parameterization = ParameterizationSchema.safeParse(sdk.parameterization).data;
  return {
    package: sdk.name,
    version: parseVersion(sdk.version ?? ''),
    ...(parameterization ? { parameterization } : { optional: true }),
    downloadUrl: written.find((each) => each.downloadUrl)?.downloadUrl ?? (sdk.server || undefined),
    hint: `The package ${sdk.by} asks for it.`,
  };
}
