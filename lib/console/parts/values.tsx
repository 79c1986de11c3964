// Values and their differences, in the lines that the CLI prints.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { ShownValues } from '../../contract/resources.ts';
import { renderChanges } from '../../display/changes.ts';
import { type Paint, sortedEntries, visible } from '../../display/text.ts';
import { renderValue, SECRET_TEXT, textLines } from '../../display/values.ts';
import type { PropertyChange } from '../../model/events.ts';
import { isSecret, type Value } from '../../model/values.ts';
import { useKept } from '../place.ts';
import { More, Rows, Within } from './layout.tsx';
import { Empty } from './notices.tsx';
import { number } from './words.tsx';

const FIRST_LINES = 200;

// A styled piece of a line is marked as NUL, style, NUL, text, NUL, and `Line` splits the line there. The renderers
// escape the control characters in a user's text, so a NUL can only be one of these marks.
const mark: Paint = (style, text) => `\0${style}\0${text}\0`;

const Line = ({ text }: { text: string }): JSX.Element => (
  <span class="line">
    {text
      .split('\0')
      .map((part, at, parts) => (at % 3 === 2 ? <span class={parts[at - 1]}>{part}</span> : at % 3 === 0 && part))}
    {'\n'}
  </span>
);

function Lines({ lines }: { lines: string[] }): JSX.Element {
  const [shown, setShown] = useKept('lines', FIRST_LINES);
  return (
    <>
      <pre>
        {lines.slice(0, shown).map((text) => (
          <Line text={text} />
        ))}
      </pre>
      {lines.length > shown && (
        <More onClick={() => setShown(shown * 10)}>Show more of {number(lines.length)} lines</More>
      )}
    </>
  );
}

export function Diff({ changes }: { changes: PropertyChange[] }): JSX.Element {
  return <Lines lines={useMemo(() => renderChanges(changes, mark), [changes])} />;
}

function ValueText({ value }: { value: Value }): JSX.Element {
  if (isSecret(value)) return <span class="secret">{SECRET_TEXT}</span>;
  // A string is shown without quotes, so that it can be copied.
  return (
    <Lines
      lines={typeof value === 'string' && value !== '' ? textLines(value.replace(/\n$/, '')) : renderValue(value)}
    />
  );
}

export function Values({ values, omitted = [] }: Pick<ShownValues, 'values'> & Partial<ShownValues>): JSX.Element {
  const entries: [string, Value?][] = [...sortedEntries(values), ...omitted.map((name): [string] => [name])];
  if (entries.length === 0) return <Empty>None.</Empty>;
  return (
    <Rows items={entries}>
      {([name, value]) => (
        <li key={name} class="value">
          <span class="key">{visible(name)}</span>
          <div>
            {value === undefined ? (
              <span class="muted">
                Too large to show. <code>updraft stack export</code> has it.
              </span>
            ) : (
              <Within name={name}>
                <ValueText value={value} />
              </Within>
            )}
          </div>
        </li>
      )}
    </Rows>
  );
}
