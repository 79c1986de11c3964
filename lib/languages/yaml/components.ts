// What a plugin's component needs of the program, beyond what it names.
import { own } from '../../model/values.ts';
import type { Declaration } from './declarations.ts';
import type { Setting } from './evaluation.ts';
import { Graph, type Vertex } from './graph.ts';

/**
 * A component may register resources of any package, so it waits for the program's default providers. One that
 * itself rests on a component, as a cluster's provider does, is left out.
 */
export function awaitDefaultProviders({ template, packages }: Setting): void {
  const isComponent = (vertex: Vertex): vertex is Declaration => {
    const lookup = vertex.kind === 'resource' && own(own(packages, vertex.type.package)?.resources, vertex.type.token);
    return Boolean(lookup && 'found' in lookup && lookup.found.component);
  };
  const components = template.defaultProviders.size > 0 ? [...template.names.values()].filter(isComponent) : [];
  if (components.length === 0) return;
  const graph = new Graph(template);
  for (const [name, provider] of template.defaultProviders) {
    const reached = new Set<Vertex>([provider]);
    for (const vertex of reached) for (const need of graph.needsOf(vertex)) reached.add(need);
    if (![...reached].some(isComponent)) for (const component of components) component.defaultedPackages.add(name);
  }
}
