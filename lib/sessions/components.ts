// Starts and calls component plugins. They run beside the monitor, and register their children with it as a program
// does.

import type { LeftOutIndex } from '../bundles/left-out.ts';
import { PARALLEL } from '../languages/sdk.ts';
import { UserError } from '../model/diagnostics.ts';
import type { Goal } from '../model/goal.ts';
import { packageOf, parseUrn, providerType, providerUrnOf, rootUrn, type Urn } from '../model/names.ts';
import { findPin, type PluginChoice, PYTHON_PACKAGE, providerConfigOf } from '../model/pins.ts';
import type { Components, Provider, YamlSource } from '../model/provider.ts';
import { containsUnknown, isMap, mapValues, own, SECRET_TAG, SIGNATURE } from '../model/values.ts';
import type { ProviderHost, ProviderLease } from '../providers/plugin.ts';
import type { MonitorRequests, PluginFields } from '../providers/pulumi/monitor-protocol.ts';
import { secretKeysOf } from '../providers/pulumi/node-sdk.ts';
import type { CallResponse, ConstructResponse } from '../providers/pulumi/protocol.ts';
import { encodeStruct, type Json } from '../providers/pulumi/struct.ts';
import { OUTPUT_TAG, UNKNOWN_STRING } from '../providers/pulumi/values.ts';
import { checkHandedPaths } from '../runs/steps/handed-paths.ts';
import { pinOfRecord } from '../state/provider-versions.ts';
import type { EngineQueries } from './channel.ts';
import type { Codec } from './codec.ts';
import type { ProgramOutput } from './output.ts';
import type { Session } from './session.ts';

export interface Construction {
  goal: Goal;
  /** The providers that the children inherit, as `URN::id` by package. */
  providers: Record<string, string>;
  /** The goal's inputs as an SDK sent them, in which each output has its own dependencies. */
  inputs?: Uint8Array;
}

export const pairs = <T>(map: Record<string, T>): { name: string; value: T }[] =>
  Object.entries(map).map(([name, value]) => ({ name, value }));

/**
 * Wraps values as Pulumi's output values, which carry dependencies. A plugin accepts a map only if it is plain, so
 * inside a map only unknown and secret values are wrapped. The map's other dependencies are among the component's own.
 */
function asOutputs(json: Json, dependencies: Urn[], inMap = false): Json {
  const output = (value: Json, secret = false): Json => ({
    [SIGNATURE]: OUTPUT_TAG,
    ...(JSON.stringify(value).includes(UNKNOWN_STRING) ? {} : { value }),
    secret,
    dependencies,
  });
  if (Array.isArray(json)) return json.map((item) => asOutputs(item, dependencies, inMap));
  if (json === null || typeof json !== 'object')
    return json === UNKNOWN_STRING || (dependencies.length > 0 && !inMap) ? output(json) : json;
  if (json[SIGNATURE] === SECRET_TAG) return output(json.value ?? null, true);
  return json[SIGNATURE] ? json : mapValues(json, (item) => asOutputs(item, dependencies, true));
}

function componentsOf({ components }: Provider, token: string): Components {
  if (!components) throw new UserError(`Its provider has no component or method ${token}`);
  return components;
}

interface Parts {
  session: Session;
  host: ProviderHost;
  queries: EngineQueries;
  codec: Codec;
  output: ProgramOutput;
  leftOut: LeftOutIndex;
}

export class ComponentPlugins {
  readonly #parts: Parts;
  /** The plugins, by package and provider. An entry gives undefined while the provider's configuration is not known. */
  readonly #leases = new Map<string, Promise<ProviderLease | undefined>>();
  readonly #started = new Set<ProviderLease>();
  #closed = false;
  monitorAddress = '';
  /** A plugin in YAML has no process, and reaches the monitor through this. */
  constructInYaml: ((source: YamlSource, construction: Construction) => Promise<ConstructResponse>) | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Gives undefined if the plugin cannot be configured yet. */
  async construct(construction: Construction): Promise<ConstructResponse | undefined> {
    const { session, codec, leftOut } = this.#parts;
    const { goal, providers, inputs } = construction;
    checkHandedPaths(leftOut, goal.inputs);
    const opened = await this.#open(packageOf(goal.type), goal.provider, goal.plugin);
    if (!opened) return undefined;
    if (opened.yaml) return this.constructInYaml?.(opened.yaml, construction);
    const plugin = componentsOf(opened, goal.type);
    const { deleteBeforeReplace, customTimeouts, aliases: _aliases, ...options } = goal.options;
    const wrap = (json: Json, name: string): Json => asOutputs(json, own(goal.propertyDependencies, name) ?? []);
    const wrapped = (): Uint8Array => inputs ?? encodeStruct(mapValues(codec.toJson(goal.inputs), wrap));
    const byProperty = inputs || !plugin.acceptsOutputs ? goal.propertyDependencies : {};
    const made = await this.#request<ConstructResponse>(plugin, 'Construct', {
      ...options,
      type: goal.type,
      name: parseUrn(goal.urn).name,
      parent: goal.parent ?? rootUrn(session.step.stack),
      inputs: plugin.acceptsOutputs ? wrapped() : codec.encode(goal.inputs),
      inputDependencies: pairs(mapValues(byProperty, (urns) => ({ urns }))),
      dependencies: goal.dependencies,
      providers: pairs(providers),
      deleteBeforeReplace,
      customTimeouts: mapValues({ ...customTimeouts }, (seconds) => `${seconds}s`),
    });
    codec.decodeAsSent(made.state);
    return made;
  }

  async call(
    { token, args, argDependencies, provider }: Omit<MonitorRequests['Call'], keyof PluginFields>,
    choice: PluginChoice | undefined,
  ): Promise<Partial<CallResponse>> {
    const { codec } = this.#parts;
    const values = codec.decodeAsSent(args);
    // The token of a provider's own method is `pulumi:providers:PACKAGE/method`.
    const [packageName = ''] = packageOf(token).split('/');
    const opened = await this.#open(packageName, provider ? providerUrnOf(provider) : undefined, choice);
    if (!opened) return {};
    const plugin = componentsOf(opened, token);
    const request = { token, args: plugin.acceptsOutputs ? args : codec.encode(values), argDependencies };
    const response = await this.#request<CallResponse>(plugin, 'Call', request);
    codec.decodeAsSent(response.values);
    return response;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#started].map((lease) => lease.kill()));
  }

  #request<Response>(plugin: Components, method: 'Construct' | 'Call', fields: object): Promise<Response> {
    const { session, output } = this.#parts;
    const { stack, config, preview } = session.step;
    const common = {
      organization: stack.org,
      project: stack.project,
      stack: stack.stack,
      config: pairs(mapValues(config, ({ text }) => text)),
      secretKeys: secretKeysOf(config),
      preview,
      parallel: PARALLEL,
      monitor: this.monitorAddress,
    };
    return plugin.request(method, { ...common, ...fields }, (diagnostic) => output.log(diagnostic));
  }

  async #open(
    packageName: string,
    provider: Urn | undefined,
    choice: PluginChoice = {},
  ): Promise<Provider | undefined> {
    const key = JSON.stringify([packageName, provider ?? choice]);
    const opening = this.#leases.get(key) ?? this.#start(packageName, provider, choice);
    this.#leases.set(key, opening);
    return (await opening)?.provider;
  }

  async #start(
    packageName: string,
    provider: Urn | undefined,
    plugin: PluginChoice,
  ): Promise<ProviderLease | undefined> {
    const { session, host, queries, output } = this.#parts;
    const { pins = [], bundle, dependencies, environment, links = {} } = session.payload;
    const answer = await queries.ask({ kind: 'provider', package: packageName, provider, plugin });
    const inputs = isMap(answer.inputs) ? answer.inputs : {};
    const pin = pinOfRecord(pins, { type: providerType(packageName), inputs });
    // The run may have borrowed a plugin to delete what the program no longer has.
    if (!pin) throw new UserError(`The run has no plugin for ${packageName}`, 'Run the command again.');
    const config = providerConfigOf(packageName, inputs);
    output.learnSecrets(config);
    if (containsUnknown(config)) return undefined;
    const lease = await host.acquire(
      {
        runId: session.runId,
        pin,
        bundle,
        dependencies,
        interpreter: findPin(pins, PYTHON_PACKAGE),
        environment,
        links,
        role: session.role,
        written: session.written,
      },
      config,
    );
    this.#started.add(lease);
    if (this.#closed) await lease.kill();
    return lease;
  }
}
