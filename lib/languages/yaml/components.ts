// Runs one component of a plugin that is written in YAML. It is a program like any other, whose inputs stand in for
// config, and whose resources are children of the component.
import { UserError } from '../../model/diagnostics.ts';
import { parseUrn, type StackName, type Urn } from '../../model/names.ts';
import type { ProgramContext, ProjectFiles, RunFacts } from '../../model/program.ts';
import { mapValues, type ValueMap } from '../../model/values.ts';
import { Problems } from '../project/places.ts';
import { RequiredPlugins } from '../project/plugins.ts';
import { Marks, Resource } from './data.ts';
import type { ResourceDeclaration } from './declarations.ts';
import { YamlProgram } from './program.ts';
import { type Component, readComponentPlugin } from './read/plugin.ts';

export type { Component };

/** Throws a UserError if the plugin has mistakes. */
export function componentsIn(files: ProjectFiles, folder: string, packageName: string): Component[] {
  const plugins = new RequiredPlugins(new Problems());
  const plugin = readComponentPlugin(files, { folder, packageName }, plugins);
  plugins.problems.throwIfFailed();
  return plugin?.components ?? [];
}

export interface ComponentCall extends Pick<ProgramContext, 'packages' | 'disclose'> {
  stack: StackName;
  files: ProjectFiles;
  urn: Urn;
  inputs: ValueMap;
  /** The resources that each input rests on. */
  dependencies: Record<string, Urn[]>;
  /** Those of them that the plan changes. An invoke must not read them before the apply. */
  changing: Set<Urn>;
}

function refuseUnrepeatable(): never {
  throw new UserError('A component cannot use the time or a random value', 'Pass that value to it as an input.');
}

/** A component may be run again at any moment, and must then do the same. It is refused in a preview too, and so is never a plan. */
const RUN: RunFacts = {
  kind: 'up',
  isPlan: false,
  options: {},
  recorded: [],
  times: refuseUnrepeatable,
  hash: refuseUnrepeatable,
  showsSecret: () => false,
};

/** Stands for a resource outside the component, of which the component knows only the URN. */
function outsider(urn: Urn): Resource {
  const { type, name } = parseUrn(urn);
  const resource = new Resource({ name } as ResourceDeclaration, { token: type, inputs: {}, outputs: {} });
  return Object.assign(resource, { urn, name });
}

export function instantiateComponent({ template }: Component, call: ComponentCall): YamlProgram {
  const { stack, files, packages, disclose, dependencies, changing } = call;
  const inputs = mapValues(call.inputs, (value, name) => {
    const marks = new Marks();
    for (const urn of dependencies[name] ?? []) marks.sources.add(outsider(urn));
    return value === null ? null : marks.on(value);
  });
  const component = { self: outsider(call.urn), inputs };
  const answers = Object.values(dependencies)
    .flat()
    .map((urn) => [urn, { status: 'ok', outputs: {}, changing: changing.has(urn) }] as const);
  return new YamlProgram(
    { stack, files, packages, disclose, template, component, config: {}, scope: 'all', run: RUN },
    new Map(answers),
  );
}
