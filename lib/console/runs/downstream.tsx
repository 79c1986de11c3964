// On a preview's page, what its change does to the stacks that read it. On the page of one of those stacks' previews,
// the way back.

import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Downstream, DownstreamStack } from '../../contract/downstream.ts';
import { runPage } from '../../contract/links.ts';
import type { RunInfo, RunStatus } from '../../contract/runs.ts';
import {
  AVERTED_CHANGES,
  type DownstreamReport,
  describeEffect,
  describeRead,
  type Effect,
  effectOf,
  gapsIn,
  OWN_CHANGES,
  remarksOn,
  summarize,
} from '../../display/downstream.ts';
import { changesOf } from '../../display/outcomes.ts';
import type { PlannedEvent } from '../../display/steps.ts';
import { visible } from '../../display/text.ts';
import type { Verdict } from '../../model/downstream.ts';
import type { RunEvent } from '../../model/events.ts';
import { formatStackName } from '../../model/names.ts';
import { read } from '../api.ts';
import { pause } from '../attention.ts';
import { type Loaded, type Loader, useLoad } from '../load.ts';
import { Section, Within } from '../parts/layout.tsx';
import { Notice, Problem, type Tone } from '../parts/notices.tsx';
import { capitalized, counted, Prose } from '../parts/words.tsx';
import { Changes, OutputChanges } from './changes.tsx';
import { Diagnostics } from './diagnostics.tsx';
import { loadRunFeed } from './feed.ts';
import { ResourceLinks } from './links.tsx';

const POLL_MS = 2_000;
/** The CLI asks for the downstream previews just after the preview has ended, so the page looks out for that long. */
const EXPECT_MS = 40_000;
/** A report that has failed to load, or that nobody had asked for, may be there later. */
const REFRESH_MS = 30_000;

const TONES: Record<Verdict, Tone> = {
  breaks: 'red',
  changes: 'yellow',
  undecided: 'yellow',
  broken: 'yellow',
  unchanged: 'green',
  unfinished: 'blue',
  skipped: 'dim',
};

const loadReport =
  ({ id, result }: RunInfo, ended: Map<string, RunEvent[]>): Loader<DownstreamReport> =>
  async (signal, show) => {
    const eventsOf = async (run: RunInfo | undefined): Promise<RunEvent[]> => {
      if (!run?.result) return [];
      const events = ended.get(run.id) ?? (await loadRunFeed(run.id)(signal, () => {})).events;
      ended.set(run.id, events);
      return events;
    };
    const effectOn = async (entry: DownstreamStack): Promise<Effect> =>
      effectOf(entry, await eventsOf(entry.run), await eventsOf(entry.baseline));
    for (;;) {
      const { stacks, ...rest }: Downstream = await read('getDownstream', { runId: id }, signal);
      const report: DownstreamReport = { ...rest, effects: [] };
      for (const entry of stacks) report.effects.push(await effectOn(entry));
      const isExpected = rest.status === 'none' && Date.now() - (result?.atMs ?? 0) < EXPECT_MS;
      if (rest.status !== 'running' && !isExpected) return report;
      show(report);
      await pause(POLL_MS, signal);
    }
  };

function Steps({ title, steps }: { title: string; steps: PlannedEvent[] }): JSX.Element | null {
  const changes = useMemo(() => changesOf(steps), [steps]);
  return changes.length > 0 ? <Changes title={title} changes={changes} /> : null;
}

function OneStack({ effect }: { effect: Effect }): JSX.Element {
  const { stack, verdict, reads, run, baseline, diagnostics, caused, averted, own, outputs } = effect;
  const name = formatStackName(stack);
  const linkedId = diagnostics.length + caused.length + averted.length + own.length > 0 ? run?.id : undefined;
  const { data: status } = useLoad(
    async (signal) => (linkedId ? read('getRunStatus', { runId: linkedId }, signal) : undefined),
    [linkedId, name],
  );
  const links = run && (
    <>
      <a class="button" href={runPage(run.id)}>
        Its plan
      </a>
      {baseline && (
        <a class="button" href={runPage(baseline.id)}>
          Without this change
        </a>
      )}
    </>
  );
  return (
    <section class="downstream-stack" aria-label={name}>
      <Notice tone={TONES[verdict]} title={`${name}: ${describeEffect(effect)}`} action={links}>
        {reads.map((each) => (
          <div key={each.stack}>{visible(describeRead(each))}</div>
        ))}
        {remarksOn(effect).map((remark) => (
          <div key={remark}>
            <Prose text={remark} />
          </div>
        ))}
      </Notice>
      <ResourceLinks status={status}>
        {diagnostics.length > 0 && <Diagnostics diagnostics={diagnostics} />}
        <Steps title="Caused by this change" steps={caused} />
        <OutputChanges outputs={outputs} />
        <Steps title={AVERTED_CHANGES} steps={averted} />
        <Steps title={OWN_CHANGES} steps={own} />
      </ResourceLinks>
    </section>
  );
}

/** Only a deployment's preview that has succeeded can be carried downstream. */
export function useDownstream(run: RunInfo): Loaded<DownstreamReport | undefined> {
  const { id, kind, readOnly, result, outside, downstream } = run;
  const mayHave =
    ['up', 'destroy'].includes(kind) && readOnly && result?.status === 'succeeded' && !outside && !downstream;
  const ended = useMemo(() => new Map<string, RunEvent[]>(), [id]);
  return useLoad(
    async (signal, show) => (mayHave ? loadReport(run, ended)(signal, show) : undefined),
    [id, mayHave],
    mayHave ? REFRESH_MS : undefined,
  );
}

/** The preview itself has succeeded, and its downstream stacks come last on the page, so this is said at the top. */
export function BreaksDownstream({ data: report }: Loaded<DownstreamReport | undefined>): JSX.Element | null {
  const broken = report?.effects.filter(({ verdict }) => verdict === 'breaks') ?? [];
  if (broken.length === 0) return null;
  return (
    <Notice tone="red" title={`${counted(broken.length, 'downstream stack')} would fail because of this change`}>
      {broken.map(({ stack }) => formatStackName(stack)).join(', ')}
    </Notice>
  );
}

/** Shows nothing unless somebody has carried the preview downstream. */
export function DownstreamStacks({ data: report, error }: Loaded<DownstreamReport | undefined>): JSX.Element | null {
  if (!report || report.status === 'none') return error ? <Problem text={error} /> : null;
  const headline = report.status === 'running' ? 'Previewing the stacks that read this one' : summarize(report);
  return (
    <Section title="Downstream" aside={<span class="muted">{capitalized(headline)}</span>}>
      <div class="downstream">
        <Problem text={error} />
        {gapsIn(report).map((gap) => (
          <Notice key={gap} tone="yellow" title={gap} />
        ))}
        {report.effects.map((effect) => (
          <Within key={formatStackName(effect.stack)} name={formatStackName(effect.stack)}>
            <OneStack effect={effect} />
          </Within>
        ))}
      </div>
    </Section>
  );
}

export function Assumed({ run: { assumes, downstream }, readableRuns }: RunStatus): JSX.Element | null {
  if (!assumes) return null;
  const title = downstream?.isBaseline
    ? 'This preview shows what the stack would do without a change to a stack above it'
    : 'This preview reads outputs that other stacks have only planned';
  const back = (downstream ? [downstream.of] : assumes)
    .filter((id) => readableRuns.includes(id))
    .map((id) => (
      <a key={id} class="button" href={runPage(id)}>
        See the upstream plan
      </a>
    ));
  return (
    <Notice tone="cyan" title={title} action={back}>
      It cannot be applied.
    </Notice>
  );
}
