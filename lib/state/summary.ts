// The few facts about a state that its stack's record keeps, so that a list of stacks reads no checkpoint.
import type { Deployment, Resource } from '../model/checkpoint.ts';
import { deleteHooksOf } from '../model/hooks.ts';
import { isProviderType, packageOf, STACK_REFERENCE_TYPE } from '../model/names.ts';
import { statePluginOf } from '../model/pins.ts';
import type { StateSummary } from '../model/stacks.ts';
import { isManaged } from './records.ts';

/** The stack's record has to stay small. */
const MAX_REFERENCES = 200;
const MAX_NAME_LENGTH = 302;

/** The names of the stacks that a state reads, as the program wrote them. It is undefined if there are too many. */
export function stackReferencesIn(resources: Resource[]): string[] | undefined {
  const names = new Set(
    resources.flatMap(({ type, id = '' }) =>
      type === STACK_REFERENCE_TYPE && id.length <= MAX_NAME_LENGTH ? [id] : [],
    ),
  );
  return names.size <= MAX_REFERENCES ? [...names].sort() : undefined;
}

export function summarize(deployment: Deployment, updatedAtMs: number): StateSummary {
  const providers = deployment.resources.filter((resource) => isProviderType(resource.type));
  const plugins = providers.map((provider) => statePluginOf(packageOf(provider.type), provider.inputs ?? {}));
  const hasDeleteHooks = deployment.resources.some(({ resourceHooks }) => deleteHooksOf(resourceHooks).length > 0);
  return {
    updatedAtMs,
    resourceCount: deployment.resources.filter(isManaged).length,
    inDoubtCount: deployment.pending_operations.filter((operation) => operation.type === 'creating').length,
    ...(deployment.terraform && { fromTerraform: true as const }),
    ...(hasDeleteHooks && { hasDeleteHooks }),
    references: stackReferencesIn(deployment.resources),
    plugins: [...new Map(plugins.map((plugin) => [JSON.stringify(plugin), plugin])).values()],
  };
}
