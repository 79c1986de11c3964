// The real tofu and updraft deploy the same programs with the roster provider, and must leave the same world.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { makeRosterStack, makeWorld } from '../support/roster.ts';
import { temporaryFolder } from '../support/service.ts';
import { useSharedService } from '../support/shared-service.ts';
import { describeWith, pluginDir, toolPath } from '../support/tools.ts';

const PASSWORD = 'correct-horse-battery';

/** Both engines write a reference as `${...}`, but tofu's begins with the resource's type. */
function makeTofu() {
  const [cwd, world] = [temporaryFolder(), makeWorld()];
  writeFileSync(join(cwd, 'tofurc'), `provider_installation {\n  filesystem_mirror { path = "${pluginDir}" }\n}\n`);
  const env = { HOME: cwd, TF_CLI_CONFIG_FILE: 'tofurc', CHECKPOINT_DISABLE: '1' };
  const run = async (...args) => (await promisify(execFile)(toolPath('tofu'), args, { cwd, env })).stdout;
  async function use(version, resources) {
    const program = {
      terraform: { required_providers: { roster: { version } } },
      provider: { roster: { world: world.folder, engine_lacks_identity: true } },
      resource: Object.entries(resources).map(([name, { type, properties }]) => ({ [type]: { [name]: properties } })),
    };
    const text = JSON.stringify(program).replace(/\$\{(\w+)/g, (_, name) => `\${${resources[name].type}.${name}`);
    writeFileSync(join(cwd, 'main.tf.json'), text);
    await run('init', '-upgrade');
  }
  return { world, run, use };
}

const team = (members: string[], password: string, passwordVersion: number) => ({
  ada: {
    type: 'roster_user',
    properties: { name: 'ada', password_wo: password, password_wo_version: passwordVersion },
  },
  laptop: { type: 'roster_key', properties: { user: '${ada.name}', label: 'laptop' } },
  ...Object.fromEntries(members.map((name) => [name, { type: 'roster_member', properties: { list: 'team', name } }])),
});

const worldOf = (members: string[], password: string) => ({
  'list-team.json': members,
  'user-ada.json': {
    id: 'u-ada',
    keys: ['laptop@ada'],
    passwordSha256: createHash('sha256').update(password).digest('hex'),
  },
});

describeWith(['tofu', 'roster'], 'tofu and updraft', () => {
  const service = useSharedService();

  it('change nothing when a release adds an attribute under the same schema version, nor on the way back', async () => {
    const [ours, tofu] = [await makeRosterStack(service), makeTofu()];
    const resources = { bo: { type: 'roster_member', properties: { list: 'team', name: 'bo' } } };
    const seen = [];
    for (const [version, ...flags] of [['2.0.0'], ['2.1.0'], ['2.0.0'], ['2.1.0', '--no-refresh']]) {
      ours.use(version, resources);
      await tofu.use(version, resources);
      const [{ applied }, said] = [
        await ours.up(undefined, ...flags),
        await tofu.run('apply', '-auto-approve', '-no-color'),
      ];
      const { __meta, ...attributes } = (await ours.records('bo'))[0].outputs;
      expect(attributes).toEqual(JSON.parse(await tofu.run('state', 'pull')).resources[0].instances[0].attributes);
      seen.push([applied.length, Number(/(\d+) added/.exec(said)[1]), attributes.title]);
    }
    expect(seen).toEqual([
      [1, 1, undefined],
      [0, 0, ''],
      [0, 0, undefined],
      [0, 0, ''],
    ]);
  });

  it('leave the same world, and a write-only value is in no plan or output', async () => {
    const [ours, tofu] = [await makeRosterStack(service), makeTofu()];
    const shown: string[] = [];
    const rotated = `${PASSWORD}-2`;
    for (const [resources, expected] of [
      [team(['bo', 'cy'], PASSWORD, 1), worldOf(['bo', 'cy'], PASSWORD)],
      [team(['bo', 'di'], rotated, 2), worldOf(['bo', 'di'], rotated)],
    ]) {
      ours.use('2.1.0', resources);
      await tofu.use('2.1.0', resources);
      shown.push(await ours.ok(['preview', '--diff']), (await ours.up()).text);
      shown.push(await tofu.run('apply', '-auto-approve'), await tofu.run('state', 'pull'));
      // A record keeps the value among its inputs, encrypted. Its outputs lack it even when they are decrypted.
      const { resources: records } = await ours.state('--show-secrets');
      shown.push(JSON.stringify(await ours.state()), JSON.stringify(records.map(({ outputs }) => outputs)));
      expect([ours.world.read(), tofu.world.read()]).toEqual([expected, expected]);
    }
    for (const text of shown) {
      expect(text).toContain('password_wo');
      expect(text).not.toContain(PASSWORD);
    }

    await ours.ok(['destroy', '--yes']);
    await tofu.run('destroy', '-auto-approve');
    expect([ours.world.read(), tofu.world.read()]).toEqual([{ 'list-team.json': [] }, { 'list-team.json': [] }]);
  });
});
