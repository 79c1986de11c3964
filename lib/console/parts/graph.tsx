// Draws a directed graph from left to right. The nodes are links, so that the keyboard can reach them.
import { type EdgeLabel, Graph as Layout, layout } from '@dagrejs/dagre';
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { useKeeper } from '../place.ts';
import { wrap } from './wrap.ts';

/** A drawing with more nodes or edges than this is slow to lay out, and too crowded to read. */
export const MAX_NODES = 100;
export const MAX_EDGES = 250;

const LINE_HEIGHT = 16;
const MIN_TEXT_WIDTH = 72;
const MAX_TEXT_WIDTH = 232;
/** As in graph.css. */
const FONTS = { title: '600 12px', detail: '400 11px' };
const PADDING = 12;
/** A drawing that is too wide shrinks down to this scale, and beyond that it scrolls. */
const LEAST_SCALE = 0.85;

export interface GraphNode {
  id: string;
  title: string;
  detail: string;
  /** Of a resource. It is not drawn. */
  type?: string;
  href?: string;
  /** A CSS class: `current`, `faint` or a tone. */
  look?: string;
}

export interface GraphEdge {
  from: string;
  to: string;
  look?: string;
}

export interface Drawing {
  nodes: GraphNode[];
  edges: GraphEdge[];
}

interface Line {
  text: string;
  look: keyof typeof FONTS;
  width: number;
}

/** Text is measured in the reader's own fonts, since no count of characters gives the width of every script. */
function linesOf(nodes: GraphNode[]): Line[][] {
  const ruler = document.createElement('canvas').getContext('2d') as CanvasRenderingContext2D;
  const family = getComputedStyle(document.documentElement).getPropertyValue('--mono');
  const widthOf = (text: string): number => ruler.measureText(text).width;
  return nodes.map((node) =>
    (['title', 'detail'] as const).flatMap((look) => {
      ruler.font = `${FONTS[look]} ${family}`;
      const lines = wrap(node[look], (line) => widthOf(line) <= MAX_TEXT_WIDTH);
      return lines.map((text) => ({ text, look, width: widthOf(text) }));
    }),
  );
}

/** An SVG path through the points, which is horizontal at each of them. So an arrow meets a node's side squarely. */
function curveThrough(points: { x: number; y: number }[]): string {
  const steps = points.map(({ x, y }, at) => {
    const before = points[at - 1];
    return before ? `C${(before.x + x) / 2},${before.y} ${(before.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
  });
  return steps.join('');
}

function place({ nodes, edges }: Drawing) {
  const graph = new Layout().setGraph({
    rankdir: 'LR',
    nodesep: 14,
    edgesep: 8,
    ranksep: 56,
    marginx: 16,
    marginy: 16,
  });
  // dagre keeps nodes in plain objects, so it is given keys of our own: a user's name could be `__proto__`.
  const keys = new Map(nodes.map(({ id }, at) => [id, `n${at}`]));
  const keyOf = (id: string): string => keys.get(id) as string;
  // All nodes get the same width. Otherwise the arrow of a narrow node could pass behind a wider node in its column.
  const lines = linesOf(nodes);
  const across = Math.max(MIN_TEXT_WIDTH, ...lines.flat().map(({ width }) => width)) + 2 * PADDING;
  for (const [at, { length }] of lines.entries())
    graph.setNode(`n${at}`, { width: Math.ceil(across), height: (length + 1) * LINE_HEIGHT });
  const drawn = edges.filter(({ from, to }) => from !== to && keys.has(from) && keys.has(to));
  // dagre stacks a node's successors from the bottom up.
  for (const { from, to } of drawn.toReversed()) graph.setEdge(keyOf(from), keyOf(to), {});
  layout(graph);
  const boxOf = (id: string): { x: number; y: number; width: number; height: number } => graph.node(keyOf(id));
  const pathOf = ({ from, to }: GraphEdge): string => {
    const [start, end] = [boxOf(from), boxOf(to)];
    const { points = [] }: EdgeLabel = graph.edge(keyOf(from), keyOf(to));
    const side = Math.sign(end.x - start.x) / 2;
    const between = points.length > 3 ? points.slice(1, -1) : [];
    return curveThrough([
      { x: start.x + side * start.width, y: start.y },
      ...between,
      { x: end.x - side * end.width, y: end.y },
    ]);
  };
  const { width = 0, height = 0 } = graph.graph();
  return {
    width,
    height,
    nodes: nodes.map((node, at) => ({ ...node, ...boxOf(node.id), lines: lines[at] ?? [] })),
    edges: drawn.map((edge) => ({ ...edge, path: pathOf(edge) })),
  };
}

/** The layout is computed again whenever `drawing` is a new object, so a caller should memoise the drawing. */
export function Graph({ drawing, label }: { drawing: Drawing; label: string }): JSX.Element {
  const { width, height, nodes, edges } = useMemo(() => place(drawing), [drawing]);
  const [lit, setLit] = useState<string>();
  const frame = useRef<HTMLDivElement>(null);
  const [left, top] = [useKeeper<number>('graph left'), useKeeper<number>('graph top')];
  // Scrolls to where the user was, or else brings the `current` node, if there is one, to the middle of the frame.
  useLayoutEffect(() => {
    const [outer, node] = [frame.current, frame.current?.querySelector('.current')];
    if (left.value !== undefined) return outer?.scrollTo(left.value, top.value ?? 0);
    if (!outer || !node) return;
    const [around, inner] = [outer.getBoundingClientRect(), node.getBoundingClientRect()];
    outer.scrollBy(
      inner.x - around.x + (inner.width - around.width) / 2,
      inner.y - around.y + (inner.height - around.height) / 2,
    );
  }, []);
  return (
    <div
      class="graph"
      ref={frame}
      onScroll={({ currentTarget }) => {
        left.keep(currentTarget.scrollLeft);
        top.keep(currentTarget.scrollTop);
      }}
    >
      <svg
        viewBox={`0 0 ${width} ${height}`}
        style={{ width: `${width}px`, minWidth: `${width * LEAST_SCALE}px` }}
        aria-label={label}
      >
        <marker
          id="arrow"
          viewBox="0 0 8 8"
          refX="8"
          refY="4"
          markerWidth="8"
          markerHeight="8"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 .5 8 4 0 7.5z" />
        </marker>
        {edges.map(({ from, to, path, look = '' }) => (
          <path class={`edge ${look} ${from === lit || to === lit ? 'lit' : ''}`} d={path} marker-end="url(#arrow)" />
        ))}
        {nodes.map(({ id, title, detail, href, look = '', x, y, width: across, height: down, lines }) => (
          <a
            key={id}
            class={`node ${look}`}
            href={href}
            aria-label={`${title}, ${detail}`}
            onFocus={() => setLit(id)}
            onPointerEnter={() => setLit(id)}
            onPointerLeave={() => setLit(undefined)}
          >
            <g transform={`translate(${x - across / 2},${y - down / 2})`}>
              <rect width={across} height={down} rx="8" />
              {lines.map((line, at) => (
                <text x={PADDING} y={(at + 1.25) * LINE_HEIGHT} class={line.look}>
                  {line.text}
                </text>
              ))}
            </g>
          </a>
        ))}
      </svg>
    </div>
  );
}
