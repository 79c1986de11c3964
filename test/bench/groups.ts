// Whether the work stays linear for a `forEach` that depends on all of another: CPU time and storage, as both double.
import { rmSync } from 'node:fs';
import { filesUnder } from '../support/stack.ts';
import { updraftProject } from './contestants.ts';
import { freshService, type Progress, WARM_UP_SIZE } from './race.ts';
import { figure, markdown, whole } from './tables.ts';

const MOST_GROWTH = 2.3;

export interface GroupRow {
  /** Of each of the two groups. */
  size: number;
  /** Of every process, for an `up`, a `preview` and a `destroy`. */
  cpuSeconds: number;
  /** What they add to the data folder. */
  megabytes: number;
}

const megabytesIn = (folder: string) =>
  filesUnder(folder)
    .filter(({ path }) => !/\/(logs|function-tmp)\//.test(path))
    .reduce((sum, { read }) => sum + read().length / 2 ** 20, 0);

/** With no size, only the warm-up. */
async function measure(scratch: string, progress: Progress, size?: number): Promise<Omit<GroupRow, 'size'>> {
  const service = await freshService(scratch);
  let cpuSeconds = 0;
  try {
    await (await updraftProject({ shape: 'groups', size: WARM_UP_SIZE, scratch }, service)).perform('up');
    const project = size && (await updraftProject({ shape: 'groups', size: 2 * size, scratch }, service));
    for (const action of project ? (['up', 'preview', 'destroy'] as const) : []) {
      const sample = await project.perform(action);
      cpuSeconds += Object.values<number>(sample.cpuSeconds).reduce((sum, seconds) => sum + seconds, 0);
      progress(`${action} of ${size} on ${size}`, sample);
    }
  } finally {
    await service.stop();
  }
  const megabytes = megabytesIn(service.data);
  rmSync(service.data, { recursive: true });
  return { cpuSeconds, megabytes };
}

export async function groups(scratch: string, progress: Progress, smallest = 250): Promise<GroupRow[]> {
  const empty = await measure(scratch, progress);
  const rows: GroupRow[] = [];
  for (const size of [smallest, 2 * smallest, 4 * smallest]) {
    const { cpuSeconds, megabytes } = await measure(scratch, progress, size);
    rows.push({ size, cpuSeconds, megabytes: megabytes - empty.megabytes });
  }
  return rows;
}

export function groupsTable(rows: GroupRow[]): string {
  const cell = (at: number, name: 'cpuSeconds' | 'megabytes', unit: string) => {
    const times = rows[at][name] / rows[at - 1]?.[name];
    const verdict = ` (${times.toFixed(2)} times; target ${MOST_GROWTH}, ${times <= MOST_GROWTH ? 'met' : '**missed**'})`;
    return `${figure(rows[at][name])} ${unit}${at > 0 ? verdict : ''}`;
  };
  const lines = rows.map(({ size }, at) => [whole(size), cell(at, 'cpuSeconds', 's'), cell(at, 'megabytes', 'MB')]);
  return markdown(['Resources in each group', 'CPU time', 'Storage'], lines);
}
