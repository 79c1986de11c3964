// Runs on the model of AWS in model/.
import { OptionsSchema } from '../../infra/options.ts';
import { type Deployment, Installation } from './model/installation.ts';

interface Predicted {
  size: number;
  workers: number;
  parallel?: number;
  seconds: number;
  coordinatorCpuSeconds: number;
  /** How long workers were busy, all together. */
  workerSeconds: number;
}

export interface Prediction {
  runs: Predicted[];
  /** By what else is running: the seconds that 10 resources take. */
  small: Record<string, number>;
}

const { workerConcurrency, coordinatorConcurrency } = OptionsSchema.shape;
export const DEFAULTS = {
  workers: workerConcurrency.parse(undefined),
  coordinators: coordinatorConcurrency.parse(undefined),
};
const RAISED = { workers: 32, parallel: 2_048 };

/** The seconds that 10 quick resources take on a default installation, once these others are under way. */
export function smallRunBeside(others: Deployment[]): Promise<number> {
  return new Installation(DEFAULTS).play(async (installation) => {
    const small = installation.sleep(8_000).then(() => installation.deploy({ size: 10 }));
    const [seconds] = await Promise.all([small, ...others.map((other) => installation.deploy(other))]);
    return seconds;
  });
}

async function predictRun(size: number, { workers, parallel }: Pick<Predicted, 'workers' | 'parallel'>) {
  const installation = new Installation({ ...DEFAULTS, workers, metered: true });
  const seconds = await installation.play(() => installation.deploy({ size, options: parallel ? { parallel } : {} }));
  const computedMs = installation.coordinators.environments.reduce((sum, each) => sum + each.computedMs, 0);
  const workerSeconds = installation.workers.billedMs / 1000;
  return { size, workers, parallel, seconds, coordinatorCpuSeconds: computedMs / 1000, workerSeconds };
}

export async function predict(largest = 100_000, progress: (what: string) => void): Promise<Prediction> {
  const runs = [];
  const tenth = Math.ceil(largest / 10);
  const cases = [
    { size: tenth, ...DEFAULTS },
    { size: tenth, ...RAISED },
    { size: largest, ...RAISED },
  ];
  for (const { size, ...settings } of cases) {
    runs.push(await predictRun(size, settings));
    progress(`${size} on ${settings.workers} workers: ${runs.at(-1).seconds} s`);
  }
  const chain = { size: 60, createMs: 500, chained: true };
  const others = {
    Nothing: [],
    '1,000 creates of a minute each': [{ size: 1_000, createMs: 60_000 }],
    'Two such runs': Array(2).fill({ size: 1_000, createMs: 60_000 }),
    'A chain of 60 creates of 0.5 s on every coordinator': Array(DEFAULTS.coordinators).fill(chain),
  };
  const small = {};
  for (const [name, deployments] of Object.entries(others)) small[name] = await smallRunBeside(deployments);
  return { runs, small };
}
