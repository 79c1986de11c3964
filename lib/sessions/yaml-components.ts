// Constructs a component of a plugin in YAML. Its program is evaluated here, and its requests go through the monitor as
// an SDK's would, so that transforms and inherited options reach its resources too.
import { directoryFiles } from '../bundles/directory.ts';
import type { Workplace } from '../bundles/left-out.ts';
import { refuseLeftOutFile } from '../bundles/tree.ts';
import { type Component, componentsIn, instantiateComponent } from '../languages/yaml/components.ts';
import { type Diagnostic, errorDiagnostic, UserError } from '../model/diagnostics.ts';
import type { Goal } from '../model/goal.ts';
import { packageOf, parseUrn, providerReference, TERRAFORM_BUILTIN, type Urn } from '../model/names.ts';
import { findPin } from '../model/pins.ts';
import type { InvokeRequest, Program, ProgramRequest } from '../model/program.ts';
import type { YamlSource } from '../model/provider.ts';
import type { PackageDescription } from '../model/schemas.ts';
import type { Answer } from '../model/sessions.ts';
import { isReference, mapValues, own, reveal, type ValueMap } from '../model/values.ts';
import { describeBuiltin } from '../providers/builtin.ts';
import type { ProjectContext } from '../providers/plugin.ts';
import { type MonitorRequests, monitorMethod } from '../providers/pulumi/monitor-protocol.ts';
import type { ConstructResponse } from '../providers/pulumi/protocol.ts';
import { decodeStruct, encodeValue } from '../providers/pulumi/struct.ts';
import type { ProjectHost } from '../worker/host/host.ts';
import { CallFailure } from './channel.ts';
import { type Construction, pairs } from './components.ts';
import type { Monitor } from './monitor.ts';
import { dependenciesIn } from './output-values.ts';
import type { MonitorParts } from './parts.ts';

interface Parts extends MonitorParts {
  monitor: Monitor;
  host: ProjectHost;
  context: ProjectContext;
  place: Workplace;
}

/** Gives a request as the monitor would decode it, with the default of every field that is left out. */
function asReceived<Name extends keyof MonitorRequests>(name: Name, fields: object): MonitorRequests[Name] {
  const { request } = monitorMethod(name);
  return request.decode(request.encode(fields).finish()) as MonitorRequests[Name];
}

/** Describes the types that the component uses, under the keys that a program's context has for them. */
async function describe(
  { host, context, session }: Parts,
  { wantedTypes }: Component,
): Promise<Record<string, PackageDescription>> {
  const { pins = [] } = session.payload;
  const described = pins.map(async (pin) => {
    const wanted = own(wantedTypes, pin.package);
    const key = pin === findPin(pins, pin.package) ? pin.package : `${pin.package}@${pin.version}`;
    return wanted ? [[key, { origin: 'store', ...(await host.typesOf({ ...context, pin }, wanted)) }]] : [];
  });
  const builtin = own(wantedTypes, TERRAFORM_BUILTIN);
  return {
    ...Object.fromEntries((await Promise.all(described)).flat()),
    ...(builtin && { [TERRAFORM_BUILTIN]: describeBuiltin(builtin) }),
  };
}

/** Carries out the requests of one component's program. */
class Requests {
  readonly #parts: Parts;
  readonly #providers: Construction['providers'];
  /** The components that other plugins have made for this one. */
  readonly #nested = new Set<Urn>();
  readonly #errors: Diagnostic[] = [];
  #outputs: ValueMap | undefined;

  constructor(parts: Parts, providers: Construction['providers']) {
    this.#parts = parts;
    this.#providers = providers;
  }

  /** Gives the program's outputs. */
  async run(program: Program): Promise<ValueMap> {
    let isWhole = false;
    const carryOut = async (request: ProgramRequest): Promise<void> => {
      const answer = async (key: string, heard: Promise<Answer>): Promise<unknown> =>
        Promise.all(program.answer(key, await heard).map(carryOut));
      if (request.kind === 'register')
        await answer(request.goal.urn, this.#guarded(request.goal, this.register(request.goal)));
      else if (request.kind === 'invoke') await answer(request.key, this.#guarded(request, this.#invoke(request)));
      else if (request.kind === 'diagnostic') this.#report(request.diagnostic);
      else if (request.kind === 'outputs') this.#outputs = request.outputs;
      else if (request.kind === 'done') isWhole = true;
    };
    await Promise.all(program.start().map(carryOut));
    if (!isWhole || !this.#outputs) throw new UserError(this.#errors);
    return this.#outputs;
  }

  /** What refers to another plugin's component depends on all that the plugin has made for it. */
  withChildren(urns: Urn[]): Urn[] {
    const { registry } = this.#parts.monitor;
    return urns.flatMap((urn) => [urn, ...(this.#nested.has(urn) ? registry.descendantsOf(urn) : [])]);
  }

  async register(goal: Goal): Promise<Answer> {
    const { codec, monitor } = this.#parts;
    const { registry } = monitor;
    const { urn, type, options, readId, range } = goal;
    const declaration = {
      type,
      name: parseUrn(urn).name,
      parent: goal.parent,
      inputs: codec.encode(goal.inputs),
      dependencies: this.withChildren(goal.dependencies),
      provider: goal.provider && (await this.#referenceTo(goal.provider)),
      additionalSecretOutputs: options.additionalSecretOutputs,
      version: goal.plugin?.version,
    };
    if (readId !== undefined) {
      await registry.read(asReceived('ReadResource', { ...declaration, id: codec.encodeId(readId) }), range);
      return registry.answerOf(urn);
    }
    const listed = Object.entries(goal.remote?.providers ?? {});
    const providers = listed.map(async ([name, each]) => ({ name, value: await this.#referenceTo(each) }));
    const { aliases, import: importId, customTimeouts, replacementTrigger = null, ...plain } = options;
    const request = asReceived('RegisterResource', {
      ...plain,
      ...declaration,
      custom: goal.custom,
      remote: goal.remote !== undefined,
      providers: await Promise.all(providers),
      propertyDependencies: pairs(mapValues(goal.propertyDependencies, (urns) => ({ urns: this.withChildren(urns) }))),
      deleteBeforeReplaceDefined: options.deleteBeforeReplace !== undefined,
      aliasUrns: aliases,
      importId: codec.encodeId(importId),
      customTimeouts: mapValues({ ...customTimeouts }, (seconds) => `${seconds}s`),
      replacementTrigger: encodeValue(codec.toJson({ replacementTrigger }).replacementTrigger ?? null),
      takesResult: true,
    });
    const response = await registry.register(request, range);
    if (!goal.remote) return registry.answerOf(urn);
    this.#nested.add(urn);
    // It has no outputs if its provider's configuration is not known yet.
    const changing = registry.isChanging(urn) || !response.outputs;
    return {
      status: 'ok',
      outputs: await codec.decode(response.outputs ?? new Uint8Array()),
      changing,
      partial: changing,
    };
  }

  async #invoke({ token, args, provider: named, plugin }: InvokeRequest): Promise<Answer> {
    const { codec, monitor, plugins } = this.#parts;
    const provider = named ? await this.#referenceTo(named) : (own(this.#providers, packageOf(token)) ?? '');
    const fields = { token, args: codec.encode(args), provider, version: plugin?.version };
    const { values, failures: [fault] = [] } = isReference(args.__self__)
      ? await plugins.call(asReceived('Call', fields), plugin)
      : { ...(await monitor.invoke(asReceived('Invoke', fields))), failures: [] };
    if (fault) throw new CallFailure(fault.reason);
    return values
      ? { status: 'ok', outputs: await codec.decode(values) }
      : { status: 'ok', outputs: {}, partial: true };
  }

  async #referenceTo(provider: Urn): Promise<string> {
    return providerReference(provider, String(reveal((await this.#parts.monitor.registry.lookUp(provider)).id ?? '')));
  }

  /** A request that fails is reported at its own place in the component, and the rest of the program goes on. */
  async #guarded({ urn, range }: Partial<Pick<Goal, 'urn' | 'range'>>, answer: Promise<Answer>): Promise<Answer> {
    try {
      return await answer;
    } catch (error) {
      if (!(error instanceof UserError || error instanceof CallFailure)) throw error;
      for (const each of error instanceof UserError ? error.diagnostics : [errorDiagnostic(error.message)])
        this.#report({ urn, range, ...each });
      return { status: 'failed' };
    }
  }

  #report(diagnostic: Diagnostic): void {
    if (diagnostic.severity === 'error') this.#errors.push(diagnostic);
    else this.#parts.output.log(diagnostic);
  }
}

export async function constructInYaml(
  parts: Parts,
  { directory, folder }: YamlSource,
  { goal, providers, inputs: sent }: Construction,
): Promise<ConstructResponse> {
  const { session, codec, monitor, place } = parts;
  const packageName = packageOf(goal.type);
  const components = componentsIn(directoryFiles(directory), folder, packageName);
  const component = components.find(({ schema }) => schema.token === goal.type);
  if (!component) {
    const detail = `It has ${components.map(({ schema }) => schema.token).join(', ')}.`;
    throw new UserError(`The plugin ${packageName} has no component ${goal.type}`, detail);
  }
  const [inputs, asSent] = sent ? [await codec.decode(sent), decodeStruct(sent)] : [goal.inputs, {}];
  const dependencies = mapValues(inputs, (_, name) => [
    ...new Set([...(own(goal.propertyDependencies, name) ?? []), ...dependenciesIn(own(asSent, name) ?? null)]),
  ]);
  const requests = new Requests(parts, providers);
  const self = { ...goal, inputs, remote: undefined, provider: undefined, plugin: undefined, options: {} };
  if ((await requests.register(self)).status === 'failed') throw new UserError([]);

  const hasInvokes = Object.values(component.wantedTypes).some(({ functions }) => functions.length > 0);
  const changing = new Set<Urn>();
  for (const urns of hasInvokes && session.step.preview ? Object.values(dependencies) : [])
    if (!(await monitor.registry.areSettled(urns)).settled) for (const urn of urns) changing.add(urn);
  const program = instantiateComponent(component, {
    ...{ stack: session.step.stack, urn: goal.urn, inputs, dependencies, changing },
    files: { ...directoryFiles(place.directory), refuseLeftOut: (path) => refuseLeftOutFile(place.leftOut, path) },
    packages: await describe(parts, component),
    disclose: (text) => session.channel.note({ kind: 'disclosed', value: text }),
  });
  const state = codec.encode(await requests.run(program));
  await monitor.registry.finish(goal.urn, state);
  const used = mapValues(Object.fromEntries(program.outputDependencies), (urns) => ({
    urns: requests.withChildren(urns),
  }));
  return { urn: goal.urn, state, stateDependencies: pairs(used) };
}
