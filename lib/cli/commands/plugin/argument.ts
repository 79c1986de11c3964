// A plugin as the command line names it: `[resource] NAME [VERSION]`.
import { UserError } from '../../../model/diagnostics.ts';
import { type Constraint, parseConstraint } from '../../../plugins/versions.ts';

export interface PluginWords {
  /** `resource` is the pulumi CLI's word for a provider plugin, and here says that it is one of Pulumi's. */
  pulumi: boolean;
  name: string | undefined;
  constraint: Constraint | undefined;
}

export function parseWords(words: string[]): PluginWords {
  const pulumi = words[0] === 'resource';
  const [name, version, extra] = pulumi ? words.slice(1) : words;
  const constraint = version === undefined ? undefined : parseConstraint(version);
  if (extra !== undefined || (version !== undefined && !constraint)) {
    throw new UserError(
      `${JSON.stringify(words.join(' '))} does not name a plugin and its version`,
      'Write it like `hashicorp/random 3.7.2`, `random "~> 3.7"` or, for a Pulumi plugin, `resource aws 6.0.0`.',
    );
  }
  return { pulumi, name, constraint };
}
