// Goals as a table writes them, and the program that registers them.

import type { Goal } from '../../lib/model/goal.ts';
import { makeUrn, packageOf, type Urn } from '../../lib/model/names.ts';
import type { ResourceOptions } from '../../lib/model/options.ts';
import type { Program, ProgramRequest, ProgramSource } from '../../lib/model/program.ts';
import type { Answer } from '../../lib/model/sessions.ts';
import { mapChildren, mapValues, UNKNOWN, type Value, type ValueMap } from '../../lib/model/values.ts';
import { STACK } from '../simulation/world.ts';

/** Created before it is deleted, as a Pulumi plugin's resource is. It is the default type. */
export const THING = 'sim:index:Thing';
/** Deleted before it is created, as a Terraform resource is. */
export const TF_THING = 'tf-mock:index:mock_thing';
export const GROUP = 'updraft:index:Group';

/** A change to the input `key` replaces a thing, and one to `value` or `tags` updates it. */
interface Spec extends Omit<ResourceOptions, 'aliases' | 'deletedWith' | 'replaceWith'> {
  type?: string;
  /** The text `${name.field}` stands for another goal's id or output. */
  inputs?: ValueMap;
  plugin?: Goal['plugin'];
  /** The id of a resource to read. */
  get?: Value;
  /** It is no resource but a call of a function, which the model's providers answer with its inputs. */
  call?: true;
  /** These name other goals. An alias may also be a whole URN. */
  parent?: string;
  provider?: string;
  deletedWith?: string;
  replaceWith?: string[];
  dependsOn?: string[];
  aliases?: string[];
}

/** By name. */
export type Goals = Record<string, Spec>;

const REFERENCE = /\$\{([\w-]+)\.([\w.]+)\}/g;
const namedIn = (value: Value) => [...new Set([...JSON.stringify(value).matchAll(REFERENCE)].map(([, name]) => name))];

export function urnIn(goals: Goals, name: string, as = name): Urn {
  const { type = THING, parent } = goals[name];
  return makeUrn(STACK, type, as, parent && urnIn(goals, parent));
}

function instantiate(goals: Goals, outputs: ValueMap, config: ValueMap): Program {
  const answers = new Map<Urn, Answer>();
  const asked = new Set<string>();
  const urn = (name: string) => urnIn(goals, name);
  const isDone = (name: string) => answers.get(urn(name))?.status === 'ok';

  const resourcesIn = (value: Value) => namedIn(value).filter((name) => !goals[name]?.call);

  function fill(value: Value): Value {
    if (typeof value !== 'string') return mapChildren(value, fill);
    const [, name, path] = [...value.matchAll(REFERENCE)][0] ?? [];
    if (!name) return value;
    const answer = answers.get(urn(name));
    if (answer?.status !== 'ok') return UNKNOWN;
    const found = path === 'id' ? answer.id : path.split('.').reduce((at, key) => at?.[key], answer.outputs);
    return found ?? (answer.partial ? UNKNOWN : null);
  }

  function goalOf(name: string): Goal {
    const {
      type = THING,
      inputs = {},
      get,
      plugin,
      call: _call,
      parent,
      provider,
      deletedWith,
      dependsOn = [],
      ...options
    } = goals[name];
    const aliases = options.aliases?.map((old) => (old.startsWith('urn:') ? old : urnIn(goals, name, old)));
    return {
      urn: urn(name),
      type,
      custom: type !== GROUP,
      inputs: mapValues(inputs, fill),
      parent: parent && urn(parent),
      provider: provider && urn(provider),
      dependencies: [...resourcesIn(inputs), ...dependsOn].map(urn),
      propertyDependencies: mapValues(inputs, (value) => resourcesIn(value).map(urn)),
      options: {
        ...options,
        aliases,
        deletedWith: deletedWith && urn(deletedWith),
        replaceWith: options.replaceWith?.map(urn),
        replacementTrigger: options.replacementTrigger === undefined ? undefined : fill(options.replacementTrigger),
      },
      readId: get,
      plugin,
    };
  }

  function requestOf(name: string): ProgramRequest {
    const goal = goalOf(name);
    return goals[name].call
      ? { kind: 'invoke', key: goal.urn, token: goal.type, args: goal.inputs }
      : { kind: 'register', goal };
  }

  function next(): ProgramRequest[] {
    const ready = Object.entries(goals).flatMap(([name, spec]) => {
      const { inputs = {}, replacementTrigger = null, parent, provider, deletedWith, replaceWith, dependsOn } = spec;
      const used = [...namedIn([inputs, replacementTrigger]), parent, provider, deletedWith, replaceWith, dependsOn]
        .flat()
        .filter(Boolean);
      return !asked.has(name) && used.every(isDone) ? [name] : [];
    });
    for (const name of ready) asked.add(name);
    if (asked.size > answers.size) return ready.map(requestOf);
    if (!Object.keys(goals).every(isDone)) return [{ kind: 'failed' }];
    return [{ kind: 'outputs', outputs: mapValues(outputs, fill) }, { kind: 'done' }];
  }

  return {
    start: next,
    answer(key, answer) {
      answers.set(key, answer);
      return next();
    },
    providerConfig: () => config,
    foresee(old) {
      const all = Object.keys(goals).filter((name) => !asked.has(name));
      const goal = all.map(goalOf).find((each) => each.urn === old || each.options.aliases?.includes(old));
      return goal && { ...goal, renamedTo: goal.urn === old ? undefined : goal.urn };
    },
  };
}

export function programOf({ goals = {}, outputs = {}, config = {} }): ProgramSource {
  const packages = Object.values(goals as Goals).map(({ type = THING }) => packageOf(type));
  return {
    wantedTypes: Object.fromEntries(packages.map((name) => [name, { resources: [], functions: [] }])),
    instantiate: () => instantiate(goals, outputs, config),
  };
}
