// The lease in real time, with the real pulumi CLI: this takes six minutes, nearly all of them asleep.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, vi } from 'vitest';
import { PULUMI_CLI_LEASE_SECONDS } from '../../lib/model/limits.ts';
import { usePulumi } from '../api/pulumi-projects.ts';
import { describeWith } from '../support/tools.ts';

describeWith(['pulumi'], "the pulumi CLI's lease", () => {
  const { project, host } = usePulumi();

  /** An update that has created `a`, and waits inside the create of `b`. */
  async function heldUpdate(name: string) {
    const p = project(name);
    await p.pulumi('stack init dev');
    await p.pulumi('config set --secret password marker');
    const release = p.cloud.hold('create', 'b');
    const update = p.start(`up --yes --skip-preview ${host.flag}`);
    await vi.waitFor(() => expect(p.cloud.changes()).toContain('create b'), { timeout: 120_000 });
    return { ...p, release, update };
  }

  it('lasts while the CLI lives, and lapses by itself when it is killed', { timeout: 900_000 }, async () => {
    const [slow, killed] = [await heldUpdate('slow'), await heldUpdate('killed')];
    const watcher = killed.watch();
    await watcher.printed(/created after/);
    killed.update.child.kill('SIGKILL');
    process.kill(killed.cloud.calls('create')[0].pid);
    const queued = killed.updraft(`state protect --yes ${killed.urn('toy:index:Thing::a')}`);

    await Promise.all([queued, sleep((PULUMI_CLI_LEASE_SECONDS + 10) * 1000)]).finally(slow.release);
    expect((await slow.update.done).code).toBe(0);
    expect((await watcher.done).stderr).toContain('lease lapsed');
    const { resources, pending_operations } = (await killed.json('stack export')).deployment;
    expect(resources.at(-1)).toMatchObject({ id: 'a', protect: true });
    expect(pending_operations).toMatchObject([{ type: 'creating' }]);
  });
});
