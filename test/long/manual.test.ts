// The manual's longer procedures, run as they are written.
import { cpSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { ROOT, readPage } from '../docs/pages.ts';
import { blockWith, runShell } from '../docs/shell.ts';
import { makeProject } from '../support/cli.ts';
import { type Service, startService } from '../support/service.ts';
import { describeWith, pluginDir } from '../support/tools.ts';
import { eventually } from '../triggers/chain.ts';

let service: Service;
beforeAll(async () => {
  service = await startService();
});
afterAll(() => service.stop());

function projectWith(files = {}, ...copied: string[]) {
  const project = makeProject(service, files, { UPDRAFT_PLUGIN_DIR: pluginDir });
  onTestFinished(project.remove);
  const filter = (path) => !/(Pulumi\.\w+\.yaml|\.lock\.json)$/.test(path);
  for (const folder of copied) cpSync(join(ROOT, folder), join(project.dir, folder), { recursive: true, filter });
  return project;
}

describeWith(['random'], 'docs/operate/operations.md', () => {
  const block = (words: string) => blockWith('docs/operate/operations.md', words);
  const program = `
name: shop
runtime: yaml
config:
  seed: { type: string, secret: true }
resources:
  password:
    type: random_password
    properties: { length: 20, keepers: { seed: "\${seed}" } }
outputs:
  password: \${password.result}
`;

  it('puts an earlier version back, and restores a backup into a new installation', async () => {
    const project = projectWith({ 'Pulumi.yaml': program });
    const sh = (script: string, variables = {}) => runShell(project, script, variables);
    const [setSeed, password] = [
      'updraft config set --secret seed s3cret',
      'updraft stack output password --show-secrets',
    ];
    await sh(`updraft stack init prod; ${setSeed}; updraft up`);
    const first = await sh(password);

    await sh('updraft state delete password --yes');
    await sh(block('--version 1'));
    await sh('updraft preview --refresh --expect-no-changes');

    await sh(block('umask'));
    const stack = 'organization/shop/prod';
    expect(statSync(join(project.dir, 'backup', stack, 'state.json')).mode & 0o077).toBe(0);
    expect(await sh('updraft config --show-secrets --json')).toContain('s3cret');

    const other = await startService();
    onTestFinished(() => other.stop());
    const there = { UPDRAFT_URL: other.url, UPDRAFT_TOKEN: other.token, stack };
    await sh(block('stack init'), there);
    expect(await sh(password, there)).toBe(first);
    await expect(sh('updraft preview', there)).rejects.toThrow(/seed/);
    await sh(`${setSeed}; updraft preview --refresh --expect-no-changes`, there);
  });
});

it('examples/chain redeploys the app for a new domain and a new image', async () => {
  const project = projectWith({}, 'examples/chain', 'events');
  await runShell(project, readPage('examples/chain/README.md').blocks('sh').join('\n'));
  const { detail } = JSON.parse(project.read('events/trigger-ecr-push.json'));
  await eventually(async () => {
    const outputs = await project.ok(['-C', 'examples/chain/app', 'stack', 'output', '--json']);
    expect(outputs).toContain('example.org');
    expect(outputs).toContain(detail['image-tag']);
  });
});
