import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { renderChanges } from '../../lib/display/changes.ts';
import { plannedMessage } from '../../lib/display/json/messages.ts';
import { inDoubtDiagnostic } from '../../lib/display/results.ts';
import { renderDiagnostic } from '../../lib/display/terminal/diagnostics.ts';
import { renderPlan } from '../../lib/display/terminal/plan.ts';
import { renderProgress } from '../../lib/display/terminal/progress.ts';
import { renderCounts } from '../../lib/display/terminal/summary.ts';
import { duration, toJson, withoutColor } from '../../lib/display/text.ts';
import { bigNumber, secret, UNKNOWN } from '../../lib/model/values.ts';

const urn = (name, type = 'tf-random:index:random_pet') => `urn:pulumi:dev::shop::${type}::${name}`;
const planned = (name, action, rest = {}) => ({
  type: 'planned',
  atMs: 0,
  urn: urn(name),
  action,
  changes: [],
  ...rest,
});
const change = (before, after) => renderChanges([{ path: ['p'], before, after }], withoutColor);

describe('a plan', () => {
  const plan = [
    planned('a', 'create', {
      changes: [
        { path: ['length'], after: 2 },
        { path: ['keepers'], after: { id: UNKNOWN, key: secret(null) } },
      ],
    }),
    planned('b', 'replace', {
      deleteFirst: true,
      changes: [
        { path: ['rules', 10], before: true },
        { path: ['rules', 2, 'a.b'], before: '1', after: 1, forcesReplacement: true },
      ],
    }),
    planned('c', 'replace', { reason: 'requested' }),
    planned('c', 'delete', { deposed: true }),
    planned('d', 'move', { previousUrn: urn('old') }),
  ];

  it('shows changes by path, what forces a replacement, and its stages in order', () => {
    expect(renderPlan(plan, withoutColor)).toEqual([
      '  + random_pet "a": create',
      '      + keepers: { id: (known after apply), key: [secret] }',
      '      + length: 2',
      '-/+ random_pet "b": replace (delete the old, then create the new)',
      '      ~ rules[2]["a.b"]: "1" => 1  # forces replacement',
      '      - rules[10]: true',
      '+/- random_pet "c": replace (create the new, then delete the old)',
      '      # because --replace asks for it',
      '  - random_pet "c": delete a deposed copy, which an earlier run left behind',
      '  > random_pet "d": move',
      '      # was random_pet "old"',
    ]);
  });

  it('reads the same in whatever order its events came', () => {
    const shuffled = fc.shuffledSubarray(plan, { minLength: plan.length });
    const same = (events) => void expect(renderPlan(events, withoutColor)).toEqual(renderPlan(plan, withoutColor));
    fc.assert(fc.property(shuffled, same), { seed: 1, numRuns: 30 });
  });

  it('tells apart resources of one name and type by their URNs', () => {
    const twins = ['x:y:A', 'x:y:B'].map((parent) => planned('', 'delete', { urn: urn('n', `${parent}$x:y:Z`) }));
    const text = renderPlan(twins, withoutColor).join('\n');
    for (const twin of twins) expect(text).toContain(twin.urn);
  });

  it('counts what changes', () => {
    expect(renderCounts('plan', { create: 2, delete: 1, same: 3 }, withoutColor)).toBe(
      'Plan: 2 to create, 1 to delete, 3 unchanged',
    );
    expect(renderCounts('apply', { create: 0 }, withoutColor)).toBe('Resources: no changes');
    expect(renderCounts('plan', {}, withoutColor, { outputs: { url: { action: 'update' } } })).toBe(
      'Plan: only outputs change',
    );
  });
});

describe('a changed value', () => {
  it('is diffed inside when it is JSON, with key order ignored and every digit kept', () => {
    expect(change('{"b":12345678901234567890,"a":[1]}', '{ "a": [1], "b": 12345678901234567891 }')).toEqual([
      '~ p: (JSON)',
      '      {',
      '        a: [',
      '          1',
      '        ]',
      '    -   b: 12345678901234567890',
      '    +   b: 12345678901234567891',
      '      }',
    ]);
    expect(change('{"__proto__":1}', '{"__proto__":2}')).toContain('    +   __proto__: 2');
    expect(change('{"a":1}', '{ "a": 1 }')).toEqual(['~ p: (the same JSON, laid out differently)']);
  });

  it('is diffed by line when it is text, and leaves out what is far from a change', () => {
    const lines = Array.from({ length: 20 }, (_, index) => `line ${index}\n`);
    expect(change(lines.join(''), lines.with(18, 'new\n').join(''))).toEqual([
      '~ p: (text)',
      '      ... 15 unchanged lines',
      '      line 15',
      '      line 16',
      '      line 17',
      '    - line 18',
      '    + new',
      '      line 19',
    ]);
  });

  it('shows a change of line endings', () => {
    expect(change('a\n', 'a\r\n')).toEqual(['~ p: (text)', '    - a', '    + a\\u000d']);
  });

  it('shows JSON nested beyond the limit as text', () => {
    expect(change(`${'['.repeat(50_000)}${']'.repeat(50_000)}`, '[]')).toHaveLength(1);
  });

  it('hides the old value of what has become secret', () => {
    const changes = [{ path: ['k'], before: 'marker', after: secret(null) }];
    expect(renderChanges(changes, withoutColor)).toEqual(['~ k: [secret] => [secret]']);
    expect(toJson(plannedMessage(planned('a', 'update', { changes })))).not.toContain('marker');
  });

  it('keeps a big number exact', () => {
    expect(change(1, bigNumber('9007199254740993'))).toEqual(['~ p: 1 => 9007199254740993']);
  });
});

describe('a diagnostic', () => {
  it('points at its place in the source', () => {
    const range = { file: 'Pulumi.yaml', line: 12, column: 5, source: '    lenght: 2' };
    const diagnostic = { severity: 'error', summary: 'Unknown property', detail: 'Use length.', urn: urn('a'), range };
    expect(renderDiagnostic(diagnostic, withoutColor)).toEqual([
      'error: random_pet "a": Unknown property',
      '  in Pulumi.yaml:12:5',
      '  12 |     lenght: 2',
      '     |     ^',
      '  Use length.',
    ]);
  });

  it('shows what a create in doubt was to be made with', () => {
    const { detail } = inDoubtDiagnostic(urn("it's", 'a:b:C$a:b:D'), { size: 3 });
    expect(detail).toBe('It was to be created with:\n  size: 3');
  });
});

describe('live progress', () => {
  it.each([1, 2, 3, 10, 24, 200])('of 10,000 calls fits a terminal of %i rows', (rows) => {
    const running = Array.from({ length: 10_000 }, (_, index) => ({
      event: { type: 'started', atMs: 0, urn: urn(`r${index}`), operation: 'create' },
      elapsedMs: 1999,
    }));
    const lines = renderProgress(
      { activity: 'Applying', elapsedMs: 0, running, finished: 5, failed: 0 },
      rows,
      withoutColor,
    );
    expect(lines[0]).toBe('Applying (0s, 10000 running, 5 done)');
    expect(lines.length).toBeLessThanOrEqual(Math.max(1, Math.min(13, rows - 1)));
  });

  it('nests calls in flight under their parents', () => {
    const call = (name, parents) => ({
      event: { type: 'started', atMs: 0, urn: urn(name), operation: 'create', parents },
      elapsedMs: 0,
    });
    const running = [call('a', [urn('net')]), call('b', []), call('c', [urn('net')])];
    const lines = renderProgress(
      { activity: 'Applying', elapsedMs: 0, running, finished: 0, failed: 0 },
      24,
      withoutColor,
    );
    expect(lines.slice(1).map((line) => line.replace(/random_pet |"|:.*/g, ''))).toEqual([
      '├─ net',
      '│  ├─ a',
      '│  └─ c',
      '└─ b',
    ]);
  });

  it('tells time in whole seconds', () => {
    expect([-5, 999, 59_999, 61_000, 3_725_000].map(duration)).toEqual(['0s', '0s', '59s', '1m1s', '1h2m5s']);
  });
});

it("never lets users' text act on the terminal", () => {
  const pieces = ['a', '\n', '\r', '\b', '\x07', '\x1b', '\x1b[2J', '\x1b]0;title\x07', '\x9b', '\u202e'];
  const text = fc.string({ unit: fc.constantFrom(...pieces) });
  fc.assert(
    fc.property(text, text, (one, other) => {
      const changes = [
        { path: [one], before: one, after: other },
        { path: ['m'], after: { [one]: [other] } },
      ];
      const step = planned('', 'update', { urn: urn(one, other), previousUrn: urn(other), changes });
      const range = { file: one, line: 1, column: 2, source: other };
      const lines = [
        ...renderPlan([step], withoutColor),
        ...renderDiagnostic({ severity: 'error', summary: one, detail: other, urn: step.urn, range }, withoutColor),
        toJson(plannedMessage(step)),
      ];
      expect(lines.join('')).not.toMatch(/[\p{Cc}\u202e]/u);
    }),
    { seed: 2, numRuns: 200 },
  );
});
