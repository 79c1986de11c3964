import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { chromeTrace, renderTrace } from '../../lib/display/terminal/trace.ts';
import { withoutColor } from '../../lib/display/text.ts';
import { buildTimeline } from '../../lib/display/timeline.ts';
import { parseUrn } from '../../lib/model/names.ts';
import { design, up, urn } from '../simulation/scenario.ts';
import { Simulation } from '../simulation/simulation.ts';

const namesOf = (spans) => spans.map((span) => `${span.operation} ${parseUrn(span.urn).name}`);
const ended = (atMs) => ({ createdAtMs: 0, result: { status: 'succeeded', atMs, counts: {}, changed: true } }) as const;
const info = { id: 'r', kind: 'up', author: 'sam', stack: { org: 'acme', project: 'shop', stack: 'dev' } };

/** Each call is `[name, startMs, endMs, after]`. */
function eventsOf(calls) {
  const events = calls.flatMap(([name, startMs, endMs, after]) => {
    const call = { urn: urn(name), operation: 'create' };
    return [
      { ...call, type: 'started', atMs: startMs, after: after && urn(after) },
      ...(endMs === undefined ? [] : [{ ...call, type: 'finished', atMs: endMs, elapsedMs: endMs - startMs }]),
    ];
  });
  return [{ type: 'pass', pass: 'apply', atMs: 5 }, ...events.sort((left, right) => left.atMs - right.atMs)];
}

describe('the critical path of a simulated run', () => {
  /** The path of the run that `act` returns. */
  async function pathOf(act) {
    const simulation = new Simulation(1);
    let timeline;
    const failure = await simulation.play(async () => {
      const { events, end } = await act(simulation);
      const all = [...events.plan, ...events.apply];
      timeline = buildTimeline({ createdAtMs: all[0].atMs, result: end.result }, all, 0);
    });
    expect(failure).toBeUndefined();
    expect(timeline.inferred).toBe(false);
    return namesOf(timeline.criticalPath);
  }
  const chain = (value, key = 'v1') => [
    { label: 'a', properties: { value, key }, options: { deleteBeforeReplace: true } },
    { label: 'aside' },
    { label: 'b', properties: { key: '${a.id}' }, options: { deleteBeforeReplace: true } },
    { label: 'c', properties: { value }, dependsOn: ['aside', 'b'] },
  ];

  it('follows creates down their dependencies, and deletes back up', async () => {
    expect(await pathOf((simulation) => up(simulation, design(...chain('v1'))))).toEqual([
      'create a',
      'create b',
      'create c',
    ]);
    const destroy = async (simulation) => {
      await up(simulation, design(...chain('v1')));
      return simulation.perform(design(), { kind: 'destroy', mode: 'apply', options: {} });
    };
    expect(await pathOf(destroy)).toEqual(['delete c', 'delete b', 'delete a']);
  });

  it('passes through what did not change, and on to what has left the program', async () => {
    const update = async (simulation) => {
      await up(simulation, design(...chain('v1'), { label: 'old' }));
      return up(simulation, design(...chain('v2')));
    };
    expect(await pathOf(update)).toEqual(['update a', 'update c', 'delete old']);
  });

  it('follows a replacement that deletes first', async () => {
    const replace = async (simulation) => {
      await up(simulation, design(...chain('v1')));
      return up(simulation, design(...chain('v1', 'v2')));
    };
    expect(await pathOf(replace)).toEqual(['delete b', 'delete a', 'create a', 'create b']);
  });
});

describe('a timeline', () => {
  const calls = [
    ['a', 10, 100, null],
    ['aside', 10, 118, null],
    ['b', 120, 300, 'a'],
  ];

  it('trusts what a step says that it waited for, over what ended just before it', () => {
    const { criticalPath, phases, inferred } = buildTimeline(ended(310), eventsOf(calls), 0);
    expect(criticalPath).toMatchObject([
      { urn: urn('a'), waitedMs: 5 },
      { urn: urn('b'), waitedMs: 20 },
    ]);
    expect(phases).toEqual([
      { name: 'waiting', startMs: 0, endMs: 5 },
      { name: 'apply', startMs: 5, endMs: 310 },
    ]);
    expect(inferred).toBe(false);
  });

  it('guesses from times for a run that does not say, and admits it', () => {
    const timeline = buildTimeline(ended(310), eventsOf(calls.map((call) => call.slice(0, 3))), 0);
    expect(namesOf(timeline.criticalPath)).toEqual(['create aside', 'create b']);
    expect(renderTrace({ ...info, ...ended(310) }, timeline, withoutColor).at(-1)).toMatch(/guessed from times/);
  });

  it('dates a start that was heard only with its end, and runs an open step up to now', () => {
    const events = eventsOf([
      ['a', 9_000, 9_000, null],
      ['b', 9_010, undefined, 'a'],
    ]);
    events[2].elapsedMs = 8_000;
    expect(buildTimeline({ createdAtMs: 0 }, events, 12_000).criticalPath).toMatchObject([
      { startMs: 1_000, endMs: 9_000, outcome: 'finished' },
      { startMs: 9_010, endMs: 12_000, outcome: 'running' },
    ]);
  });

  it('keeps lanes and the path free of overlaps, whatever the clocks say', () => {
    const time = fc.nat(30);
    const event = fc.record({
      type: fc.constantFrom('started', 'finished', 'errored'),
      urn: fc.constantFrom('a', 'b', 'c'),
      operation: fc.constantFrom('create', 'delete'),
      after: fc.constantFrom('a', 'b', null, undefined),
      atMs: time,
      elapsedMs: time,
    });
    const inSequence = (spans) => spans.every((span, index) => index === 0 || spans[index - 1].endMs <= span.startMs);
    const property = fc.property(fc.array(event, { maxLength: 40, size: 'max' }), (events) => {
      const { spans, criticalPath } = buildTimeline(ended(20), events, 0);
      expect(spans.every(({ startMs, endMs }) => startMs <= endMs)).toBe(true);
      expect(spans.every(({ lane }) => inSequence(spans.filter((span) => span.lane === lane)))).toBe(true);
      expect(inSequence(criticalPath)).toBe(true);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it("is shown with a long path's quick steps folded, and written whole for Chrome", () => {
    const links = Array.from({ length: 100 }, (_, n) => [`n${n}`, 10 + n * 10, 15 + n * 10, n ? `n${n - 1}` : null]);
    links.push(['slow\x1b[2J', 1_010, 91_010, 'n99']);
    const run = { ...info, ...ended(91_020) };
    const timeline = buildTimeline(run, eventsOf(links), 0);
    const lines = renderTrace(run, timeline, withoutColor);
    expect(lines).toContain('Critical path: 101 of 101 steps, which took 1m30s and waited 505ms');
    expect(lines.at(-2)).toMatch(/300ms +355ms +355ms +\(71 quicker steps\)/);
    expect(lines.at(-1)).toMatch(/1\.0s +5ms +1m30s +create sim:index:Thing "slow\\u001b/);
    const slices = chromeTrace(run, timeline).traceEvents.filter(({ ph }) => ph === 'X');
    expect(slices).toHaveLength(2 + 101 + 101);
    expect(slices.at(-1)).toMatchObject({ ts: 1_010_000, dur: 90_000_000, cat: 'create' });
  });
});

it('does not call all of a state import waiting', () => {
  const shown = (run) =>
    renderTrace({ ...info, kind: 'import-state', ...run }, buildTimeline(run, [], 900), withoutColor);
  expect(shown(ended(900)).join('\n')).not.toContain('Waiting');
  expect(shown({ createdAtMs: 0 })).toContain('  Waiting to start  900ms');
});
