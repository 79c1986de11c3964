// The drift that a run has found: which object it is, and what its provider has reported.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { RunInfo } from '../../contract/runs.ts';
import { lastRecorded } from '../../display/drift.ts';
import { ACTION_MARKS, DRIFT_WORDS, siftDrift } from '../../display/steps.ts';
import { visible } from '../../display/text.ts';
import { inlineValue } from '../../display/values.ts';
import type { Drift } from '../../model/events.ts';
import { Rows, Section } from '../parts/layout.tsx';
import { Empty } from '../parts/notices.tsx';
import { nameOf } from '../parts/resources.tsx';
import { Diff } from '../parts/values.tsx';
import { Prose } from '../parts/words.tsx';
import { ChangeRow, FEW } from './changes.tsx';

function DriftDetails({ drift }: { drift: Drift }): JSX.Element {
  const { urn, previousUrn, action, changes } = drift;
  const recorded = lastRecorded(drift);
  return (
    <>
      {action === 'delete' && (
        <p class="muted">It may have been deleted, or changed so that the provider no longer recognizes it.</p>
      )}
      {previousUrn && <p class="muted">It was {nameOf(previousUrn)}</p>}
      <p class="muted">Last recorded as</p>
      <pre class="recorded">
        {recorded.map(([name, value]) => `${visible(name)}: ${inlineValue(value)}`).join('\n') || visible(urn)}
      </pre>
      {changes.length > 0 && (
        <>
          <p class="muted">The provider now reports</p>
          <Diff changes={changes} />
        </>
      )}
    </>
  );
}

export function DriftFound({ run, drift }: { run: RunInfo; drift: Drift[] }): JSX.Element {
  const { shown, remark } = useMemo(() => siftDrift(drift), [drift]);
  const isRefresh = run.kind === 'refresh' && !run.readOnly;
  return (
    <Section
      title="Drift"
      aside={isRefresh && <span class="muted">A refresh changes only the state, and nothing in the cloud</span>}
    >
      <Rows items={shown} step={50}>
        {(each, at) => (
          <ChangeRow
            key={`${each.urn} ${each.deposed && at}`}
            urn={each.urn}
            previousUrn={each.previousUrn}
            mark={ACTION_MARKS[each.action]}
            words={(each.deposed ? 'an old copy ' : '') + DRIFT_WORDS[each.action].replaceAll('`', '')}
            startsOpen={at < FEW}
            body={() => <DriftDetails drift={each} />}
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
