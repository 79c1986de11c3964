import { expect, it } from 'vitest';
import { renderChanges } from '../../lib/display/changes.ts';
import { renderDiagnostic } from '../../lib/display/terminal/diagnostics.ts';
import { table } from '../../lib/display/terminal/text.ts';
import { printed, withoutColor } from '../../lib/display/text.ts';

it('drops colours from what was printed, and keeps a line that only looks like one', () => {
  expect(printed('\x1b[1;31mtimed out\x1b[0m\r\n[10m0s elapsed]\t[main]')).toBe('timed out\n[10m0s elapsed]\t[main]');
});

it.for([
  ['a', 'a\u202e', '"a" => "a\\u202e"'],
  ['a', 'a\u007f', '"a" => "a\\u007f"'],
  ['ab', 'a\u200bb', '"ab" => "a\\u200bb"'],
  ['a', 'a\u{e0041}', '"a" => "a\\udb40\\udc41"'],
  ['ab', 'a\u200db', '"ab" => "a\\u200db"'],
  ['a b', 'a\u00a0b', '"a b" => "a\\u00a0b"'],
  ['\u00e9', 'e\u0301', '"\\u00e9" => "e\\u0301"'],
  ['a\nb', 'a \nb', '+ a\\u0020'],
  ['\\u007f\n', '\u007f\n', '"\\\\u007f\\n" => "\\u007f\\n"'],
  ['caf\u00e9', 'th\u00e9', '"caf\u00e9" => "th\u00e9"'],
])('shows how %j differs from %j', ([before, after, expected]) => {
  expect(renderChanges([{ path: ['p'], before, after }], withoutColor).join('\n')).toContain(expected);
});

it.for([
  ['Chinese', '日本語', 6],
  ['a combining accent', 'e\u0301', 1],
  ['joined emoji', '👩\u200d👩\u200d👧', 2],
])('aligns a table and a caret after %s', ([_what, text, width]) => {
  expect(
    table([
      ['1234567', 'a'],
      [text, 'b'],
    ]),
  ).toEqual(['1234567  a', `${text}${' '.repeat(7 - width)}  b`]);
  const range = { file: 'f', line: 1, column: text.length + 1, source: `${text}!` };
  const lines = renderDiagnostic({ severity: 'error', summary: 'wrong', range }, withoutColor);
  expect(lines.at(-1)).toBe(`    | ${' '.repeat(width)}^`);
});
