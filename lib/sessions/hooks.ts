// A session's side of hooks. It keeps the functions that the program registers, calls each when the engine asks, and
// holds a program that has finished until the engine has no more use for them.

import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UserError } from '../model/diagnostics.ts';
import { deleteHooksOf, type HookCall, type HookEnd, MAX_HOOK_MS, type ResourceHooks } from '../model/hooks.ts';
import { parseUrn } from '../model/names.ts';
import { isProgram } from '../model/sessions.ts';
import type { ValueMap } from '../model/values.ts';
import type { HookRequest } from '../providers/pulumi/monitor-protocol.ts';
import { CallbackFailure } from './callbacks.ts';
import { cutOff, DISMISSED } from './channel.ts';
import type { MonitorParts } from './parts.ts';

/** A program that is dismissed has this long to exit. A hook may have left a connection open, which keeps it alive. */
const EXIT_MS = 5_000;

type Registered = HookRequest & { isForErrors: boolean };

export class ProgramHooks {
  readonly #parts: MonitorParts;
  readonly #hooks = new Map<string, Registered>();
  /** On replay, the engine's calls come before the program has got as far as their hooks. */
  readonly #awaited = new Map<string, (() => void)[]>();
  #hasFinished = false;

  constructor(parts: MonitorParts) {
    this.#parts = parts;
    parts.session.channel.onHookCall((call) => {
      this.#serve(call).catch((error) => parts.session.channel.end(cutOff(messageOf(error))));
    });
  }

  register(request: HookRequest, isForErrors: boolean): object {
    const { name, callback, onDryRun, ignoreErrors } = request;
    if (name === '' || !callback) throw new UserError('A hook has no name');
    if (this.#hooks.has(name))
      throw new UserError(`Two hooks are named ${JSON.stringify(name)}`, 'Make the hook once, or rename one of them.');
    this.#hooks.set(name, { name, callback, onDryRun, ignoreErrors, isForErrors });
    this.#parts.session.channel.note({ kind: 'hook', hook: { name, onDryRun, isForErrors } });
    this.#wake(name);
    return {};
  }

  /** Refuses hooks that a resource names and that could not be run. */
  check(hooks: ResourceHooks = {}): void {
    for (const [point, names] of Object.entries(hooks)) {
      const wrong = names.find((name) => this.#hooks.get(name)?.isForErrors !== (point === 'OnError'));
      const kind = point === 'OnError' ? 'error hook' : 'resource hook';
      if (wrong !== undefined) throw new UserError(`The program has no ${kind} named ${JSON.stringify(wrong)}`);
    }
    if (deleteHooksOf(hooks).length > 0 && !isProgram(this.#parts.session.step.task))
      throw new UserError(
        'updraft does not support delete hooks in a component of a YAML program',
        "The component's plugin has ended by the time of a delete. Use the component from TypeScript or Python.",
      );
  }

  /** Tells the engine that the program is whole, and waits to be dismissed. A program with no hook just exits. */
  async linger(outputs: ValueMap): Promise<void> {
    const { channel } = this.#parts.session;
    if (this.#hooks.size === 0 || this.#hasFinished) return;
    this.#hasFinished = true;
    for (const name of [...this.#awaited.keys()]) this.#wake(name);
    await channel.finish(outputs);
    setTimeout(() => channel.end(DISMISSED), EXIT_MS).unref();
  }

  #wake(name: string): void {
    for (const wake of this.#awaited.get(name) ?? []) wake();
    this.#awaited.delete(name);
  }

  async #serve(call: HookCall): Promise<void> {
    const { session, output } = this.#parts;
    const timer = new AbortController();
    const error = `it has not ended within ${MAX_HOOK_MS / 60_000} minutes`;
    const late = sleep(MAX_HOOK_MS, { error }, { signal: timer.signal, ref: false });
    const end: Omit<HookEnd, 'id'> = await Promise.race([this.#call(call), late]).finally(() => timer.abort());
    const shown = end.error && output.forDisplay({ severity: 'warning', summary: end.error }).summary;
    const mayFail = this.#hooks.get(call.name)?.ignoreErrors;
    session.channel.note({ kind: 'hook-ended', end: { ...end, id: call.id, error: shown, mayFail } });
  }

  async #call({ name, arguments: given }: HookCall): Promise<Omit<HookEnd, 'id'>> {
    const { codec, callbacks } = this.#parts;
    if (!this.#hooks.has(name) && !this.#hasFinished) {
      await new Promise<void>((wake) => this.#awaited.set(name, [...(this.#awaited.get(name) ?? []), wake]));
    }
    const hook = this.#hooks.get(name);
    if (!hook?.callback || hook.isForErrors !== (given.errors !== undefined))
      return { error: 'the program has not registered it' };
    const { urn, id, newInputs, oldInputs, newOutputs, oldOutputs, failedOperation, errors } = given;
    const sides = Object.entries({ newInputs, oldInputs, newOutputs, oldOutputs });
    const fields = {
      ...{ ...parseUrn(urn), urn, id: codec.encodeId(id), failedOperation, errors },
      ...Object.fromEntries(sides.map(([side, values]) => [side, values && codec.encode(values)])),
    };
    try {
      const { error, retry } = await callbacks.call(hook.isForErrors ? 'ErrorHook' : 'Hook', hook.callback, fields);
      return { error: error || undefined, retry: retry || undefined };
    } catch (error) {
      if (error instanceof CallbackFailure) return { error: error.message || 'it gave no reason' };
      throw error;
    }
  }
}
