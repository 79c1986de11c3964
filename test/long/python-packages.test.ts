// Python projects as a new user makes them, on the real SDK: generated types, and Pulumi's published package for AWS.
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { makeProject } from '../support/cli.ts';
import { makePythonProject, PYTHON_TOOLS, pythonEnvironment, WHEELS } from '../support/python.ts';
import { useSharedService } from '../support/shared-service.ts';
import { describeWith, pluginDir } from '../support/tools.ts';

const example = (name: string) => readFileSync(new URL(`../../examples/python/${name}`, import.meta.url));

describeWith([...PYTHON_TOOLS, 'random', 'tls'], 'a Python project', () => {
  const service = useSharedService();

  it('is started by `new`, and deploys the example on generated types', async () => {
    const { plugins } = makePythonProject(service, 'unused');
    for (const host of readdirSync(pluginDir)) symlinkSync(join(pluginDir, host), join(plugins, host));
    const project = makeProject(
      service,
      { '.python-version': '3.12' },
      { ...pythonEnvironment(), UPDRAFT_PLUGIN_DIR: plugins },
    );
    expect(await project.ok(['new', 'random-python', '--name', 'python'])).toMatch(/updraft gen-types\n {2}updraft up/);
    project.write({
      'template.py': project.read('__main__.py'),
      'Pulumi.yaml': example('Pulumi.yaml'),
      'example.py': example('__main__.py'),
      '.gitignore': example('.gitignore'),
      '__main__.py': `import example, pulumi, template
from sdks import random, tls
provider = tls.Provider("tls", proxy=tls.ProviderProxyArgs(from_env=False))
key = tls.PrivateKey("key", algorithm="ED25519", opts=pulumi.ResourceOptions(provider=provider))
algorithm = key.private_key_pem.apply(lambda pem: tls.get_public_key(private_key_pem=pem).algorithm)
pulumi.export("algorithm", pulumi.Output.unsecret(algorithm))
pulumi.export("found", pulumi.Output.format("port {}", random.Integer.get("found", "7,1,9").result))
`,
    });
    expect(await project.ok(['gen-types'])).toMatch(/^Wrote sdks\/random: .*\nWrote sdks\/tls/);
    await project.ok(['up', '--yes']);
    expect(JSON.parse(await project.ok(['stack', 'output', '--json', '--show-secrets']))).toMatchObject({
      name: expect.stringMatching(/^\w+-\w+$/),
      password: expect.stringMatching(/^.{24}$/),
      hosts: [expect.stringMatching(/^api-\w+-\w+\.example\.com$/), expect.stringMatching(/^web-/)],
      fingerprints: [expect.stringMatching(/^SHA256:/), expect.any(String)],
      algorithm: 'ED25519',
      found: 'port 7',
    });
    await project.ok(['preview', '--expect-no-changes', '--frozen-lockfile']);
  });

  it('packs pulumi-aws within the limits, and imports it', async () => {
    const wheels = join(WHEELS, '../aws-wheels');
    expect(existsSync(wheels), 'Run `npm run tools -- long` first.').toBe(true);
    const project = makePythonProject(service, 'python-aws', {
      'requirements.txt': `--find-links ${wheels}\npulumi-aws\n`,
      '__main__.py': `import pulumi, pulumi_aws as aws
pulumi.export("classes", [each.__name__ for each in (aws.s3.Bucket, aws.ec2.Vpc, aws.iam.Role, aws.lambda_.Function)])
`,
    });
    // The real plugin cannot be had offline. The program makes no resource, so any plugin will do.
    const toy = join(project.plugins, 'resource-toy-v1.0.0/pulumi-resource-toy');
    cpSync(toy, join(project.plugins, 'resource-aws-v7.51.1/pulumi-resource-aws'));
    await project.ok(['stack', 'init', 'dev']);
    const { code, stderr } = await project.run(['up', '--yes']);
    expect([code, stderr]).toEqual([0, expect.stringMatching(/Pinned aws 7\.51\.1/)]);
    expect(JSON.parse(await project.ok(['stack', 'output', '--json']))).toEqual({
      classes: ['Bucket', 'Vpc', 'Role', 'Function'],
    });
  });
});
