// The lifecycle of one custom resource in Pulumi's protocol: Check, Diff, Create, Update, Read and Delete.
import { createHash } from 'node:crypto';
import { errorDiagnostic } from '../../model/diagnostics.ts';
import {
  type PlanRequest,
  ProviderError,
  type ResourceCall,
  type ResourcePlan,
  type ResourceState,
} from '../../model/provider.ts';
import type { TypeSchema } from '../../model/schemas.ts';
import { mapValues, type ValueMap, withoutUnknowns } from '../../model/values.ts';
import { markLike } from '../../secrets/secret-marks.ts';
import { withContentsFrom, withoutContents } from './assets.ts';
import { type Connection, namingFields } from './connection.ts';
import { readDiff, stableOutputs, withoutDefaultLists } from './diff.ts';
import type { LogRouter } from './logs.ts';
import type { InitFailed, Responses } from './protocol.ts';
import { markBySchema } from './values.ts';

/** The fields of a plan until more is known. */
export const DEFAULT_PLAN = {
  outputs: {},
  partial: true,
  replacePaths: [],
  deleteBeforeReplace: false,
  apply: () => Promise.reject(new Error('Only a create or an update that is not a preview can be applied')),
} satisfies Partial<ResourcePlan>;

export class Resource {
  readonly #plugin: Connection;
  readonly #logs: LogRouter;
  readonly #call: ResourceCall;
  readonly #schema: TypeSchema | undefined;

  constructor(plugin: Connection, logs: LogRouter, call: ResourceCall, schema: TypeSchema | undefined) {
    this.#plugin = plugin;
    this.#logs = logs;
    this.#call = call;
    this.#schema = schema;
  }

  async plan(request: PlanRequest): Promise<ResourcePlan> {
    const plan = await this.#plan(request);
    return {
      ...plan,
      view: { before: withoutDefaultLists(request.old?.inputs ?? {}), after: withoutDefaultLists(plan.inputs) },
    };
  }

  async #plan(request: PlanRequest): Promise<ResourcePlan> {
    const { old } = request;
    const inputs = request.isRecorded ? request.inputs : await this.#check(request, old?.inputs);
    if (!old) return this.#planCreate(request, inputs);
    const diff = await this.#plugin.callIfImplemented('Diff', {
      ...namingFields(request.urn),
      id: old.id,
      ignoreChanges: request.ignoreChanges,
      ...mapValues({ oldInputs: old.inputs, oldOutputs: old.outputs, inputs }, (each) =>
        this.#plugin.encodeForDiff(withoutContents(each)),
      ),
    });
    const { action, replacePaths } = readDiff(diff, old.inputs, inputs);
    // The plugin's `deleteBeforeReplace` also applies when the engine chooses to replace, as for `replaceOnChanges`.
    const deleteBeforeReplace = diff?.deleteBeforeReplace ?? false;
    if (request.isRecorded) return { ...DEFAULT_PLAN, action, inputs, replacePaths, deleteBeforeReplace };
    if (action === 'replace') {
      // Check is called again with no old inputs, so that the replacement does not inherit the old auto-generated name.
      const fresh = await this.#check(request, undefined);
      return { ...DEFAULT_PLAN, action, inputs: fresh, replacePaths, deleteBeforeReplace };
    }
    if (action === 'same' && !old.tainted) {
      const outputs = this.#markOutputs(old.outputs, inputs);
      return { ...DEFAULT_PLAN, action, inputs, outputs, partial: false, deleteBeforeReplace };
    }
    return { ...(await this.#planUpdate(request, old, inputs, diff?.stables ?? [])), deleteBeforeReplace };
  }

  async delete(old: ResourceState, timeoutSeconds: number | undefined): Promise<void> {
    await this.#plugin.call('Delete', { ...this.#existing(old), timeoutSeconds }, this.#partialStateOf(old));
  }

  /** Returns null if the plugin does not implement Read, and undefined if the resource is gone. */
  async read(known: ResourceState): Promise<ResourceState | undefined | null> {
    const { oldInputs: inputs, oldOutputs: outputs, ...identity } = this.#existing(known);
    try {
      const found = await this.#plugin.callIfImplemented(
        'Read',
        { ...identity, inputs, outputs },
        this.#partialStateOf(known),
      );
      if (!found) return null;
      return found.id === '' ? undefined : this.#reported(found, known);
    } catch (error) {
      if (!(error instanceof ProviderError && error.partial)) throw error;
      // The resource exists but failed to initialise, which the next update should repair.
      for (const each of error.diagnostics) this.#call.report({ ...each, severity: 'warning', urn: this.#call.urn });
      return error.partial;
    }
  }

  async #check(request: PlanRequest, oldInputs: ValueMap | undefined): Promise<ValueMap> {
    const given = markBySchema(request.inputs, this.#schema, 'inputs');
    const checked = await this.#plugin.callIfImplemented('Check', {
      ...namingFields(request.urn),
      oldInputs: this.#plugin.encode(oldInputs ?? {}),
      inputs: this.#plugin.encode(given),
      seed: createHash('sha256').update(`${request.seed} ${request.urn}`).digest(),
    });
    return checked ? this.#markInputs(this.#plugin.accepted(checked), given) : given;
  }

  async #planCreate(request: PlanRequest, inputs: ValueMap): Promise<ResourcePlan> {
    const fields = {
      ...namingFields(request.urn),
      inputs: this.#plugin.encode(inputs),
      timeoutSeconds: request.timeouts.create,
    };
    const plan = { ...DEFAULT_PLAN, action: 'create', inputs } as const;
    if (request.preview) return { ...plan, outputs: await this.#preview('Create', fields, inputs) };
    return { ...plan, apply: () => this.#logs.during(request, () => this.#create(fields, inputs)) };
  }

  async #create(fields: object, inputs: ValueMap): Promise<ResourceState> {
    const { id, outputs } = await this.#plugin.call(
      'Create',
      fields,
      this.#partialStateOf({ id: '', inputs, outputs: {} }),
    );
    if (id === '') {
      const detail = 'That is a fault in the plugin. If it did create the resource, delete that by hand or import it.';
      throw new ProviderError([
        errorDiagnostic(`The plugin ${this.#plugin.name} gave no id for the new resource`, detail),
      ]);
    }
    return this.#applied(id, inputs, outputs);
  }

  async #planUpdate(
    request: PlanRequest,
    old: ResourceState,
    inputs: ValueMap,
    stables: string[],
  ): Promise<ResourcePlan> {
    const fields = { ...this.#change(request, old, inputs), timeoutSeconds: request.timeouts.update };
    const stable = stableOutputs(old, inputs, stables);
    const plan = { ...DEFAULT_PLAN, action: 'update', inputs, outputs: this.#markOutputs(stable, inputs) } as const;
    if (request.preview)
      return { ...plan, outputs: { ...plan.outputs, ...(await this.#preview('Update', fields, inputs)) } };
    const update = async (): Promise<ResourceState> => {
      // A partial failure keeps the old inputs, so that the next Diff still finds the change.
      const { outputs } = await this.#plugin.call('Update', fields, this.#partialStateOf(old, inputs));
      return this.#applied(old.id, inputs, outputs, old);
    };
    return { ...plan, apply: () => this.#logs.during(request, update) };
  }

  async #preview(method: 'Create' | 'Update', fields: object, inputs: ValueMap): Promise<ValueMap> {
    // A plugin that has not declared `supportsPreview` would ignore the `preview` flag, and really make the change.
    if (!this.#plugin.capabilities.supportsPreview) return {};
    const { outputs } = await this.#plugin.call(method, { ...fields, preview: true });
    return this.#markOutputs(this.#plugin.decode(outputs), inputs);
  }

  #existing(old: ResourceState): { id: string; urn: string; oldInputs: Uint8Array; oldOutputs: Uint8Array } {
    const encode = (values: ValueMap): Uint8Array => this.#plugin.encode(withoutContents(values));
    const [oldInputs, oldOutputs] = [encode(old.inputs), encode(old.outputs)];
    return { ...namingFields(this.#call.urn), id: old.id, oldInputs, oldOutputs };
  }

  #change(request: PlanRequest, old: ResourceState, inputs: ValueMap): object {
    return { ...this.#existing(old), inputs: this.#plugin.encode(inputs), ignoreChanges: request.ignoreChanges };
  }

  #applied(id: string, inputs: ValueMap, outputs: Uint8Array, old?: ResourceState): ResourceState {
    const settled = this.#settled(outputs, inputs, old?.inputs ?? {}, old?.outputs ?? {});
    return { id, inputs: withoutUnknowns(inputs), outputs: this.#markOutputs(settled, inputs) };
  }

  /** The state that a Read or a partial failure reports. Whatever the report leaves out stays as it was. */
  #reported(report: Responses['Read'], known: ResourceState, sent: ValueMap = {}): ResourceState {
    const settled = (bytes: Uint8Array): ValueMap => this.#settled(bytes, known.inputs, known.outputs, sent);
    const inputs =
      report.inputs.length > 0 ? this.#markInputs(settled(report.inputs), known.inputs, sent) : known.inputs;
    const outputs = report.outputs.length > 0 ? settled(report.outputs) : known.outputs;
    return {
      ...known,
      id: report.id || known.id,
      inputs,
      outputs: this.#markOutputs(outputs, inputs, known.outputs, sent),
    };
  }

  #partialStateOf(known: ResourceState, sent?: ValueMap): (failure: InitFailed) => ResourceState | undefined {
    return (failure) =>
      failure.id || known.id ? { ...this.#reported(failure, known, sent), tainted: true } : undefined;
  }

  /** `sent` has the assets of which the plugin was told only the hash. */
  #settled(bytes: Uint8Array, ...sent: ValueMap[]): ValueMap {
    return withContentsFrom(withoutUnknowns(this.#plugin.decode(bytes)), ...sent);
  }

  #markInputs(inputs: ValueMap, ...sources: ValueMap[]): ValueMap {
    return markBySchema(markLike(inputs, ...sources), this.#schema, 'inputs');
  }

  #markOutputs(outputs: ValueMap, ...sources: ValueMap[]): ValueMap {
    return markBySchema(markLike(outputs, ...sources), this.#schema, 'outputs');
  }
}
