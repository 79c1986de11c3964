// The LongPool port on CodeBuild.
import {
  BatchGetBuildsCommand,
  type Build,
  type BuildPhase,
  type CodeBuildClient,
  CodeBuildServiceException,
  ListBuildsForProjectCommand,
  StartBuildCommand,
} from '@aws-sdk/client-codebuild';
import { sha256Of } from '../../encoding/hashes.ts';
import type { LongPool } from '../ports.ts';

const RECENT_BUILDS = 5;
/** In these phases the worker has already exited, though the build still counts as in progress. */
const CLOSING_PHASES = new Set(['POST_BUILD', 'UPLOAD_ARTIFACTS', 'FINALIZING', 'COMPLETED']);
/** A worker that exits with an error within this time is taken to have failed to start. */
const START_SECONDS = 20;
const KILLED = /signal: |exit status (137|143)/;

const inProgress = (build: Build): boolean => build.buildStatus === 'IN_PROGRESS';
const messagesOf = (phase: BuildPhase): string =>
  (phase.contexts ?? []).flatMap((context) => context.message || []).join('; ');

/**
 * Says why a build never served a ticket, if it did not. A build that was killed, or broke later, is simply replaced.
 */
function startFailure(build: Build): string | undefined {
  const phase = build.phases?.find(({ phaseStatus }) => !['SUCCEEDED', 'IN_PROGRESS', undefined].includes(phaseStatus));
  if (!phase || phase.phaseStatus === 'STOPPED' || CLOSING_PHASES.has(phase.phaseType ?? '')) return undefined;
  const messages = messagesOf(phase);
  const served = (phase.durationInSeconds ?? 0) >= START_SECONDS || KILLED.test(messages);
  if (phase.phaseType === 'BUILD' && served) return undefined;
  return `The job ${build.id} failed in its ${phase.phaseType} phase: ${messages || phase.phaseStatus}`;
}

function isRefusal(error: unknown): error is CodeBuildServiceException {
  return error instanceof CodeBuildServiceException && error.$fault === 'client' && !/throttl/i.test(error.name);
}

export class CodeBuildPool implements LongPool {
  readonly #client: CodeBuildClient;
  readonly #project: string;

  constructor(client: CodeBuildClient, project: string) {
    this.#client = client;
    this.#project = project;
  }

  async ensureRunning(sinceMs: number): Promise<{ failure?: string }> {
    try {
      const builds = await this.#recentBuilds();
      if (builds.some((build) => inProgress(build) && !CLOSING_PHASES.has(build.currentPhase ?? ''))) return {};
      const [latest] = builds;
      const failure = latest && Number(latest.startTime) >= sinceMs ? startFailure(latest) : undefined;
      if (failure) return { failure };
      await this.#startAfter(latest);
      return {};
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return { failure: `CodeBuild cannot start the project ${this.#project}: ${error.message}` };
    }
  }

  async #startAfter(latest: Build | undefined): Promise<void> {
    // Coordinators that saw the same last build ask with the same token, and so start one job between them.
    const idempotencyToken = sha256Of(`${this.#project} ${latest?.id}`);
    try {
      await this.#client.send(new StartBuildCommand({ projectName: this.#project, idempotencyToken }));
    } catch (error) {
      // The build that uses up the limit may be our own, which is no error. If it is closing, the next call starts
      // another.
      const atLimit = isRefusal(error) && error.name === 'AccountLimitExceededException';
      if (!atLimit || !((latest && inProgress(latest)) || (await this.#recentBuilds()).some(inProgress))) throw error;
    }
  }

  /** Newest first. */
  async #recentBuilds(): Promise<Build[]> {
    // Newest first is CodeBuild's default order. Asking for it explicitly is an error once a project has over 100
    // builds.
    const listed = await this.#client.send(new ListBuildsForProjectCommand({ projectName: this.#project }));
    const ids = listed.ids?.slice(0, RECENT_BUILDS) ?? [];
    if (ids.length === 0) return [];
    const { builds = [] } = await this.#client.send(new BatchGetBuildsCommand({ ids }));
    return ids.flatMap((id) => builds.find((build) => build.id === id) ?? []);
  }
}
