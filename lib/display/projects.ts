// The words for what came of each project in a command that covers several.
import type { Diagnostic } from '../model/diagnostics.ts';
import type { Counts, Pass } from '../model/events.ts';
import { wordsFor } from './counts.ts';
import type { DownstreamReport } from './downstream.ts';
import type { PlanReport } from './steps.ts';
import { plural } from './text.ts';

const FAILURES = ['failed', 'denied', 'waiting', 'declined', 'skipped'] as const;
export const PROJECT_STATUSES = [
  ...FAILURES,
  'changed',
  'unchanged',
  'new',
  'no-stack',
  'unsupported',
  'deleted',
] as const;

export interface ProjectOutcome {
  /** From the top of the repository. */
  folder: string;
  /** Absent if the project file cannot be read. */
  stack?: string;
  status: (typeof PROJECT_STATUSES)[number];
  /** One of the changed files that the project uses. */
  because?: string;
  runId?: string;
  plan?: PlanReport;
  counts?: Counts;
  diagnostics: Diagnostic[];
  /** A policy will hold the apply of this preview. */
  needsApproval?: boolean;
  /** The stack for whose sake the project was skipped. Without one, the command was interrupted. */
  stoppedBy?: string;
  /** How many resources the stack of a deleted project still has. */
  left?: number;
}

export interface ProjectsReport {
  /** The name that the stacks share. */
  stack: string;
  pass: Pass;
  /** The git ref, unless the command was for all projects. */
  since?: string;
  outcomes: ProjectOutcome[];
  downstream?: DownstreamReport;
}

export const isFailure = ({ status }: ProjectOutcome): boolean => FAILURES.some((each) => each === status);

function describeCounts({ counts = {}, plan }: ProjectOutcome, pass: Pass): string {
  const words = wordsFor(counts, pass).map(({ count, words }) => `${count} ${words}`);
  return words.join(', ') || (plan?.records ? 'only the state changes' : 'only outputs change');
}

/** This holds no text of a user's but the names of stacks, so it is safe in Markdown. */
export function describeOutcome(outcome: ProjectOutcome, pass: Pass): string {
  const { stoppedBy, left, runId } = outcome;
  switch (outcome.status) {
    case 'changed':
      return describeCounts(outcome, pass) + (outcome.needsApproval ? '; a policy will ask for approval' : '');
    case 'unchanged':
      return 'no changes';
    case 'failed':
      return 'failed';
    case 'denied':
      return 'denied by a policy';
    case 'waiting':
      return `waits for \`updraft approve ${runId}\``;
    case 'declined':
      return 'not confirmed';
    case 'skipped':
      return stoppedBy ? `skipped, because ${stoppedBy} must go first` : 'skipped, because of Ctrl-C';
    case 'new':
      return 'new project, which runs once `updraft stack init` has made this stack';
    case 'no-stack':
      return 'has no such stack';
    case 'unsupported':
      return 'not run, because only the stock `pulumi` CLI runs its language';
    case 'deleted':
      return left
        ? `project deleted, but its stack still has ${plural(left, 'resource')}: run \`updraft destroy --remove\` in a checkout that has the project`
        : 'project deleted';
  }
}

export function summarizeProjects({ outcomes, since }: ProjectsReport): string {
  if (outcomes.length === 0) return since === undefined ? 'No projects' : 'The branch has changed no project';
  const count = (test: (outcome: ProjectOutcome) => boolean, words: string): string | false =>
    outcomes.some(test) && `${outcomes.filter(test).length} ${words}`;
  const hasStatus =
    (...statuses: ProjectOutcome['status'][]) =>
    ({ status }: ProjectOutcome): boolean =>
      statuses.includes(status);
  const parts = [
    count(hasStatus('changed'), 'with changes'),
    count(hasStatus('unchanged'), 'with no changes'),
    count(hasStatus('failed'), 'failed'),
    count(hasStatus('denied'), 'denied'),
    count(hasStatus('waiting'), 'waiting for approval'),
    count(hasStatus('skipped', 'declined', 'unsupported'), 'skipped'),
    count(hasStatus('new', 'no-stack'), 'with no stack'),
    count(hasStatus('deleted'), 'deleted'),
  ];
  return `${plural(outcomes.length, 'project')}: ${parts.filter(Boolean).join(', ')}`;
}
