import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { makeProject } from '../support/cli.ts';
import { startService } from '../support/service.ts';
import { filesUnder, makeStack } from '../support/stack.ts';
import { describeWith, pluginDir } from '../support/tools.ts';

describeWith(['random', 'tls', 'local', 'null', 'time', 'pulumi'], 'real Terraform providers through the CLI', () => {
  let service;
  beforeAll(async () => {
    service = await startService();
  });
  afterAll(() => service.stop());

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

  it('keeps a file whose only change is its permission', async () => {
    const stack = await makeStack(service);
    const filename = join(stack.scratch, 'kept.txt');
    const program = (file_permission) => ({
      resources: { file: { type: 'local_file', properties: { filename, content: 'x', file_permission } } },
    });
    await stack.up(program('0644'));
    await stack.up(program('0600'));
    expect(statSync(filename).mode & 0o777).toBe(0o600);
  });

  it('keeps a file whose key is renamed, and deletes another of the same content', async () => {
    const stack = await makeStack(service);
    const path = (name) => join(stack.scratch, name);
    const file = (name, content) => ({ type: 'local_file', properties: { filename: path(name), content } });
    await stack.up({ resources: { a: file('a', 'x'), b: file('b', 'x'), c: file('c', 'x'), d: file('d', 'x') } });
    const narrowed = file('d', 'x');
    narrowed.properties.file_permission = '0600';
    const { text } = await stack.up({ resources: { a2: file('a', 'x'), b2: file('b', 'new'), d2: narrowed } });
    const contents = [...'abcd'].map((name) => existsSync(path(name)) && readFileSync(path(name), 'utf8'));
    expect(contents).toEqual(['x', 'new', false, 'x']);
    expect(text).toContain('may be the same object as');
    await stack.ok(['drift', '--expect-no-changes']);
  });

  it('deletes first in the order of dependsOn, and only what must be replaced', async () => {
    const stack = await makeStack(service);
    const program = (a, b) => ({
      resources: {
        a: { type: 'random_string', properties: { length: a } },
        b: { type: 'random_string', properties: { length: b }, options: { dependsOn: ['${a}'] } },
      },
    });
    await stack.up(program(4, 4));
    expect((await stack.up(program(5, 5))).applied).toEqual(['delete b', 'delete a', 'create a', 'create b']);
    expect((await stack.up(program(6, 5))).applied).toEqual(['delete a', 'create a']);
  });

  it('plans a replacement whose dependent gains an input that is not known yet', async () => {
    const stack = await makeStack(service);
    const filename = join(stack.scratch, '${pet.id}.txt');
    const pet = (length) => ({ type: 'random_pet', properties: { length } });
    await stack.up({
      resources: { pet: pet(2), file: { type: 'local_file', properties: { filename, content: 'x' } } },
    });
    const { planned } = await stack.up({
      resources: {
        pet: pet(3),
        bytes: { type: 'random_id', properties: { byte_length: 3 } },
        file: { type: 'local_file', properties: { filename, content_base64: '${bytes.b64_std}' } },
      },
    });
    expect(planned.toSorted()).toEqual(['create bytes', 'replace file', 'replace pet']);
  });

  it('reports every protected resource at once, and changes nothing', async () => {
    const stack = await makeStack(service);
    const pet = (length) => ({ type: 'random_pet', properties: { length }, options: { protect: true } });
    await stack.up({ resources: { one: pet(2), two: pet(2), three: pet(2) } });
    const before = await stack.state();
    stack.program({ resources: { one: pet(3), extra: { type: 'random_pet' } } });
    const { code, errors, applied } = await stack.json('up', '--yes');
    expect(code).toBe(1);
    expect(errors.map(({ address }) => address.split('::').at(-1)).sort()).toEqual(['one', 'three', 'two']);
    expect(errors.find(({ address }) => address.endsWith('one')).summary).toContain('length');
    expect(applied).toEqual([]);
    expect(await stack.state()).toEqual(before);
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
