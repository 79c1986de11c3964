// A plan as one comment on a pull request. Whatever users or providers wrote stays inside a code fence.
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Action } from '../../model/events.ts';
import { type PlanReport, siftDrift, sortPlan } from '../steps.ts';
import { plural, withoutColor } from '../text.ts';
import { renderDiagnostic } from './diagnostics.ts';
import { renderOneDrift, renderPlanSteps } from './plan.ts';
import { renderCounts, renderOutputChanges } from './summary.ts';

/** GitHub allows 65,536 characters in a comment. This limit leaves room for what a script adds around ours. */
export const MAX_COMMENT_LENGTH = 60_000;
const MAX_LINE_LENGTH = 300;
const MAX_LINES_EACH = 40;
/** The room that is set aside for headings, fences and remarks. */
const FRAME_LENGTH = 5_000;
/** The actions that may lose data come first, so that they are the last to be cut from a long comment. */
export const ORDER: Action[] = ['delete', 'replace', 'forget', 'update', 'import', 'move', 'create', 'read'];

/** One resource, output list or diagnostic: a headline and its details. */
type Item = string[];

export interface Comment {
  stack?: string;
  /** Absent if the preview failed. */
  plan?: PlanReport;
  diagnostics: Diagnostic[];
  /** The lines on the stacks downstream, from downstream-markdown.ts. */
  downstream?: { summary: string[]; details: string[] };
}

export function shorten(item: Item): Item {
  const lines = item.flatMap((line) => line.split('\n'));
  const cut = (line: string): string =>
    line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH).toWellFormed()}…` : line;
  const rest = lines.length - MAX_LINES_EACH;
  return [...lines.slice(0, MAX_LINES_EACH).map(cut), ...(rest > 0 ? [`      … ${plural(rest, 'more line')}`] : [])];
}

export const lengthOf = (lines: string[]): number => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);

/** Fits items into `room` bytes. As many headlines as possible are kept first, and details fill what is left. */
export function cutToFit(items: Item[], room: number): { lines: string[]; remark?: string } {
  let left = room;
  const fits = (lines: string[]): boolean => {
    left -= lengthOf(lines);
    return left >= 0;
  };
  const named = items.filter((item) => fits(item.slice(0, 1)));
  const whole = named.map((item) => item.length === 1 || fits(item.slice(1)));
  const [unnamed, bare] = [items.length - named.length, whole.filter((each) => !each).length];
  const missing = [unnamed && `${unnamed} more`, bare && `the details of ${bare}`].filter(Boolean).join(', and ');
  return {
    lines: named.flatMap((item, index) => (whole[index] ? item : item.slice(0, 1))),
    remark: missing ? `Left out for length: ${missing}. \`updraft preview\` shows all.` : undefined,
  };
}

/** Moves a line's sign to the first column, because diff highlighting colours a line by its first character. */
const markFirst = (line: string): string => line.replace(/^( +)([-+~]) /, (_, gap, mark) => `${mark}${gap} `);

export function fenced(language: string, lines: string[]): string[] {
  const longest = lines.reduce(
    (most, line) => Math.max(most, ...(line.match(/`+/g) ?? []).map((run) => run.length)),
    2,
  );
  const fence = '`'.repeat(longest + 1);
  return [fence + language, ...(language === 'diff' ? lines.map(markFirst) : lines), fence];
}

/** The fenced parts of one stack's preview, each under a heading of this level. Their lines fit into `whole` bytes. */
export function renderSections({ plan, diagnostics }: Comment, whole: number, level: string): string[] {
  const { shown } = siftDrift(plan?.drift);
  const steps = sortPlan(plan?.changes ?? []).sort((a, b) => ORDER.indexOf(a.action) - ORDER.indexOf(b.action));
  const said = (severity: Diagnostic['severity']): Item[] =>
    diagnostics
      .filter((each) => each.severity === severity && !each.policy)
      .map((each) => renderDiagnostic(each, withoutColor));
  const verdicts = ['deny', 'needs_approval', 'warn'].flatMap((verdict) =>
    diagnostics.filter(({ policy }) => policy?.verdict === verdict),
  );
  const outputs = renderOutputChanges(plan?.outputs ?? {}, withoutColor).slice(1);
  const sections: [title: string, language: string, items: Item[], share: number][] = [
    ['Policies', 'text', verdicts.map((each) => renderDiagnostic(each, withoutColor)), 0.5],
    ['Errors', 'text', said('error'), 1],
    ['Warnings', 'text', [...said('warning'), ...said('info')], 0.1],
    ['Drift', 'diff', shown.map((each) => renderOneDrift(each, withoutColor)), 0.2],
    ['Changes', 'diff', renderPlanSteps(steps, withoutColor), 0.9],
    ['Outputs', 'diff', outputs.length > 0 ? [outputs] : [], 1],
  ];
  let room = whole;
  return sections.flatMap(([title, language, items, share]) => {
    if (items.length === 0) return [];
    const fitted = cutToFit(items.map(shorten), room * share);
    room -= lengthOf(fitted.lines);
    return [
      '',
      `${level} ${title}`,
      '',
      ...fenced(language, fitted.lines),
      ...(fitted.remark ? ['', fitted.remark] : []),
    ];
  });
}

export function renderMarkdown(comment: Comment): string[] {
  const { stack, plan, downstream } = comment;
  const { remark } = siftDrift(plan?.drift);
  const body = renderSections(comment, MAX_COMMENT_LENGTH - FRAME_LENGTH - lengthOf(downstream?.details ?? []), '####');
  const bold = (style: string, text: string): string => (style === 'bold' ? `**${text}**` : text);
  return [
    `### updraft preview${stack ? ` of \`${stack}\`` : ''}`,
    '',
    plan ? renderCounts('plan', plan.counts, bold, plan) : '**The preview failed.**',
    ...(downstream ? ['', ...downstream.summary] : []),
    ...(remark ? ['', remark] : []),
    ...body,
    ...(downstream?.details ?? []),
  ];
}
