// One resource: what the state records of it, and the resources around it.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { ResourceRecords } from '../../contract/resources.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { visible } from '../../display/text.ts';
import { resourcePage, useParameter } from '../address.ts';
import { read } from '../data/api.ts';
import { useLoad } from '../data/load.ts';
import { useOutline } from '../data/outline.ts';
import { Graph } from '../parts/graph.tsx';
import { Facts, Section } from '../parts/layout.tsx';
import { Flags, nameOf, ResourceName } from '../parts/resources.tsx';
import { Await, Problem } from '../parts/states.tsx';
import { Values } from '../parts/values.tsx';
import { When } from '../parts/words.tsx';
import { drawAround, drawResources } from './drawings.ts';

type Props = { stack: StackStatus; urn: string };

function Around({ stack, urn }: Props): JSX.Element {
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

const since = (time = ''): JSX.Element | undefined =>
  Date.parse(time) > 0 ? <When atMs={Date.parse(time)} /> : undefined;

function Copy({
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
    Created: since(created),
    Changed: since(modified),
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
          {isFirst && <Around stack={stack} urn={urn} />}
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
      {({ records }) => records.map((record, at) => <Copy {...{ stack, urn, record }} isFirst={at === 0} />)}
    </Await>
  );
}
