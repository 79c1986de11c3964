// Builds the messages of --json that end a command for several projects.
import { describeOutcome, isFailure, type ProjectsReport, summarizeProjects } from '../projects.ts';
import type { Message } from './schemas.ts';

export function projectMessages(report: ProjectsReport, failed: boolean): Message[] {
  const each = report.outcomes.map((outcome): Message => {
    const { folder, stack, status, because, runId: run, counts, needsApproval, stoppedBy, left } = outcome;
    return {
      ...(isFailure(outcome) && { '@level': 'error' }),
      '@message': `${folder}: ${describeOutcome(outcome, report.pass)}`,
      type: 'project',
      project: {
        ...{ folder, stack, status, run, counts },
        changed_file: because,
        needs_approval: needsApproval,
        stopped_by: stoppedBy,
        resources_left: left,
      },
    };
  });
  const projects = { count: each.length, failed };
  return [...each, { '@message': summarizeProjects(report), type: 'project_summary', projects }];
}
