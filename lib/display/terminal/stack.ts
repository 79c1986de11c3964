// The page that `updraft stack` prints.
import type { StackInfo } from '../../contract/stacks.ts';
import type { StackStatus } from '../../contract/statuses.ts';
import { BARRIER_TYPE, formatStackName, hasAddress, isProviderType, parseUrn, type Urn } from '../../model/names.ts';
import type { ValueMap } from '../../model/values.ts';
import { flagsOf, isTainted } from '../resources.ts';
import { howToResolve, inDoubtDiagnostic } from '../results.ts';
import { concernsOf, describeDrift, isDestroyed, statusOfStack } from '../stack-status.ts';
import { sortPlan } from '../steps.ts';
import { indent, type Paint, shellWord, sortedEntries, timestamp } from '../text.ts';
import { renderDiagnostic } from './diagnostics.ts';
import { describeRun, renderOutputs } from './summary.ts';
import { oneLine, resourceLabel, table } from './text.ts';

interface ShownResource {
  urn: Urn;
  id?: string;
  parent?: Urn;
  delete?: boolean;
  pendingReplacement?: boolean;
  external?: boolean;
  protect?: boolean;
  initErrors?: string[];
}

export interface StackPage {
  info: StackInfo;
  status: StackStatus;
  url: string;
  resources: ShownResource[];
  inDoubt: { urn: Urn; inputs: ValueMap }[];
  outputs: ValueMap;
  showUrns?: boolean;
  showIds?: boolean;
}

export function renderStack(page: StackPage, paint: Paint): string[] {
  const tree = renderTree(page, paint);
  const warnings = [
    ...concernsOf(page.status).map(({ title, detail, atMs, run }) => ({
      severity: 'warning' as const,
      summary: `${title} (${timestamp(atMs)})`,
      detail: run ? `${detail}\nTo see the run: updraft watch ${run}` : detail,
    })),
    ...page.inDoubt.map(({ urn, inputs }) => inDoubtDiagnostic(urn, inputs)),
    ...(page.inDoubt.length > 0 ? [howToResolve(page.inDoubt.length)] : []),
    ...page.resources.filter(isTainted).map(({ urn }) => ({
      severity: 'warning' as const,
      urn,
      summary: 'tainted: its create or update broke off half way',
      detail: `The next \`updraft up\` repairs or replaces it. To keep it as it is:\n  updraft state untaint ${shellWord(hasAddress(urn) ? parseUrn(urn).name : urn)}`,
    })),
  ];
  const blocks = [
    [paint('bold', `Stack ${formatStackName(page.info.name)}`), ...indent(table(factsOf(page)), 2)],
    tree.length > 0
      ? [paint('bold', 'Resources:'), ...indent(tree, 2)]
      : [`It has no resources${isDestroyed(page.status) ? '' : ' yet'}. \`updraft up\` deploys them.`],
    renderOutputs(page.outputs, paint),
    ...warnings.map((warning) => renderDiagnostic(warning, paint)),
  ];
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index === 0 ? block : ['', ...block]));
}

function factsOf({ info: { state, version, freeze, queue, tags = {} }, status, url }: StackPage): string[][] {
  const [holder, ...waiting] = queue;
  const drift = describeDrift(status);
  return [
    ['Service:', url],
    ['Status:', statusOfStack(status).name],
    ['Updated:', state ? `${timestamp(state.updatedAtMs)} (version ${version})` : 'never'],
    ['Drift:', `${drift.text.toLowerCase()}${drift.atMs === undefined ? '' : ` (${timestamp(drift.atMs)})`}`],
    ...(status.stale ? [['Stale:', `the outputs of ${status.stale.join(', ')} have changed`]] : []),
    ...(status.proposals > 0 ? [['Approval:', `${status.proposals} waiting (see \`updraft approvals\`)`]] : []),
    ['Lock:', holder ? `held by ${describeRun(holder)}` : 'free'],
    ...waiting.map((run) => ['Queued:', describeRun(run)]),
    ...sortedEntries(tags).map(([name, value], index) => [index === 0 ? 'Tags:' : '', `${name}=${value}`]),
    ...(freeze ? [['Frozen:', `${freeze.reason} (by ${freeze.by}, ${timestamp(freeze.atMs)})`]] : []),
  ];
}

function renderTree({ resources, showUrns, showIds }: StackPage, paint: Paint): string[] {
  const children = new Map<Urn | undefined, ShownResource[]>();
  // An HCL program names no barrier, so one would only puzzle its reader.
  const isHcl = resources.some(({ urn }) => hasAddress(urn));
  const known = new Set(resources.map(({ urn }) => urn));
  for (const resource of sortPlan(resources.filter(({ urn }) => !isHcl || parseUrn(urn).type !== BARRIER_TYPE))) {
    const parent = resource.parent !== undefined && known.has(resource.parent) ? resource.parent : undefined;
    if (!children.get(parent)?.push(resource)) children.set(parent, [resource]);
  }

  const lines: string[] = [];
  const visit = (resource: ShownResource, branch: string, trunk: string): void => {
    const details = [...(showIds && resource.id ? [`id=${resource.id}`] : []), ...(showUrns ? [resource.urn] : [])];
    const flags = flagsOf(resource);
    const parts = [
      resourceLabel(resource.urn),
      ...(flags.length > 0 ? [paint('yellow', `(${flags.join(', ')})`)] : []),
      ...details.map((detail) => paint('dim', oneLine(detail))),
    ];
    lines.push(branch + parts.join('  '));
    // An old copy has the same URN as the current resource, so the children are shown only under whichever comes first.
    const below = children.get(resource.urn) ?? [];
    children.delete(resource.urn);
    for (const [index, child] of below.entries()) {
      const last = index === below.length - 1;
      visit(child, trunk + (last ? '└─ ' : '├─ '), trunk + (last ? '   ' : '│  '));
    }
  };
  const isProvider = ({ urn }: ShownResource): number => Number(isProviderType(parseUrn(urn).type));
  const roots = (children.get(undefined) ?? []).toSorted((left, right) => isProvider(left) - isProvider(right));
  for (const root of roots) visit(root, '', '');
  return lines;
}
