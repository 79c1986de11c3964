// The view of one resource: the state's records of the resource, and the resources next to it.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { ResourceRecords, ResourceRow } from '../../contract/resources.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { visible } from '../../display/text.ts';
import { resourcePage, useParameter } from '../address.ts';
import { read } from '../api.ts';
import { useLoad } from '../load.ts';
import { Graph } from '../parts/graph.tsx';
import { Facts, Rows, Section, Within } from '../parts/layout.tsx';
import { Await, Problem } from '../parts/notices.tsx';
import { Flags, nameOf, ResourceLine, ResourceName, rowKey } from '../parts/resources.tsx';
import { Values } from '../parts/values.tsx';
import { counted, When } from '../parts/words.tsx';
import { drawAround, drawResources } from './resource-graph.tsx';
import { useOutline } from './resources.tsx';

type Props = { stack: StackStatus; urn: string };

const NO_ROWS: ResourceRow[] = [];

/** An old copy of a resource shares its URN, and may have dependents of its own. */
function relativesOf(rows: ResourceRow[], urn: string): Record<string, ResourceRow[]> {
  const own = new Set<number | undefined>(rows.flatMap((row, at) => (row.urn === urn ? at : [])));
  const used = new Set(rows.flatMap((row) => (row.urn === urn ? (row.uses ?? []) : [])));
  return {
    Dependencies: rows.filter((_, at) => used.has(at)),
    Dependents: rows.filter(({ uses = [] }) => uses.some((at) => own.has(at))),
    Children: rows.filter(({ parent }) => own.has(parent)),
  };
}

function NearbyResources({ stack, urn }: Props): JSX.Element {
  const { data: rows = NO_ROWS, error } = useOutline(stack);
  const drawing = useMemo(
    () => drawAround(drawResources(stack.name, rows), `${rows.findIndex((row) => row.urn === urn)}`),
    [rows],
  );
  const relatives = useMemo(
    () => Object.entries(relativesOf(rows, urn)).filter(([, { length }]) => length > 0),
    [rows],
  );
  return (
    <>
      <Problem text={error} />
      {drawing.edges.length > 0 && (
        <Section title="Around it">
          <Graph drawing={drawing} label="What it depends on, and what depends on it" />
        </Section>
      )}
      {relatives.map(([title, items]) => (
        <Section key={title} title={title} aside={<span class="muted">{counted(items.length, 'resource')}</span>}>
          <Rows items={items}>
            {(row) => <ResourceLine key={rowKey(row)} resource={row} href={resourcePage(stack.name, row.urn)} />}
          </Rows>
        </Section>
      ))}
    </>
  );
}

const timeOf = (time = ''): JSX.Element | undefined =>
  Date.parse(time) > 0 ? <When atMs={Date.parse(time)} /> : undefined;

function RecordView({
  stack,
  urn,
  record,
  isFirst,
}: Props & { record: ResourceRecords['records'][number]; isFirst: boolean }): JSX.Element {
  const { id, flags, provider, created, modified, inputs, outputs } = record;
  const facts = {
    Id: id && <code class="whole">{visible(id)}</code>,
    URN: <code class="whole">{visible(urn)}</code>,
    Provider: provider && <a href={resourcePage(stack.name, provider)}>{nameOf(provider)}</a>,
    Created: timeOf(created),
    Changed: timeOf(modified),
  };
  return (
    <>
      <h2 class="subheading">
        <ResourceName urn={urn} /> <Flags flags={flags} />
      </h2>
      <div class="columns">
        <div>
          <Section title="Inputs">
            <Values {...inputs} />
          </Section>
          <Section title="Outputs">
            <Values {...outputs} />
          </Section>
          {isFirst && <NearbyResources stack={stack} urn={urn} />}
        </div>
        <Section title="Details">
          <Facts facts={facts} />
        </Section>
      </div>
    </>
  );
}

export function ResourceTab({ stack }: { stack: StackStatus }): JSX.Element {
  const [urn] = useParameter('urn');
  const loaded = useLoad(
    (signal) => read('getResource', { stack: stack.name, query: { urn } }, signal),
    [stack.version],
  );
  return (
    <Await loaded={loaded}>
      {({ records }) =>
        records.map((record, at) => (
          <Within name={`${at}`}>
            <RecordView {...{ stack, urn, record }} isFirst={at === 0} />
          </Within>
        ))
      }
    </Await>
  );
}
