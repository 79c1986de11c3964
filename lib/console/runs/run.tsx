// A run's page, live until the run has ended and anyone who had to has decided on it.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { runPage } from '../../contract/links.ts';
import type { RunInfo } from '../../contract/runs.ts';
import { outputValues, resultDiagnostic } from '../../display/results.ts';
import { visible } from '../../display/text.ts';
import { buildTimeline } from '../../display/timeline.ts';
import type { Pass } from '../../model/events.ts';
import { formatStackName } from '../../model/names.ts';
import { useTitle } from '../address.ts';
import { useLoad, useNow } from '../data/load.ts';
import { awaitsApproval, followRun, type RunFeed } from '../data/run-feed.ts';
import { Crumbs, Section } from '../parts/layout.tsx';
import { Await, Loading, Notice, Problem } from '../parts/states.tsx';
import { Values } from '../parts/values.tsx';
import { elapsed, number, When } from '../parts/words.tsx';
import { Approval, CancelButton } from './actions.tsx';
import { Changes, DriftFound, OutputChanges } from './changes.tsx';
import { Diagnostics } from './diagnostics.tsx';
import { RunFacts } from './facts.tsx';
import { ChangeCounts, kindOf, RunLine, Status, standingOf } from './labels.tsx';
import { type Change, changesOf, type Progress, readStory, type Story } from './story.ts';
import { TimelineChart } from './timeline.tsx';

const TICK_MS = 1_000;

interface MeterProps {
  changes: Change[];
  pass: Pass | undefined;
  hasPlan: boolean;
}

function Meter({ changes: all, pass, hasPlan }: MeterProps): JSX.Element {
  const changes = all.filter(({ progress }) => progress);
  const count = (wanted: Progress): number => changes.filter(({ progress }) => progress === wanted).length;
  const [done, failed, running] = [count('done'), count('failed'), count('running')];
  const parts = [
    `${number(done)}${hasPlan ? ` of ${number(changes.length)}` : ''} done`,
    running > 0 && `${number(running)} running`,
    failed > 0 && `${number(failed)} failed`,
  ];
  const isApplying = pass === 'apply';
  const activity = isApplying ? `Applying: ${parts.filter(Boolean).join(', ')}` : pass ? 'Planning' : 'Starting';
  return (
    <div class="meter">
      <span>{activity}</span>
      {isApplying && hasPlan ? (
        <progress aria-label="Progress" max={changes.length} value={done + failed} />
      ) : (
        <span class="sweep" />
      )}
    </div>
  );
}

function Decided({ decision }: RunInfo): JSX.Element | null {
  if (!decision) return null;
  const { verdict, by, atMs, reason, run } = decision;
  const title = (
    <>
      {by} {verdict} this plan <When atMs={atMs} />
    </>
  );
  const sequel = run && (
    <a class="button" href={runPage(run)}>
      See it applied
    </a>
  );
  return (
    <Notice tone={run ? 'green' : 'dim'} title={title} action={sequel}>
      {reason && visible(reason)}
    </Notice>
  );
}

function diagnosticsOf({ run: { result }, complete }: RunFeed, { diagnostics }: Story): Story['diagnostics'] {
  const errors = diagnostics.filter(({ severity }) => severity === 'error').length;
  const ending = complete && result && !result.approval && resultDiagnostic(result, errors);
  return ending ? [ending, ...diagnostics] : diagnostics;
}

/** For a run that succeeded, and has neither a change nor drift to show. */
function quietWords({ kind, outside }: RunInfo): string {
  if (outside) return 'The pulumi CLI made this run, and keeps its plan to itself.';
  return kind === 'refresh'
    ? 'Every resource that was read matches its record.'
    : 'No resource is created, updated or deleted.';
}

function Run({ feed }: { feed: RunFeed }): JSX.Element {
  const { events, waitingFor, complete } = feed;
  const [acted, setActed] = useState<RunInfo>();
  const run = { ...feed.run, cancel: acted?.cancel ?? feed.run.cancel, decision: feed.run.decision ?? acted?.decision };
  const { id, stack, message, author, cause, createdAtMs, result } = run;
  const nowMs = useNow(result ? undefined : TICK_MS);

  // An apply that follows a plan, and a proposal of one, have no plan pass of their own.
  const planId = [run.plan, run.follows].find((each) => each !== undefined && each !== id);
  const other = useLoad<RunFeed | null>(
    async (signal, show) => (planId ? followRun(planId)(signal, show) : null),
    [planId],
  );
  const story = useMemo(() => readStory(events), [events]);
  const earlier = useMemo(() => other.data && readStory(other.data.events), [other.data?.events]);
  const {
    plan,
    summaries: { plan: planned },
  } = earlier ?? story;
  const timeline = useMemo(() => buildTimeline(run, events, nowMs), [events, result, nowMs]);
  // The pulumi CLI tells of no pass.
  const pass = run.outside ? (run.readOnly ? 'plan' : 'apply') : story.pass;
  const changes = useMemo(() => changesOf(run, plan, timeline.spans, pass === 'apply'), [plan, timeline]);

  const applied = story.summaries.apply;
  const drift = (applied?.drift?.length ? applied : planned)?.drift ?? [];
  const diagnostics = diagnosticsOf(feed, story);
  const standing = standingOf(run, waitingFor.length > 0);
  const isShown = complete && (planId === undefined || other.data?.complete === true);
  // An import of a state has no pass.
  const hasApplied = pass === 'apply' || (!run.readOnly && result?.status === 'succeeded');
  const isDeployment = ['up', 'destroy'].includes(run.kind);
  const isQuiet = isShown && result?.status === 'succeeded' && changes.length + drift.length === 0;
  useTitle(`${standing.text}: ${kindOf(run)} of ${formatStackName(stack)}`);
  return (
    <>
      <Crumbs stack={stack} />
      <div class="heading">
        <h1>{message ? visible(message) : kindOf(run)}</h1>
        <span class="pill" role="status">
          <Status {...standing} />
        </span>
        <span class="actions">{!result && <CancelButton run={run} onChange={setActed} />}</span>
      </div>
      <p class="lede">
        <span>
          {kindOf(run)} {cause ? `from ${visible(cause)}` : `by ${author}`}, <When atMs={createdAtMs} />
          {' · '}
          {elapsed((result?.atMs ?? nowMs) - createdAtMs)}
        </span>
        {result && run.kind !== 'refresh' && (
          <ChangeCounts counts={result.counts} tense={hasApplied ? 'done' : 'plan'} />
        )}
      </p>
      <Problem text={other.error} />
      {feed.offline && <Notice tone="yellow" title="The service cannot be reached. Trying again." />}
      {awaitsApproval(run) && <Approval run={run} onChange={setActed} isShown={isShown} />}
      <Decided {...run} />
      {!result && waitingFor.length === 0 && <Meter changes={changes} pass={pass} hasPlan={plan.length > 0} />}
      <div class="columns">
        <div>
          {waitingFor.length > 0 && (
            <Section title="Ahead in the queue">
              <ul class="rows">
                {waitingFor.map((ahead, at) => (
                  <RunLine key={ahead.id} run={ahead} isQueued={at > 0} />
                ))}
              </ul>
            </Section>
          )}
          {diagnostics.length > 0 && <Diagnostics diagnostics={diagnostics} />}
          {timeline.spans.length > 0 && <TimelineChart timeline={timeline} />}
          {drift.length > 0 && <DriftFound drift={drift} />}
          {changes.length > 0 && <Changes changes={changes} cutOff={story.cutOff} />}
          {isQuiet && <p class="card empty">{quietWords(run)}</p>}
          {applied?.succeeded && isDeployment && Object.keys(outputValues(applied.outputs)).length > 0 ? (
            <Section title="Outputs">
              <Values values={outputValues(applied.outputs)} />
            </Section>
          ) : (
            planned && !applied && <OutputChanges outputs={planned.outputs} />
          )}
          {timeline.spans.length === 0 && story.pass && <TimelineChart timeline={timeline} />}
          {result && !isShown && !other.error && <Loading text="Reading its events" />}
        </div>
        <RunFacts run={run} plugins={story.plugins} />
      </div>
    </>
  );
}

export function RunPage({ id }: { id: string }): JSX.Element {
  return <Await loaded={useLoad(followRun(id), [id])}>{(feed) => <Run feed={feed} />}</Await>;
}
