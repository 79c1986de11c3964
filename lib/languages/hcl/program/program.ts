// Runs a configuration as a program of the engine. It is analysed and checked first, so that its mistakes show at once
// and before anything is asked for. Then the nodes of the root module are started, and they start whatever they need.

import { type Address, addressCovers, addressOfUrn, resourceUrn } from '../../../model/addresses.ts';
import { isRoot, type Resource } from '../../../model/checkpoint.ts';
import { providerUrnOf, terraformToken, type Urn } from '../../../model/names.ts';
import type { BlockGraph, Fate, Program, ProgramContext, ProgramRequest } from '../../../model/program.ts';
import type { DestroyProvisioner } from '../../../model/provisioners.ts';
import type { WantedTypes } from '../../../model/schemas.ts';
import type { Answer } from '../../../model/sessions.ts';
import { own, type Value, type ValueMap } from '../../../model/values.ts';
import { Problems } from '../../project/places.ts';
import { quote } from '../../project/suggestions.ts';
import type { Configuration } from '../config/configuration.ts';
import { typeToJson } from '../values/notation.ts';
import { toValue } from '../values/plain.ts';
import { isNull } from '../values/value.ts';
import { analyse } from './analysis.ts';
import { failuresOf } from './conditions.ts';
import { open, read } from './data-sources.ts';
import { Evaluation, type Mode } from './evaluation.ts';
import { isPartOfCheck, Site, type Vertex, type VertexOf } from './graph.ts';
import { findImports } from './imports.ts';
import { type Behaviour, ModuleInstance } from './instances.ts';
import { checkAddresses, checkRemovedBlocks, fateOf } from './leaving.ts';
import { manage, recall } from './managed.ts';
import { Previous } from './moves.ts';
import {
  evaluateLocal,
  evaluateOutput,
  expandCall,
  gatherModule,
  takeVariable,
  validateVariable,
} from './named-values.ts';
import { Narrowing, nameOf, siteOf } from './narrowing.ts';
import { ProviderFunctions } from './provider-functions.ts';
import { sourceOf } from './provider-uses.ts';
import { configureRecorded, expandProvider, urnOfProvider } from './providers.ts';
import { destroyProvisionersOf, provision } from './provisioners.ts';
import { addressIn, expandResource, gatherResource, performInstance, type ResourceInstance } from './resources.ts';
import { Node, type Work } from './scheduler.ts';

export function wantedTypesOf({
  root,
  packages,
}: Pick<Configuration, 'root' | 'packages'>): Record<string, WantedTypes> {
  const wanted = new Map(
    [...packages.values()].map((name) => [
      name,
      { managed: new Set<string>(), data: new Set<string>(), ephemeral: new Set<string>() },
    ]),
  );
  for (const site of new Site(root).subtree) {
    for (const { mode, type, provider } of site.module.resources.values()) {
      const name = packages.get(sourceOf(site, provider.localName)) ?? '';
      wanted.get(name)?.[mode].add(terraformToken(name, type));
    }
  }
  return Object.fromEntries(
    [...wanted].map(([name, { managed, data, ephemeral }]) => [
      name,
      {
        resources: [...managed].sort(),
        functions: [...data].sort(),
        ...(ephemeral.size > 0 && { ephemerals: [...ephemeral].sort() }),
        native: true,
      },
    ]),
  );
}

export const createProgram = (configuration: Configuration, context: ProgramContext): Program =>
  new HclProgram(configuration, context);

const perform: Behaviour['perform'] = (instance, vertex, node) => {
  switch (vertex.kind) {
    case 'given':
      return takeVariable(instance, vertex, node);
    case 'variable':
      return validateVariable(instance, vertex, node);
    case 'local':
      return evaluateLocal(instance, vertex, node);
    case 'output':
      return evaluateOutput(instance, vertex, node);
    case 'keys':
      return expandResource(instance, vertex, node, performResource);
    case 'resource':
      return gatherResource(instance, vertex, node);
    case 'call':
      return expandCall(instance, vertex);
    case 'module':
    case 'module-output':
      return gatherModule(instance, vertex, node);
    case 'provider':
      return expandProvider(instance, vertex, node);
    case 'import':
      return findImports(instance, vertex);
    case 'check':
      return runCheck(instance, vertex);
  }
};

const BEHAVIOUR: Behaviour = { perform, functionsOf: (instance) => new ProviderFunctions(instance) };

function* performResource(instance: ResourceInstance): Work {
  const { module, facts, node } = instance;
  if (facts.resource.mode === 'data') yield* performInstance(instance, read);
  else if (facts.resource.mode === 'ephemeral') yield* performInstance(instance, open);
  else if (module.evaluation.mode === 'recall') node.value = recall(instance);
  else yield* performInstance(instance, manage);
  if (module.evaluation.mode === 'check') yield* provision(instance);
}

function* runCheck(instance: ModuleInstance, vertex: VertexOf<'check'>): Work {
  const { evaluation } = instance;
  const { name, asserts } = vertex.check;
  const subject = instance.subjectOf(vertex);
  const summary = `The check ${quote(name)} fails`;
  const failures = yield* evaluation.attempt(subject, () => failuresOf(asserts, summary, instance.scope(), evaluation));
  for (const failure of failures) evaluation.report('warning', failure, subject);
}

/** Starts the targets in a module instance, and looks for more in its calls. */
function startTargets(instance: ModuleInstance): void {
  const { scheduler, setting } = instance.evaluation;
  const { narrowing } = setting;
  const after = (vertex: Vertex, then: () => void): void =>
    scheduler.start(
      new Node(function* () {
        yield [instance.nodeOf(vertex)];
        then();
      }),
    );
  for (const vertex of instance.site.vertices) {
    if (vertex.kind === 'call') {
      if (
        !narrowing.mayHoldTarget({
          modules: [...instance.modules, { name: vertex.child.call?.name ?? '', key: undefined }],
        })
      )
        continue;
      after(vertex, () => instance.children.get(vertex.name)?.forEach(startTargets));
    } else if (
      vertex.kind === 'keys' &&
      !isPartOfCheck(vertex) &&
      narrowing.mayHoldTarget(addressIn(instance, vertex.facts))
    ) {
      after(vertex, () => {
        for (const [key, node] of instance.members.get(vertex.name) ?? [])
          if (narrowing.isTarget(addressIn(instance, vertex.facts, key))) scheduler.start(node);
      });
    }
  }
}

function startAll(instance: ModuleInstance, isChosen: (vertex: Vertex) => boolean): void {
  for (const vertex of instance.site.vertices.filter(isChosen))
    instance.evaluation.scheduler.start(instance.nodeOf(vertex));
}

class HclProgram implements Program {
  readonly #context: ProgramContext;
  readonly #problems = new Problems();
  readonly #site: Site;
  readonly #setting: Evaluation['setting'];
  #walk: ModuleInstance | undefined;
  /** Checks, and the outputs of a run that has targets, are evaluated when all else is done. */
  #stage: 'resources' | 'last' | 'ended' = 'resources';

  constructor(configuration: Configuration, context: ProgramContext) {
    const problems = this.#problems;
    const { recorded, options } = context.run;
    this.#context = context;
    problems.include(configuration.findings);
    this.#site = analyse(configuration, context.packages, problems);
    checkRemovedBlocks(this.#site, problems);
    const previous = new Previous(this.#site, recorded, problems);
    const isRecorded = (outer: Address): boolean =>
      recorded.some(({ urn }) => addressCovers(outer, previous.addressOf(urn) ?? { modules: [] }));
    // The engine narrows a destroy and a refresh by itself.
    const narrowing = new Narrowing(context.scope === 'all' ? options : {}, this.#site, isRecorded, problems);
    this.#setting = { configuration, context, previous, narrowing, inputs: configuration.inputs(context, problems) };
  }

  /** The root module of the walk that counts. */
  get #root(): ModuleInstance {
    const { scope, run } = this.#context;
    this.#walk ??= this.#newWalk(scope === 'providers' ? 'recall' : run.isPlan ? 'plan' : 'apply');
    return this.#walk;
  }

  start(): ProgramRequest[] {
    const { scope, run } = this.#context;
    const requests = this.#problems
      .diagnostics()
      .map((diagnostic): ProgramRequest => ({ kind: 'diagnostic', diagnostic }));
    if (this.#problems.failed) return [...requests, { kind: 'failed' }];
    if (scope === 'all' && run.isPlan) {
      const checked = this.#newWalk('check');
      startAll(checked, (vertex) => !isPartOfCheck(vertex));
      requests.push(...checked.evaluation.scheduler.run());
      for (const instance of checked.subtree) startAll(instance, isPartOfCheck);
      requests.push(...checked.evaluation.scheduler.run());
      if (checked.evaluation.hasErrors) return [...requests, { kind: 'failed' }];
      if (run.kind === 'validate') return [...requests, { kind: 'done' }];
    }
    this.#startRecordedProviders();
    if (this.#setting.narrowing.hasTargets) startTargets(this.#root);
    else if (scope === 'all') startAll(this.#root, (vertex) => !isPartOfCheck(vertex));
    return [...requests, ...this.#goOn()];
  }

  answer(key: string, answer: Answer): ProgramRequest[] {
    this.#root.evaluation.scheduler.receive(key, answer);
    return this.#goOn();
  }

  /** Every configuration of a provider is one that the program registers. */
  providerConfig(): ValueMap {
    return {};
  }

  foresee(): undefined {
    return undefined;
  }

  renames(): ReadonlyMap<Urn, Urn> {
    const { previous, context } = this.#setting;
    return new Map(
      context.run.recorded.flatMap(({ urn }) => {
        const address = previous.addressOf(urn);
        const vertex = this.#blockAt(address);
        const now = address && vertex && resourceUrn(context.stack, vertex.facts.packageName, address);
        return now && now !== urn ? [[urn, now]] : [];
      }),
    );
  }

  providerMeta(urn: Urn, packageName: string): ValueMap | undefined {
    const address = this.#setting.previous.addressOf(urn) ?? addressOfUrn(urn);
    return address && siteOf(this.#site, address.modules)?.providerMeta.get(packageName);
  }

  fateOf(resource: Resource): Fate {
    return fateOf(this.#root, resource);
  }

  blockGraph(): BlockGraph {
    const numbers = new Map(
      this.#site.subtree.flatMap((site) => site.vertices).map((vertex, number) => [vertex, number]),
    );
    return {
      needs: [...numbers.keys()].map(({ needs }) => [...needs].flatMap((need) => numbers.get(need) ?? [])),
      vertexOf: (urn) => {
        const vertex = this.#blockAt(this.#setting.previous.addressOf(urn));
        return vertex && numbers.get(vertex);
      },
    };
  }

  #blockAt(address: Required<Address> | undefined): VertexOf<'resource'> | undefined {
    return address && siteOf(this.#site, address.modules)?.find('resource', nameOf(address.resource));
  }

  destroyProvisioners(resource: Resource): (() => DestroyProvisioner)[] {
    return destroyProvisionersOf(this.#root, resource);
  }

  #newWalk(mode: Mode): ModuleInstance {
    return new ModuleInstance(new Evaluation(mode, this.#setting), this.#site, BEHAVIOUR);
  }

  #startRecordedProviders(): void {
    const { previous, narrowing, context } = this.#setting;
    const recorded = new Set(
      context.run.recorded.flatMap(({ urn, provider }) =>
        provider && narrowing.isTarget(previous.addressOf(urn) ?? { modules: [] }) ? [providerUrnOf(provider)] : [],
      ),
    );
    const keyless = new Set([...recorded].map((urn) => urn.replace(/\[".*/s, '')));
    for (const vertex of this.#site.subtree.flatMap((site) => site.vertices)) {
      if (vertex.kind === 'provider' && keyless.has(urnOfProvider(context.stack, vertex, undefined)))
        this.#root.evaluation.scheduler.start(new Node(() => configureRecorded(this.#root, vertex, recorded)));
    }
  }

  #goOn(): ProgramRequest[] {
    const root = this.#root;
    const { evaluation } = root;
    const { scheduler, mode } = evaluation;
    const { narrowing } = this.#setting;
    const requests = scheduler.run();
    if (!scheduler.isQuiet || this.#stage === 'ended') return requests;
    if (this.#stage === 'resources' && mode !== 'recall') {
      this.#stage = 'last';
      narrowing.isClosed = narrowing.hasTargets;
      if (narrowing.hasTargets) startAll(root, ({ kind }) => kind === 'output');
      else for (const instance of root.subtree) startAll(instance, isPartOfCheck);
      return [...requests, ...this.#goOn()];
    }
    this.#stage = 'ended';
    if (mode === 'plan') checkAddresses(root);
    if (mode !== 'recall') scheduler.tell(this.#outputs());
    return [...requests, ...scheduler.run(), { kind: scheduler.hasFailed || evaluation.hasErrors ? 'failed' : 'done' }];
  }

  /** An output that has failed, or that the run has left out, keeps its value. One that is null is not kept at all. */
  #outputs(): ProgramRequest {
    const old = this.#context.run.recorded.find(isRoot);
    const outputs = new Map<string, Value>();
    const types = new Map<string, string>();
    const sensitive: string[] = [];
    for (const vertex of this.#site.vertices.filter((each) => each.kind === 'output')) {
      const { name } = vertex.output;
      const { status, value } = this.#root.nodeOf(vertex);
      const isNew = status === 'done' && !this.#setting.narrowing.leavesOutOutput(vertex);
      if (isNew && isNull(value)) continue;
      const given = isNew ? toValue(value) : own(old?.outputs, name);
      const type = isNew ? JSON.stringify(typeToJson(value.type)) : own(old?.outputTypes, name);
      if (given !== undefined) outputs.set(name, given);
      if (type !== undefined) types.set(name, type);
      if (given !== undefined && vertex.output.sensitive) sensitive.push(name);
    }
    return { kind: 'outputs', outputs: Object.fromEntries(outputs), types: Object.fromEntries(types), sensitive };
  }
}
