// A run's page. It follows the run, and what others do to the run or to its stack.

import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { runPage } from '../../contract/links.ts';
import type { RunInfo, RunStatus } from '../../contract/runs.ts';
import { type Change, changesOf, type Progress } from '../../display/outcomes.ts';
import { describeCommit, outputValues, resultDiagnostic } from '../../display/results.ts';
import { statusOfRun } from '../../display/run-status.ts';
import type { PluginUsed } from '../../display/steps.ts';
import { timestamp, visible } from '../../display/text.ts';
import { buildTimeline } from '../../display/timeline.ts';
import type { Pass } from '../../model/events.ts';
import { formatStackName, localPackageName } from '../../model/names.ts';
import type { Provenance } from '../../model/runs.ts';
import { useTitle } from '../address.ts';
import { useLoad, useNow } from '../load.ts';
import { Crumbs, Facts, Section } from '../parts/layout.tsx';
import { Await, Loading, Notice, Problem } from '../parts/notices.tsx';
import { Values } from '../parts/values.tsx';
import { elapsed, number, When } from '../parts/words.tsx';
import { Approval, CancelButton } from './actions.tsx';
import { Changes, OutputChanges } from './changes.tsx';
import { Diagnostics } from './diagnostics.tsx';
import { Assumed, BreaksDownstream, DownstreamStacks, useDownstream } from './downstream.tsx';
import { DriftFound } from './drift.tsx';
import { awaitsApproval, loadRunFeed, type RunFeed, useRunStatus } from './feed.ts';
import { ChangeCounts, kindOf, RunLine, Status } from './labels.tsx';
import { ResourceLinks } from './links.tsx';
import { type SortedEvents, sortEvents } from './sorted-events.ts';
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
  const [done, failed, running] = [count('done'), count('failed') + count('in doubt'), count('running')];
  const parts = [
    `${number(done)}${hasPlan ? ` of ${number(changes.length)}` : ''} done`,
    running > 0 && `${number(running)} running`,
    failed > 0 && `${number(failed)} failed`,
  ];
  const isApplying = pass === 'apply';
  const activities = { plan: 'Planning', apply: `Applying: ${parts.filter(Boolean).join(', ')}` };
  const activity = pass ? activities[pass] : 'Starting';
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

function Decided({ run: { decision, appliedBy }, readableRuns }: RunStatus): JSX.Element | null {
  const applyId = appliedBy?.run ?? decision?.run;
  if (!decision && !applyId) return null;
  const title = decision ? (
    <>
      {decision.by} {decision.verdict} this plan <When atMs={decision.atMs} />
    </>
  ) : (
    'Another run has set out to apply this plan'
  );
  const sequel = applyId && readableRuns.includes(applyId) && (
    <a class="button" href={runPage(applyId)}>
      See the apply
    </a>
  );
  return (
    <Notice tone={appliedBy?.status === 'succeeded' ? 'green' : 'dim'} title={title} action={sequel}>
      {decision?.reason && visible(decision.reason)}
    </Notice>
  );
}

function Removed({ stack: { name, removed } }: RunStatus): JSX.Element | null {
  if (!removed) return null;
  return (
    <Notice tone="dim" title={`This run's stack, ${formatStackName(name)}, has been removed`}>
      {removed.by} removed it <When atMs={removed.atMs} />. Any stack that has this name now is another one.
    </Notice>
  );
}

function diagnosticsOf(
  { run: { result }, complete }: RunFeed,
  { diagnostics }: SortedEvents,
): SortedEvents['diagnostics'] {
  const errors = diagnostics.filter(({ severity }) => severity === 'error').length;
  const ending = complete && result && !result.approval && resultDiagnostic(result, errors);
  return ending ? [ending, ...diagnostics] : diagnostics;
}

/** What the page says of a run that succeeded, and has neither a change nor drift to show. */
function quietWords({ kind, outside }: RunInfo): string {
  if (outside) return 'The pulumi CLI made this run, and keeps its plan to itself.';
  return kind === 'refresh'
    ? 'Every resource that was read matches its record.'
    : 'No resource is created, updated or deleted.';
}

function passOf({ outside, readOnly }: RunInfo, { pass }: SortedEvents): Pass | undefined {
  if (!outside) return pass;
  // A Pulumi CLI run has no event that names a pass.
  return readOnly ? 'plan' : 'apply';
}

interface RunProps {
  feed: RunFeed;
  status: RunStatus;
  onChange: () => void;
}

function Run({ feed, status, onChange }: RunProps): JSX.Element {
  const { events, waitingFor, complete } = feed;
  // The result comes with the last events, so that the page never shows the end of a run beside its steps in flight.
  const run = { ...status.run, result: feed.run.result };
  const { id, message, author, cause, createdAtMs, result } = run;
  const stack = status.stack.name;
  const nowMs = useNow(result ? undefined : TICK_MS);

  // A run that applies a saved plan, or proposes to, has no plan pass. Its plan is in the events of an earlier run.
  const planId = [run.plan, run.follows].find((each) => each !== undefined && each !== id);
  const planRun = useLoad<RunFeed | null>(
    async (signal, show) => (planId ? loadRunFeed(planId)(signal, show) : null),
    [planId],
  );
  const sorted = useMemo(() => sortEvents(events), [events]);
  const earlier = useMemo(() => planRun.data && sortEvents(planRun.data.events), [planRun.data?.events]);
  const {
    plan,
    summaries: { plan: planned },
  } = earlier ?? sorted;
  const timeline = useMemo(() => buildTimeline(run, events, nowMs), [events, result, nowMs]);
  const pass = passOf(run, sorted);
  // Until the last events are here, a change with no call may only seem to have had none.
  const progress = { result: complete ? result : undefined, spans: timeline.spans, inDoubt: sorted.inDoubt };
  const changes = useMemo(() => changesOf(plan, pass === 'apply' ? progress : undefined), [plan, timeline, complete]);

  const applied = sorted.summaries.apply;
  const drift = (applied?.drift?.length ? applied : planned)?.drift ?? [];
  const diagnostics = diagnosticsOf(feed, sorted);
  const statusLabel = statusOfRun(run, waitingFor.length > 0);
  const isLoaded = complete && (planId === undefined || planRun.data?.complete === true);
  const isDeployment = ['up', 'destroy'].includes(run.kind);
  const isQuiet = isLoaded && result?.status === 'succeeded' && changes.length + drift.length === 0;
  const downstream = useDownstream(run);
  useTitle(`${statusLabel.text}: ${kindOf(run)} of ${formatStackName(stack)}`);
  return (
    <ResourceLinks
      status={changes.length + drift.length > 0 || diagnostics.some(({ urn }) => urn) ? status : undefined}
    >
      <Crumbs stack={status.stack.removed ? undefined : stack} />
      <div class="heading">
        <h1>{message ? visible(message) : kindOf(run)}</h1>
        <span class="pill" role="status">
          <Status {...statusLabel} />
        </span>
        <span class="actions">{!status.run.result && <CancelButton status={status} onChange={onChange} />}</span>
      </div>
      <p class="lede">
        <span>
          {kindOf(run)} {cause ? `from ${visible(cause)}` : `by ${author}`}, <When atMs={createdAtMs} />
          {' · '}
          {elapsed((result?.atMs ?? nowMs) - createdAtMs)}
        </span>
        {result && <ChangeCounts run={run} />}
      </p>
      <Problem text={planRun.error} />
      <Removed {...status} />
      {!result && status.refusals.cancel && (
        <p class="muted refusal">You cannot cancel this run. {status.refusals.cancel}</p>
      )}
      {feed.heldUpBy && (
        <Notice tone="yellow" title="The run is held up, and keeps trying">
          {visible(feed.heldUpBy)}
        </Notice>
      )}
      {result && awaitsApproval(status.run) && <Approval status={status} onChange={onChange} isLoaded={isLoaded} />}
      <Decided {...status} />
      <Assumed {...status} />
      <BreaksDownstream {...downstream} />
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
          {drift.length > 0 && <DriftFound run={run} drift={drift} />}
          {changes.length > 0 && <Changes changes={changes} />}
          {isQuiet && <p class="card empty">{quietWords(run)}</p>}
          {applied?.succeeded && isDeployment && Object.keys(outputValues(applied.outputs)).length > 0 ? (
            <Section title="Outputs">
              <Values values={outputValues(applied.outputs)} />
            </Section>
          ) : (
            planned && !applied && <OutputChanges outputs={planned.outputs} />
          )}
          <DownstreamStacks {...downstream} />
          {timeline.spans.length === 0 && sorted.pass && <TimelineChart timeline={timeline} />}
          {result && !isLoaded && !planRun.error && <Loading text="Reading its events" />}
        </div>
        <RunFacts status={status} plugins={sorted.plugins} />
      </div>
    </ResourceLinks>
  );
}

export function RunPage({ id }: { id: string }): JSX.Element {
  const { data: feed, error } = useLoad(loadRunFeed(id), [id]);
  const [status, readAgain] = useRunStatus(id, feed?.complete === true);
  const data = feed && status.data && { feed, status: status.data };
  return (
    <Await loaded={{ data, error: error ?? status.error }}>
      {(loaded) => <Run {...loaded} onChange={readAgain} />}
    </Await>
  );
}

function Build({ system, build, pullRequest, url = '' }: NonNullable<Provenance['ci']>): JSX.Element {
  const parts = [system, build && `build ${build}`, pullRequest && `pull request ${pullRequest}`];
  const text = visible(parts.filter(Boolean).join(', ') || url);
  // The URL comes from the client, and the service does not check it. So only an HTTP URL becomes a link.
  return /^https?:\/\//.test(url) ? (
    <a href={url} rel="noreferrer">
      {text}
    </a>
  ) : (
    <span>{text}</span>
  );
}

/** Why the run was made, by whom, and from which commit. */
function RunFacts({ status, plugins }: { status: RunStatus; plugins: PluginUsed[] }): JSX.Element {
  const { run, stack, readableRuns } = status;
  const nameThen = formatStackName(run.stack);
  const { id, author, coauthors, cause, approvedBy, follows, provenance, createdAtMs, outside } = run;
  const used = new Set(plugins.map((plugin) => visible(`${localPackageName(plugin.package)} ${plugin.version}`)));
  const facts = {
    "Stack's name then": nameThen !== formatStackName(stack.name) && nameThen,
    Cause: cause && visible(cause),
    Author: author + (outside ? ', with the pulumi CLI' : ''),
    'Also counts as author': coauthors && visible(coauthors.join(', ')),
    'Approved by': approvedBy,
    Submitted: timestamp(createdAtMs),
    Plan:
      follows &&
      (readableRuns.includes(follows) ? (
        <a href={runPage(follows)}>The run that made it</a>
      ) : (
        'The run that made it has been erased'
      )),
    Commit: provenance?.git && visible(describeCommit(provenance.git)),
    CI: provenance?.ci && <Build {...provenance.ci} />,
    Plugins: [...used].sort().join(', '),
    Id: <code class="whole">{id}</code>,
  };
  return (
    <Section title="Details">
      <Facts facts={facts} />
    </Section>
  );
}
