// Parses the argument by which `plugin install` and `plugin rm` name a plugin: `[resource] NAME [VERSION]`.
import { UserError } from '../../../model/diagnostics.ts';
import { type Constraint, parseConstraint } from '../../../plugins/versions.ts';

export interface PluginWords {
  /**
   * True if the argument began with `resource`. That is `pulumi`'s word for a provider plugin, and here it means a
   * Pulumi plugin and not a Terraform provider.
   */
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
