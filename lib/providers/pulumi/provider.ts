// Starts a Pulumi plugin, and puts it behind the Provider interface. resource.ts makes the calls about one resource.

import { createHash } from 'node:crypto';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { removeTree } from '../../disk/folders.ts';
import { errorDiagnostic, UserError } from '../../model/diagnostics.ts';
import { providerType } from '../../model/names.ts';
import { isDynamicPackage } from '../../model/pins.ts';
import type { PluginLaunch } from '../../model/provider.ts';
import {
  type CheckConfigCall,
  type Components,
  type PlanRequest,
  ProviderError,
  ProviderLostError,
  type Report,
  type ResourceCall,
  type ResourcePlan,
  type ResourceState,
} from '../../model/provider.ts';
import type { SchemaEntry, TypeKind, TypeSchema } from '../../model/schemas.ts';
import { containsSecret, containsUnknown, mapValues, secret, UNKNOWN, type ValueMap } from '../../model/values.ts';
import { markLike } from '../../secrets/secret-marks.ts';
import { SecretTexts } from '../../secrets/secret-texts.ts';
import type { PluginProcess } from '../plugin.ts';
import { connectRpc } from '../process/rpc.ts';
import { serveRpc } from '../process/serve.ts';
import { type SpawnedPlugin, spawnPlugin } from '../process/spawn.ts';
import { legacyVariables, typedConfig } from './config.ts';
import { Connection, NO_CAPABILITIES, namingFields } from './connection.ts';
import { readDiff } from './diff.ts';
import { engineHandlers, LogRouter } from './logs.ts';
import { parameterize } from './parameterize.ts';
import { DEFAULT_PLAN, Resource } from './resource.ts';
import { schemaEntries } from './schema.ts';
import { markBySchema, toWire } from './values.ts';

/**
 * The plugin is given the address of an Engine service as its last argument, and prints the port that it listens on.
 */
export async function startPulumiPlugin(launch: PluginLaunch): Promise<PluginProcess> {
  const name = `${launch.pin.package} ${launch.pin.version}`.trim();
  const secrets = new SecretTexts();
  const logs = new LogRouter(secrets);
  const engine = await serveRpc(engineHandlers((line) => logs.deliver(line)));
  // A dynamic provider is part of the user's program, so what it prints is meant for the user.
  const print = (text: string): void => logs.deliver({ severity: 1, text, urn: '', ephemeral: false });
  const onOutput = isDynamicPackage(launch.pin.package) ? print : undefined;
  const args = [...launch.args, engine.address];
  // Plugins leave a copy of every asset here, and believe those that they find. So the folder goes with the process.
  const TMPDIR = await mkdtemp(join(launch.environment.TMPDIR ?? tmpdir(), 'p'));
  const clearUp = async (): Promise<void> => {
    engine.close();
    await removeTree(TMPDIR).catch(() => undefined);
  };
  const environment = { ...launch.environment, TMPDIR };
  const plugin = await spawnPlugin({ ...launch, name, args, environment, onOutput }).catch(async (error) => {
    await clearUp();
    throw error;
  });
  void plugin.ended.then(clearUp);
  const port = /^\d{1,5}$/.test(plugin.handshake) ? Number(plugin.handshake) : 0;
  if (port < 1 || port > 65_535) {
    await plugin.kill();
    throw new UserError(
      `The plugin ${name} did not begin by printing its port`,
      'A Pulumi plugin must write nothing else to standard output first. Have it log to standard error.',
    );
  }
  const connection = new Connection(name, connectRpc(plugin, `127.0.0.1:${port}`), secrets);
  await parameterize(connection, launch.pin).catch(async (error: unknown) => {
    await plugin.kill();
    throw error;
  });
  return new PulumiProvider(launch, plugin, connection, logs);
}

class PulumiProvider implements PluginProcess {
  readonly #launch: PluginLaunch;
  readonly #process: SpawnedPlugin;
  readonly #plugin: Connection;
  readonly #logs: LogRouter;
  /** The protocol cannot configure a plugin with unknowns. As in Pulumi, such a plugin gets no further calls. */
  #configUnknown = false;

  constructor(launch: PluginLaunch, process: SpawnedPlugin, plugin: Connection, logs: LogRouter) {
    this.#launch = launch;
    this.#process = process;
    this.#plugin = plugin;
    this.#logs = logs;
  }

  get alive(): boolean {
    return this.#process.alive;
  }

  get components(): Components {
    return {
      acceptsOutputs: this.#plugin.capabilities.acceptOutputs === true,
      request: (method, request, report) =>
        this.#logs.during({ report, hearsAll: true }, () => this.#plugin.call(method, request) as Promise<never>),
    };
  }

  async fetchSchema(): Promise<Iterable<SchemaEntry>> {
    const { package: packageName, version: packageVersion, base } = this.#launch.pin;
    const response = await this.#plugin.callIfImplemented('GetSchema', base ? { packageName, packageVersion } : {});
    return schemaEntries(this.#launch.pin.package, new TextDecoder().decode(Buffer.from(response?.json ?? [])));
  }

  checkConfig(call: CheckConfigCall): Promise<{ config: ValueMap; replaces: boolean }> {
    return this.#logs.during(call, async () => {
      const schema = await this.#schemaOf('provider', providerType(this.#launch.pin.package));
      const convert = (config: ValueMap): ValueMap =>
        call.verbatim ? markBySchema(config, schema, 'inputs') : typedConfig(this.#launch.pin.package, config, schema);
      const given = convert(call.config);
      // The old config is passed as it was stored and is not converted, since the plugin's types may have changed.
      const old = this.#plugin.encode(call.previous ?? {});
      const request = { ...namingFields(call.urn), oldInputs: old, oldOutputs: old };
      const seed = createHash('sha256').update(call.urn).digest();
      const checked = await this.#plugin.callIfImplemented('CheckConfig', {
        ...request,
        seed,
        inputs: this.#plugin.encode(given),
      });
      const config = checked ? convert(markLike(this.#plugin.accepted(checked), given)) : given;
      if (!call.previous) return { config, replaces: false };
      const previous = this.#plugin.encodeForDiff(call.previous);
      const diff = await this.#plugin.callIfImplemented('DiffConfig', {
        ...namingFields(call.urn),
        oldInputs: previous,
        oldOutputs: previous,
        inputs: this.#plugin.encodeForDiff(config),
      });
      return { config, replaces: readDiff(diff, call.previous, config).action === 'replace' };
    });
  }

  async configure(config: ValueMap): Promise<void> {
    this.#configUnknown = containsUnknown(config);
    if (this.#configUnknown) return;
    const typed = await this.#typedConfig(config);
    const capabilities = await this.#plugin.callIfImplemented('Configure', {
      variables: legacyVariables(this.#launch.pin.package, toWire(typed, NO_CAPABILITIES)),
      args: this.#plugin.encode(typed),
      acceptSecrets: true,
      acceptResources: true,
      sendsOldInputs: true,
      sendsOldInputsToDelete: true,
    });
    this.#plugin.capabilities = capabilities ?? NO_CAPABILITIES;
  }

  async plan(request: PlanRequest): Promise<ResourcePlan> {
    if (this.#configUnknown && request.preview) return this.#planUnconfigured(request);
    return this.#withResource(request, (resource) => resource.plan(request));
  }

  delete(call: ResourceCall & { old: ResourceState; timeoutSeconds?: number }): Promise<void> {
    return this.#withResource(call, (resource) => resource.delete(call.old, call.timeoutSeconds));
  }

  async refresh(call: ResourceCall & { old: ResourceState }): Promise<ResourceState | undefined> {
    if (this.#configUnknown) return call.old;
    const found = await this.#withResource(call, (resource) => resource.read(call.old));
    if (found !== null) return found;
    call.report({ severity: 'warning', summary: `${this.#cannotRead()}, so drift would go unseen`, urn: call.urn });
    return call.old;
  }

  async find(call: ResourceCall & { id: string; hints: ValueMap }): Promise<ResourceState | undefined> {
    const known = { id: call.id, inputs: {}, outputs: call.hints };
    if (this.#configUnknown) return { ...known, outputs: await this.#unknownOutputs('resource', call.type) };
    const found = await this.#withResource(call, (resource) => resource.read(known));
    if (found === null)
      throw new ProviderError([errorDiagnostic(this.#cannotRead(), 'It can only manage those that it creates.')]);
    return found;
  }

  async invoke(call: { token: string; args: ValueMap; report: Report }): Promise<ValueMap> {
    if (this.#configUnknown) return this.#unknownOutputs('function', call.token);
    const schema = await this.#schemaOf('function', call.token);
    const args = this.#plugin.encode(markBySchema(call.args, schema, 'inputs'));
    const response = await this.#logs.during(call, () => this.#plugin.call('Invoke', { token: call.token, args }));
    const result = markBySchema(this.#plugin.accepted(response), schema, 'outputs');
    return containsSecret(call.args) ? mapValues(result, secret) : result;
  }

  async stop(): Promise<void> {
    try {
      await this.#plugin.call('Cancel', {});
    } catch (error) {
      // Cancel is only advisory, and a plugin that is gone has already stopped.
      if (!(error instanceof ProviderError || error instanceof ProviderLostError)) throw error;
    }
  }

  kill(): Promise<void> {
    return this.#process.kill();
  }

  async #planUnconfigured({ urn, type, inputs, old, report }: PlanRequest): Promise<ResourcePlan> {
    if (old) {
      const summary =
        "The provider's configuration is not known yet, so this resource may turn out to need no update, or a replacement";
      report({ severity: 'warning', summary, urn });
    }
    const marked = markBySchema(inputs, await this.#schemaOf('resource', type), 'inputs');
    return { ...DEFAULT_PLAN, action: old ? 'update' : 'create', inputs: marked };
  }

  async #withResource<T>(call: ResourceCall, action: (resource: Resource) => Promise<T>): Promise<T> {
    if (this.#configUnknown) throw new Error('A provider with an unknown configuration can serve only a preview');
    const schema = await this.#schemaOf('resource', call.type);
    return this.#logs.during(call, () => action(new Resource(this.#plugin, this.#logs, call, schema)));
  }

  async #schemaOf(kind: TypeKind, token: string): Promise<TypeSchema | undefined> {
    return (await this.#launch.schemaOf(kind, token))?.schema;
  }

  async #typedConfig(config: ValueMap): Promise<ValueMap> {
    const packageName = this.#launch.pin.package;
    return typedConfig(packageName, config, await this.#schemaOf('provider', providerType(packageName)));
  }

  async #unknownOutputs(kind: TypeKind, token: string): Promise<ValueMap> {
    return mapValues((await this.#schemaOf(kind, token))?.outputs ?? {}, () => UNKNOWN);
  }

  #cannotRead(): string {
    return `The plugin ${this.#plugin.name} cannot read resources`;
  }
}
