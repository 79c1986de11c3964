// The pieces that pages are laid out with.
import type { ComponentChildren, JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { CONSOLE_PATH, stackPage } from '../../contract/links.ts';
import { formatStackName, type StackName } from '../../model/names.ts';
import { Path, useKept } from '../place.ts';
import { number } from './words.tsx';

export const Crumbs = ({ stack }: { stack?: StackName }): JSX.Element => (
  <nav class="crumbs" aria-label="Breadcrumbs">
    <a href={CONSOLE_PATH}>Stacks</a>
    {stack && <a href={stackPage(stack)}>{formatStackName(stack)}</a>}
  </nav>
);

/** Names a part of the page, so that what `useKept` keeps in it is not taken for another part's. */
export const Within = ({ name, children }: { name: string; children: ComponentChildren }): JSX.Element => (
  <Path.Provider value={`${useContext(Path)}/${name}`}>{children}</Path.Provider>
);

interface SectionProps {
  title: string;
  /** Shown beside the title. */
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export const Section = ({ title, aside, children }: SectionProps): JSX.Element => (
  <section class="card" aria-label={title}>
    <header>
      <h2>{title}</h2>
      {aside}
    </header>
    <Within name={title}>{children}</Within>
  </section>
);

/** A fact that is empty is left out. */
export const Facts = ({ facts }: { facts: Record<string, ComponentChildren> }): JSX.Element => (
  <dl class="facts">
    {Object.entries(facts).map(
      ([label, value]) =>
        !!value && (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

/** Gives the focus to the first row or line that is added beside `button`, unless the user has moved the focus by then. */
function focusWhatComes(button: HTMLElement): void {
  const list = button.parentElement as HTMLElement;
  const items = (): NodeListOf<HTMLElement> => list.querySelectorAll(':scope > .rows > li, :scope > pre > .line');
  const count = items().length;
  const observer = new MutationObserver(() => {
    const first = items()[count];
    if (!first) return;
    observer.disconnect();
    if (document.activeElement !== button && document.activeElement !== document.body) return;
    const control = first.querySelector<HTMLElement>(':scope > a, summary');
    if (!control) first.tabIndex = -1;
    (control ?? first).focus({ preventScroll: true });
  });
  observer.observe(list, { childList: true, subtree: true });
}

/** The button at the end of a list that makes the list longer. The keyboard goes on from the first new row. */
export const More = ({ onClick, children }: { onClick: () => void; children: ComponentChildren }): JSX.Element => (
  <button
    type="button"
    class="more"
    onClick={({ currentTarget }) => {
      focusWhatComes(currentTarget);
      onClick();
    }}
  >
    {children}
  </button>
);

interface RowsProps<T> {
  items: T[];
  step?: number;
  children: (item: T, at: number) => ComponentChildren;
}

/** A list that draws `step` items at first and more on request, so that a list of ten thousand opens quickly. */
export function Rows<T>({ items, step = 100, children }: RowsProps<T>): JSX.Element {
  const [shown, setShown] = useKept('rows', step);
  return (
    <>
      <ul class="rows">{items.slice(0, shown).map(children)}</ul>
      {items.length > shown && (
        <More onClick={() => setShown(shown * 2)}>
          Show {number(Math.min(shown, items.length - shown))} more of {number(items.length)}
        </More>
      )}
    </>
  );
}

interface FilterProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

export const Filter = ({ label, value, onChange }: FilterProps): JSX.Element => (
  <input
    class="filter"
    type="search"
    aria-label={label}
    placeholder={label}
    value={value}
    onInput={({ currentTarget }) => onChange(currentTarget.value)}
  />
);

interface ChoicesProps extends FilterProps {
  /** A choice with a count of 0 is left out, unless it is chosen. */
  choices: { value: string; text: string; count: number }[];
}

export const Choices = ({ label, value, onChange, choices }: ChoicesProps): JSX.Element => (
  <fieldset class="choices" aria-label={label}>
    {choices
      .filter((choice) => choice.count > 0 || choice.value === value)
      .map((choice) => (
        <button
          key={choice.value}
          type="button"
          aria-pressed={choice.value === value}
          onClick={() => onChange(choice.value)}
        >
          {choice.text} <span class="count">{number(choice.count)}</span>
        </button>
      ))}
  </fieldset>
);
