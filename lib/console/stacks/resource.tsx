// The view of one resource: the state's records of the resource, and a graph of its direct dependencies and dependents.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { ResourceRecords } from '../../contract/resources.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { visible } from '../../display/text.ts';
import { resourcePage, useParameter } from '../address.ts';
import { read } from '../api.ts';
import { useLoad } from '../load.ts';
import { Graph } from '../parts/graph.tsx';
import { Facts, Section } from '../parts/layout.tsx';
import { Await, Problem } from '../parts/notices.tsx';
import { Flags, nameOf, ResourceName } from '../parts/resources.tsx';
import { Values } from '../parts/values.tsx';
import { When } from '../parts/words.tsx';
import { drawAround, drawResources } from './resource-graph.tsx';
import { useOutline } from './resources.tsx';

type Props = { stack: StackStatus; urn: string };

function NearbyResources({ stack, urn }: Props): JSX.Element {
  const { data: rows, error } = useOutline(stack);
  const drawing = useMemo(
    () => rows && drawAround(drawResources(stack.name, rows), `${rows.findIndex((row) => row.urn === urn)}`),
    [rows],
  );
  if (!drawing?.edges.length) return <Problem text={error} />;
  return (
    <Section
      title="Around it"
      aside={drawing.partial && <span class="muted">Only the first on each side are drawn.</span>}
    >
      <Graph drawing={drawing} label="What it depends on, and what depends on it" />
    </Section>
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
      {({ records }) => records.map((record, at) => <RecordView {...{ stack, urn, record }} isFirst={at === 0} />)}
    </Await>
  );
}
