// Notices, and what a page shows in place of data: that the data is loading, is empty, or could not be loaded.
import type { ComponentChildren, JSX } from 'preact';
import { CONSOLE_PATH } from '../../contract/links.ts';
import { useTitle } from '../address.ts';
import type { Loaded } from '../load.ts';
import { Icon, type IconName } from './icons.tsx';
import { Prose } from './words.tsx';

export type Tone = 'green' | 'red' | 'yellow' | 'magenta' | 'cyan' | 'blue' | 'dim';

const ICONS: Partial<Record<Tone, IconName>> = { red: 'cross', yellow: 'warning', green: 'check', magenta: 'clock' };

interface NoticeProps {
  tone: Tone;
  title?: ComponentChildren;
  children?: ComponentChildren;
  action?: ComponentChildren;
}

export const Notice = ({ tone, title, children, action }: NoticeProps): JSX.Element => (
  <div class={`notice ${tone}`}>
    <Icon name={ICONS[tone] ?? 'info'} />
    <div class="notice-text">
      {title && <strong>{title}</strong>}
      {children && <div>{children}</div>}
    </div>
    {action && <div class="actions">{action}</div>}
  </div>
);

export const Problem = ({ text }: { text: string | undefined }): JSX.Element => (
  <div role="alert">
    {text && (
      <Notice tone="red">
        <Prose text={text} />
      </Notice>
    )}
  </div>
);

export const Loading = ({ text = 'Loading' }: { text?: string }): JSX.Element => (
  <p class="empty loading">
    <Icon name="spinner" /> {text}…
  </p>
);

export const Empty = ({ children }: { children: ComponentChildren }): JSX.Element => <p class="empty">{children}</p>;

export function Await<T>({
  loaded,
  children,
}: {
  loaded: Loaded<T>;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  const { data, error } = loaded;
  return (
    <>
      <Problem text={error} />
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}

export function NoSuchPage(): JSX.Element {
  useTitle('No such page');
  return (
    <Empty>
      There is no such page. <a href={CONSOLE_PATH}>See all stacks.</a>
    </Empty>
  );
}
