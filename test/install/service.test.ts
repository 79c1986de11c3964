// The installer and the real CDK Toolkit against moto. moto makes the tables, bucket, key, queues, roles and functions.
// It passes over API Gateway, CodeBuild and alarms, enforces no policy and runs no function, so the URL is a dummy.

import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { parseEnv } from 'node:util';
import { CloudFormationClient, CreateStackCommand, GetTemplateCommand } from '@aws-sdk/client-cloudformation';
import { LambdaClient, ListEventSourceMappingsCommand } from '@aws-sdk/client-lambda';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { EnvironmentVariablesSchema } from '../../lib/model/topology.ts';
import { connectAws } from '../../lib/store/aws/connect.ts';
import { TokenStore } from '../../lib/store/tokens.ts';
import { UpgradeStore } from '../../lib/store/upgrades.ts';
import { runShell } from '../docs/shell.ts';
import { missingLines, STEPS } from '../docs/tutorial.ts';
import { startMoto } from '../infra/moto.ts';
import { makeProject, type TestProject } from '../support/cli.ts';
import { describeWith, pluginDir } from '../support/tools.ts';
import { buildReleasedInstaller } from './release.ts';

describeWith(['moto_server', 'random'], 'updraft service, against moto', () => {
  let moto: Awaited<ReturnType<typeof startMoto>>;
  let project: TestProject;
  let cloudFormation: CloudFormationClient;
  let firstToken: string;

  // Whatever is not for loopback comes here, and goes no further.
  const proxied: string[] = [];
  const proxy = createServer((request, response) => {
    proxied.push(request.url);
    response.writeHead(403).end();
  }).on('connect', (request, socket) => {
    proxied.push(request.url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });

  // moto has no GetAccountSettings, so Lambda is reached through this.
  let quota = { ConcurrentExecutions: 1000, UnreservedConcurrentExecutions: 900 };
  const lambdaFront = createServer((request, response) => {
    const { method, url, headers } = request;
    if (url.includes('/account-settings')) return void response.end(JSON.stringify({ AccountLimit: quota }));
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    request.pipe(forward(moto.connection.endpoint + url, { method, headers }, relay));
  });

  beforeAll(async () => {
    moto = await startMoto({ MOTO_IAM_LOAD_MANAGED_POLICIES: 'true' });
    cloudFormation = new CloudFormationClient(moto.connection);
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    await once(lambdaFront.listen(0, '127.0.0.1'), 'listening');
    const proxyUrl = `http://127.0.0.1:${proxy.address().port}`;
    project = makeProject(
      undefined,
      { 'Pulumi.yaml': 'name: p\nruntime: yaml\nresources:\n  pet: { type: random_pet }\n' },
      {
        ...moto.variables,
        // moto finds a template's bucket only in a URL with this host.
        AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: moto.connection.endpoint.replace('127.0.0.1', 'localhost'),
        AWS_ENDPOINT_URL_LAMBDA: `http://127.0.0.1:${lambdaFront.address().port}`,
        HTTP_PROXY: proxyUrl,
        HTTPS_PROXY: proxyUrl,
        NO_PROXY: '127.0.0.1',
        UPDRAFT_PLUGIN_DIR: pluginDir,
      },
    );
  });
  afterAll(async () => {
    project.remove();
    proxy.close();
    lambdaFront.close();
    await moto.stop();
  });

  const install = async (...args: string[]) =>
    JSON.parse(await project.ok(['service', 'install', '--yes', '--json', ...args]));

  async function awsOf(name: string) {
    const variables = parseEnv(await project.ok(['service', 'worker-env', '--pool', 'private', '--name', name]));
    return connectAws(EnvironmentVariablesSchema.parse(variables), moto.connection);
  }
  const holderOf = async (token: string, name = 'updraft') => new TokenStore(await awsOf(name)).find(token);

  const makeStack = (name: string, Metadata: object) =>
    cloudFormation.send(
      new CreateStackCommand({ StackName: name, TemplateBody: JSON.stringify({ Metadata, Resources: {} }) }),
    );

  it('bootstraps, installs, and prints a URL and a token that the service will accept', async () => {
    await project.ok(['plugin', 'install', '--platform', 'linux_amd64']);
    const printed = await install('--pools', 'private', '--worker-concurrency', '7', '--layers', 'updraft.lock.json');
    expect(printed.url).toMatch(/^https:\/\/\w+\.execute-api\.us-east-1\.amazonaws\.com$/);
    expect(printed.workerRoles).toEqual([expect.stringContaining('WorkerRole')]);
    firstToken = printed.token;
    expect(await holderOf(firstToken)).toMatchObject({ user: 'admin', role: 'admin', secrets: true });
    expect(proxied).toEqual([]);
  });

  it('keeps the options, the layers and the token on an upgrade', async () => {
    project.write({ 'updraft.lock.json': 'no longer read' });
    const { code, stdout, stderr } = await project.run(['service', 'install', '--yes', '--org', 'acme']);
    expect(code, stderr).toBe(0);
    expect(stderr).toMatch(/--org +acme \(was organization\)/);
    expect(stderr).toMatch(/reserved 100, which leaves 900.*7 workers x 2 \+ 8 programs x 2 \+ 8 coordinators = 38/s);
    expect(stderr).not.toContain('WARNING');
    expect(stdout).toMatch(/^URL: \S+\n$/);
    const { TemplateBody } = await cloudFormation.send(new GetTemplateCommand({ StackName: 'updraft' }));
    for (const kept of ['"MaximumConcurrency": 7', 'updraft-steps-private', '"Description": "random 3.9.0"']) {
      expect(TemplateBody).toContain(kept);
    }
    expect(await holderOf(firstToken)).toBeDefined();
  });

  it('makes another token when asked, and keeps a chosen cap if the quota cannot be read', async () => {
    const env = { AWS_ENDPOINT_URL_LAMBDA: undefined };
    const { stdout, stderr } = await project.run(['service', 'install', '--yes', '--json', '--new-token'], { env });
    expect(stderr).toMatch(/taken to be 22.*7 workers x 2 \+ 1 program x 2 \+ 2 coordinators/s);
    const { token } = JSON.parse(stdout);
    expect(token).not.toBe(firstToken);
    expect(await holderOf(token)).toBeDefined();
  });

  it('lets an operator in with AWS credentials alone', async () => {
    const { token, url } = JSON.parse(await project.ok(['rescue', 'token', '--json']));
    expect(url).toContain('execute-api');
    expect(await holderOf(token)).toMatchObject({ role: 'admin', secrets: true });
  });

  it('refuses what it cannot do safely, before it changes anything', async () => {
    await makeStack('other', {});
    await makeStack('later', { Updraft: JSON.stringify({ v: 1, release: '99.0.0', options: { unheardOf: true } }) });
    await makeStack('newer', { Updraft: JSON.stringify({ v: 99 }) });
    const refusals: [string[], RegExp, Record<string, string>?][] = [
      [['install'], /Pass --yes/],
      [['install', '--yes', '--name', 'other'], /not an updraft installation/],
      [['install', '--yes', '--name', 'later'], /runs updraft 99\.0\.0/],
      [['install', '--yes', '--name', 'newer'], /has format 99/],
      [['install', '--yes', '--region', 'Ireland'], /not an AWS region/],
      [['install', '--yes', '--region', 'ap-southeast-6'], /no tenant isolation in Asia Pacific \(New Zealand\)/],
      [['install', '--yes', '--worker-concurrency', '450'], /quota of 900 .* --worker-concurrency 450/],
      [
        ['synth', '--out', 'new', '--concurrency-quota', '10', '--program-concurrency', '2'],
        /quota of 10 .* --program-concurrency 2/,
      ],
      [['install', '--yes'], /Pass --region/, { AWS_REGION: undefined, AWS_DEFAULT_REGION: undefined }],
      [['worker-env', '--pool', 'long'], /Such pools: private/],
      [['worker-env', '--pool', 'private', '--name', 'absent'], /no installation named absent/],
      [['synth', '--out', '.'], /holds other files/],
    ];
    for (const [args, message, env] of refusals) {
      const { code, stderr } = await project.run(['service', ...args], { env });
      expect({ args, code, stderr }).toEqual({ args, code: 1, stderr: expect.stringMatching(message) });
      expect(stderr).not.toMatch(/Bootstrapping|\n +at /);
    }
  });

  it('upgrades release 0.1.0 in a new account, through an interruption, and keeps its cut-off', async () => {
    quota = { ConcurrentExecutions: 10, UnreservedConcurrentExecutions: 10 };
    const installReleased = buildReleasedInstaller(project);
    const released = await installReleased({ name: 'old', pools: 'private', json: true });
    expect(released.code, released.stderr).toBe(0);
    const { token, workerRoles } = JSON.parse(released.stdout);
    const planted = 'schemas/_service/stack-deploy/index';
    await (await awsOf('old')).blobs.put(planted, Buffer.from('by an old worker'));
    const lambda = new LambdaClient(moto.connection);
    const readers = async () => {
      const { EventSourceMappings: all } = await lambda.send(new ListEventSourceMappingsCommand());
      const names = all.filter(({ State }) => State === 'Enabled').map(({ FunctionArn }) => FunctionArn.split(':')[6]);
      return names.flatMap((name) => /^old-(.*)/.exec(name)?.[1] ?? []).sort();
    };
    const args = ['service', 'install', '--yes', '--json', '--name', 'old'];

    const first = project.start(args);
    await first.printed(/Waiting for a minute/);
    expect(await readers()).toEqual(['sweeper', 'trigger']);
    first.child.kill('SIGINT');
    expect(await first.done).toMatchObject({ code: 1, stderr: expect.stringContaining('works as it did before') });
    expect(await readers()).toEqual(['coordinator', 'program', 'sweeper', 'trigger', 'worker']);

    const { code, stdout, stderr } = await project.run(args);
    expect(code, stderr).toBe(0);
    expect(stderr).toMatch(/--worker-concurrency +2 \(was 4\).*stop your own workers \(private\).*worker-env/s);
    expect(JSON.parse(stdout).workerRoles).toEqual([workerRoles[0]]);
    for (const gone of workerRoles.slice(1)) expect(stderr).toContain(gone);
    expect(await readers()).toEqual(['coordinator', 'relay', 'relay', 'sweeper', 'trigger']);
    const aws = await awsOf('old');
    expect(await new TokenStore(aws).find(token)).toBeDefined();
    expect(await new UpgradeStore(aws).hasMadeGrants()).toBe(true);
    expect(await aws.blobs.get(planted)).toBeUndefined();

    const cutOffs = async () => {
      const { TemplateBody } = await cloudFormation.send(new GetTemplateCommand({ StackName: 'old' }));
      return [...TemplateBody.matchAll(/"aws:TokenIssueTime": "(.*?)"/g)].map(([, time]) => time);
    };
    const before = await cutOffs();
    expect(before).toHaveLength(2);
    expect(Math.abs(Date.now() - Date.parse(before[0]))).toBeLessThan(120_000);
    expect((await installReleased({ name: 'old' })).stderr).toContain('has format 2');
    quota = { ConcurrentExecutions: 1000, UnreservedConcurrentExecutions: 1000 };
    const later = await project.run(args);
    expect(later.stderr).toMatch(/--worker-concurrency +16 \(was 2\)/);
    expect([later.code, later.stderr.includes('Pausing'), await cutOffs()]).toEqual([0, false, before]);
  }, 900_000);

  it("installs by the tutorial's command, and prints what the tutorial shows", async () => {
    const { commands, shown } = STEPS.find((step) => step.commands.includes('service install'));
    const printed = await runShell(project, commands);
    expect(shown).toContain('Admin token');
    expect(missingLines(shown, printed), printed).toEqual([]);
  });

  it('reaches AWS through the proxy', async () => {
    const { stderr } = await project.run(['service', 'install', '--yes'], { env: { NO_PROXY: '' } });
    expect(stderr).toContain('Cannot sign in to AWS');
    expect(proxied).toContain(`${moto.connection.endpoint}/`);
  });
});
