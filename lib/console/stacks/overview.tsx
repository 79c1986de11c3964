// A stack's first tab: what needs attention, the runs under way, the outputs, recent runs, triggers and variables.

import type { JSX } from 'preact';
import { runPage, stackPage } from '../../contract/links.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { concernsOf, describeDrift } from '../../display/stack-status.ts';
import { visible } from '../../display/text.ts';
import { type ConfigValue, shortConfigKey } from '../../model/config.ts';
import { formatStackName } from '../../model/names.ts';
import { read } from '../api.ts';
import { useLoad } from '../load.ts';
import { Facts, Section } from '../parts/layout.tsx';
import { Await, Notice, Problem } from '../parts/notices.tsx';
import { Values } from '../parts/values.tsx';
import { counted, number, Prose, When } from '../parts/words.tsx';
import { RunLine } from '../runs/labels.tsx';
import { RecentRuns } from './history.tsx';
import { Tags, tagsOf } from './labels.tsx';
import { Triggers } from './triggers.tsx';

/** For what an org or a project shares, since a change to that leaves the stack's revision as it is. */
const SHARED_REFRESH_MS = 30_000;
const RULES = { all: 'Every change', destructive: 'Deletes and replacements' };

type Props = { stack: StackStatus };

function Alerts({ stack }: Props): JSX.Element {
  const { name, freeze, state, stale } = stack;
  const link = (href: string, text: string): JSX.Element => (
    <a class="button" href={href}>
      {text}
    </a>
  );
  return (
    <>
      {concernsOf(stack).map(({ tone, title, detail, atMs, run }) => (
        <Notice
          key={title}
          tone={tone}
          title={
            <>
              {title}, <When atMs={atMs} />
            </>
          }
          action={run && link(runPage(run), 'See the run')}
        >
          <Prose text={detail} />
        </Notice>
      ))}
      {freeze && (
        <Notice
          tone="cyan"
          title={
            <>
              Frozen by {freeze.by} <When atMs={freeze.atMs} />
            </>
          }
        >
          {visible(freeze.reason)}
        </Notice>
      )}
      {!!state?.inDoubtCount && (
        <Notice
          tone="red"
          title={`${counted(state.inDoubtCount, 'resource')} in doubt`}
          action={link(`${stackPage(name)}/resources?flag=in+doubt`, 'See which')}
        >
          <Prose text="A create was interrupted, and may or may not have happened. `updraft state resolve` settles it." />
        </Notice>
      )}
      {stale && (
        <Notice tone="yellow" title="Stale" action={link(`${stackPage(name)}/neighbours`, 'See neighbours')}>
          The outputs of {stale.join(', ')} have changed since this stack was deployed.
        </Notice>
      )}
    </>
  );
}

function RunsUnderWay({ stack: { name, running, queued, proposals, revision } }: Props): JSX.Element {
  const { data = [], error } = useLoad(
    async (signal) => {
      // The status names only the run that holds the lock, so the queue is fetched if other runs wait in it.
      const lockHolder = running ? [running] : [];
      const queue = queued > 0 ? (await read('getStack', { stack: name }, signal)).queue : lockHolder;
      const undecided = proposals > 0 ? (await read('listProposals', { stack: name }, signal)).runs : [];
      return [...queue, ...undecided];
    },
    [revision, running?.cancel, proposals],
  );
  return (
    <>
      <Problem text={error} />
      {data.length > 0 && (
        <Section title="Under way">
          <ul class="rows">
            {data.map((run, at) => (
              <RunLine key={run.id} run={run} isQueued={at > 0} />
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

function Policies({ stack: { name, revision } }: Props): JSX.Element {
  const { data, error } = useLoad(
    (signal) => read('listPolicies', { query: { scope: formatStackName(name) } }, signal),
    [revision],
    SHARED_REFRESH_MS,
  );
  if (!data?.policies.length) return <Problem text={error} />;
  const facts = data.policies.map((policy) => [
    `${policy.name}, from ${policy.scope}`,
    <>
      Added by {visible(policy.addedBy)} <When atMs={policy.addedAtMs} />
    </>,
  ]);
  return (
    <Section title="Policies">
      <Facts facts={Object.fromEntries(facts)} />
    </Section>
  );
}

function Variables({ stack: { name, revision } }: Props): JSX.Element {
  const { data, error } = useLoad(
    (signal) => read('listVariables', { stack: name }, signal),
    [revision],
    SHARED_REFRESH_MS,
  );
  if (!data?.variables.length) return <Problem text={error} />;
  const facts = data.variables.map(({ name: label, value, previews, scope }) => [
    scope ? `${label}, from ${scope}` : label,
    value === undefined ? (
      `Secret, ${previews ? 'given to previews too' : 'kept from previews'}`
    ) : (
      <code>{visible(value)}</code>
    ),
  ]);
  return (
    <Section title="Variables">
      <Facts facts={Object.fromEntries(facts)} />
    </Section>
  );
}

/** The stack's own config is in its file, which the service does not keep apart from its runs. */
function SharedConfig({ stack: { name, revision } }: Props): JSX.Element {
  const { data, error } = useLoad(
    (signal) => read('getInheritedConfig', { stack: name }, signal),
    [revision],
    SHARED_REFRESH_MS,
  );
  if (!data?.shared.length) return <Problem text={error} />;
  const facts = data.shared.map(({ key, value, scope }) => [
    `${visible(shortConfigKey(key, name.project))}, from ${scope}`,
    value.kind === 'secure' ? 'Secret' : <code>{visible(configText(value))}</code>,
  ]);
  return (
    <Section title="Shared config" aside="The stack file overrides it">
      <Facts facts={Object.fromEntries(facts)} />
    </Section>
  );
}

function configText(value: ConfigValue): string {
  if (value.kind === 'list') return `[${value.items.map(configText).join(', ')}]`;
  if (value.kind !== 'map') return value.kind === 'secure' ? '[secret]' : value.text;
  return `{${Object.entries(value.entries)
    .map(([key, each]) => `${key}: ${configText(each)}`)
    .join(', ')}}`;
}

export function OverviewTab({ stack }: Props): JSX.Element {
  const { name, version, state, approval } = stack;
  const drift = describeDrift(stack);
  const driftText = (
    <>
      {drift.text}
      {drift.atMs !== undefined && (
        <>
          , <When atMs={drift.atMs} />
        </>
      )}
    </>
  );
  const outputs = useLoad((signal) => read('getOutputs', { stack: name }, signal), [version]);
  const tags = tagsOf(stack);
  const facts = {
    Resources: <a href={`${stackPage(name)}/resources`}>{number(state?.resourceCount ?? 0)}</a>,
    Version: state && (
      <>
        {version}, made <When atMs={state.updatedAtMs} />
      </>
    ),
    Drift: drift.run ? <a href={runPage(drift.run)}>{driftText}</a> : driftText,
    'Needs approval': approval && RULES[approval],
    Tags: tags.length > 0 && <Tags tags={tags} />,
  };
  return (
    <>
      <Alerts stack={stack} />
      <div class="columns">
        <div>
          <RunsUnderWay stack={stack} />
          <Section title="Outputs">
            <Await loaded={outputs}>{(shown) => <Values {...shown} />}</Await>
          </Section>
          <Section title="Recent runs" aside={<a href={`${stackPage(name)}/history`}>All history</a>}>
            <RecentRuns stack={stack} />
          </Section>
          <Triggers stack={stack} />
        </div>
        <div>
          <Section title="Details">
            <Facts facts={facts} />
          </Section>
          <Policies stack={stack} />
          <SharedConfig stack={stack} />
          <Variables stack={stack} />
        </div>
      </div>
    </>
  );
}
