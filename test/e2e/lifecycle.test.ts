import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { makeProject } from '../support/cli.ts';
import { useSharedService } from '../support/shared-service.ts';
import { filesUnder, makeStack } from '../support/stack.ts';
import { describeWith, pluginDir } from '../support/tools.ts';

describeWith(['random', 'tls', 'local', 'null', 'time', 'pulumi'], 'real Terraform providers through the CLI', () => {
  const service = useSharedService();

  it('creates, keeps, updates, replaces and destroys, and pulumi accepts every checkpoint', async () => {
    const stack = await makeStack(service);
    const file = join(stack.scratch, 'hello.txt');
    const program = ({ length = 2, rest = '1ms', curve = 'P256' }) => ({
      resources: {
        pet: { type: 'random_pet', properties: { length } },
        key: { type: 'tls_private_key', properties: { algorithm: 'ECDSA', ecdsa_curve: curve } },
        file: { type: 'local_file', properties: { filename: file, content: 'hello ${pet.id}' } },
        hook: { type: 'null_resource', properties: { triggers: { file: '${file.id}' } } },
        nap: { type: 'time_sleep', properties: { destroy_duration: rest }, options: { dependsOn: ['${pet}'] } },
      },
      outputs: { name: '${pet.id}', pem: '${key.private_key_pem}' },
    });
    const pulumiAgrees = async () => {
      const urns = (deployment) => (deployment.resources ?? []).map(({ urn, id }) => [urn, id]);
      expect(urns(await stack.throughPulumi())).toEqual(urns(await stack.state()));
    };

    const created = await stack.up(program({}));
    const first = await stack.outputs();
    expect(created.applied.toSorted()).toEqual([
      'create file',
      'create hook',
      'create key',
      'create nap',
      'create pet',
    ]);
    expect(readFileSync(file, 'utf8')).toBe(`hello ${first.name}`);
    expect(first.pem).toMatch(/^-----BEGIN EC PRIVATE KEY/);
    await pulumiAgrees();

    const before = await stack.state();
    expect(await stack.up(undefined, '--expect-no-changes')).toMatchObject({ planned: [], applied: [] });
    expect(await stack.state()).toEqual(before);

    expect((await stack.up(program({ rest: '2ms' }))).applied).toEqual(['update nap']);
    expect(await stack.outputs()).toEqual(first);
    await pulumiAgrees();

    const replaced = await stack.up(program({ rest: '2ms', length: 3, curve: 'P384' }));
    const second = await stack.outputs();
    expect(replaced.planned.toSorted()).toEqual(['replace file', 'replace hook', 'replace key', 'replace pet']);
    expect(replaced.applied.filter((step) => !step.endsWith('key'))).toEqual([
      ...['delete hook', 'delete file', 'delete pet'],
      ...['create pet', 'create file', 'create hook'],
    ]);
    expect(second.name.split('-')).toHaveLength(3);
    expect(second.pem).not.toBe(first.pem);
    expect(readFileSync(file, 'utf8')).toBe(`hello ${second.name}`);
    await pulumiAgrees();

    const destroyed = await stack.json('destroy', '--yes');
    expect(destroyed.code).toBe(0);
    expect(destroyed.applied).toHaveLength(5);
    expect(destroyed.applied.indexOf('delete nap')).toBeLessThan(destroyed.applied.indexOf('delete pet'));
    expect(existsSync(file)).toBe(false);
    expect((await stack.state()).resources).toEqual([]);
    await pulumiAgrees();
  });

  it('replaces files without losing one, whatever has changed in them', async () => {
    const stack = await makeStack(service);
    const path = (name) => join(stack.scratch, name);
    const file = (name, properties) => ({ type: 'local_file', properties: { filename: path(name), ...properties } });
    const pet = (length) => ({ type: 'random_pet', properties: { length } });
    const x = { content: 'x' };
    await stack.up({
      resources: {
        ...Object.fromEntries([...'abcd'].map((name) => [name, file(name, x)])),
        narrowed: file('narrowed', { content: 'y', file_permission: '0644' }),
        pet: pet(2),
        named: file('${pet.id}.txt', { content: 'z' }),
      },
    });
    const { text, planned } = await stack.up({
      resources: {
        // A file's id is the hash of its content, so these renamed keys, and the deleted c, all share one id.
        a2: file('a', x),
        b2: file('b', { content: 'new' }),
        d2: file('d', { ...x, file_permission: '0600' }),
        narrowed: file('narrowed', { content: 'y', file_permission: '0600' }),
        // The dependent of a replacement gains an input that is not known yet.
        pet: pet(3),
        bytes: { type: 'random_id', properties: { byte_length: 3 } },
        named: file('${pet.id}.txt', { content_base64: '${bytes.b64_std}' }),
      },
    });
    const contents = [...'abcd'].map((name) => existsSync(path(name)) && readFileSync(path(name), 'utf8'));
    expect(contents).toEqual(['x', 'new', false, 'x']);
    expect(text).toContain('may be the same object as');
    expect(statSync(path('narrowed')).mode & 0o777).toBe(0o600);
    expect(planned.filter((line) => !/ [a-d]2?$/.test(line)).sort()).toEqual([
      'create bytes',
      'replace named',
      'replace narrowed',
      'replace pet',
    ]);
    await stack.ok(['drift', '--expect-no-changes']);
  });

  it('deploys examples/terraform-providers', async () => {
    const folder = join(import.meta.dirname, '../../examples/terraform-providers');
    const files = Object.fromEntries(
      filesUnder(folder).map(({ path, read }) => [path.slice(folder.length + 1), read()]),
    );
    const project = makeProject(service, files, { UPDRAFT_PLUGIN_DIR: pluginDir });
    await project.ok(['stack', 'init', 'dev']);
    expect(await project.ok(['up', '--yes'])).toMatch(/Outputs/);
    await project.ok(['preview', '--expect-no-changes']);
    await project.ok(['destroy', '--yes']);
  });
});
