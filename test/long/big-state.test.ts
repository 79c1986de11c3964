// A 200 MB state in and out, with each function's peak memory and time held against the topology.
import { createHash, randomBytes } from 'node:crypto';
import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { MAX_STATE_FILE_BYTES } from '../../lib/model/limits.ts';
import { NO_BUNDLE } from '../../lib/model/runs.ts';
import { FUNCTIONS } from '../../lib/model/topology.ts';
import { shown, statesOf } from '../stacks/states.ts';
import { makeProject, type TestProject } from '../support/cli.ts';
import { type Service, startService } from '../support/service.ts';

const MB = 2 ** 20;
const RESOURCES = 100_000;
const PATIENCE_MS = 20 * 60_000;
const { thing, deployment } = statesOf('big', 'dev');

/** Many small values cost the most memory, and a character outside Latin-1 doubles what a string takes. */
function resource(index: number) {
  const rules = Array.from({ length: 8 }, (_, rule) => ({
    port: rule,
    cidrs: [`10.${index % 256}.${rule}.0/24`],
    open: true,
  }));
  const inputs = {
    name: `thing-${index}`,
    etag: randomBytes(128).toString('hex'),
    tags: { team: '東京', note: 'n'.repeat(180) },
    rules,
  };
  const outputs = index % 10 === 0 ? { ...inputs, password: shown(`secret-${index}`) } : inputs;
  return thing(`thing-${index}`, { inputs, outputs, dependencies: [thing(`thing-${index >> 1}`).urn].slice(0, index) });
}

const digestOf = ({ resources }) => createHash('sha256').update(JSON.stringify(resources)).digest('hex');

describe.runIf(process.platform === 'linux')('a state of 200 MB', { timeout: PATIENCE_MS }, () => {
  let service: Service;
  let p: TestProject;
  let digest: string;
  const peakMb = new Map<number, number>();
  let watch: NodeJS.Timeout;

  /** Linux keeps each process's peak. A spare function process ends after a minute, so it is read often. */
  function readPeaks() {
    for (const pid of new Set(service.invocations().map(({ pid }) => pid))) {
      const status = statSync(`/proc/${pid}`, { throwIfNoEntry: false }) && readFileSync(`/proc/${pid}/status`, 'utf8');
      const peakKb = /VmHWM:\s*(\d+)/.exec(status || '')?.[1];
      if (peakKb) peakMb.set(pid, Math.round(Number(peakKb) / 1024));
    }
  }

  beforeAll(async () => {
    service = await startService();
    watch = setInterval(readPeaks, 2_000);
    const state = deployment(
      Array.from({ length: RESOURCES }, (_, index) => resource(index)),
      { url: 'https://big.test', key: shown('k') },
    );
    digest = digestOf(state);
    const reader =
      'resources:\n  big: {type: pulumi:pulumi:StackReference, properties: {name: organization/big/dev}}\n';
    p = makeProject(service, {
      '.updraftignore': '*.json\n',
      'state.json': JSON.stringify({ version: 3, deployment: state }),
      'Pulumi.yaml': `name: reader\nruntime: yaml\n${reader}outputs:\n  url: \${big.outputs.url}\n`,
    });
    await p.ok(['stack', 'init', 'dev']);
    await p.ok(['stack', 'init', 'organization/big/dev']);
  }, PATIENCE_MS);
  afterAll(async () => {
    clearInterval(watch);
    await service.stop();
    p.remove();
  });

  const big = ['--stack', 'organization/big/dev'];

  async function call(method: string, path: string, body?: object) {
    const request = { method, headers: { authorization: `token ${service.token}` }, body: JSON.stringify(body) };
    const answer = await fetch(`${service.url}/v1/stacks/organization/big/dev/${path}`, request);
    expect(answer.status).toBe(200);
    return JSON.parse(await answer.text());
  }

  it('goes in, over itself too, and comes out equal', async () => {
    expect(statSync(join(p.dir, 'state.json')).size).toBeGreaterThan(200 * MB);
    await p.ok(['stack', 'import', ...big, '--file', 'state.json']);
    const stored = Buffer.from(await (await fetch((await call('GET', 'export?stored=true')).url)).arrayBuffer());
    const upload = createHash('sha256').update(stored).digest('hex');
    const { put } = await call('POST', 'imports', { sha256: upload, bytes: stored.length });
    if (put) await fetch(put.url, { method: 'PUT', headers: put.headers, body: stored });
    const work = { kind: 'import-state', upload };
    await call('PUT', 'runs/over-itself', { v: 1, work, bundle: NO_BUNDLE, config: {}, pins: [] });
    await p.ok(['watch', 'over-itself', ...big]);
    await p.ok(['stack', 'export', ...big, '--file', 'out.json', '--show-secrets']);
    expect(digestOf(JSON.parse(p.read('out.json')).deployment)).toBe(digest);
  });

  it("serves its outputs, a stack reference and the pulumi CLI's export", async () => {
    expect(await p.ok(['stack', 'output', 'key', '--show-secrets', ...big])).toBe('k\n');
    await p.ok(['up', '--yes']);
    expect(await p.ok(['stack', 'output', 'url'])).toBe('https://big.test\n');
    const headers = { authorization: `token ${service.token}` };
    const text = await (
      await fetch(`${service.url}/api/stacks/organization/big/dev/export`, { headers, redirect: 'manual' }).then(
        (answer) => fetch(answer.headers.get('location') ?? ''),
      )
    ).text();
    expect([text.length > 200 * 10 ** 6, text.slice(-50)]).toEqual([
      true,
      expect.stringContaining('"stack":"dev"}}}}'),
    ]);
  });

  it('is as it was after a gzip bomb, and after a file past the limit', async () => {
    writeFileSync(join(p.dir, 'bomb.gz'), Buffer.concat(Array(10_000).fill(gzipSync(Buffer.alloc(MB)))));
    truncateSync(join(p.dir, 'state.json'), MAX_STATE_FILE_BYTES + 1);
    for (const file of ['bomb.gz', 'state.json'])
      expect(await p.run(['stack', 'import', ...big, '--file', file])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('the limit of 1024 MB'),
      });
    expect((await p.run(['stack', 'export', ...big, '--version', '3'])).stderr).toContain('Its newest is 2');
  });

  it('keeps the functions within their limits', () => {
    readPeaks();
    for (const name of ['api', 'coordinator'] as const) {
      const calls = service.invocations().filter((call) => call.function === name);
      const memoryMb = Math.max(...calls.map(({ pid }) => peakMb.get(pid) ?? Infinity));
      const seconds = Math.max(...calls.map(({ billedMs }) => billedMs)) / 1000;
      console.log(
        `${name}: at most ${memoryMb} of ${FUNCTIONS[name].memoryMb} MB, and ${seconds} of ${FUNCTIONS[name].timeoutSeconds} s`,
      );
      expect.soft(memoryMb).toBeLessThan(FUNCTIONS[name].memoryMb);
      // Local mode ends an invocation at its time limit.
      expect.soft(calls.filter(({ outcome }) => outcome !== 'returned')).toEqual([]);
    }
  });
});
