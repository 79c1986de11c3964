// The stock pulumi CLI against local mode, side by side with our own.
import { expect, it, vi } from 'vitest';
import { filesUnder } from '../support/stack.ts';
import { describeWith } from '../support/tools.ts';
import { usePulumi } from './pulumi-projects.ts';

const PASSPHRASE = { PULUMI_CONFIG_PASSPHRASE: 'shared' };
const nameOf = ({ urn }) => urn.split('::').at(-1);

describeWith(['pulumi', 'random'], 'the pulumi CLI', () => {
  const { project, host, plugins, data } = usePulumi();

  it('takes a stack from init to rm, and shares its history and secrets with updraft', async () => {
    const { pulumi, json, refusal, updraft, cloud, urn, write, read } = project('shop');
    await pulumi('stack init dev');
    await pulumi('config set --secret password marker-1');
    await pulumi('config set --path limits.sizes[0] 7');
    await pulumi('stack tag set team blue');
    expect(await pulumi(`preview ${host.flag}`)).toContain('3 to create');
    await pulumi(`up --yes --skip-preview --message first ${host.flag}`);
    expect(cloud.get('a')).toMatchObject({ password: 'marker-1' });
    expect(await json('stack ls --json --tag team=blue')).toMatchObject([{ name: 'dev', resourceCount: 2 }]);
    expect(JSON.parse(await updraft('stack output --json --show-secrets'))).toEqual({
      password: 'marker-1',
      first: 'a',
    });

    const config = read('Pulumi.dev.yaml');
    write({ 'Pulumi.dev.yaml': '' });
    await pulumi('config refresh --force');
    expect(read('Pulumi.dev.yaml')).toBe(config);

    cloud.put('b', { ...cloud.get('b'), value: 'drifted' });
    await pulumi('refresh --yes');
    await pulumi('stack export --file refreshed.json');
    await pulumi(`state delete --yes ${urn('toy:index:Thing::b')}`);
    expect((await json('stack export')).deployment.resources.map(nameOf)).not.toContain('b');
    await pulumi('stack import --file refreshed.json');
    expect(await updraft('stack export')).toContain('drifted');
    expect(await pulumi('stack export --version 1')).not.toContain('drifted');

    await pulumi('stack rename prod');
    const reader = project('reader');
    await reader.pulumi('stack init dev');
    await reader.pulumi(`up --yes --skip-preview --config source=organization/shop/prod ${host.flag}`);
    expect(await reader.pulumi('stack output copied --show-secrets')).toBe('marker-1\n');

    expect(await refusal('stack rm --yes')).toContain('still has resources');
    await pulumi('destroy --yes --skip-preview');
    expect(cloud.names()).toEqual([]);
    const history = (await json('stack history --json --show-secrets')).reverse();
    expect(history.map(({ version, kind }) => `${version} ${kind}`).join()).toBe(
      '1 update,2 refresh,3 import,4 import,5 rename,6 destroy',
    );
    expect(history[0]).toMatchObject({
      message: 'first',
      result: 'succeeded',
      resourceChanges: { create: 3 },
      config: { 'shop:password': { value: 'marker-1', secret: true } },
    });
    expect(await updraft('stack history', 'prod')).toMatch(/destroy.*refresh.*first/s);
    await pulumi('stack rm --yes');
    expect(await json('stack ls --json')).toEqual([]);
    expect(filesUnder(data()).filter((file) => file.read().includes('marker-1'))).toEqual([]);
  });

  it('leaves a stack failed until an update of the whole stack succeeds', async () => {
    const { pulumi, refusal, updraft, cloud, urn } = project('halves');
    await pulumi('stack init dev');
    await pulumi('config set --secret password any');
    cloud.failOnce('create', 'b');
    await refusal(`up --yes --skip-preview ${host.flag}`);
    await pulumi(`up --yes --skip-preview --target ${urn('toy:index:Thing::a')} ${host.flag}`);
    expect(await updraft('stack')).toMatch(/Status: +update failed/);
    await pulumi(`up --yes --skip-preview ${host.flag}`);
    expect(await updraft('stack')).toMatch(/Status: +succeeded/);
  });

  it('keeps working on a passphrase stack, which our runs refuse until it has changed provider', async () => {
    const { pulumi, json, run, updraft, urn } = project('vault', { env: PASSPHRASE });
    await pulumi('stack init dev --secrets-provider passphrase');
    await updraft('config set --secret password märker-2');
    await pulumi(`up --yes --skip-preview ${host.flag}`);
    await pulumi(`state delete --yes ${urn('toy:index:Thing::b')}`);
    await pulumi('stack rename prod');
    expect((await json('stack export')).deployment.secrets_providers.type).toBe('passphrase');
    const refused = await run(['destroy', '--yes', '--stack', 'prod'], {
      env: { UPDRAFT_PLUGIN_DIR: plugins },
    });
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/passphrase.*stack migrate/s) });
    await pulumi('stack change-secrets-provider default');
    expect(await updraft('stack output password --show-secrets', 'prod')).toBe('märker-2\n');
  });

  it('edits a state that our engine wrote, and loses nothing of it', async () => {
    const program = `runtime: yaml
resources:
  pin: { type: random_password, properties: { length: 9 }, options: { protect: true, pool: lambda } }
  big: { type: random_integer, properties: { min: 9007199254740993, max: 9007199254740993 } }
outputs:
  pin: \${pin.result}
  big: ["\${big.result}", { fn::secret: 9007199254740993 }]
`;
    const { pulumi, json, updraft, urn } = project('ours', { program });
    await updraft('stack init');
    await updraft('config set --secret word marker-3');
    await updraft('up --yes');
    // Go spells times and escapes in its own way.
    const meaning = (key, value) =>
      key === 'plaintext' ? JSON.parse(value) : ['created', 'modified'].includes(key) ? Date.parse(value) : value;
    const records = async () => JSON.parse(await updraft('stack export --show-secrets'), meaning).deployment.resources;
    const before = await records();
    await pulumi(`state unprotect --yes --stack dev ${urn('tf-random:index:random_password::pin')}`);
    expect(await records()).toEqual(before.map(({ protect: _, ...rest }) => rest));
    expect(await json('stack history --json --show-secrets --stack dev')).toMatchObject([
      { kind: 'import' },
      { kind: 'update', resourceChanges: { create: 2 }, config: { 'ours:word': { value: 'marker-3' } } },
    ]);
    expect(await updraft('stack output big --show-secrets')).toBe('[9007199254740993,9007199254740993]\n');
    await updraft('state protect --yes pin');
    await updraft('preview --expect-no-changes');
  });

  it('never overwrites a run that ended between its export and its import', async () => {
    const program = (...names) =>
      `runtime: yaml\nresources:\n${names.map((each) => `  ${each[0]}: { type: terraform_data, properties: { input: ${each} } }\n`).join('')}`;
    const { pulumi, refusal, updraft, urn, write, read } = project('raced', { program: program('a1', 'b1') });
    const deploy = (...names) => {
      write({ 'Pulumi.yaml': `name: raced\n${program(...names)}` });
      return updraft('up --yes');
    };
    const records = async () => JSON.parse(await updraft('stack export')).deployment.resources.slice(2);
    await updraft('stack init');
    await updraft('up --yes');
    await pulumi('stack export --stack dev --file backup.json');
    const edited = JSON.parse(read('backup.json'));
    edited.deployment.resources.at(-1).protect = true;
    write({ 'edited.json': JSON.stringify(edited) });

    // The edit would lose no resource, but it would undo the update.
    await deploy('a2', 'b1');
    expect(await refusal('stack import --stack dev --file edited.json')).toMatch(
      /exported at version 1, and run .*up by/,
    );
    await pulumi('stack import --stack dev --file backup.json');
    expect((await records()).map(({ inputs }) => inputs.input).sort()).toEqual(['a1', 'b1']);

    await deploy('a1', 'b1', 'c1');
    expect(await refusal('stack import --stack dev --file backup.json')).toMatch(/leaves out.*::c .*--allow-forget/s);
    const { type } = (await records())[0];
    await pulumi(`state rename --yes --stack dev ${urn(`${type}::c`)} d`);
    expect((await records()).map(nameOf).sort()).toEqual(['a', 'b', 'd']);
  });

  it('cannot undo a move or import what another stack manages, and loses none of its other steps', async () => {
    const { pulumi, refusal, updraft, cloud, urn } = project('split');
    const up = (stack, things) => `up --yes --skip-preview --stack ${stack} --config things=${things} ${host.flag}`;
    const names = async (stack) => {
      const { resources, pending_operations = [] } = JSON.parse(await updraft('stack export', stack)).deployment;
      expect(pending_operations).toEqual([]);
      return resources.flatMap(({ type, id }) => (type === 'toy:index:Thing' ? id : [])).sort();
    };
    await Promise.all(['dev', 'other'].map((stack) => pulumi(`stack init ${stack} --no-select`)));
    await pulumi(up('dev', 'moved,stays'));
    expect(await refusal(up('other', 'moved=moved'))).toContain('another stack manages it');
    expect(await names('other')).toEqual([]);

    await updraft('state move --dest other moved');
    // The programs share one process, in which an uncaught error of either would fail both.
    const refusals = [await refusal(up('other', 'own')), await refusal(up('dev', 'beside,moved,stays'))];
    expect(refusals).toEqual([
      expect.stringContaining('was moved here from organization/split/dev'),
      expect.stringContaining('was moved to organization/split/other'),
    ]);
    expect(cloud.changes().filter((change) => change.endsWith('moved'))).toEqual(['create moved']);
    expect((await Promise.all(['dev', 'other'].map(names))).flat().sort()).toEqual(cloud.names());

    await Promise.all([pulumi(up('dev', 'beside,stays')), pulumi(up('other', 'moved,own'))]);
    expect(await names('other')).toEqual(['moved', 'own']);
    expect(await updraft('stack export')).toContain(urn('toy:index:Thing::moved'));
  });

  it('holds the one lock, and loses nothing when it is killed', async () => {
    const { pulumi, start, json, refusal, updraft, cloud, urn } = project('busy');
    await pulumi('stack init dev');
    await pulumi('config set --secret password marker-4');
    const release = cloud.hold('create', 'b');
    const update = start(`up --yes --skip-preview ${host.flag}`);
    try {
      await vi.waitFor(() => expect(cloud.changes()).toContain('create b'), { timeout: 120_000 });
      expect(await refusal('destroy --yes --skip-preview')).toContain('Another update is in progress');
      expect(await json('stack ls --json')).toMatchObject([{ updateInProgress: true }]);
      expect(JSON.parse(await updraft('stack export')).deployment.resources.map(nameOf)).toContain('a');
    } finally {
      update.child.kill('SIGKILL');
      // The provider is in a process group of its own, and has the CLI's pipes open.
      process.kill(cloud.calls('create')[0].pid);
      release();
    }
    const queued = updraft(`state protect --yes ${urn('toy:index:Thing::a')}`);
    await pulumi('cancel --yes');
    await queued;
    const { resources, pending_operations } = (await json('stack export')).deployment;
    expect(resources.at(-1)).toMatchObject({ id: 'a', protect: true });
    expect(pending_operations).toMatchObject([{ type: 'creating', resource: { urn: urn('toy:index:Thing::b') } }]);
  });
});
