// Passes registrations and invokes through the program's transforms. That happens before anything is made of them, so
// the engine and a replay see only the result.

import { UserError } from '../model/diagnostics.ts';
import { isProviderType, packageOf, type Urn } from '../model/names.ts';
import { mapValues, own } from '../model/values.ts';
import {
  type CallbackResponses,
  type InvokeOptions,
  TRANSFORMED_OPTIONS,
  type TransformOptions,
} from '../providers/pulumi/callback-protocol.ts';
import type { Alias, Callback, InvokeRequest, RegisterRequest } from '../providers/pulumi/monitor-protocol.ts';
import { decodeStruct, encodeStruct, type JsonObject } from '../providers/pulumi/struct.ts';
import { CallbackFailure } from './callbacks.ts';
import { type Inherited, providersOf } from './goals.ts';
import { dependenciesIn, dependingOn, withOutputValues } from './output-values.ts';
import type { MonitorParts } from './parts.ts';

/** A registration, and what it is to take from its parent. */
interface Registering {
  request: RegisterRequest;
  parent: Inherited | undefined;
}

/** A copy made by spreading would lose the defaults that a decoded message has from its prototype. */
const changed = <Request extends object>(request: Request, changes: Partial<Request>): Request =>
  Object.assign(Object.create(request), changes);

/** An SDK tells an absent field from an empty one, and of a `oneof` it takes the last that is present. */
const withoutEmpty = (fields: object): object =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value?.length !== 0));

const aliasToSend = ({ urn, spec }: Alias): object =>
  spec ? { spec: withoutEmpty({ ...spec, noParent: spec.noParent || null }) } : { urn };

const pickOptions = (from: TransformOptions): TransformOptions =>
  Object.fromEntries(
    [...TRANSFORMED_OPTIONS, 'deleteBeforeReplace' as const].map((name) => [name, from[name]]),
  ) as never;

/** The options as the first transform sees them, which is with all that the resource inherits. */
function optionsBefore({ request, parent }: Registering): TransformOptions {
  const hasProvider = (request.custom || request.remote) && !isProviderType(request.type);
  const inherited = hasProvider ? own(providersOf(request, parent), packageOf(request.type)) : undefined;
  return {
    ...pickOptions(request),
    aliases: [...request.aliasUrns.map((urn) => ({ urn, spec: null })), ...request.aliases],
    provider: request.provider || inherited || '',
    protect: request.protect ?? parent?.options.protect ?? null,
    retainOnDelete: request.retainOnDelete ?? parent?.options.retainOnDelete ?? null,
    deletedWith: request.deletedWith || parent?.options.deletedWith || '',
    deleteBeforeReplace: request.deleteBeforeReplace || (request.deleteBeforeReplaceDefined ? false : null),
  };
}

/** Some SDKs never show a transform these two options, and so drop them from every result. */
function optionsAfter(before: TransformOptions, after: TransformOptions): TransformOptions {
  const kept = (name: 'hideDiffs' | 'replaceWith'): string[] => (after[name].length > 0 ? after : before)[name];
  return { ...pickOptions(after), hideDiffs: kept('hideDiffs'), replaceWith: kept('replaceWith') };
}

/** What the transforms have been shown is not inherited again, since they may have removed it. */
function restOf({ request, parent }: Registering, before: TransformOptions, after: TransformOptions): Inherited {
  const { protect: _protect, retainOnDelete: _retain, deletedWith: _deletedWith, ...options } = parent?.options ?? {};
  const providers = { ...parent?.providers };
  if (before.provider && !after.provider) delete providers[packageOf(request.type)];
  return { options, providers };
}

export class Transforms {
  readonly #parts: MonitorParts;
  readonly #ofStack: Callback[] = [];
  readonly #ofInvokes: Callback[] = [];
  /** A resource's own transforms and then its ancestors', nearest first. A resource that has none is left out. */
  readonly #chains = new Map<Urn, Callback[]>();

  constructor(parts: MonitorParts) {
    this.#parts = parts;
  }

  addForStack(callback: Callback): void {
    this.#ofStack.push(callback);
  }

  addForInvokes(callback: Callback): void {
    this.#ofInvokes.push(callback);
  }

  async ofResource(urn: Urn, given: Registering): Promise<Registering> {
    const { request } = given;
    // A plugin registers again the component that it was asked for, and is not told of the user's transforms.
    const chain = [...request.transforms, ...(this.#chains.get(urn) ?? this.#chains.get(request.parent) ?? [])];
    if (chain.length > 0) this.#chains.set(urn, chain);
    const callbacks = [...chain, ...this.#ofStack];
    if (callbacks.length === 0) return given;

    const byProperty = new Map(request.propertyDependencies.map(({ name, value }) => [name, value?.urns ?? []]));
    let values = this.#open(request.inputs);
    // As in Pulumi, a known value is shown as an output only if the resource has transforms of its own.
    if (request.transforms.length > 0)
      values = mapValues(values, (value, name) => dependingOn(value, byProperty.get(name) ?? []));
    const before = optionsBefore(given);
    let options = before;
    for (const callback of callbacks) {
      const { type, name, custom, parent } = request;
      // A trigger may be secret too, and the transform may print it.
      await this.#parts.codec.decodeOne(options.replacementTrigger);
      const sent = withoutEmpty({ ...options, aliases: options.aliases.map(aliasToSend) });
      const fields = { type, name, custom, parent, values: encodeStruct(values), options: sent };
      const response = await this.#call('Resource', callback, fields);
      if (response.values) values = this.#open(response.values);
      if (response.options) options = optionsAfter(options, response.options);
      // A property keeps the dependencies that it had, because most SDKs send a transform's outputs back without them.
      for (const [key, value] of Object.entries(values))
        byProperty.set(key, [...new Set([...(byProperty.get(key) ?? []), ...dependenciesIn(value)])]);
    }

    const used = [...byProperty].filter(([name]) => Object.hasOwn(values, name));
    return {
      parent: restOf(given, before, options),
      request: changed(request, {
        ...options,
        inputs: encodeStruct(values),
        aliasUrns: [],
        deleteBeforeReplace: options.deleteBeforeReplace ?? false,
        deleteBeforeReplaceDefined: options.deleteBeforeReplace !== null,
        dependencies: [...new Set([...options.dependencies, ...used.flatMap(([, urns]) => urns)])],
        propertyDependencies: used.map(([name, urns]) => ({ name, value: { urns } })),
      }),
    };
  }

  async ofInvoke(request: InvokeRequest): Promise<InvokeRequest> {
    let { args } = request;
    let options: InvokeOptions = request;
    const picked = ({ provider, pluginDownloadUrl, version } = options): InvokeOptions => ({
      provider,
      pluginDownloadUrl,
      version,
    });
    for (const callback of [...this.#ofInvokes]) {
      const fields = { token: request.token, values: encodeStruct(this.#open(args)), options: withoutEmpty(picked()) };
      const response = await this.#call('Invoke', callback, fields);
      args = response.values ?? args;
      options = response.options ?? options;
    }
    return changed(request, { ...picked(), args });
  }

  /** The codec sees the values first, so that a transform which prints one of their secrets has it masked. */
  #open(bytes: Uint8Array): JsonObject {
    this.#parts.codec.decodeAsSent(bytes);
    return bytes.length === 0 ? {} : mapValues(decodeStruct(bytes), withOutputValues);
  }

  async #call<Kind extends 'Resource' | 'Invoke'>(
    kind: Kind,
    callback: Callback,
    fields: { type: string } | { token: string },
  ): Promise<CallbackResponses[Kind]> {
    try {
      return await this.#parts.callbacks.call(kind, callback, fields);
    } catch (error) {
      if (!(error instanceof CallbackFailure)) throw error;
      throw new UserError(`A transform ${'token' in fields ? `of ${fields.token} ` : ''}failed: ${error.message}`);
    }
  }
}
