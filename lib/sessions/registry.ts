// The resources that a session registers: sends each to the engine or to its component plugin, and remembers it.

import assert from 'node:assert';
import { type SourceRange, UserError } from '../model/diagnostics.ts';
import type { Goal } from '../model/goal.ts';
import { isProviderType, packageOf, rootUrn, STACK_REFERENCE_TYPE, STACK_TYPE, type Urn } from '../model/names.ts';
import { hasVersions } from '../model/pins.ts';
import type { Answer } from '../model/sessions.ts';
import { isMap, isUnknown, secret, UNKNOWN, type ValueMap } from '../model/values.ts';
import {
  type Declaration,
  type MonitorRequests,
  RESULT_FAILED,
  RESULT_SKIPPED,
  type RegisterRequest,
  type RegisterResponse,
} from '../providers/pulumi/monitor-protocol.ts';
import { UNKNOWN_STRING } from '../providers/pulumi/values.ts';
import { SecretTexts } from '../secrets/secret-texts.ts';
import { CallFailure } from './channel.ts';
import type { Construction } from './components.ts';
import {
  baseGoal,
  checkGoal,
  type Inherited,
  joinOptions,
  optionsOf,
  providersOf,
  urnOf,
  withoutRoot,
} from './goals.ts';
import type { ProgramHooks } from './hooks.ts';
import type { MonitorParts } from './parts.ts';
import { digestOf } from './replay.ts';
import type { Transforms } from './transforms.ts';

interface Registered extends Inherited, Pick<Goal, 'custom' | 'parent'> {
  answer: Promise<Answer>;
  outputs?: ValueMap;
}

export class Registry {
  readonly #parts: MonitorParts;
  readonly #transforms: Transforms;
  readonly #hooks: ProgramHooks;
  readonly #registered = new Map<Urn, Registered>();
  readonly #children = new Map<Urn, Urn[]>();
  /** For each resource that the plan changes, and each component around it, one such resource. */
  readonly #changing = new Map<Urn, Urn>();
  /** The components that a plugin has been asked to construct, and is therefore going to register. */
  readonly #expected = new Map<Urn, Construction>();
  /** The stack's outputs, once the program has registered them. */
  stackOutputs: ValueMap | undefined;

  constructor(parts: MonitorParts, { transforms, hooks }: { transforms: Transforms; hooks: ProgramHooks }) {
    this.#parts = parts;
    this.#transforms = transforms;
    this.#hooks = hooks;
  }

  async construct(construction: Construction): Promise<RegisterResponse> {
    const { goal } = construction;
    if (this.#expected.has(goal.urn) || this.#registered.has(goal.urn)) throw twice();
    this.#expected.set(goal.urn, construction);
    const made = await this.#parts.plugins.construct(construction);
    if (made && made.urn !== goal.urn) throw new UserError(`Its plugin made ${made.urn} in its place`);
    if (made) return { urn: made.urn, outputs: made.state, propertyDependencies: made.stateDependencies };
    // The configuration of the component's provider is not known yet, so the component is registered without children.
    await this.#declare({ ...goal, remote: undefined, provider: undefined, inputs: {} }, construction.providers);
    return { urn: goal.urn };
  }

  async register(sent: RegisterRequest, range: SourceRange | undefined): Promise<RegisterResponse> {
    const { session, codec } = this.#parts;
    const { stack, preview } = session.step;
    if (sent.type === STACK_TYPE && !sent.parent) return { urn: rootUrn(stack) };
    const given = { request: sent, parent: this.#registered.get(sent.parent) };
    const { request, parent } = await this.#transforms.ofResource(urnOf(stack, sent), given);
    const providers = providersOf(request, parent);
    const inputs = request.remote
      ? codec.decodeAsSent(request.inputs)
      : await codec.decode(request.inputs, request.type);
    const base = baseGoal(stack, request, inputs, providers);
    const byProperty = request.propertyDependencies.map(({ name, value }) => [
      name,
      withoutRoot(stack, value?.urns ?? []),
    ]);
    const goal: Goal = {
      ...base,
      custom: request.custom,
      provider: request.custom || request.remote ? base.provider : undefined,
      plugin: request.custom || request.remote ? this.#pluginOf(request, base.provider, inputs) : undefined,
      propertyDependencies: Object.fromEntries(byProperty),
      options: optionsOf(stack, request, parent, await codec.decodeOne(request.replacementTrigger)),
      range,
    };
    if (request.remote) return this.construct({ goal, providers, inputs: request.inputs });
    const answer = await this.#declare(goal, providers);
    if (answer.status === 'failed' && !request.takesResult) throw new UserError([]);
    if (answer.status === 'failed') return { urn: goal.urn, result: RESULT_FAILED };
    const result = !preview && isUnknown(answer.id) ? RESULT_SKIPPED : undefined;
    return { urn: goal.urn, id: codec.encodeId(answer.id), outputs: codec.encode(answer.outputs), result };
  }

  async read(request: MonitorRequests['ReadResource'], range: SourceRange | undefined): Promise<object> {
    const { session, codec, output } = this.#parts;
    const { providers = {} } = this.#registered.get(request.parent) ?? {};
    const { additionalSecretOutputs, id, type } = request;
    const readId = output.isSecret(id) && type !== STACK_REFERENCE_TYPE ? secret(id) : id;
    const base = baseGoal(session.step.stack, request, await codec.decode(request.inputs, request.type), providers);
    const goal: Goal = {
      ...base,
      plugin: this.#pluginOf(request, base.provider),
      custom: true,
      options: additionalSecretOutputs.length > 0 ? { additionalSecretOutputs } : {},
      readId: id === UNKNOWN_STRING || id === '' ? UNKNOWN : readId,
      range,
    };
    const answer = await this.#declare(goal, providers);
    if (answer.status === 'failed') throw new UserError([]);
    return { urn: goal.urn, outputs: codec.encode(codec.withStandIns(answer.outputs)) };
  }

  /** A resource with an explicit provider runs on that provider's version. A provider may name its own in an input. */
  #pluginOf(request: Declaration, provider: Urn | undefined, { version }: ValueMap = {}): Goal['plugin'] {
    if (provider) return undefined;
    const { packageRef, pluginDownloadUrl, type } = request;
    const inInput = isProviderType(type) && hasVersions(packageOf(type)) && typeof version === 'string' ? version : '';
    return this.#parts.packages.choiceOf({ packageRef, pluginDownloadUrl, version: request.version || inInput });
  }

  #declare(given: Goal, givenProviders: Inherited['providers']): Promise<Answer> {
    if (this.#registered.has(given.urn)) throw twice();
    // The options that the user asked for are added here, because a plugin is not told all of them, and may not pass on
    // those that it is told.
    const asked = this.#expected.get(given.urn);
    const options = joinOptions(given.options, asked?.goal.options);
    const dependencies = [...new Set([...given.dependencies, ...(asked?.goal.dependencies ?? [])])];
    const goal = { ...given, options, dependencies, range: this.#quotable(asked?.goal.range ?? given.range, given) };
    checkGoal(goal);
    this.#hooks.check(options.resourceHooks);
    const { urn, custom, parent } = goal;
    const answer = this.#parts.session.channel.ask({ kind: 'register', goal, digest: digestOf(goal) }).then((heard) => {
      if (heard.status === 'ok' && heard.changing) this.#noteChange(urn, urn);
      return heard;
    });
    const providers = { ...asked?.providers, ...givenProviders };
    this.#registered.set(urn, { custom, parent, options, providers, answer });
    if (parent && !this.#children.get(parent)?.push(urn)) this.#children.set(parent, [urn]);
    return answer;
  }

  /** The engine's answer for a resource that this session has registered. */
  answerOf(urn: Urn): Promise<Answer> {
    const known = this.#registered.get(urn);
    assert(known, `${urn} has been registered`);
    return known.answer;
  }

  /** Whether the plan changes this resource, or one inside this component. */
  isChanging(urn: Urn): boolean {
    return this.#changing.has(urn);
  }

  descendantsOf(urn: Urn): Urn[] {
    return (this.#children.get(urn) ?? []).flatMap((child) => [child, ...this.descendantsOf(child)]);
  }

  #noteChange(urn: Urn, changed: Urn): void {
    this.#changing.set(urn, changed);
    const { parent } = this.#registered.get(urn) ?? {};
    if (parent && this.#registered.get(parent)?.custom === false) this.#noteChange(parent, changed);
  }

  /**
   * The engine is asked about what another session has registered. It also hears of each invoke that has to wait, since
   * the plan then has an unknown, behind which the program may register more.
   */
  async areSettled(urns: Urn[]): Promise<ValueMap> {
    const open = urns.flatMap((urn) => (this.#registered.has(urn) ? (this.#changing.get(urn) ?? []) : urn));
    return open.length > 0 ? this.#parts.queries.ask({ kind: 'settled', urns: open.sort() }) : { settled: true };
  }

  /** Drops the source text from a range if that line may spell out one of the resource's secrets. */
  #quotable(range: SourceRange | undefined, { inputs, options }: Goal): SourceRange | undefined {
    if (!range?.source) return range;
    const { source, ...place } = range;
    const mayHoldSecret = options.additionalSecretOutputs?.some((name) => Object.hasOwn(inputs, name));
    return mayHoldSecret || /secret|passw|token/i.test(source) || new SecretTexts(inputs).isIn(source) ? place : range;
  }

  async finish(urn: Urn, bytes: Uint8Array): Promise<object> {
    const { session, codec } = this.#parts;
    const outputs = await codec.decode(bytes);
    const component = this.#registered.get(urn);
    if (urn === rootUrn(session.step.stack)) this.stackOutputs = outputs;
    else if (component) {
      component.outputs = outputs;
      session.channel.note({ kind: 'outputs', urn, outputs });
      const { AfterCreate, AfterUpdate } = component.options.resourceHooks ?? {};
      if (AfterCreate || AfterUpdate) await this.#awaitHooks(urn);
    }
    return {};
  }

  /** A run that has stopped turns the question down, and has reported why. */
  async #awaitHooks(urn: Urn): Promise<void> {
    await this.#parts.queries.ask({ kind: 'whole', urn }).catch((error) => {
      if (!(error instanceof CallFailure)) throw error;
    });
  }

  async lookUp(urn: Urn): Promise<ValueMap> {
    const { codec, queries } = this.#parts;
    const known = this.#registered.get(urn);
    if (!known) {
      const { id, state } = await queries.ask({ kind: 'lookup', urn });
      return { urn, id: codec.encodeId(id), state: isMap(state) ? codec.withStandIns(state) : {} };
    }
    const answer = await known.answer;
    if (answer.status === 'failed') return { urn, id: '', state: {} };
    return { urn, id: codec.encodeId(answer.id), state: known.outputs ?? codec.withStandIns(answer.outputs) };
  }
}

const twice = (): UserError => new UserError('It is registered twice', 'Give one of the two another name.');
