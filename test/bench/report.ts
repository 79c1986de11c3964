// The saved results, and the parts of the docs that are written from them.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { DEFAULT_PARALLEL } from '../../lib/model/limits.ts';
import { toolPath } from '../support/tools.ts';
import { chart } from './chart.ts';
import type { Costs } from './cost.ts';
import type { Crowd } from './crowd.ts';
import { type GroupRow, groupsTable } from './groups.ts';
import { type Parsing, parsingTable } from './parsing.ts';
import type { Prediction } from './predict.ts';
import { type Race, US, WARM_UP_SIZE } from './race.ts';
import {
  cpuTable,
  figure,
  markdown,
  median,
  medianSeconds,
  memoryTable,
  motoTable,
  peakOf,
  rowsOf,
  spread,
  timeTable,
  titleOf,
  whole,
} from './tables.ts';
import { WORKLOADS } from './workloads.ts';

export interface Results {
  machine?: string;
  races: Record<string, Race>;
  costs: Record<string, Costs>;
  start?: { start: number; up: number }[];
  groups?: GroupRow[];
  parsing?: Parsing;
  stacks?: Crowd;
  prediction?: Prediction;
}

const RESULTS = new URL('results.json', import.meta.url);
const inRepository = (path: string) => new URL(`../../${path}`, import.meta.url);
/** The pages that hold parts of the results. */
const PAGES = ['README.md', 'docs/judge/performance.md', 'docs/judge/evidence.md'];
const TARGETS = { growth: 11, peakMb: 512, usd: 0.02 };

export const savedResults = (): Results => JSON.parse(readFileSync(RESULTS, 'utf8'));

export function describeMachine(): string {
  const env = { CHECKPOINT_DISABLE: '1', PULUMI_SKIP_UPDATE_CHECK: 'true' };
  const version = (name) => /\d+\.\d+\.\d+/.exec(execFileSync(toolPath(name), ['version'], { env }).toString())[0];
  const hardware = `${availableParallelism()} cores (${cpus()[0].model}) and ${whole(totalmem() / 2 ** 30)} GB`;
  const programs = `Node ${process.versions.node}, OpenTofu ${version('tofu')} and Pulumi ${version('pulumi')}`;
  return `Measured on ${new Date().toISOString().slice(0, 10)}, on Linux with ${hardware}, with ${programs}.`;
}

const against = (value: number, most: number, unit = '') =>
  `target ${most}${unit}, ${value <= most ? 'met' : '**missed**'}`;

/** The rows that the README shows, as `workload/timed`. */
const HEADLINE = ['aws/up', 'aws/preview', 'aws/cold', 'aws/first', 'staggered/up', 'wide/up', 'huge/up', 'chain/up'];

function headline({ races }: Results): string | undefined {
  const rows = rowsOf(races)
    .filter(({ workload, timed, theirs }) => theirs && HEADLINE.includes(`${workload}/${timed}`))
    .map(({ title, ours, theirs }) => {
      const [we, they] = [ours, theirs].map(medianSeconds);
      return [title, `${figure(we)} s`, `${figure(they)} s`, `**${(we / they).toFixed(2)}**`];
    });
  return rows.length > 0 ? markdown(['Work', US, 'OpenTofu', 'Ratio'], rows) : undefined;
}

function growth({ races: { wide, huge } }: Results): string | undefined {
  if (!wide || !huge) return undefined;
  const [fewer, more] = [wide, huge].map(({ samples }) => samples.up[US]);
  const times = medianSeconds(more) / medianSeconds(fewer);
  return [
    `An \`up\` of ${whole(huge.size)} resources takes ${times.toFixed(1)} times as long as an \`up\` of ${whole(wide.size)} (${against(times, TARGETS.growth)}).`,
    `Its largest process holds ${peakOf(more)} MB (${against(peakOf(more), TARGETS.peakMb, ' MB')}).`,
  ].join(' ');
}

function vpcLoad({ samples }: Race): string {
  const loads = Object.values(samples).flatMap((each) =>
    Object.values(each).flatMap((all) => all.map(({ load }) => load)),
  );
  const [least, most] = [Math.min(...loads), Math.max(...loads)].map((load) => load.toFixed(1));
  return `The machine's load average during the VPC module's rows was between ${least} and ${most}, which includes the benchmark's own work.`;
}

function serviceStart(starts: Results['start']): string {
  const [start, up] = ['start', 'up'].map((part) => spread(starts.map((each) => each[part])));
  return `Local mode starts and answers its first request in ${start}. Its first \`up\`, of ${WARM_UP_SIZE} resources, then takes ${up}. That includes uploading and unpacking the plugin.`;
}

function costTable(costs: Results['costs']): string {
  const usd = (value) => value.toFixed(4);
  const rows = Object.keys(WORKLOADS).flatMap((name) =>
    Object.entries(costs[name]?.bills ?? {}).map(([action, bill]) => {
      const total = bill.usd.lambda + bill.usd.dynamodb + bill.usd.other;
      const verdict = name === 'wide' && action === 'up' ? ` (${against(total, TARGETS.usd)})` : '';
      const counts = [whole(bill.invocations), figure(bill.gbSeconds), whole(bill.requests), figure(bill.megabytes)];
      const parts = [bill.usd.lambda, bill.usd.dynamodb, bill.usd.other].map(usd);
      return [titleOf(name, action, costs[name].size), ...counts, ...parts, `**${usd(total)}**${verdict}`];
    }),
  );
  return markdown(['Work', 'Invocations', 'GB-s', 'Requests', 'MB', 'Lambda', 'DynamoDB', 'Other', 'Total'], rows);
}

function stacks({ stacks, each, togetherSeconds, large, largeSeconds, besideSeconds }: Crowd): string {
  const beside = besideSeconds.length > 0 ? `took ${spread(besideSeconds)}` : 'did not finish first';
  return [
    `In local mode, ${stacks} stacks of ${each} resources were deployed at once, each from its own CLI. All had finished after`,
    `${figure(Math.max(...togetherSeconds))} s, half of them after ${figure(median(togetherSeconds))} s, and every state was complete.`,
    `While a run of ${whole(large)} resources kept the machine busy for ${figure(largeSeconds)} s, a run of ${each} resources ${beside}.`,
  ].join(' ');
}

function predictionTable({ runs }: Prediction): string {
  const rows = runs.map(({ size, workers, parallel = DEFAULT_PARALLEL, ...run }) => [
    `${whole(size)} ${run.work}`,
    ...[workers, parallel].map(whole),
    `**${whole(run.seconds)} s**`,
    ...[run.coordinatorCpuSeconds, run.workerSeconds / workers].map(
      (seconds) => `${whole((100 * seconds) / run.seconds)}%`,
    ),
  ]);
  return markdown(['Resources', 'Workers', '`--parallel`', 'Predicted', 'Coordinator computing', 'Workers busy'], rows);
}

/** By the name of its marker. A part that has no results is left out. */
export function sections(results: Results): Record<string, string> {
  const { machine, races, costs, prediction } = results;
  const raced = Object.keys(races).length > 0;
  const small = Object.entries(prediction?.small ?? {}).map(([name, seconds]) => [name, `${seconds.toFixed(1)} s`]);
  const all = {
    headline: headline(results),
    times: raced && timeTable(races),
    growth: growth(results),
    vpc: races.vpc && vpcLoad(races.vpc),
    groups: results.groups && groupsTable(results.groups),
    parsing: results.parsing && parsingTable(results.parsing),
    cpu: raced && cpuTable(races),
    memory: raced && memoryTable(races),
    moto: motoTable(races),
    start: results.start && serviceStart(results.start),
    stacks: results.stacks && stacks(results.stacks),
    costs: Object.keys(costs).length > 0 && costTable(costs),
    prediction: prediction && predictionTable(prediction),
    sharing: prediction && markdown(['Already running', 'Predicted time for 10 resources'], small),
    machine,
  };
  return Object.fromEntries(Object.entries(all).filter(([, text]) => text));
}

/** By path: what each file should hold. In a page, that is between `<!-- bench:NAME -->` and `<!-- /bench -->`. */
export function documents(results: Results): Record<string, string> {
  const parts = sections(results);
  const filled = (path) =>
    readFileSync(inRepository(path), 'utf8').replace(
      /(<!-- bench:(\w+) -->).*?(<!-- \/bench -->)/gs,
      (_, open, name, close) => [open, parts[name] ?? 'Not measured.', close].join('\n\n'),
    );
  const pages = PAGES.map((path) => [path, filled(path)]);
  return { ...Object.fromEntries(pages), 'docs/generated/performance.svg': chart(results.races) };
}

/** Lays new results over the saved ones. */
export function save(fresh: Results): void {
  const old = savedResults();
  const results = {
    ...old,
    ...fresh,
    races: { ...old.races, ...fresh.races },
    costs: { ...old.costs, ...fresh.costs },
  };
  const rounded = (_, value) => (typeof value === 'number' ? Number(value.toPrecision(6)) : value);
  writeFileSync(RESULTS, `${JSON.stringify(results, rounded, 2)}\n`);
  for (const [path, text] of Object.entries(documents(savedResults()))) writeFileSync(inRepository(path), text);
}
