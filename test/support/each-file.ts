// Vitest runs this before each test file. Files share a worker and its modules, so each must leave them as it found them.
import { afterAll, vi } from 'vitest';
import { cleanUps } from './clean-ups.ts';

const environment = { ...process.env };

afterAll(async () => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
  Object.assign(process.env, environment);
  await Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp()));
});
