// The part of a pull request's comment that says what the change does downstream. As in the rest of the comment,
// whatever users or providers wrote stays inside a code fence.
import { VERDICTS } from '../../model/downstream.ts';
import { formatStackName } from '../../model/names.ts';
import { type DownstreamReport, describeEffect, type Effect, gapsIn, summarize } from '../downstream.ts';
import { plural, withoutColor } from '../text.ts';
import { type LinkTo, renderEffectItems } from './downstream.ts';
import { type Comment, cutToFit, fenced, lengthOf, MAX_COMMENT_LENGTH, ORDER, shorten } from './markdown.ts';

/** The share of a comment that the details of the downstream stacks may take. Their headings get half as much. */
const DETAILS_ROOM = MAX_COMMENT_LENGTH / 3;
/** No stack's details are cut shorter than this for the sake of those after it. */
const LEAST_ROOM = 1_500;

const losesData = ({ caused }: Effect): boolean =>
  caused.some(({ action }) => action === 'delete' || action === 'replace');

export function downstreamComment(report: DownstreamReport, linkTo?: LinkTo): NonNullable<Comment['downstream']> {
  // The gravest come first, so that they are the last to be cut from a long comment.
  const effects = report.effects.toSorted(
    (a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict) || Number(losesData(b)) - Number(losesData(a)),
  );
  let [room, headingRoom] = [DETAILS_ROOM, DETAILS_ROOM / 2];
  const sections: string[][] = [];
  for (const [at, effect] of effects.entries()) {
    const [name, link] = [`\`${formatStackName(effect.stack)}\``, effect.run && linkTo?.(effect.run.id)];
    const caused = effect.caused.toSorted((a, b) => ORDER.indexOf(a.action) - ORDER.indexOf(b.action));
    const items = renderEffectItems({ ...effect, caused }, withoutColor).map(shorten);
    const { lines, remark } = cutToFit(items, Math.min(room, Math.max(LEAST_ROOM, room / (effects.length - at))));
    const section = [
      ...['', `#### Downstream ${link ? `[${name}](${link})` : name}: ${describeEffect(effect)}`],
      ...(lines.length > 0 ? ['', ...fenced('diff', lines)] : []),
      ...(remark ? ['', remark] : []),
    ];
    room -= lengthOf(lines);
    headingRoom -= lengthOf(section) - lengthOf(lines);
    if (headingRoom < 0) break;
    sections.push(section);
  }
  const left = effects.length - sections.length;
  const cut = left > 0 ? ['', `Left out for length: ${plural(left, 'more downstream stack')}.`] : [];
  return {
    summary: [`**Downstream:** ${summarize(report)}`, ...gapsIn(report).flatMap((gap) => ['', gap])],
    details: [...sections.flat(), ...cut],
  };
}
