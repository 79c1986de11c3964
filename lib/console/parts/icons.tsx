// The icons and the logo. Screen readers skip them, so a page must also say in words whatever an icon means.
import type { JSX } from 'preact';

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5';
const PATHS = {
  check: `${RING}M5.3 8.2l1.9 1.9 3.5-4`,
  cross: `${RING}M5.8 5.8l4.4 4.4m0-4.4-4.4 4.4`,
  stop: `${RING}M3.6 12.4l8.8-8.8`,
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  info: `${RING}M8 7.4V11m0-5.9v.1`,
  warning: 'M8 2 1.6 13.4h12.8zM8 6.5v3.2m0 1.8v.1',
  spinner: 'M8 1.75A6.25 6.25 0 1 1 1.75 8',
  search: 'M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2m3.7 8.7L14 14',
  chevron: 'm6 3.5 4.5 4.5L6 12.5',
};
export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }): JSX.Element => (
  <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);

export const Logo = (): JSX.Element => (
  <svg class="logo" viewBox="0 0 24 24" aria-hidden="true">
    <rect width="24" height="24" rx="6" />
    <path d="m6.5 12 5.5-5.5 5.5 5.5M8.5 17.5 12 14l3.5 3.5" />
  </svg>
);
