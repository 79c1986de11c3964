// What a run changes, resource by resource, and the drift that it found.
import type { ComponentChildren, JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { resourceTest } from '../../contract/resource-query.ts';
import {
  ACTION_MARKS,
  DRIFT_WORDS,
  describeAction,
  describeReason,
  optionsOf,
  type Summary,
  siftDrift,
  signOf,
} from '../../display/steps.ts';
import { sortedEntries, visible } from '../../display/text.ts';
import type { Action, Drift } from '../../model/events.ts';
import { hasAddress } from '../../model/names.ts';
import { Icon } from '../parts/icons.tsx';
import { Choices, Filter, Rows, Section } from '../parts/layout.tsx';
import { Empty } from '../parts/notices.tsx';
import { nameOf, ResourceName } from '../parts/resources.tsx';
import { Diff } from '../parts/values.tsx';
import { capitalized, elapsed, Prose } from '../parts/words.tsx';
import { Status, type StatusLabel } from './labels.tsx';
import { ACTIONS, type Change, type Progress } from './sorted-events.ts';

/** At most this many diffs are open at first, and only a list of more changes than this gets a filter. */
const FEW = 20;

const PROGRESS: Record<Progress, StatusLabel> = {
  failed: { text: 'Failed', tone: 'red', icon: 'cross' },
  running: { text: 'Running', tone: 'blue', icon: 'spinner' },
  unfinished: { text: 'Unfinished', tone: 'yellow', icon: 'warning' },
  waiting: { text: 'Waiting', tone: 'dim', icon: 'clock' },
  'not run': { text: 'Not run', tone: 'dim', icon: 'stop' },
  done: { text: 'Done', tone: 'green', icon: 'check' },
};

const IN_DOUBT: StatusLabel = { text: 'In doubt', tone: 'red', icon: 'warning' };

interface ChangeRowProps {
  urn: string;
  action: Action;
  sign?: string;
  words: string;
  aside?: ComponentChildren;
  startsOpen: boolean;
  /** Called only while the row is open, because rendering a diff takes time. */
  body: () => ComponentChildren;
}

function ChangeRow({ urn, action, sign, words, aside, startsOpen, body }: ChangeRowProps): JSX.Element {
  const [open, setOpen] = useState(startsOpen);
  const { style, sign: usualSign } = ACTION_MARKS[action];
  return (
    <li>
      <details class="step" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <Icon name="chevron" />
          <span class={`sign ${style}`} aria-hidden="true">
            {sign ?? usualSign}
          </span>
          <ResourceName urn={urn} />
          <span class={`action ${style}`}>{words}</span>
          {aside}
        </summary>
        {open && <div class="diff">{body()}</div>}
      </details>
    </li>
  );
}

function ChangeDetails({ urn, planned }: Change): JSX.Element {
  if (!planned) return <p class="muted">There is no plan of this change, and so no diff. {visible(urn)}</p>;
  const changes = [...planned.changes, ...optionsOf(planned)];
  const remarks = [
    describeAction(planned) !== planned.action && capitalized(describeAction(planned)),
    planned.reason && `Because ${describeReason(planned)}`,
    planned.previousUrn && `It was ${hasAddress(urn) ? nameOf(planned.previousUrn) : planned.previousUrn}`,
  ].filter((remark) => typeof remark === 'string');
  return (
    <>
      {remarks.map((remark) => (
        <p key={remark} class="muted">
          <Prose text={remark} />
        </p>
      ))}
      <Diff changes={changes} />
      {remarks.length + changes.length === 0 && <p class="muted">No property is set.</p>}
    </>
  );
}

/**
 * Whether a change's diff is open at first. Updates, replacements and changes to options always are. A create is open
 * only in a short plan that is not being applied, while the reader can still stop it. A delete's properties seldom matter.
 */
const isWorthReading = ({ planned, action, progress }: Change, among: number): boolean =>
  !!planned &&
  (action === 'update' ||
    action === 'replace' ||
    !!planned.options?.some(({ before }) => before) ||
    (action !== 'delete' && !progress && among <= FEW));

function actionWords({ action, planned }: Change): string {
  if (planned?.deposed) return 'delete an old copy';
  return planned?.stateOnly ? describeAction(planned) : action;
}

export function Changes({
  title = 'Changes',
  changes,
  inDoubt,
}: {
  title?: string;
  changes: Change[];
  inDoubt: Set<string>;
}): JSX.Element {
  const [query, setQuery] = useState('');
  const [only, setOnly] = useState('');
  const shown = useMemo(() => {
    const test = resourceTest(query);
    return changes.filter((each) => ['', each.action, each.progress].includes(only) && (!query || test(each)));
  }, [changes, query, only]);
  const choices = [...ACTIONS, 'failed', 'running'].map((value) => ({
    value,
    text: capitalized(value),
    count: changes.filter(({ action, progress }) => action === value || progress === value).length,
  }));
  const all = { value: '', text: 'All', count: changes.length };
  return (
    <Section title={title}>
      {changes.length > FEW && (
        <div class="toolbar">
          <Filter label="Filter by type or name" value={query} onChange={setQuery} />
          <Choices label="Show" value={only} onChange={setOnly} choices={[all, ...choices]} />
        </div>
      )}
      <Rows items={shown} step={50}>
        {(change, at) => {
          const { urn, action, planned, progress, elapsedMs } = change;
          const aside = progress && (
            <span class="progress">
              <span class="muted">{elapsedMs > 0 && elapsed(elapsedMs)}</span>{' '}
              <Status {...(progress === 'failed' && inDoubt.has(urn) ? IN_DOUBT : PROGRESS[progress])} />
            </span>
          );
          return (
            <ChangeRow
              key={`${urn} ${planned?.deposed && at}`}
              {...{ urn, action, aside }}
              sign={planned && signOf(planned)}
              words={actionWords(change)}
              startsOpen={at < FEW && isWorthReading(change, changes.length)}
              body={() => <ChangeDetails {...change} />}
            />
          );
        }}
      </Rows>
      {shown.length === 0 && <Empty>No change matches.</Empty>}
    </Section>
  );
}

export function DriftFound({ drift }: { drift: Drift[] }): JSX.Element {
  const { shown, remark } = useMemo(() => siftDrift(drift), [drift]);
  return (
    <Section title="Drift">
      <Rows items={shown} step={50}>
        {({ urn, action, changes }, at) => (
          <ChangeRow
            {...{ urn, action }}
            words={DRIFT_WORDS[action].replaceAll('`', '')}
            startsOpen={at < FEW && changes.length > 0}
            body={() => (changes.length > 0 ? <Diff changes={changes} /> : <p class="muted">{visible(urn)}</p>)}
          />
        )}
      </Rows>
      {remark && (
        <Empty>
          <Prose text={remark} />
        </Empty>
      )}
    </Section>
  );
}

export function OutputChanges({ outputs }: Pick<Summary, 'outputs'>): JSX.Element | null {
  const changes = useMemo(
    () =>
      sortedEntries(outputs)
        .filter(([, { action }]) => action !== 'same')
        .map(([name, { before, value }]) => ({ path: [name], before, after: value })),
    [outputs],
  );
  if (changes.length === 0) return null;
  return (
    <Section title="Changes to outputs">
      <div class="diff alone">
        <Diff changes={changes} />
      </div>
    </Section>
  );
}
