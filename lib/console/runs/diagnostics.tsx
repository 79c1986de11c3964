// The list of a run's errors, warnings and notes, each with its place in the program.

import type { JSX } from 'preact';
import { describeVerdict } from '../../display/results.ts';
import { printed } from '../../display/text.ts';
import type { Diagnostic, SourceRange } from '../../model/diagnostics.ts';
import { Icon } from '../parts/icons.tsx';
import { Rows, Section } from '../parts/layout.tsx';
import { capitalized, Prose } from '../parts/words.tsx';
import { ResourceLink } from './links.tsx';

const LOOKS = {
  error: { tone: 'red', icon: 'cross' },
  warning: { tone: 'yellow', icon: 'warning' },
  info: { tone: 'dim', icon: 'info' },
} as const;
/** An excerpt shows this many characters on each side of the place, because a whole JSON program may be one line. */
const EXCERPT_WIDTH = 160;

function SourceExcerpt({ file, line, column, source }: SourceRange): JSX.Element {
  const at = Math.max(0, column - 1);
  return (
    <pre class="excerpt">
      <span class="dim">{`${printed(file)}:${line}:${column}`}</span>
      {source !== undefined && (
        <>
          {`\n${at > EXCERPT_WIDTH ? '…' : ''}${printed(source.slice(Math.max(0, at - EXCERPT_WIDTH), at))}`}
          <mark>{printed(source.slice(at, at + EXCERPT_WIDTH))}</mark>
          {source.length > at + EXCERPT_WIDTH && '…'}
        </>
      )}
    </pre>
  );
}

export const Diagnostics = ({ diagnostics }: { diagnostics: Diagnostic[] }): JSX.Element => (
  <Section title="Diagnostics">
    <Rows items={diagnostics} step={20}>
      {({ severity, summary, detail, urn, range, policy }) => (
        <li class="diagnostic">
          <span class={LOOKS[severity].tone} role="img" aria-label={severity}>
            <Icon name={LOOKS[severity].icon} />
          </span>
          <div>
            {urn !== undefined && <ResourceLink urn={urn} />}
            {policy && (
              <strong>
                <Prose text={capitalized(describeVerdict({ ...policy, name: `\`${policy.name}\`` }))} />
              </strong>
            )}
            <p>
              <Prose text={summary.trim()} />
            </p>
            {policy && <p class="muted">The policy applies to {policy.scope}.</p>}
            {range && <SourceExcerpt {...range} />}
            {detail && <pre class="muted">{printed(detail.trimEnd())}</pre>}
          </div>
        </li>
      )}
    </Rows>
  </Section>
);
