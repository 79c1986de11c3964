// Starts the slow test files first, so that no worker is left with one when the others have finished.
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const SLOWEST_FIRST = ['simulation/seeds', 'e2e/aws', 'differential/', 'sessions/', 'e2e/', 'local/', 'simulation/'];

function rankOf({ project, moduleId }: TestSpecification): number {
  // Vitest ends a shared worker whenever the next file is an isolated one, so those must not be mixed in.
  if (project.config.isolate) return -1;
  const rank = SLOWEST_FIRST.findIndex((start) => moduleId.startsWith(`${project.config.root}/test/${start}`));
  return rank === -1 ? SLOWEST_FIRST.length : rank;
}

export class SlowFirstSequencer extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => rankOf(a) - rankOf(b));
  }
}
