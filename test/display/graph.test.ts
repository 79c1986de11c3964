import { describe, expect, it } from 'vitest';
import { renderGraph } from '../../lib/display/terminal/graph.ts';
import { makeUrn } from '../../lib/model/names.ts';

describe('a graph', () => {
  const urn = (name: string) => makeUrn({ project: 'p', stack: 's' }, 't:i:T', name);
  const odd = urn('a"]; x -> y\\N &lt; <b>`%%{init}\n\x1b[31m');
  const resources = [
    { urn: odd, type: 't:i:T', custom: true },
    { urn: urn('b'), type: 't:i:T', custom: true, parent: odd, propertyDependencies: { 'k"|': [odd, urn('gone')] } },
  ];
  const options = { shortNodeName: true, dependencyEdgeColor: 'red', parentEdgeColor: 'blue' };

  it("keeps users' text a label in DOT", () => {
    expect(renderGraph(resources, { ...options, format: 'dot' })).toEqual([
      'digraph {',
      '  Resource0 [label="a\\"]; x -> y\\\\N &amp;lt; <b>`%%{init} "];',
      '  Resource1 [label="b"];',
      '  Resource1 -> Resource0 [color="blue"];',
      '  Resource0 -> Resource1 [color="red", label="k\\"|"];',
      '}',
    ]);
  });

  it('and in Mermaid', () => {
    expect(renderGraph(resources, { ...options, format: 'mermaid', ignoreParentEdges: true })).toEqual([
      'flowchart LR',
      '  Resource0["a#34;#93;#59; x -#62; y#92;N #38;lt#59; #60;b#62;#96;#37;#37;#123;init#125; "]',
      '  Resource1["b"]',
      '  Resource0 -->|"k#34;#124;"| Resource1',
    ]);
  });
});
