// Where a run's time went: its phases, each change, and the critical path, which decided the run's length.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { ACTION_MARKS } from '../../display/steps.ts';
import type { Timeline } from '../../display/timeline.ts';
import { Choices, Rows, Section } from '../parts/layout.tsx';
import { capitalized, elapsed, number } from '../parts/words.tsx';
import { useKept } from '../place.ts';
import { ResourceLink } from './links.tsx';

/** With more changes than this, the timeline first shows only the critical path, and a chart of the changes in flight. */
const FEW = 25;
const COLUMNS = 160;

type Stretch = Pick<Timeline, 'startMs' | 'endMs'>;

/** For each column of the chart, the most changes that were in flight at once during that column's time. */
function peaksOf({ spans, startMs, endMs }: Timeline): number[] {
  const turns = spans.flatMap((span) => [
    { atMs: span.startMs, by: 1 },
    { atMs: span.endMs, by: -1 },
  ]);
  turns.sort((left, right) => left.atMs - right.atMs || left.by - right.by);
  let [next, inFlight] = [0, 0];
  return Array.from({ length: COLUMNS }, (_, column) => {
    const untilMs = startMs + ((column + 1) * (endMs - startMs)) / COLUMNS;
    let most = inFlight;
    for (let turn = turns[next]; turn && turn.atMs <= untilMs; turn = turns[++next]) {
      inFlight += turn.by;
      most = Math.max(most, inFlight);
    }
    return most;
  });
}

function InFlightChart({ timeline }: { timeline: Timeline }): JSX.Element {
  const load = useMemo(() => peaksOf(timeline), [timeline]);
  const peak = Math.max(1, ...load);
  return (
    <div class="lane">
      <span class="muted">In flight</span>
      <svg class="load" viewBox={`0 0 ${COLUMNS} ${peak}`} preserveAspectRatio="none" aria-hidden="true">
        <path d={`M0 ${peak}${load.map((count) => `V${peak - count}h1`).join('')}V${peak}z`} />
      </svg>
      <span class="took">≤ {number(peak)}</span>
    </div>
  );
}

const describePhase = ({ name, startMs, endMs }: Timeline['phases'][number]): string =>
  `${capitalized(name)} ${elapsed(endMs - startMs)}`;

export function TimelineChart({ timeline }: { timeline: Timeline }): JSX.Element {
  const { startMs, endMs, phases, spans, criticalPath, inferred } = timeline;
  const [choice, setChoice] = useKept('choice', 'critical');
  const critical = new Set(criticalPath);
  const isMany = spans.length > FEW;
  const percent = (ms: number): string => `${(100 * ms) / Math.max(1, endMs - startMs)}%`;
  const over = (stretch: Stretch): { left: string; width: string } => ({
    left: percent(stretch.startMs - startMs),
    width: percent(stretch.endMs - stretch.startMs),
  });
  const choices = [
    { value: 'critical', text: 'Critical path', count: criticalPath.length },
    { value: 'all', text: 'All', count: spans.length },
  ];
  const legend = spans.length > 0 && (
    <span class="legend">
      <i class="bar critical" /> Critical path{inferred && ', inferred from the times'}
    </span>
  );
  return (
    <Section
      title="Timeline"
      aside={isMany ? <Choices label="Show" value={choice} onChange={setChoice} choices={choices} /> : legend}
    >
      <div class="timeline">
        <div class="lane">
          <span class="muted">Phases</span>
          <span class="track phases">
            {phases.map((phase) => {
              const text = describePhase(phase);
              return (
                <span key={phase.name} class={`phase ${phase.name}`} style={over(phase)} title={text}>
                  <span>{text}</span>
                </span>
              );
            })}
          </span>
          <span class="took">{elapsed(endMs - startMs)}</span>
        </div>
        <p class="phase-times muted">{phases.map(describePhase).join(' · ')}</p>
        {isMany && <InFlightChart timeline={timeline} />}
        <Rows items={isMany && choice === 'critical' ? criticalPath : spans} step={FEW}>
          {(span) => (
            <li class="lane">
              <span class="label">
                <b class={ACTION_MARKS[span.operation].style}>{ACTION_MARKS[span.operation].sign}</b>{' '}
                <ResourceLink urn={span.urn} />
              </span>
              <span class="track">
                <i
                  class={`bar ${span.outcome} ${critical.has(span) ? 'critical' : ''}`}
                  style={over(span)}
                  role="img"
                  aria-label={`${span.operation}, ${span.outcome}${critical.has(span) ? ', on the critical path' : ''}`}
                  title={`${span.operation}: began at ${elapsed(span.startMs - startMs)}, after a wait of ${elapsed(span.waitedMs)}`}
                />
              </span>
              <span class="took">{elapsed(span.endMs - span.startMs)}</span>
            </li>
          )}
        </Rows>
      </div>
    </Section>
  );
}
