// A stack's triggers, and the config that their events have set.
import type { JSX } from 'preact';
import { runPage } from '../../contract/links.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import type { TriggerInfo, TriggerList } from '../../contract/triggers.ts';
import { statusNamed } from '../../display/run-status.ts';
import { timestamp, visible } from '../../display/text.ts';
import { describeTrigger, settingsOf } from '../../display/triggers.ts';
import { read } from '../api.ts';
import { useLoad } from '../load.ts';
import { Facts, Section } from '../parts/layout.tsx';
import { Notice, Problem } from '../parts/notices.tsx';
import { Prose, When } from '../parts/words.tsx';
import { Status } from '../runs/labels.tsx';

/** The end of a trigger's run need not change the stack's revision. */
const REFRESH_MS = 15_000;

/** A trigger that has no time of its own fires when this happens. */
const NEXT = {
  upstream: 'When an output that the stack reads changes',
  event: 'On the next event that matches',
  webhook: 'On the next webhook that matches',
  schedule: 'Never',
  ttl: 'Its time has passed',
};

function LastFiring({ last }: Pick<TriggerInfo, 'last'>): JSX.Element {
  if (!last) return <>Never fired</>;
  const { atMs, run, status = '', problem = '' } = last;
  return (
    <>
      {run ? (
        <a href={runPage(run)}>
          <Status {...statusNamed(status)} />
        </a>
      ) : (
        <Status text="No run" tone="red" icon="cross" />
      )}{' '}
      <When atMs={atMs} />
      {!run && (
        <div>
          <Prose text={problem} />
        </div>
      )}
    </>
  );
}

function Trigger({ trigger, list }: { trigger: TriggerInfo; list: TriggerList }): JSX.Element {
  const { name, spec, nextAtMs, last, waiting, author, createdAtMs } = trigger;
  const codes = (texts: string[]): JSX.Element[] | false =>
    texts.length > 0 && texts.map((text) => <code key={text}>{visible(text)}</code>);
  const { reads, url, pattern, sets } = settingsOf(trigger, list);
  const facts = {
    Reads: codes(reads),
    URL: codes(url),
    Pattern: codes(pattern),
    Sets: codes(sets),
    Next:
      nextAtMs === undefined ? (
        NEXT[spec.on]
      ) : (
        <>
          {timestamp(nextAtMs)}, <When atMs={nextAtMs} />
        </>
      ),
    Last: <LastFiring last={last} />,
    Waiting: waiting && <Prose text={waiting} />,
    Added: (
      <>
        By {visible(author)}, <When atMs={createdAtMs} />
      </>
    ),
  };
  return (
    <li class="trigger">
      <h3 class="name">{name}</h3>
      <p>{visible(describeTrigger(spec))}</p>
      <Facts facts={facts} />
    </li>
  );
}

function HeldConfig({ config }: Pick<TriggerList, 'config'>): JSX.Element {
  return (
    <Section title="Held config" aside="Set by events. It overrides the stack file">
      <ul class="rows">
        {config.map(({ key, value, trigger, atMs, inForce }) => (
          <li key={`${key} ${inForce}`} class="value">
            <span class="key">{visible(key)}</span>
            <span>
              <code>{visible(value)}</code>
              <div class="muted">
                {trigger ? `Set by ${trigger}` : 'Set by an event'}
                {atMs > 0 && [', ', <When key="when" atMs={atMs} />]}
                {!inForce && '. It holds once its run succeeds'}
              </div>
            </span>
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function Triggers({ stack: { name, revision } }: { stack: StackStatus }): JSX.Element {
  const { data, error } = useLoad((signal) => read('listTriggers', { stack: name }, signal), [revision], REFRESH_MS);
  return (
    <>
      <Problem text={error} />
      {!!data?.triggers.length && (
        <Section title="Triggers">
          {data.blocked && (
            <Notice tone="yellow" title="No trigger can start a run">
              <Prose text={data.blocked} />
            </Notice>
          )}
          <ul class="rows">
            {data.triggers.map((trigger) => (
              <Trigger key={trigger.name} trigger={trigger} list={data} />
            ))}
          </ul>
        </Section>
      )}
      {!!data?.config.length && <HeldConfig config={data.config} />}
    </>
  );
}
