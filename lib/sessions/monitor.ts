// The resource monitor: the gRPC service with which a program, or a component's plugin, registers resources.

import { messageOf, type SourceRange, UserError } from '../model/diagnostics.ts';
import type { Urn } from '../model/names.ts';
import type { Handler } from '../providers/process/serve.ts';
import { type MonitorRequests, monitorMethod } from '../providers/pulumi/monitor-protocol.ts';
import { CallFailure, cutOff, failure } from './channel.ts';
import { urnOf, withSoundAliases } from './goals.ts';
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
  readonly registry: Registry;
  /** The number of calls that have no answer yet. */
  busy = 0;

  constructor(parts: MonitorParts) {
    this.#parts = parts;
    this.#transforms = new Transforms(parts);
    this.registry = new Registry(parts, this.#transforms);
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
      Invoke: (request) => this.#serve({}, () => invoke({ ...this.#parts, registry, transforms }, request)),
      Call: (request) => this.#serve({}, () => plugins.call(request, packages.choiceOf(request))),
      RegisterStackTransform: (callback) => void transforms.addForStack(callback),
      RegisterStackInvokeTransform: (callback) => void transforms.addForInvokes(callback),
      RegisterPackage: (request) => this.#serve({}, async () => ({ reference: packages.register(request) })),
    };
    return Object.entries(handlers).map(([name, handle]) => ({
      method: monitorMethod(name as keyof Handlers),
      handle,
    }));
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
