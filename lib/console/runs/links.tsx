// Links from a run to the pages of its resources. A run's URNs hold the name that its stack had then, and a resource
// has a page only while it is in the state.
import { type ComponentChildren, createContext, type JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { pagesOf } from '../../client/calls.ts';
import type { RunStatus } from '../../contract/runs.ts';
import { visible } from '../../display/text.ts';
import { formatStackName, hasAddress, type StackName, urnInStack } from '../../model/names.ts';
import { resourcePage } from '../address.ts';
import { read } from '../api.ts';
import { useLoad } from '../load.ts';
import { nameOf, ResourceName, typeOf } from '../parts/resources.tsx';

const PageOf = createContext<(urn: string) => string | undefined>(() => undefined);

async function urnsOf(stack: StackName, signal: AbortSignal): Promise<Set<string>> {
  const urns = new Set<string>();
  for await (const { resources } of pagesOf((after) => read('listResources', { stack, query: { after } }, signal)))
    for (const { urn } of resources) urns.add(urn);
  return urns;
}

interface LinksProps {
  /** Without this, nothing is linked. */
  status: RunStatus | undefined;
  children: ComponentChildren;
}

export function ResourceLinks({ status, children }: LinksProps): JSX.Element {
  const stack = status?.stack.removed ? undefined : status?.stack;
  const { data: present } = useLoad(
    async (signal) => stack && urnsOf(stack.name, signal),
    [stack && formatStackName(stack.name), stack?.version],
  );
  function pageOf(urnThen: string): string | undefined {
    if (!status || !stack) return undefined;
    const urn = urnInStack(urnThen, status.run.stack, stack.name);
    return present?.has(urn) ? resourcePage(stack.name, urn) : undefined;
  }
  return <PageOf.Provider value={pageOf}>{children}</PageOf.Provider>;
}

/** A resource that is only planned to move is still in the state under `previousUrn`. */
export function ResourceLink({ urn, previousUrn }: { urn: string; previousUrn?: string }): JSX.Element {
  const pageOf = useContext(PageOf);
  const href = pageOf(urn) ?? (previousUrn && pageOf(previousUrn));
  if (!href) return <ResourceName urn={urn} />;
  return (
    <span class="resource" title={visible(urn)}>
      <a class="name" href={href}>
        {nameOf(urn)}
      </a>{' '}
      {!hasAddress(urn) && <span class="type">{typeOf(urn)}</span>}
    </span>
  );
}
