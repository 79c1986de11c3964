// The chart of docs/judge/performance.md: updraft's time as a share of its peer's.
import type { Race } from './race.ts';
import { figure, medianSeconds, rowsOf } from './tables.ts';

const [WIDTH, LEFT, RIGHT, TOP, ROW, BAR] = [920, 310, 250, 52, 30, 16];

export function chart(races: Record<string, Race>): string {
  const rows = rowsOf(races)
    .filter(({ theirs }) => theirs)
    .map((row) => ({ ...row, ours: medianSeconds(row.ours), theirs: medianSeconds(row.theirs) }));
  const most = Math.max(1, ...rows.flatMap(({ ours, theirs, target = 0 }) => [ours / theirs, target])) * 1.03;
  const x = (ratio: number) => Math.round(LEFT + ((WIDTH - LEFT - RIGHT) * ratio) / most);
  const bottom = TOP + rows.length * ROW;
  const bars = rows.flatMap(({ title, peer, ours, theirs, target }, index) => {
    const y = TOP + index * ROW;
    const colour = ours / theirs > (target ?? Number.POSITIVE_INFINITY) ? '#d97706' : '#2563eb';
    return [
      `<text x="${LEFT - 10}" y="${y + 13}" text-anchor="end">${title.replaceAll('`', '')}</text>`,
      `<rect x="${LEFT}" y="${y}" width="${x(1) - LEFT}" height="${BAR}" fill="#e5e7eb"/>`,
      `<rect x="${LEFT}" y="${y}" width="${x(ours / theirs) - LEFT}" height="${BAR}" fill="${colour}"/>`,
      ...(target ? [`<rect x="${x(target) - 1}" y="${y - 3}" width="2" height="${BAR + 6}"/>`] : []),
      `<text x="${WIDTH - RIGHT + 8}" y="${y + 13}">${figure(ours)} s, ${peer} ${figure(theirs)} s</text>`,
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 24}" font-family="sans-serif" font-size="12" fill="#111827">`,
    "<title>updraft's time as a share of its peer's</title>",
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="${LEFT}" y="22" font-size="15" font-weight="bold">updraft's time as a share of its peer's</text>`,
    `<text x="${LEFT}" y="39" fill="#4b5563">Shorter is faster. Grey is the peer, a black mark the target, orange a miss.</text>`,
    ...bars,
    ...[0, 0.5, 1].map((ratio) => `<text x="${x(ratio)}" y="${bottom + 8}" text-anchor="middle">${ratio}</text>`),
    '</svg>\n',
  ].join('\n');
}
