// The CodeBuild calls that updraft makes, for one project that runs one build at a time.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { messageOf } from '../../model/diagnostics.ts';
import { AwsError, type JsonService, parseInput, unsupported } from './wire.ts';

/** Runs a build's command. Rejects with the reason if it fails. */
export type BuildRunner = () => Promise<void>;

interface Build {
  id: string;
  /** In seconds, as in CodeBuild's API. */
  startTime: number;
  buildStatus: 'IN_PROGRESS' | 'SUCCEEDED' | 'FAILED';
  currentPhase: 'BUILD' | 'COMPLETED';
  phases: object[];
}

const KEPT_BUILDS = 100;
const ProjectSchema = z.object({ projectName: z.string() });
const IdsSchema = z.object({ ids: z.array(z.string()).min(1).max(100) });

function startBuild(project: string, run: BuildRunner): Build {
  const startTime = Date.now() / 1000;
  const id = `${project}:${randomUUID()}`;
  const build: Build = { id, startTime, buildStatus: 'IN_PROGRESS', currentPhase: 'BUILD', phases: [] };
  const end = (phaseStatus: Build['buildStatus'], contexts: object[]): void => {
    const durationInSeconds = Math.floor(Date.now() / 1000 - startTime);
    build.phases.push({ phaseType: 'BUILD', phaseStatus, durationInSeconds, contexts });
    build.buildStatus = phaseStatus;
    build.currentPhase = 'COMPLETED';
  };
  run().then(
    () => end('SUCCEEDED', []),
    (error) => end('FAILED', [{ statusCode: 'COMMAND_EXECUTION_ERROR', message: messageOf(error) }]),
  );
  return build;
}

export function codeBuildService(project: string, run: BuildRunner): JsonService {
  /** Newest first. Builds die with the server, so none needs to be stored. */
  let builds: Build[] = [];

  return async (operation, input) => {
    if (operation === 'BatchGetBuilds') {
      const { ids } = parseInput(IdsSchema, input);
      return { builds: builds.filter((build) => ids.includes(build.id)) };
    }
    if (operation !== 'ListBuildsForProject' && operation !== 'StartBuild') {
      throw unsupported(`CodeBuild's ${operation}`);
    }
    const { projectName } = parseInput(ProjectSchema, input);
    if (projectName !== project) throw new AwsError('ResourceNotFoundException', `There is no project ${projectName}`);
    if (operation === 'ListBuildsForProject') return { ids: builds.map((build) => build.id) };
    if (builds[0]?.buildStatus === 'IN_PROGRESS') {
      throw new AwsError('AccountLimitExceededException', 'Concurrent build limit exceeded');
    }
    builds = [startBuild(project, run), ...builds].slice(0, KEPT_BUILDS);
    return { build: builds[0] };
  };
}
