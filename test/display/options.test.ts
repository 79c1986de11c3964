// A change that only the state hears of, in each form of a plan.
import { beforeAll, expect, it } from 'vitest';
import { plannedMessage } from '../../lib/display/json/messages.ts';
import { planJson } from '../../lib/display/json/plan.ts';
import { sortPlan } from '../../lib/display/steps.ts';
import { renderMarkdown } from '../../lib/display/terminal/markdown.ts';
import { renderPlan } from '../../lib/display/terminal/plan.ts';
import { renderCounts } from '../../lib/display/terminal/summary.ts';
import { withoutColor } from '../../lib/display/text.ts';
import { GROUP } from '../engine/goals.ts';
import { TestStack } from '../engine/harness.ts';

const inputs = { key: 'v1' };
const dropped = [{ path: 'protect', before: true, forces_replacement: false }];
let plan;

beforeAll(async () => {
  const stack = new TestStack();
  await stack.run({ goals: { db: { inputs, protect: true } } });
  const { events } = await stack.run({ goals: { db: { inputs }, web: { type: GROUP } }, work: { mode: 'preview' } });
  plan = { ...events.at(-1), changes: sortPlan(events.filter(({ type }) => type === 'planned')) };
});

it('is in the text and the comment', () => {
  expect(renderPlan(plan.changes, withoutColor)).toEqual([
    '  ~ sim:index:Thing "db": update (only in the state)',
    '      - options.protect: true',
    '  + updraft:index:Group "web": add to the state',
  ]);
  expect(renderMarkdown({ plan, diagnostics: [] })).toEqual(
    expect.arrayContaining(['**Plan:** 1 to update', '-       options.protect: true']),
  );
  expect(renderCounts('plan', {}, withoutColor, plan)).toBe('Plan: only the state changes');
});

it('is in the JSON messages and the JSON document', () => {
  expect(plan.changes.map(plannedMessage)).toMatchObject([
    { type: 'planned_change', change: { action: 'update', options: dropped, state_only: true } },
    { type: 'planned_record', change: { action: 'create' } },
  ]);
  expect(planJson(plan)).toMatchObject({
    resource_changes: [{ change: { actions: ['update'], before: inputs, after: inputs, options: dropped } }],
    record_changes: [{ name: 'web', change: { actions: ['create'] } }],
  });
});
