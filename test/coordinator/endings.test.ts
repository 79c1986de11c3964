// What could keep a run from ending, or end it for no good reason.
import { expect, it, vi } from 'vitest';
import { failureAfter } from '../../lib/coordinator/failures.ts';
import { prepareEnd } from '../../lib/coordinator/prepare-end.ts';
import { Ledger } from '../../lib/engine/ledger.ts';
import { openTables } from '../../lib/engine/tables.ts';
import { emptyDeployment } from '../../lib/model/checkpoint.ts';
import { DYNAMODB_ITEM_BYTES } from '../../lib/model/limits.ts';
import { keysTable } from '../../lib/runs/journal/setup.ts';
import { recordUpload } from '../../lib/runs/pulumi-cli/uploads.ts';
import { finishBatch } from '../../lib/store/aws/clients.ts';
import { STACK } from '../simulation/world.ts';

it('takes a batch that AWS keeps turning down for an outage', async () => {
  const noPause = vi.spyOn(Math, 'random').mockReturnValue(0);
  const error = await finishBatch('BatchGetItem', [1], async (left) => left).catch((thrown) => thrown);
  noPause.mockRestore();
  expect(failureAfter({}, error)).toMatchObject({ outage: true, count: 1 });
});

it("watches only as many silent workers' tickets as a stack's record can hold, the newest first", async () => {
  const ledger = new Ledger();
  keysTable(ledger).set('lambda', 'A'.repeat(248));
  for (let ticket = 1; ticket <= 2_000; ticket++)
    openTables(ledger).abandoned.set(`lambda/${ticket}`, { pool: 'lambda', ticket, steps: [String(ticket)] });
  const base = emptyDeployment();
  const ending = {
    run: { id: 'run', stack: STACK },
    request: { work: { kind: 'up' } },
    setup: { watched: [] },
    result: { status: 'failed', atMs: 0 },
  };
  const end = await prepareEnd({}, { ...ending, ledger, base, checkpoint: base });
  expect(JSON.stringify(end).length).toBeLessThan(DYNAMODB_ITEM_BYTES / 4);
  expect(end.commit.watched.length).toBeGreaterThan(100);
  expect(end.commit.watched.at(-1).ticket).toBe(2_000);
});

it("refuses a state from the pulumi CLI whose list of plugins the stack's record could not hold", async () => {
  const inputs = { pluginDownloadURL: `https://${'x'.repeat(DYNAMODB_ITEM_BYTES)}` };
  const resources = [{ urn: 'urn', type: 'pulumi:providers:toy', custom: true, inputs }];
  const services = { clock: { randomId: () => 'id', nowMs: () => 0 } };
  const upload = { deployment: { ...emptyDeployment(), resources } };
  await expect(recordUpload(services, { run: { id: 'run' }, tip: {} }, upload)).rejects.toThrow(
    /plugins pass the limit/,
  );
});
