// The results as Markdown, for the terminal and for the pages in docs/judge.
import { type Race, US } from './race.ts';
import type { Sample } from './usage.ts';
import { actionOf, describeWork, WORKLOADS } from './workloads.ts';

export interface Row {
  workload: string;
  timed: string;
  title: string;
  ours: Sample[];
  peer?: string;
  theirs?: Sample[];
  /** Only at a workload's full size. */
  target?: number;
}

const COMMANDS = { cold: '`preview` on a cold worker', fresh: "A new stack's `up`", first: 'The very first `up`' };

export const titleOf = (workload: string, timed: string, size: number) =>
  `${COMMANDS[timed] ?? `\`${timed}\``}, ${describeWork(WORKLOADS[workload].shape, size)}`;

export function median(values: number[]): number {
  const sorted = values.toSorted((left, right) => left - right);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const medianSeconds = (samples: Sample[]) => median(samples.map(({ seconds }) => seconds));
export const figure = (value: number) => value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0);
export const whole = (value: number) => Math.round(value).toLocaleString('en-US');

export function markdown(head: string[], rows: (string | number)[][]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function spread(seconds: number[]): string {
  const range = `${figure(Math.min(...seconds))}–${figure(Math.max(...seconds))}, ${seconds.length} rounds`;
  return `${figure(median(seconds))} s (${seconds.length > 1 ? range : '1 round'})`;
}

export function rowsOf(races: Record<string, Race>): Row[] {
  return Object.entries(WORKLOADS).flatMap(([workload, { size: fullSize, targets, peer }]) => {
    const { size, samples = {} } = races[workload] ?? {};
    return Object.keys(samples).map((timed) => ({
      workload,
      timed,
      title: titleOf(workload, timed, size),
      ours: samples[timed][US],
      peer,
      theirs: samples[actionOf(timed)][peer],
      target: size === fullSize ? targets[timed] : undefined,
    }));
  });
}

export function timeTable(races: Record<string, Race>): string {
  const secondsOf = (samples: Sample[]) => spread(samples.map(({ seconds }) => seconds));
  const rows = rowsOf(races).map(({ title, ours, peer, theirs, target }) => {
    if (!theirs) return [title, secondsOf(ours), '', '', ''];
    const ratio = medianSeconds(ours) / medianSeconds(theirs);
    const verdict = target === undefined ? '' : `${target}, ${ratio <= target ? 'met' : '**missed**'}`;
    return [title, secondsOf(ours), `\`${peer}\` ${secondsOf(theirs)}`, `**${ratio.toFixed(2)}**`, verdict];
  });
  return markdown(['Work', US, 'Peer', 'Ratio', 'Target'], rows);
}

export const peakOf = (samples: Sample[], kind?: string) =>
  Math.max(0, ...samples.flatMap(({ peakMb }) => (kind ? (peakMb[kind] ?? []) : Object.values(peakMb))));

const KINDS = ['cli', 'server', 'api', 'coordinator', 'worker', 'provider'];

export function memoryTable(races: Record<string, Race>): string {
  const rows = rowsOf(races).map(({ title, ours, theirs }) => [
    title,
    ...KINDS.map((kind) => peakOf(ours, kind) || ''),
    theirs ? peakOf(theirs) : '',
  ]);
  return markdown(['Peak MB', ...KINDS, "The peer's largest"], rows);
}

export function cpuTable(races: Record<string, Race>): string {
  const kinds = ['command', ...KINDS.slice(1)];
  const cpu = (samples: Sample[], counts: (kind: string) => boolean) => {
    const sums = samples.map(({ cpuSeconds }) =>
      Object.entries(cpuSeconds).reduce((sum, [kind, seconds]) => sum + (counts(kind) ? seconds : 0), 0),
    );
    return figure(median(sums));
  };
  const rows = rowsOf(races).map(({ title, ours, theirs }) => [
    title,
    ...kinds.map((kind) => cpu(ours, (each) => each === kind)),
    cpu(ours, (each) => !kinds.includes(each)),
    cpu(ours, () => true),
    theirs ? cpu(theirs, () => true) : '',
  ]);
  return markdown(['CPU seconds', ...KINDS, 'other', 'All', 'The peer'], rows);
}

export function motoTable(races: Record<string, Race>): string | undefined {
  const cells = (samples?: Sample[]) => {
    const middle = (name: string) => median(samples.map(({ moto }) => moto[name]));
    return samples ? [whole(middle('requests')), figure(middle('cpuSeconds'))] : ['', ''];
  };
  const rows = rowsOf(races)
    .filter(({ ours }) => ours[0].moto)
    .map(({ title, ours, theirs }) => [title, ...cells(ours), ...cells(theirs)]);
  const head = [
    'Work',
    "updraft's requests",
    "moto's CPU seconds for them",
    "`tofu`'s requests",
    "moto's CPU seconds for them",
  ];
  return rows.length > 0 ? markdown(head, rows) : undefined;
}
