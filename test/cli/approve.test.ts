import { expect, it } from 'vitest';
import { approve } from '../../lib/cli/commands/approvals/decide.ts';
import { Output } from '../../lib/cli/output.ts';

it('fails `approve --detach` when the run that an earlier approval began has failed', async () => {
  const id = '6f1c2a9e-3b7d-4c55-9a0e-1d2f3a4b5c6d';
  const run = { id, kind: 'up', stack: { org: 'acme', project: 'shop', stack: 'prod' }, createdAtMs: 0 };
  const result = { status: 'failed', atMs: 1000, counts: {}, changed: false };
  const answers = {
    getRun: { ...run, decision: { verdict: 'approved' } },
    approveRun: { ...run, result },
    getEvents: { events: [], waitingFor: [], result },
  };
  const client = { call: async (route) => answers[route], retrying: (attempt) => attempt() };
  let said = '';
  const stream = { write: (text) => (said += text) };
  const context = { output: new Output(stream, stream, {}), client: async () => client, exitCode: 0 };
  await approve(context, id, { detach: true });
  expect(context.exitCode).toBe(1);
  expect(said).toContain('Failed after');
  expect(said).not.toContain('goes on');
});

it('says what a refresh would do, and does not ask for an approval that would be refused', async () => {
  const id = '6f1c2a9e-3b7d-4c55-9a0e-1d2f3a4b5c6d';
  const result = { status: 'refused', approval: 'waiting', atMs: 1000, counts: { delete: 3 }, changed: true };
  const run = { id, kind: 'refresh', stack: { org: 'acme', project: 'shop', stack: 'prod' }, createdAtMs: 0, result };
  const answers = {
    getRun: run,
    getEvents: { events: [], waitingFor: [], result },
    getRunStatus: { refusals: { approve: 'The plan is stale' } },
  };
  const client = { call: async (route) => answers[route], retrying: (attempt) => attempt() };
  let said = '';
  const stream = { write: (text) => (said += text) };
  const context = { output: new Output(stream, stream, {}), client: async () => client, interactive: true };
  await expect(approve(context, id, {})).rejects.toThrow('The plan is stale');
  expect(said).toContain('Nothing in the cloud is created, changed or deleted');
});
