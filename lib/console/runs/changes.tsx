// What a run changes, resource by resource.
import type { ComponentChildren, JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { resourceTest } from '../../contract/resource-query.ts';
import type { Change, Progress } from '../../display/outcomes.ts';
import { ACTION_MARKS, describeAction, describeReason, optionsOf, type Summary, signOf } from '../../display/steps.ts';
import { type Style, sortedEntries, visible } from '../../display/text.ts';
import { hasAddress } from '../../model/names.ts';
import { Icon } from '../parts/icons.tsx';
import { Choices, Filter, Rows, Section, Within } from '../parts/layout.tsx';
import { Empty } from '../parts/notices.tsx';
import { nameOf } from '../parts/resources.tsx';
import { Diff } from '../parts/values.tsx';
import { capitalized, elapsed, Prose } from '../parts/words.tsx';
import { useKept } from '../place.ts';
import { Status, type StatusLabel } from './labels.tsx';
import { ResourceLink } from './links.tsx';

/** At most this many diffs are open at first, and only a list of more changes than this gets a filter. */
export const FEW = 20;

/** The order in which changes are listed. What an approver must not miss comes first. */
const ACTIONS: Change['action'][] = [
  'delete',
  'replace',
  'update',
  'create',
  'import',
  'forget',
  'move',
  'read',
  'uncalled',
  'same',
];
/** These come before all others. */
const URGENT: Progress[] = ['in doubt', 'failed', 'unfinished', 'half done', 'running'];

const rankOf = ({ action, progress }: Change): number =>
  progress && URGENT.includes(progress) ? URGENT.indexOf(progress) - URGENT.length : ACTIONS.indexOf(action);

const MARKS = { ...ACTION_MARKS, same: { sign: '·', style: 'dim' }, uncalled: { sign: '·', style: 'dim' } } as const;
const NAMES: Partial<Record<string, string>> = { same: 'unchanged', uncalled: 'no provider call' };

const PROGRESS: Record<Progress, StatusLabel> = {
  failed: { text: 'Failed', tone: 'red', icon: 'cross' },
  running: { text: 'Running', tone: 'blue', icon: 'spinner' },
  unfinished: { text: 'Unfinished', tone: 'yellow', icon: 'warning' },
  'half done': { text: 'Half done', tone: 'yellow', icon: 'warning' },
  'in doubt': { text: 'In doubt', tone: 'red', icon: 'warning' },
  waiting: { text: 'Waiting', tone: 'dim', icon: 'clock' },
  'not run': { text: 'Not run', tone: 'dim', icon: 'stop' },
  done: { text: 'Done', tone: 'green', icon: 'check' },
};

interface ChangeRowProps {
  urn: string;
  previousUrn?: string;
  mark: { sign: string; style: Style };
  words: string;
  /** Shown even while the row is closed. */
  remark?: string;
  aside?: ComponentChildren;
  startsOpen: boolean;
  /** Called only while the row is open, because rendering a diff takes time. */
  body: () => ComponentChildren;
}

export function ChangeRow({
  urn,
  previousUrn,
  mark,
  words,
  remark,
  aside,
  startsOpen,
  body,
}: ChangeRowProps): JSX.Element {
  const [open, setOpen] = useKept(`open ${urn} ${words}`, startsOpen);
  const { style, sign } = mark;
  return (
    <li>
      <details class="step" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <Icon name="chevron" />
          <span class={`sign ${style}`} aria-hidden="true">
            {sign}
          </span>
          <ResourceLink urn={urn} previousUrn={previousUrn} />
          <span class={`action ${style}`}>{words}</span>
          {aside}
          {remark && <span class="remark">{remark}</span>}
        </summary>
        {open && (
          <div class="diff">
            <Within name={urn}>{body()}</Within>
          </div>
        )}
      </details>
    </li>
  );
}

function ChangeDetails({ urn, action, planned }: Change): JSX.Element {
  if (!planned) return <p class="muted">There is no plan of this change, and so no diff. {visible(urn)}</p>;
  const changes = [...planned.changes, ...optionsOf(planned)];
  const remarks = [
    action === planned.action
      ? describeAction(planned) !== action && capitalized(describeAction(planned))
      : `This was the plan, which the apply did not need in full: ${describeAction(planned)}`,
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
  planned?.action === action &&
  (action === 'update' ||
    action === 'replace' ||
    !!planned.options?.some(({ before }) => before) ||
    (action !== 'delete' && !progress && among <= FEW));

function actionWords({ action, planned }: Change): string {
  if (action === 'forget') return 'forget (not deleted)';
  if (action !== planned?.action) return NAMES[action] ?? action;
  if (planned.deposed) return 'delete an old copy';
  return planned.stateOnly ? describeAction(planned) : action;
}

function remarkOn({ action, planned, halves = [] }: Change): string {
  const instead = planned && planned.action !== action ? [`the plan was to ${planned.action} it`] : [];
  return [...instead, ...halves].map((words) => `${capitalized(words)}.`).join(' ');
}

function ProgressOf({ action, progress, elapsedMs }: Change): JSX.Element | null {
  if (!progress) return null;
  return (
    <span class="progress">
      <span class="muted">{elapsedMs > 0 && elapsed(elapsedMs)}</span>{' '}
      {action === 'same' ? <Status text="Not needed" tone="dim" icon="check" /> : <Status {...PROGRESS[progress]} />}
    </span>
  );
}

export function Changes({ title = 'Changes', changes }: { title?: string; changes: Change[] }): JSX.Element {
  const [query, setQuery] = useKept('query', '');
  const [only, setOnly] = useKept('only', '');
  const shown = useMemo(() => {
    const test = resourceTest(query);
    return changes
      .filter((each) => ['', each.action, each.progress].includes(only) && (!query || test(each)))
      .sort((left, right) => rankOf(left) - rankOf(right));
  }, [changes, query, only]);
  const choices = [...ACTIONS, ...URGENT].map((value) => ({
    value,
    text: capitalized(NAMES[value] ?? value),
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
          const { urn, action, planned } = change;
          return (
            <ChangeRow
              key={`${urn} ${action} ${planned?.deposed && at}`}
              urn={urn}
              previousUrn={planned?.previousUrn}
              mark={{ ...MARKS[action], ...(planned?.action === action && { sign: signOf(planned) }) }}
              remark={remarkOn(change)}
              aside={<ProgressOf {...change} />}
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
