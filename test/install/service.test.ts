// The installer and the real CDK Toolkit against moto. moto makes the tables, bucket, key, queues, roles and functions.
// It passes over API Gateway, CodeBuild and alarms, enforces no policy and runs no function, so the URL is a dummy.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { parseEnv } from 'node:util';
import { CloudFormationClient, CreateStackCommand, GetTemplateCommand } from '@aws-sdk/client-cloudformation';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { EnvironmentVariablesSchema } from '../../lib/model/topology.ts';
import { connectAws } from '../../lib/store/aws/connect.ts';
import { TokenStore } from '../../lib/store/tokens.ts';
import { startMoto } from '../infra/moto.ts';
import { makeProject, type TestProject } from '../support/cli.ts';
import { describeWith, pluginDir } from '../support/tools.ts';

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

  beforeAll(async () => {
    moto = await startMoto({ MOTO_IAM_LOAD_MANAGED_POLICIES: 'true' });
    cloudFormation = new CloudFormationClient(moto.connection);
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const proxyUrl = `http://127.0.0.1:${proxy.address().port}`;
    project = makeProject(
      undefined,
      { 'Pulumi.yaml': 'name: p\nruntime: yaml\nresources:\n  pet: { type: random_pet }\n' },
      {
        ...moto.variables,
        // moto finds a template's bucket only in a URL with this host.
        AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: moto.connection.endpoint.replace('127.0.0.1', 'localhost'),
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
    await moto.stop();
  });

  const install = async (...args: string[]) =>
    JSON.parse(await project.ok(['service', 'install', '--yes', '--json', ...args]));

  async function holderOf(token: string) {
    const variables = parseEnv(await project.ok(['service', 'worker-env', '--pool', 'private']));
    return new TokenStore(connectAws(EnvironmentVariablesSchema.parse(variables), moto.connection)).find(token);
  }

  const makeStack = (name: string, Metadata: object) =>
    cloudFormation.send(
      new CreateStackCommand({ StackName: name, TemplateBody: JSON.stringify({ Metadata, Resources: {} }) }),
    );

  it('bootstraps, installs, and prints a URL and a token that the service will accept', async () => {
    await project.ok(['plugin', 'install', '--platform', 'linux_amd64']);
    const printed = await install('--pools', 'private', '--worker-concurrency', '7', '--layers', 'updraft.lock.json');
    expect(printed.url).toMatch(/^https:\/\/\w+\.execute-api\.us-east-1\.amazonaws\.com$/);
    firstToken = printed.token;
    expect(await holderOf(firstToken)).toMatchObject({ user: 'admin', role: 'admin', secrets: true });
    expect(proxied).toEqual([]);
  });

  it('keeps the options, the layers and the token on an upgrade', async () => {
    project.write({ 'updraft.lock.json': 'no longer read' });
    const { code, stdout, stderr } = await project.run(['service', 'install', '--yes', '--org', 'acme']);
    expect(code, stderr).toBe(0);
    expect(stderr).toMatch(/--org +acme \(was organization\)/);
    expect(stdout).toMatch(/^URL: \S+\n$/);
    const { TemplateBody } = await cloudFormation.send(new GetTemplateCommand({ StackName: 'updraft' }));
    for (const kept of ['"MaximumConcurrency": 7', 'updraft-steps-private', '"Description": "random 3.9.0"']) {
      expect(TemplateBody).toContain(kept);
    }
    expect(await holderOf(firstToken)).toBeDefined();
  });

  it('makes another token when asked', async () => {
    const { token } = await install('--new-token');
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

  it('reaches AWS through the proxy', async () => {
    const { stderr } = await project.run(['service', 'install', '--yes'], { env: { NO_PROXY: '' } });
    expect(stderr).toContain('Cannot sign in to AWS');
    expect(proxied).toContain(`${moto.connection.endpoint}/`);
  });
});
