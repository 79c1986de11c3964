// A component plugin in YAML as a provider. It has no process and no resources of its own: a worker only reads its
// types, and a session evaluates its components.
import { directoryFiles } from '../../bundles/directory.ts';
import { componentsIn } from '../../languages/yaml/components.ts';
import { UserError } from '../../model/diagnostics.ts';
import { providerType } from '../../model/names.ts';
import type { YamlSource } from '../../model/provider.ts';
import type { SchemaEntry } from '../../model/schemas.ts';
import type { PluginProcess } from '../../providers/plugin.ts';

function schemaOf({ directory, folder }: YamlSource, packageName: string): SchemaEntry[] {
  const provider: SchemaEntry = {
    kind: 'provider',
    schema: { token: providerType(packageName), inputs: {}, outputs: {} },
  };
  try {
    const components = componentsIn(directoryFiles(directory), folder, packageName);
    return [provider, ...components.map(({ schema }): SchemaEntry => ({ kind: 'resource', schema }))];
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    // A mistake in the plugin must not stop a destroy. It is reported to whoever loads the program or makes a component.
    return [{ ...provider, native: { schemaless: true } }];
  }
}

export function yamlPlugin(yaml: YamlSource, packageName: string): PluginProcess {
  const refuse = (): Promise<never> =>
    Promise.reject(new UserError(`The plugin ${packageName} is written in YAML, and has only components`));
  const nothing = (): Promise<void> => Promise.resolve();
  return {
    yaml,
    alive: true,
    fetchSchema: async () => schemaOf(yaml, packageName),
    checkConfig: async ({ config }) => ({ config, replaces: false }),
    ...{ configure: nothing, stop: nothing, kill: nothing },
    ...{ plan: refuse, delete: refuse, refresh: refuse, find: refuse, invoke: refuse },
  };
}
