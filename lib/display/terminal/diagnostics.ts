// Renders a diagnostic for people: what is wrong, where, and what to do next.

import widthOf from 'fast-string-width';
import type { Diagnostic, SourceRange } from '../../model/diagnostics.ts';
import { displayUrn, parseUrn, STACK_TYPE } from '../../model/names.ts';
import { describeVerdict } from '../results.ts';
import { indent, type Paint } from '../text.ts';
import { oneLine, plain } from './text.ts';

const SEVERITY_STYLES = { error: 'red', warning: 'yellow', info: 'cyan' } as const;
const EXCERPT_WIDTH = 160;

export function renderDiagnostic(diagnostic: Diagnostic, paint: Paint): string[] {
  const { severity, summary, detail, urn, range } = diagnostic;
  // What is said of the whole stack needs no subject.
  const isPlain = urn === undefined || parseUrn(urn).type === STACK_TYPE || summary.includes(displayUrn(urn));
  const about = diagnostic.policy ? describeVerdict(diagnostic.policy) : !isPlain && displayUrn(urn);
  const subject = about ? `${oneLine(about)}: ` : '';
  const [headline, ...rest] = plain(summary).trim().split('\n');
  // An `info` with a position but no source line is something that a program printed. Its position goes on the same
  // line, to keep long output compact.
  const isPrinted = severity === 'info' && range && range.source === undefined;
  const place = isPrinted ? `${paint('dim', `${oneLine(range.file)}:${range.line}:`)} ` : '';
  return [
    `${paint(SEVERITY_STYLES[severity], `${severity}:`)} ${place}${subject}${headline}`,
    ...indent(rest, 2),
    ...indent(range && !isPrinted ? renderRange(range, paint) : [], 2),
    ...indent(detail ? plain(detail).trimEnd().split('\n') : [], 2),
  ];
}

function renderRange({ file, line, column, source }: SourceRange, paint: Paint): string[] {
  const place = paint('dim', `in ${oneLine(file)}:${line}:${column}`);
  if (source === undefined) return [place];
  // Only the part around the column is shown, because a whole JSON program may be on one line.
  const start = Math.max(0, column - EXCERPT_WIDTH);
  const excerpt = oneLine(source.slice(start, start + 2 * EXCERPT_WIDTH));
  const margin = ' '.repeat(widthOf(oneLine(source.slice(start, Math.max(0, column - 1)))));
  return [
    place,
    `${paint('dim', `${line} |`)} ${excerpt}`,
    `${paint('dim', `${' '.repeat(String(line).length)} |`)} ${margin}^`,
  ];
}
