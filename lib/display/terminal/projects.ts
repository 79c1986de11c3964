// What came of several projects: as a table for a terminal, and as one comment on a pull request.
import {
  describeOutcome,
  isFailure,
  type ProjectOutcome,
  type ProjectsReport,
  summarizeProjects,
} from '../projects.ts';
import { type Paint, plural } from '../text.ts';
import type { LinkTo } from './downstream.ts';
import { type Comment, lengthOf, MAX_COMMENT_LENGTH, renderSections } from './markdown.ts';
import { oneLine, table } from './text.ts';

const MAX_NAME_LENGTH = 120;
/** The room for the title and the remarks, and for the headings and fences of one project. */
const FRAME_LENGTH = 1_500;
/** A project's details are left out rather than cut shorter than this. */
const LEAST_ROOM = 2 * FRAME_LENGTH;

export function renderProjects(report: ProjectsReport, paint: Paint): string[] {
  const rows = report.outcomes.map((each) => [
    `  ${oneLine(each.folder)}`,
    each.stack ?? '',
    describeOutcome(each, report.pass),
  ]);
  return ['', paint('bold', summarizeProjects(report)), ...table(rows)];
}

/** A path may hold any character, and those that could end a code span or a table's cell are replaced. */
function code(text: string): string {
  const safe = oneLine(text).replace(/[`|]/g, '?');
  return `\`${safe.length > MAX_NAME_LENGTH ? `…${safe.slice(-MAX_NAME_LENGTH).toWellFormed()}` : safe}\``;
}

/** The gravest come first, so that they are the last to be cut from a long comment. */
function gravity(outcome: ProjectOutcome): number {
  const { status, counts, left, needsApproval } = outcome;
  if (isFailure(outcome) && status !== 'skipped') return 0;
  if (counts?.delete || counts?.replace || left || needsApproval) return 1;
  return status === 'changed' ? 2 : 3;
}

function renderTable({ outcomes, pass, since }: ProjectsReport, linkTo?: LinkTo): string[] {
  const rowOf = (each: ProjectOutcome): string => {
    const [name, link] = [each.stack ? code(each.stack) : '', each.runId && linkTo?.(each.runId)];
    const words = describeOutcome(each, pass);
    const cells = [code(each.folder), link ? `[${name}](${link})` : name, gravity(each) < 2 ? `**${words}**` : words];
    return `| ${[...cells, ...(since === undefined ? [] : [each.because ? code(each.because) : ''])].join(' | ')} |`;
  };
  let room = MAX_COMMENT_LENGTH / 3;
  const fits = (each: ProjectOutcome): boolean => {
    room -= lengthOf([rowOf(each)]);
    return room >= 0;
  };
  const kept = new Set(outcomes.toSorted((a, b) => gravity(a) - gravity(b)).filter(fits));
  const titles = ['Project', 'Stack', 'Result', ...(since === undefined ? [] : ['Changed by'])];
  const left = outcomes.length - kept.size;
  return [
    ...['', `| ${titles.join(' | ')} |`, `|${' --- |'.repeat(titles.length)}`],
    ...outcomes.filter((each) => kept.has(each)).map(rowOf),
    ...(left > 0 ? ['', `Left out for length: ${plural(left, 'more project')}.`] : []),
  ];
}

function detailsOf(outcome: ProjectOutcome, room: number): string[] {
  const body = renderSections(outcome, room - FRAME_LENGTH, '#####');
  return body.length > 0 ? ['', `#### ${code(outcome.stack ?? outcome.folder)}`, ...body] : [];
}

/** Short details are shown whole, and the long ones share what is left. */
function renderDetails(outcomes: ProjectOutcome[], whole: number): string[] {
  const sizes = new Map(outcomes.map((each) => [each, lengthOf(detailsOf(each, whole))]));
  const sizeOf = (each: ProjectOutcome): number => sizes.get(each) ?? 0;
  const all = outcomes.filter(sizeOf).sort((a, b) => gravity(a) - gravity(b));
  let spare = whole;
  const kept = all.filter((each) => {
    spare -= Math.min(sizeOf(each), LEAST_ROOM);
    return spare >= 0;
  });
  let room = whole;
  const shown = new Map<ProjectOutcome, string[]>();
  const shortFirst = kept.toSorted((a, b) => sizeOf(a) - sizeOf(b));
  for (const [at, each] of shortFirst.entries()) {
    const share = room / (kept.length - at);
    const lines = detailsOf(each, sizeOf(each) <= share ? whole : share);
    room -= lengthOf(lines);
    shown.set(each, lines);
  }
  const left = all.length - kept.length;
  return [
    ...outcomes.flatMap((each) => shown.get(each) ?? []),
    ...(left > 0 ? ['', `Left out for length: the details of ${plural(left, 'project')}.`] : []),
  ];
}

export function renderProjectsComment(
  report: ProjectsReport,
  downstream?: Comment['downstream'],
  linkTo?: LinkTo,
): string[] {
  const head = [
    ...[`### updraft preview of ${code(report.stack)}`, '', `${summarizeProjects(report)}.`],
    ...(report.outcomes.length > 0 ? renderTable(report, linkTo) : []),
    ...(downstream ? ['', ...downstream.summary] : []),
  ];
  const tail = downstream?.details ?? [];
  const room = MAX_COMMENT_LENGTH - FRAME_LENGTH - lengthOf(head) - lengthOf(tail);
  return [...head, ...renderDetails(report.outcomes, room), ...tail];
}
