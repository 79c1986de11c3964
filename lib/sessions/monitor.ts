// The resource monitor: the gRPC service with which a program, or a component's plugin, registers resources.

import { unsupported } from '../languages/sdk.ts';
import { messageOf, type SourceRange, UserError } from '../model/diagnostics.ts';
import type { Urn } from '../model/names.ts';
import type { Handler } from '../providers/process/serve.ts';
import { type MonitorRequests, monitorMethod } from '../providers/pulumi/monitor-protocol.ts';
import { CallFailure, cutOff, failure } from './channel.ts';
import { urnOf, withSoundAliases } from './goals.ts';
import { ProgramHooks } from './hooks.ts';
import { invoke } from './invokes.ts';
import type { MonitorParts } from './parts.ts';
import { Registry } from './registry.ts';
import { Transforms } from './transforms.ts';

const FEATURES = [
  'secrets',
  'resourceReferences',
  'outputValues',
  'deletedWith',
  'replaceWith',
  'aliasSpecs',
  'transforms',
  'invokeTransforms',
  'parameterization',
  'resourceHooks',
  'errorHooks',
];

type Handlers = {
  [Name in keyof MonitorRequests]: (request: MonitorRequests[Name], agent: string) => ReturnType<Handler['handle']>;
};

interface Subject {
  urn?: Urn;
  range?: SourceRange;
}

export class Monitor {
  readonly #parts: MonitorParts;
  readonly #transforms: Transforms;
  readonly #hooks: ProgramHooks;
  readonly registry: Registry;
  /** The number of calls that have no answer yet. */
  busy = 0;
  /** Whether the program's process has left word of a fault, which fails it however it ends. */
  hasFault = (): boolean => false;

  constructor(parts: MonitorParts) {
    this.#parts = parts;
    this.#transforms = new Transforms(parts);
    this.#hooks = new ProgramHooks(parts);
    this.registry = new Registry(parts, { transforms: this.#transforms, hooks: this.#hooks });
  }

  invoke(request: MonitorRequests['Invoke']): ReturnType<typeof invoke> {
    return invoke({ ...this.#parts, registry: this.registry, transforms: this.#transforms }, request);
  }

  handlers(): Handler[] {
    const { session, traces, plugins, packages } = this.#parts;
    const [registry, transforms] = [this.registry, this.#transforms];
    const subjectOf = (request: Parameters<typeof urnOf>[1]): Subject => ({
      urn: urnOf(session.step.stack, request),
      range: traces.rangeOf(request),
    });
    const handlers: Handlers = {
      SupportsFeature: ({ name }) => ({ supported: FEATURES.includes(name) }),
      RegisterResource: (request, agent) =>
        this.#serve(subjectOf(request), (range) => registry.register(withSoundAliases(request, agent), range)),
      ReadResource: (request) => this.#serve(subjectOf(request), (range) => registry.read(request, range)),
      RegisterResourceOutputs: ({ urn, outputs }) => this.#serve({ urn }, () => registry.finish(urn, outputs)),
      Invoke: (request) => this.#serve({}, () => this.invoke(request)),
      Call: (request) => this.#serve({}, () => plugins.call(request, packages.choiceOf(request))),
      RegisterStackTransform: (callback) => void transforms.addForStack(callback),
      RegisterStackInvokeTransform: (callback) => void transforms.addForInvokes(callback),
      RegisterResourceHook: (request) => this.#serve({}, async () => this.#hooks.register(request, false)),
      RegisterErrorHook: (request) => this.#serve({}, async () => this.#hooks.register(request, true)),
      SignalAndWaitForShutdown: () => this.#finish(),
      ExistsResource: () => this.#serve({}, () => Promise.reject(new UserError([unsupported('existsResource')]))),
      RegisterPackage: (request) => this.#serve({}, async () => ({ reference: packages.register(request) })),
    };
    return Object.entries(handlers).map(([name, handle]) => ({
      method: monitorMethod(name as keyof Handlers),
      handle,
    }));
  }

  /** The deletes may begin on this word, so it is held to all that an exit is. If it falls short, the exit says why. */
  async #finish(): Promise<object> {
    const { session, output } = this.#parts;
    const outputs = this.registry.stackOutputs;
    const isSound = !output.hasLoggedError && !this.hasFault() && !session.channel.replay?.shortfall();
    if (outputs && this.busy === 0 && isSound) await this.#hooks.linger(outputs);
    return {};
  }

  /**
   * Answers one call. Any error but a failed invoke ends the session, and the call is never answered, because the SDK
   * would bury the error in a trace of its own, or swallow it.
   */
  async #serve<T>({ urn, range }: Subject, serve: (range: SourceRange | undefined) => Promise<T>): Promise<T> {
    const { session, output } = this.#parts;
    this.busy++;
    try {
      return await serve(range);
    } catch (error) {
      if (error instanceof CallFailure) throw error;
      const faults = error instanceof UserError && error.diagnostics.map((each) => ({ urn, range, ...each }));
      session.channel.end(
        faults ? failure(...faults.map((each) => output.forDisplay(each))) : cutOff(messageOf(error)),
      );
      return await new Promise<never>(() => undefined);
    } finally {
      this.busy--;
    }
  }
}
