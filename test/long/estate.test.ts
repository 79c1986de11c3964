// Takes examples/estate through a pull request, with the real AWS provider against moto. The steps share their stacks.
import { once } from 'node:events';
import { cpSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { DynamoDBClient, ListTablesCommand } from '@aws-sdk/client-dynamodb';
import { ListBucketsCommand, S3Client } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { startMoto } from '../infra/moto.ts';
import { jsonLines, makeProject, type RunOptions, type TestProject } from '../support/cli.ts';
import { commitAll } from '../support/git.ts';
import { WITH_OPA } from '../support/policies.ts';
import { type Service, startService } from '../support/service.ts';
import { describeWith, pluginDir } from '../support/tools.ts';
import { installSdk } from '../support/typescript.ts';

const EXAMPLES = join(import.meta.dirname, '../../examples');
const PROJECTS = ['network', 'data', 'app'];
const STEP_MS = 900_000;
/** With an account id, S3 Control puts it in front of the host name, which then is no longer loopback. */
const FOR_MOTO = [
  's3_use_path_style',
  'skip_requesting_account_id',
  'skip_credentials_validation',
  'skip_metadata_api_check',
];

describeWith(['aws', 'moto_server', 'opa'], 'examples/estate', () => {
  let moto: Awaited<ReturnType<typeof startMoto>>;
  let service: Service;
  let estate: TestProject;
  /** The tokens of a pull request's job, of the job on main, and of a person. */
  let planner: RunOptions;
  let deployer: RunOptions;
  let reviewer: RunOptions;

  // The provider's proxy, which refuses every host but loopback.
  const strays: string[] = [];
  const proxy = createServer((request, response) => {
    strays.push(request.url);
    response.writeHead(403).end();
  }).on('connect', (request, socket) => {
    strays.push(request.url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });

  async function token(user: string, ...flags: string[]) {
    const made = await estate.ok(['token', 'create', '--json', '--user', user, '--scope', 'organization', ...flags]);
    return { env: { UPDRAFT_TOKEN: JSON.parse(made).token } };
  }

  async function all(...args: string[]) {
    const { code, stdout } = await estate.run([...args, '--yes', '--json'], deployer);
    const messages = jsonLines(stdout);
    const projects = messages.flatMap(({ project }) => project ?? []);
    const errors = messages.filter((each) => each['@level'] === 'error').map((each) => JSON.stringify(each));
    const planned = messages.filter(({ type }) => type === 'planned_change');
    return {
      projects,
      planned,
      errors: errors.join('\n'),
      result: [code, ...projects.map((each) => `${each.folder} ${each.status}`)],
    };
  }

  const comment = (...flags: string[]) =>
    estate.run(
      ['preview', '--changed-since', 'main', '--stack', 'prod', '--frozen-lockfile', '--markdown', ...flags],
      planner,
    );
  const edit = (path: string, from: string, to: string) =>
    estate.write({ [path]: estate.read(path).replace(from, to) });
  const tables = async () => (await new DynamoDBClient(moto.connection).send(new ListTablesCommand({}))).TableNames;
  const buckets = async () =>
    (await new S3Client({ ...moto.connection, forcePathStyle: true }).send(new ListBucketsCommand({}))).Buckets;

  async function parameter(name: string) {
    const response = await fetch(moto.connection.endpoint, {
      method: 'POST',
      headers: {
        authorization: 'AWS4-HMAC-SHA256 Credential=dummy/20260101/us-east-1/ssm/aws4_request',
        'content-type': 'application/x-amz-json-1.1',
        'x-amz-target': 'AmazonSSM.GetParameter',
      },
      body: JSON.stringify({ Name: `/estate/${name}`, WithDecryption: true }),
    });
    return (await response.json()).Parameter?.Value;
  }

  beforeAll(async () => {
    [moto, service] = await Promise.all([startMoto(), startService()]);
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    estate = makeProject(service, {}, { UPDRAFT_PLUGIN_DIR: pluginDir });
    cpSync(join(EXAMPLES, 'estate'), estate.dir, {
      recursive: true,
      filter: (path) => !/Pulumi\..+\.yaml$|\.lock\.json$|\/(node_modules|sdks)$/.test(path),
    });
    installSdk(join(estate.dir, 'app'));
    mkdirSync(join(estate.dir, 'app/node_modules/@estate'));
    symlinkSync('../../../libs/names', join(estate.dir, 'app/node_modules/@estate/names'));
    const override = `provider "aws" {\n${FOR_MOTO.map((name) => `  ${name} = true\n`).join('')}}\n`;
    const config = Object.fromEntries([
      ['aws:region', 'us-east-1'],
      ...FOR_MOTO.map((name) => [`aws:${name}`, 'true']),
    ]);
    estate.write({
      'network/moto_override.tf': override,
      'data/moto_override.tf': override,
      'app/Pulumi.prod.yaml': stringify({ config }),
    });
    const address = `http://127.0.0.1:${proxy.address().port}`;
    const variables = { ...moto.variables, HTTP_PROXY: address, HTTPS_PROXY: address, NO_PROXY: '127.0.0.1' };
    for (const [name, value] of Object.entries(variables))
      if (value) await estate.ok(['env', 'set', '--scope', 'organization', '--plaintext', name, value]);
    await estate.ok(['-C', 'app', 'gen-types', '--only', 'aws_ssm_parameter']);
    for (const project of PROJECTS) await estate.ok(['-C', project, 'stack', 'init', 'prod']);
    await estate.ok(['-C', 'app', 'config', 'set', '--secret', 'apiKey', 'key-of-the-shop']);
    const policy = join(EXAMPLES, 'policies/no-public-buckets/policy.rego');
    await estate.ok(['policy', 'add', 'private', policy, '--scope', 'organization'], { env: WITH_OPA });
    planner = await token('ci-plan', '--role', 'plan');
    deployer = await token('ci-main', '--role', 'deploy', '--secrets');
    reviewer = await token('ana', '--role', 'deploy');
    commitAll(estate.dir);
  }, STEP_MS);

  afterAll(async () => {
    estate.remove();
    await service.stop();
    proxy.close();
    await moto.stop();
    expect(strays).toEqual([]);
  });

  it('deploys the three stacks in order', { timeout: STEP_MS }, async () => {
    const { result, errors } = await all('up', '--all', '--stack', 'prod');
    expect(result, errors).toEqual([0, 'network changed', 'data changed', 'app changed']);
    expect(await parameter('prod/table')).toBe('estate-orders-prod');
    await estate.ok(['-C', 'data', 'stack', 'settings', '--approval', 'destructive']);
    commitAll(estate.dir);
  });

  it('denies a public bucket, in the comment and in the deployment', { timeout: STEP_MS }, async () => {
    const acl =
      'resource "aws_s3_bucket_acl" "receipts" {\n  bucket = aws_s3_bucket.receipts.id\n  acl = "public-read"\n}\n';
    estate.write({ 'data/public.tf': acl });
    const { code, stdout } = await comment();
    expect([code, stdout]).toEqual([1, expect.stringMatching(/`data` \|.*\*\*denied by a policy\*\*/)]);
    expect(stdout).toContain('aws_s3_bucket_acl.receipts has the public ACL public-read');
    expect((await all('up', '--changed-since', 'main', '--stack', 'prod')).result).toEqual([1, 'data denied']);
    rmSync(join(estate.dir, 'data/public.tf'));
  });

  it("shows that a module's change replaces a group downstream", { timeout: STEP_MS }, async () => {
    edit('modules/subnets/main.tf', '8, 1)', '8, 2)');
    const { code, stdout } = await comment('--downstream');
    expect([code, stdout]).toEqual([0, expect.stringMatching(/1 project: .*`network` \|.*modules\/subnets\/main.tf/s)]);
    expect(stdout).toMatch(/estate-data\/prod.*: 1 to replace/);
    expect(stdout).toMatch(/description: "Clients in 10.0.1.0\/24" => "Clients in 10.0.2.0\/24".*forces replacement/);
    expect(stdout).toMatch(/estate-app\/prod.*: 1 to update/);
  });

  it('tries the change on short-lived stacks, with the secret of prod', { timeout: STEP_MS }, async () => {
    const copy = ['stack', 'init', 'pr-7', '--copy-config-from', 'prod', '--ttl', '1d', '--no-select'];
    for (const project of PROJECTS) await estate.ok(['-C', project, ...copy], deployer);
    const { result, errors } = await all('up', '--all', '--stack', 'pr-7');
    expect(result, errors).toEqual([0, 'network changed', 'data changed', 'app changed']);
    expect(await parameter('pr-7/api-key')).toBe('key-of-the-shop');
    expect((await tables()).sort()).toEqual(['estate-orders-pr-7', 'estate-orders-prod']);
  });

  it('removes one by its time to live, and the others by one command', { timeout: STEP_MS }, async () => {
    await estate.ok(
      ['-C', 'app', 'trigger', 'add', '--on', 'ttl', '--after', '2s', '--replace', '--stack', 'pr-7'],
      deployer,
    );
    const listed = () => estate.ok(['stack', 'ls', '--all']);
    await expect.poll(listed, { timeout: STEP_MS / 2, interval: 2_000 }).not.toContain('estate-app/pr-7');
    const { result, errors } = await all('destroy', '--all', '--remove', '--stack', 'pr-7');
    expect(result, errors).toEqual([0, 'data changed', 'network changed', 'app no-stack']);
    expect(await listed()).not.toContain('pr-7');
    expect([await tables(), await parameter('pr-7/api-key')]).toEqual([['estate-orders-prod'], undefined]);
  });

  it('holds the replacement, and the app, until someone else approves', { timeout: STEP_MS }, async () => {
    commitAll(estate.dir);
    const before = await parameter('prod/group');
    const { result, errors, projects } = await all('up', '--all', '--stack', 'prod');
    expect(result, errors).toEqual([1, 'network changed', 'data waiting', 'app skipped']);
    const approve = ['approve', projects[1].run, '--yes'];
    expect((await estate.run(approve, deployer)).code).toBe(1);
    await estate.ok(approve, reviewer);
    await estate.ok(['-C', 'app', 'up', '--yes'], deployer);
    const group = (await estate.ok(['-C', 'data', 'stack', 'output', 'client_group'])).trim();
    expect([await parameter('prod/group'), group === before]).toEqual([group, false]);
  });

  it('moves a bucket to another stack, and changes nothing in AWS', { timeout: STEP_MS }, async () => {
    const before = await buckets();
    const [source, dest] = ['network', 'data'].map((name) => `organization/estate-${name}/prod`);
    const move = ['state', 'move', '--source', source, '--dest', dest, 'aws_s3_bucket.logs', '--yes', '--json'];
    // The destination's approval rule holds the move too.
    const { run } = jsonLines((await estate.run(move, deployer)).stdout).findLast(({ type }) => type === 'run');
    expect(run.status).toBe('refused');
    await estate.ok(['approve', run.id, '--yes'], reviewer);
    renameSync(join(estate.dir, 'network/logs.tf'), join(estate.dir, 'data/logs.tf'));
    // The app's library has changed too, though not in what it does.
    edit('libs/names/index.ts', 'Where the app', 'Where an app');
    const { result, errors, projects, planned } = await all('up', '--changed-since', 'main', '--stack', 'prod');
    expect([result[0], ...projects.map((each) => each.changed_file)], errors).toEqual([
      ...[0, 'network/logs.tf', 'data/logs.tf', 'libs/names/index.ts'],
    ]);
    expect([planned, await buckets()]).toEqual([[], before]);
    expect(await estate.ok(['-C', 'data', 'stack'])).toContain('logs');
  });
});
