// Turns a registration, as Pulumi's SDKs send it, into a goal.
import { z } from 'zod';
import { unsupported } from '../languages/sdk.ts';
import { UserError } from '../model/diagnostics.ts';
import { type Goal, GoalSchema } from '../model/goal.ts';
import { HOOK_POINTS, type ResourceHooks } from '../model/hooks.ts';
import {
  isProviderType,
  isTerraformPackage,
  makeUrn,
  packageOf,
  parseUrn,
  providerUrnOf,
  rootUrn,
  type StackName,
  type Urn,
} from '../model/names.ts';
import {
  aliasUnder,
  GUARD_OPTIONS,
  inheritOptions,
  OPTION_NAMES,
  type OptionName,
  type ResourceOptions,
  secondsFromText,
  type Timeouts,
} from '../model/options.ts';
import { providerConfigOf } from '../model/pins.ts';
import { own, type Value, type ValueMap } from '../model/values.ts';
import type { Alias, Declaration, RegisterRequest } from '../providers/pulumi/monitor-protocol.ts';

/** What a resource passes on to its children. */
export interface Inherited {
  options: ResourceOptions;
  /** Each provider as `URN::id`, by package. */
  providers: Record<string, string>;
}

const nonEmpty = <T>(list: T[]): T[] | undefined => (list.length > 0 ? list : undefined);

function parentOf(stack: StackName, parent: string): Urn | undefined {
  return parent === '' || parent === rootUrn(stack) ? undefined : parent;
}

export function urnOf(stack: StackName, { type, name, parent }: Declaration): Urn {
  return makeUrn(stack, type, name, parentOf(stack, parent));
}

export function providersOf(request: RegisterRequest, parent: Inherited | undefined): Inherited['providers'] {
  const named = request.provider ? [[packageOf(parseUrn(providerUrnOf(request.provider)).type), request.provider]] : [];
  const listed = request.providers.map(({ name, value }) => [name, value]);
  return { ...parent?.providers, ...Object.fromEntries([...listed, ...named]) };
}

function aliasUrn(stack: StackName, request: RegisterRequest, { urn, spec }: Alias): Urn {
  if (!spec) return urn;
  const where = { stack: spec.stack || stack.stack, project: spec.project || stack.project };
  const parent = spec.noParent ? undefined : spec.parent || request.parent || undefined;
  return makeUrn(where, spec.type || request.type, spec.name || request.name, parent);
}

/** Older SDKs for Node.js have `noParent` the wrong way round in an alias that names no parent. */
export function withSoundAliases(request: RegisterRequest, agent: string): RegisterRequest {
  if (request.aliasSpecs || !agent.startsWith('grpc-node-js/')) return request;
  // The request is changed in place, because a copy would lose the defaults that it has from its prototype.
  for (const { spec } of request.aliases) if (spec) spec.noParent = !spec.noParent && !spec.parent;
  return request;
}

function aliasesOf(stack: StackName, request: RegisterRequest, parent: Inherited | undefined): Urn[] {
  const urn = urnOf(stack, request);
  const named = [...request.aliasUrns, ...request.aliases.map((alias) => aliasUrn(stack, request, alias))];
  const inherited = (parent?.options.aliases ?? []).flatMap((old) =>
    [urn, ...named].map((each) => aliasUnder(old, parseUrn(request.parent).name, each)),
  );
  return [...new Set([...named, ...inherited])].filter((alias) => alias !== urn);
}

function timeoutsOf(given: RegisterRequest['customTimeouts']): Timeouts | undefined {
  const entries = (['create', 'update', 'delete'] as const).flatMap((name) => {
    const seconds = given?.[name] ? secondsFromText(given[name]) : 0;
    if (seconds !== undefined) return seconds > 0 ? [[name, Math.ceil(seconds)]] : [];
    throw new UserError(`customTimeouts.${name} is not a duration`, 'Write it like 90s, 10m or 1h30m.');
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Gives undefined for no hook at all. */
function hooksFrom(namesAt: (point: keyof ResourceHooks) => string[]): ResourceHooks | undefined {
  const entries = HOOK_POINTS.flatMap((point) => (namesAt(point).length > 0 ? [[point, namesAt(point)]] : []));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function optionsOf(
  stack: StackName,
  request: RegisterRequest,
  parent: Inherited | undefined,
  replacementTrigger?: Value,
): ResourceOptions {
  const lacking = {
    envVarMappings: request.envVarMappings.length > 0,
    'customTimeouts.read': Boolean(request.customTimeouts?.read),
  };
  for (const [name, used] of Object.entries(lacking))
    if (used) throw new UserError([unsupported(`the option ${name}`)]);
  // The SDK spells these options in its own way. It sends every other under our name for it.
  const respelt = {
    deleteBeforeReplace: request.deleteBeforeReplace || (request.deleteBeforeReplaceDefined ? false : null),
    aliases: aliasesOf(stack, request, parent),
    import: request.importId,
    customTimeouts: timeoutsOf(request.customTimeouts),
    resourceHooks: hooksFrom((point) => request.hooks?.[point] ?? []),
    pool: null,
    replacementTrigger: null,
  };
  const sent = (name: OptionName): unknown =>
    name in respelt
      ? respelt[name as keyof typeof respelt]
      : request[name as Exclude<OptionName, keyof typeof respelt>];
  const given = OPTION_NAMES.map((name) => [name, sent(name)]).filter(([, value]) => isGiven(value));
  const options = inheritOptions({ ...Object.fromEntries(given), replacementTrigger }, parent?.options);
  // A guard that is switched off only overrides the parent's, and the goal then has none.
  for (const guard of GUARD_OPTIONS) if (options[guard] === false) delete options[guard];
  return options;
}

/** Protobuf gives a field that was not sent as null, an empty text or an empty list. */
const isGiven = (value: unknown): boolean =>
  value !== null && value !== '' && !(Array.isArray(value) && value.length === 0);

/**
 * Joins the options that a plugin gives its component with those that the user asked for. The aliases and the hooks of
 * both count.
 */
export function joinOptions(own: ResourceOptions, asked: ResourceOptions = {}): ResourceOptions {
  const aliases = nonEmpty([...new Set([...(asked.aliases ?? []), ...(own.aliases ?? [])])]);
  const [ours, theirs] = [own.resourceHooks, asked.resourceHooks];
  const resourceHooks =
    ours && theirs && hooksFrom((point) => [...new Set([...(theirs[point] ?? []), ...(ours[point] ?? [])])]);
  return { ...own, ...asked, ...(aliases && { aliases }), ...(resourceHooks && { resourceHooks }) };
}

/**
 * Gives the fields that a read and a registration have in common. `providers` serve a request that names no provider.
 */
export function baseGoal(
  stack: StackName,
  request: Declaration,
  inputs: ValueMap,
  providers: Inherited['providers'] | undefined,
): Omit<Goal, 'custom' | 'options'> {
  const { type } = request;
  const name = packageOf(type);
  const provider = isProviderType(type) ? undefined : request.provider || own(providers, name);
  return {
    urn: urnOf(stack, request),
    type,
    // A provider's `version` input is no setting. It only chooses the plugin.
    inputs: isProviderType(type) && !isTerraformPackage(name) ? providerConfigOf(name, inputs) : inputs,
    parent: parentOf(stack, request.parent),
    provider: provider ? providerUrnOf(provider) : undefined,
    dependencies: withoutRoot(stack, request.dependencies),
    propertyDependencies: {},
  };
}

export const withoutRoot = (stack: StackName, urns: Urn[]): Urn[] => urns.filter((urn) => parentOf(stack, urn));

/** Refuses a malformed goal here, since the engine would take a letter that it cannot parse for a damaged one. */
export function checkGoal(goal: Goal): void {
  const { error } = GoalSchema.safeParse(goal);
  if (error) throw new UserError('Its options are malformed', z.prettifyError(error));
}
