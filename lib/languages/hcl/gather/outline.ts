// The `configuration` of `show --json`, from which tools learn a provider's region and how resources refer to each other.
// A constant may be a secret, so no other is given, except to the service's policies.

import { formatKey } from '../../../model/addresses.ts';
import type { PlanBase } from '../../../model/plan-base.ts';
import { containsUnknown, mask, secret, UNKNOWN } from '../../../model/values.ts';
import type { Resource } from '../config/declarations.ts';
import type { EarlyScope } from '../modules/early-scope.ts';
import { isLocalSource, literalText } from '../modules/walk.ts';
import type { Body, Expression, Reference } from '../syntax/ast.ts';
import { SILENT } from '../syntax/bodies.ts';
import { referencesIn } from '../syntax/walk.ts';
import { toValue } from '../values/plain.ts';

/** A reference, and then each shorter one that still names something. */
function spellingsOf({ name, steps }: Reference): string[] {
  const parts = steps.map((step) => {
    if (step.kind === 'attribute') return `.${step.name}`;
    return step.key.kind === 'number' ? `[${step.key.text}]` : formatKey(String(step.key.value));
  });
  const least = name === 'data' || name === 'ephemeral' ? 2 : 1;
  return parts.flatMap((_, cut) =>
    parts.length - cut >= least ? name + parts.slice(0, parts.length - cut).join('') : [],
  );
}

/** With `scope`, a constant is given too. As in OpenTofu, the result of a function is none. */
function outlineOfExpression(expression: Expression, scope?: EarlyScope): object {
  const references = referencesIn(expression).flatMap(spellingsOf);
  if (references.length > 0) return { references };
  const value = scope && expression.kind !== 'call' ? toValue(scope.attempt(expression)) : UNKNOWN;
  return containsUnknown(value) ? {} : { constant_value: value };
}

const outlineOfArguments = (attributes: ReturnType<Body['attributes']>, scope?: EarlyScope): Record<string, object> =>
  Object.fromEntries([...attributes].map(([name, { value }]) => [name, outlineOfExpression(value, scope)]));

function outlineOfMeta({ repetition, dependsOn }: Pick<Resource, 'repetition' | 'dependsOn'>): object {
  return {
    ...(repetition && { [`${repetition.kind}_expression`]: outlineOfExpression(repetition.value) }),
    depends_on: dependsOn.length > 0 ? dependsOn.map((each) => spellingsOf(each)[0]) : undefined,
  };
}

const nameOf = ({ localName, alias }: { localName: string; alias: string | undefined }): string =>
  alias === undefined ? localName : `${localName}.${alias}`;

class Outliner {
  readonly providers = new Map<string, object>();
  readonly #withConstants: boolean;

  constructor(withConstants: boolean) {
    this.#withConstants = withConstants;
  }

  /** `inherited` gives the key in `providers` of a configuration that the module's caller passes to it. */
  module(scope: EarlyScope, address: string, inherited: (name: string) => string): object {
    const { module, children } = scope.tree;
    const constants = this.#withConstants ? scope : undefined;
    const keyOf = (name: string): string =>
      module.providers.has(name) && address !== '' ? `${address}:${name}` : inherited(name);
    for (const [name, block] of module.providers) {
      const attributes = block.body.attributes(SILENT);
      const written = attributes.get('region')?.value;
      const { data, marks } = written ? scope.attempt(written) : { data: undefined, marks: 0 };
      this.providers.set(keyOf(name), {
        name: block.localName,
        full_name: module.requiredProviders.get(block.localName)?.source,
        alias: block.alias,
        module_address: address || undefined,
        expressions: {
          ...outlineOfArguments(attributes),
          ...(typeof data === 'string' && marks === 0 && { region: { constant_value: data } }),
        },
      });
    }
    for (const [name, { source }] of module.requiredProviders)
      if (!this.providers.has(keyOf(name))) this.providers.set(keyOf(name), { name, full_name: source });
    const calls = [...module.calls].map(([name, call]) => {
      const [child, source] = [children.get(name), literalText(call.source)];
      const passed = new Map(call.providers?.map(({ inChild, inParent }) => [nameOf(inChild), nameOf(inParent)]));
      const inner = `${address && `${address}.`}module.${name}`;
      const outline = {
        // Any other source may hold a password.
        source: source && (isLocalSource(source) || /^[\w./-]+$/.test(source)) ? source : undefined,
        expressions: outlineOfArguments(call.arguments, constants),
        ...outlineOfMeta(call),
        module: child && this.module(scope.enter(call, child), inner, (each) => keyOf(passed.get(each) ?? each)),
      };
      return [name, outline];
    });
    const resources = [...module.resources].map(([name, resource]) => ({
      ...{ address: name, mode: resource.mode, type: resource.type, name: resource.name },
      provider_config_key: keyOf(nameOf(resource.provider)),
      expressions: outlineOfArguments(resource.body.attributes(SILENT), constants),
      ...(constants &&
        resource.provisioners.length > 0 && { provisioners: resource.provisioners.map(({ type }) => ({ type })) }),
      ...outlineOfMeta(resource),
    }));
    const outputs = [...module.outputs].map(([name, { value }]) => [name, { expression: outlineOfExpression(value) }]);
    return { outputs: Object.fromEntries(outputs), resources, module_calls: Object.fromEntries(calls) };
  }
}

export function outlineOf(root: EarlyScope, withConstants = false): object {
  const outliner = new Outliner(withConstants);
  const module = outliner.module(root, '', (name) => name);
  return { provider_config: Object.fromEntries(outliner.providers), root_module: module };
}

export function outlineForPolicies(root: EarlyScope): Pick<PlanBase, 'configuration' | 'variables'> {
  const variables = [...root.tree.module.variables].map(([name, { sensitive, ephemeral }]) => [
    name,
    sensitive || ephemeral ? secret(null) : mask(toValue(root.variable(name))),
  ]);
  return { configuration: outlineOf(root, true), variables: Object.fromEntries(variables) };
}
