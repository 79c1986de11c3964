// A resource's name and type, and its row in a list.
import type { JSX } from 'preact';
import type { ResourceRow } from '../../contract/resources.ts';
import { visible } from '../../display/text.ts';
import {
  displayType,
  formatStackName,
  hasAddress,
  hclProviderName,
  parseUrn,
  type StackName,
} from '../../model/names.ts';

export const nameOf = (urn: string): string => visible(hclProviderName(urn) ?? parseUrn(urn).name);
export const typeOf = (urn: string): string =>
  hclProviderName(urn) ? 'provider' : visible(displayType(parseUrn(urn).type));

export const ResourceName = ({ urn }: { urn: string }): JSX.Element => (
  <span class="resource" title={visible(urn)}>
    <span class="name">{nameOf(urn)}</span> {!hasAddress(urn) && <span class="type">{typeOf(urn)}</span>}
  </span>
);

const HARMLESS_FLAGS = ['protected', 'read, not managed'];

export const Flags = ({ flags = [] }: Pick<ResourceRow, 'flags'>): JSX.Element => (
  <>
    {flags.map((flag) => (
      <span key={flag} class={`badge ${HARMLESS_FLAGS.includes(flag) ? 'dim' : 'yellow'}`}>
        {flag}
      </span>
    ))}
  </>
);

/** Keeps a row, and the focus in it, with its resource when a refresh moves it. */
export const rowKey = ({ urn, id }: ResourceRow): string => `${urn} ${id}`;

interface LineProps {
  resource: ResourceRow;
  href: string;
  /** How many components the resource lies inside. */
  depth?: number;
  stack?: StackName;
}

export const ResourceLine = ({ resource: { urn, id, flags }, href, depth = 0, stack }: LineProps): JSX.Element => (
  <li>
    <a class="resource-row" href={href}>
      <span class="name" style={{ paddingLeft: `${Math.min(depth, 6) * 1.1}rem` }}>
        {nameOf(urn)} <Flags flags={flags} />
      </span>
      <span class="type">{typeOf(urn)}</span>
      <span class="id">{id && visible(id)}</span>
      {stack && <span class="place">{formatStackName(stack)}</span>}
    </a>
  </li>
);
