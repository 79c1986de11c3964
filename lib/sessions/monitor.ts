// The resource monitor: the service at which a program, or a component's plugin, registers resources.

import { messageOf, type SourceRange, UserError } from '../model/diagnostics.ts';
import type { Goal } from '../model/goal.ts';
import { packageOf, providerUrnOf, rootUrn, STACK_REFERENCE_TYPE, STACK_TYPE, type Urn } from '../model/names.ts';
import type { Reply } from '../model/sessions.ts';
import { containsSecret, isMap, isUnknown, reveal, secret, UNKNOWN, type ValueMap } from '../model/values.ts';
import type { Handler } from '../providers/process/serve.ts';
import {
  type InvokeRequest,
  type MonitorRequests,
  monitorMethod,
  RESULT_FAILED,
  RESULT_SKIPPED,
  type RegisterRequest,
  type RegisterResponse,
} from '../providers/pulumi/monitor-protocol.ts';
import { UNKNOWN_STRING } from '../providers/pulumi/values.ts';
import { markSecrets } from '../secrets/secret-marks.ts';
import { SecretTexts } from '../secrets/secret-texts.ts';
import type { Codec } from './codec.ts';
import type { ComponentPlugins, Construction } from './components.ts';
import {
  baseGoal,
  checkGoal,
  type Heritage,
  joinOptions,
  optionsOf,
  providersOf,
  urnOf,
  withoutRoot,
  withSoundAliases,
} from './goals.ts';
import { cutOff, failure } from './line.ts';
import { DISCLOSE_TOKEN } from './preload.ts';
import type { Printer } from './printer.ts';
import { CallFailure, type Questioner } from './questioner.ts';
import { digestOf } from './replay.ts';
import type { Job } from './session.ts';
import { type Sources, unsupported } from './sources.ts';

const FEATURES = ['secrets', 'resourceReferences', 'outputValues', 'deletedWith', 'aliasSpecs'];
const GET_RESOURCE = 'pulumi:pulumi:getResource';

export interface MonitorParts {
  job: Job;
  questioner: Questioner;
  codec: Codec;
  printer: Printer;
  sources: Sources;
  plugins: ComponentPlugins;
}

type Handlers = {
  [Name in keyof MonitorRequests]: (request: MonitorRequests[Name], agent: string) => ReturnType<Handler['handle']>;
};

export class Monitor {
  readonly #parts: MonitorParts;
  readonly #registered = new Map<Urn, Heritage & { reply: Promise<Reply>; outputs?: ValueMap }>();
  /** Components whose plugins have been asked for them, and are going to register them. */
  readonly #expected = new Map<Urn, Construction>();
  /** Set once the program has given them. */
  stackOutputs: ValueMap | undefined;
  /** Calls that have no answer yet. */
  busy = 0;

  constructor(parts: MonitorParts) {
    this.#parts = parts;
  }

  handlers(): Handler[] {
    const { job, sources, plugins } = this.#parts;
    const subjectOf = (request: Parameters<typeof urnOf>[1]): Subject => ({
      urn: urnOf(job.step.stack, request),
      range: sources.rangeOf(request),
    });
    const handlers: Handlers = {
      SupportsFeature: ({ name }) => ({ supported: FEATURES.includes(name) }),
      RegisterResource: (request, agent) =>
        this.#serve(subjectOf(request), (range) => this.#register(withSoundAliases(request, agent), range)),
      ReadResource: (request) => this.#serve(subjectOf(request), (range) => this.#read(request, range)),
      RegisterResourceOutputs: ({ urn, outputs }) => this.#serve({ urn }, () => this.#finish(urn, outputs)),
      Invoke: (request) => this.#serve({}, () => this.#invoke(request)),
      Call: (request) => this.#serve({}, () => plugins.call(request)),
      RegisterPackage: () => this.#serve({}, () => Promise.reject(new UserError([unsupported('parameterization')]))),
    };
    return Object.entries(handlers).map(([name, handle]) => ({
      method: monitorMethod(name as keyof Handlers),
      handle,
    }));
  }

  async construct(construction: Construction): Promise<RegisterResponse> {
    const { goal } = construction;
    if (this.#expected.has(goal.urn) || this.#registered.has(goal.urn)) throw twice();
    this.#expected.set(goal.urn, construction);
    const made = await this.#parts.plugins.construct(construction);
    if (made && made.urn !== goal.urn) throw new UserError(`Its plugin made ${made.urn} in its place`);
    if (made) return { urn: made.urn, outputs: made.state, propertyDependencies: made.stateDependencies };
    // Its provider's configuration is not known yet, and so neither are its children.
    await this.#declare({ ...goal, remote: undefined, provider: undefined, inputs: {} }, construction.providers);
    return { urn: goal.urn };
  }

  /** Any fault but an invoke's ends the session: the SDK would bury it in a trace of its own, or swallow it. */
  async #serve<T>({ urn, range }: Subject, answer: (range: SourceRange | undefined) => Promise<T>): Promise<T> {
    const { job, printer } = this.#parts;
    this.busy++;
    try {
      return await answer(range);
    } catch (error) {
      if (error instanceof CallFailure) throw error;
      const faults = error instanceof UserError && error.diagnostics.map((each) => ({ urn, range, ...each }));
      job.line.end(faults ? failure(...faults.map((each) => printer.present(each))) : cutOff(messageOf(error)));
      return await new Promise<never>(() => undefined);
    } finally {
      this.busy--;
    }
  }

  async #register(request: RegisterRequest, range: SourceRange | undefined): Promise<RegisterResponse> {
    const { job, codec, printer } = this.#parts;
    const { stack, preview } = job.step;
    if (request.type === STACK_TYPE && !request.parent) return { urn: rootUrn(stack) };
    if (request.hideDiffs.length > 0) printer.log({ ...unsupported('the option hideDiffs'), severity: 'warning' });
    const parent = this.#registered.get(request.parent);
    const providers = providersOf(request, parent);
    const inputs = request.remote ? codec.peek(request.inputs) : await codec.decode(request.inputs, request.type);
    const base = baseGoal(stack, request, inputs, providers);
    const byProperty = request.propertyDependencies.map(({ name, value }) => [
      name,
      withoutRoot(stack, value?.urns ?? []),
    ]);
    const goal: Goal = {
      ...base,
      custom: request.custom,
      provider: request.custom || request.remote ? base.provider : undefined,
      propertyDependencies: Object.fromEntries(byProperty),
      options: optionsOf(stack, request, parent),
      range,
    };
    if (request.remote) return this.construct({ goal, providers, inputs: request.inputs });
    const reply = await this.#declare(goal, providers);
    if (reply.status === 'failed' && !request.takesResult) throw new UserError([]);
    if (reply.status === 'failed') return { urn: goal.urn, result: RESULT_FAILED };
    const result = !preview && isUnknown(reply.id) ? RESULT_SKIPPED : undefined;
    return { urn: goal.urn, id: codec.encodeId(reply.id), outputs: codec.encode(reply.outputs), result };
  }

  async #read(request: MonitorRequests['ReadResource'], range: SourceRange | undefined): Promise<object> {
    const { job, codec, printer } = this.#parts;
    const { providers = {} } = this.#registered.get(request.parent) ?? {};
    const { additionalSecretOutputs, id, type } = request;
    const readId = printer.isSecret(id) && type !== STACK_REFERENCE_TYPE ? secret(id) : id;
    const goal: Goal = {
      ...baseGoal(job.step.stack, request, await codec.decode(request.inputs, request.type), providers),
      custom: true,
      options: additionalSecretOutputs.length > 0 ? { additionalSecretOutputs } : {},
      readId: id === UNKNOWN_STRING || id === '' ? UNKNOWN : readId,
      range,
    };
    const reply = await this.#declare(goal, providers);
    if (reply.status === 'failed') throw new UserError([]);
    return { urn: goal.urn, outputs: codec.encode(reply.outputs) };
  }

  #declare(given: Goal, givenProviders: Heritage['providers']): Promise<Reply> {
    if (this.#registered.has(given.urn)) throw twice();
    // A plugin is not told all of its component's options, and may not pass on those that it is.
    const asked = this.#expected.get(given.urn);
    const options = joinOptions(given.options, asked?.goal.options);
    const dependencies = [...new Set([...given.dependencies, ...(asked?.goal.dependencies ?? [])])];
    const goal = { ...given, options, dependencies, range: this.#quotable(asked?.goal.range ?? given.range, given) };
    checkGoal(goal);
    const reply = this.#parts.job.line.ask({ kind: 'register', goal, digest: digestOf(goal) });
    this.#registered.set(goal.urn, { options, providers: { ...asked?.providers, ...givenProviders }, reply });
    return reply;
  }

  /** The line that declares a resource may spell out one of its secrets. */
  #quotable(range: SourceRange | undefined, { inputs, options }: Goal): SourceRange | undefined {
    if (!range?.source) return range;
    const { source, ...place } = range;
    const mayHoldSecret = options.additionalSecretOutputs?.some((name) => Object.hasOwn(inputs, name));
    return mayHoldSecret || /secret|passw|token/i.test(source) || new SecretTexts(inputs).isIn(source) ? place : range;
  }

  async #finish(urn: Urn, bytes: Uint8Array): Promise<object> {
    const { job, codec } = this.#parts;
    const outputs = await codec.decode(bytes);
    const component = this.#registered.get(urn);
    if (urn === rootUrn(job.step.stack)) this.stackOutputs = outputs;
    else if (component) {
      component.outputs = outputs;
      job.line.note({ kind: 'outputs', urn, outputs });
    }
    return {};
  }

  async #invoke({ token, args: bytes, provider }: InvokeRequest): Promise<object> {
    const { job, codec, printer, questioner } = this.#parts;
    const args = await codec.decode(bytes, token);
    if (token === DISCLOSE_TOKEN) {
      job.line.note({ kind: 'disclosed', value: args.texts ?? null });
      return {};
    }
    if (token === GET_RESOURCE) return { values: codec.encode(await this.#lookUp(String(reveal(args.urn ?? '')))) };
    if (packageOf(token) === 'pulumi') throw new UserError([unsupported(`the function ${token}`)]);
    const call = { kind: 'invoke', token, args, provider: provider ? providerUrnOf(provider) : undefined } as const;
    // The SDK has taken the marks off its secrets, and puts them back on the result itself.
    const marked = markSecrets(args, {}, printer.texts);
    const extra = { fleeting: job.line.sawChange || undefined, hidden: containsSecret(marked) ? marked : undefined };
    return { values: codec.encode(await questioner.ask(call, extra)) };
  }

  async #lookUp(urn: Urn): Promise<ValueMap> {
    const { codec, questioner } = this.#parts;
    const known = this.#registered.get(urn);
    if (!known) {
      const { id, state } = await questioner.ask({ kind: 'lookup', urn });
      return { urn, id: codec.encodeId(id), state: isMap(state) ? state : {} };
    }
    const reply = await known.reply;
    if (reply.status === 'failed') return { urn, id: '', state: {} };
    return { urn, id: codec.encodeId(reply.id), state: known.outputs ?? reply.outputs };
  }
}

interface Subject {
  urn?: Urn;
  range?: SourceRange;
}

const twice = (): UserError => new UserError('It is registered twice', 'Give one of the two another name.');
