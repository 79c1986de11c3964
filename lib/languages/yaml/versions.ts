// Which version of its plugin a resource or an invoke is checked against, and asks the engine for.
import { isProviderType } from '../../model/names.ts';
import type { PluginChoice } from '../../model/pins.ts';
import type { TypeSchema } from '../../model/schemas.ts';
import type { Expression } from './declarations.ts';
import type { Evaluation } from './evaluation.ts';
import { schemaOf, type TypeName } from './tokens.ts';

export const choiceOf = ({ version }: TypeName): { plugin?: PluginChoice } => (version ? { plugin: { version } } : {});

/** An explicit provider decides the version, so its schema counts, as far as the provider can be told from the text. */
export function schemaFor(
  { context, problems }: Evaluation,
  name: TypeName,
  option: Expression | undefined,
): TypeSchema {
  const { names, defaultProviders } = context.template;
  const named = option?.kind === 'reference' ? names.get(option.root) : undefined;
  const provider = option ? named : defaultProviders.get(name.package);
  const isUsed = provider?.kind === 'resource' && provider.type.package === name.package && !isProviderType(name.token);
  const version = (isUsed && provider.type.version) || name.version;
  if (isUsed && name.version && name.version !== version) {
    const summary = `It asks for ${name.package} ${name.version}, and its provider ${provider.name} for ${version}`;
    problems.error(
      name.at,
      summary,
      'A provider decides the version of what it serves. Remove this one, or name another provider.',
    );
  }
  return schemaOf({ ...name, version }, context.packages, problems);
}
