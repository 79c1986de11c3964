import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { sizeCaps } from '../../infra/capacity.ts';
import { changeOptions } from '../../infra/options.ts';
import { serviceApp } from '../../infra/stack.ts';
import { MAX_EXTRA_POOLS, MAX_RUN_MS } from '../../lib/model/limits.ts';
import { EnvironmentVariablesSchema, FOLDERS, FUNCTIONS, lambdaName, PARTITIONS } from '../../lib/model/topology.ts';
import { cloudSessionPolicies, runSessionPolicies } from '../../lib/rights/sessions.ts';
import { describeWith, toolPath } from '../support/tools.ts';
import { ACCOUNT, allows, arnOf, NAMES, onItems, onKey, REGION, resolveResources, statementsOf } from './iam.ts';

const scratch = mkdtempSync(join(tmpdir(), 'updraft-template-'));
const functionsDir = join(scratch, 'functions');
const longNames = Array.from({ length: MAX_EXTRA_POOLS - 1 }, (_, index) => `pool-${index}`.padEnd(31, 'x'));

const CUT_OFF = '2027-01-02T03:04:05.000Z';
const SHAPES = {
  defaults: {},
  everything: {
    domain: 'deploy.example.com',
    hostedZone: 'Z0123456789',
    pools: ['private', ...longNames].join(','),
    workerConcurrency: '200',
    longPoolImage: `${ACCOUNT}.dkr.ecr.${REGION}.amazonaws.com/tools/deploy:1`,
    alarmEmail: 'ops@example.com',
  },
  ownCertificate: {
    domain: 'deploy.example.com',
    certificate: `arn:aws:acm:${REGION}:${ACCOUNT}:certificate/12345678-1234-1234-1234-123456789012`,
    longPoolImage: 'node:24',
  },
  upgraded: {},
};
const templateFile = (shape: string) => join(scratch, shape, 'updraft.template.json');
const stacks: Record<string, ReturnType<typeof resolveResources>> = {};

const ofType = (type: string, shape = 'defaults') => Object.values(stacks[shape]).filter(({ Type }) => Type === type);
const propertiesOf = (type: string, shape?: string) => ofType(type, shape).map((each) => each.Properties);

beforeAll(() => {
  for (const name of [...Object.keys(FUNCTIONS), 'job']) {
    mkdirSync(join(functionsDir, name), { recursive: true });
    writeFileSync(join(functionsDir, name, 'index.mjs'), `// ${name}`);
  }
  for (const [shape, flags] of Object.entries(SHAPES)) {
    const options = changeOptions({ name: 'updraft' }, flags);
    const layers = shape === 'everything' ? [{ id: 'a', description: 'a', directory: join(functionsDir, 'api') }] : [];
    const caps = sizeCaps(shape === 'everything' ? 1000 : 10, { chosen: options, named: flags });
    const cutOff = shape === 'upgraded' ? CUT_OFF : undefined;
    const app = serviceApp(join(scratch, shape), { options, caps, cutOff, functionsDir, layers });
    Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
    app.synth();
    stacks[shape] = resolveResources(JSON.parse(readFileSync(templateFile(shape), 'utf8')));
  }
});
afterAll(() => rmSync(scratch, { recursive: true }));

it.each(Object.keys(SHAPES))("cdk-nag and CDK's own validation find nothing in the template: %s", (shape) => {
  const report = JSON.parse(readFileSync(join(scratch, shape, 'validation-report.json'), 'utf8'));
  expect(report.pluginReports.flatMap((each) => each.violations)).toEqual([]);
});

describeWith(['cfn-lint'], 'cfn-lint', () => {
  it('finds nothing in any of the templates', () => {
    const files = Object.keys(SHAPES).map(templateFile);
    const { stdout, stderr, status } = spawnSync(toolPath('cfn-lint'), files, { encoding: 'utf8' });
    expect({ output: (stdout + stderr).trim(), status }).toEqual({ output: '', status: 0 });
  });
});

describe('functions', () => {
  it('run on Node 24 with the limits of the topology, not those of CDK', () => {
    for (const [name, spec] of Object.entries(FUNCTIONS)) {
      expect(propertiesOf('AWS::Lambda::Function')).toContainEqual(
        expect.objectContaining({
          FunctionName: lambdaName('updraft', name),
          Runtime: 'nodejs24.x',
          Architectures: ['x86_64'],
          Timeout: spec.timeoutSeconds,
          MemorySize: spec.memoryMb,
        }),
      );
    }
    expect(stacks.defaults.Api.Properties.Timeout).toBeLessThan(30);
  });

  it('that read a queue have loop detection off', () => {
    for (const { FunctionName } of propertiesOf('AWS::Lambda::EventSourceMapping')) {
      expect(stacks.defaults[FunctionName].Properties.RecursiveLoop).toBe('Allow');
    }
    expect(propertiesOf('AWS::CloudWatch::Alarm')).toContainEqual(
      expect.objectContaining({
        MetricName: 'Invocations',
        Dimensions: [{ Name: 'FunctionName', Value: 'Coordinator' }],
      }),
    );
  });

  it('take one message at a time, at once, and may report it as failed', () => {
    const mappings = propertiesOf('AWS::Lambda::EventSourceMapping');
    expect(mappings.map((each) => [each.FunctionName, each.EventSourceArn])).toEqual([
      ['Coordinator', arnOf.queue('runs')],
      ['Relay', arnOf.queue('steps-lambda')],
      ['Relay', arnOf.queue('programs')],
      ['Trigger', arnOf.queue('triggers')],
      ['Sweeper', arnOf.queue('dead-letters')],
    ]);
    for (const mapping of mappings) {
      expect(mapping).toMatchObject({ BatchSize: 1, FunctionResponseTypes: ['ReportBatchItemFailures'] });
      expect(mapping.MaximumBatchingWindowInSeconds ?? 0).toBe(0);
      expect(mapping.ProvisionedPollerConfig).toBeUndefined();
    }
  });

  it('fit a new account, unless asked for more', () => {
    const caps = (shape: string) =>
      propertiesOf('AWS::Lambda::EventSourceMapping', shape).flatMap(
        (each) => each.ScalingConfig?.MaximumConcurrency ?? [],
      );
    expect([caps('defaults'), caps('everything')]).toEqual([
      [2, 2, 2, 2],
      [8, 200, 8, 2],
    ]);
    expect(stacks.defaults.Relay.Properties.Environment.Variables).toMatchObject({
      UPDRAFT_WORKERS: '2',
      UPDRAFT_PROGRAMS: '1',
      UPDRAFT_COORDINATORS: '2',
    });
    for (const each of propertiesOf('AWS::Lambda::Function')) {
      expect(each.MemorySize).toBeLessThanOrEqual(3008);
      expect(each.ReservedConcurrentExecutions).toBeUndefined();
    }
    expect(stacks.defaults.LongPool.Properties.ConcurrentBuildLimit).toBeUndefined();
  });

  it('have a complete environment of under 4 KB, even with the most pools', () => {
    for (const { Environment } of propertiesOf('AWS::Lambda::Function', 'everything')) {
      expect(JSON.stringify(Environment.Variables).length).toBeLessThan(3 * 1024);
      const environment = EnvironmentVariablesSchema.parse(Environment.Variables);
      expect(environment.UPDRAFT_QUEUE_URL_PREFIX).toBe(`https://sqs.${REGION}.amazonaws.com/${ACCOUNT}/updraft-`);
      expect(environment.UPDRAFT_LONG_POOL_PROJECT).toBe(stacks.everything.LongPool.Properties.Name);
      expect(environment.UPDRAFT_POOLS).toEqual(expect.arrayContaining(['lambda', 'long', 'private']));
    }
  });

  it('have roles within the size that IAM allows, even with the most pools', () => {
    for (const { Policies } of propertiesOf('AWS::IAM::Role', 'everything')) {
      // Real names are longer than the stand-ins here.
      expect(JSON.stringify(Policies).length).toBeLessThan(10_240 - 2_000);
    }
  });

  it('give the worker alone layers, and room for the AWS provider beside its archive', () => {
    const { TenantWorker: Worker, Api, Coordinator } = stacks.everything;
    expect(Worker.Properties.EphemeralStorage.Size).toBeGreaterThan(2 * 1330);
    expect(Worker.Properties.Layers).toEqual(['Layera']);
    expect([Api.Properties.Layers, Coordinator.Properties.Layers]).toEqual([undefined, undefined]);
  });

  it("that run users' code keep tenants apart, under names that no function without tenants has had", () => {
    const isolated = propertiesOf('AWS::Lambda::Function').filter((each) => each.TenancyConfig);
    expect(isolated).toMatchObject(
      ['worker', 'program'].map((name) => ({
        FunctionName: `updraft-tenant-${name}`,
        TenancyConfig: { TenantIsolationMode: 'PER_TENANT' },
      })),
    );
    for (const { Role } of isolated)
      expect(statementsOf(stacks.defaults, Role).flatMap((each) => each.Action)).toEqual([
        'logs:CreateLogStream',
        'logs:PutLogEvents',
      ]);
  });

  it('include a sweeper and a cleaner that run every minute', () => {
    expect(propertiesOf('AWS::Events::Rule')).toMatchObject([
      { ScheduleExpression: 'rate(1 minute)', State: 'ENABLED', Targets: [{ Arn: 'Sweeper' }] },
      { ScheduleExpression: 'rate(1 minute)', State: 'ENABLED', Targets: [{ Arn: 'Cleaner' }] },
    ]);
  });
});

describe('queues', () => {
  it('hide a message for longer than its reader may run', () => {
    for (const { EventSourceArn, FunctionName } of propertiesOf('AWS::Lambda::EventSourceMapping')) {
      const queue = propertiesOf('AWS::SQS::Queue').find((each) => EventSourceArn.endsWith(`:${each.QueueName}`));
      expect(queue.VisibilityTimeout).toBeGreaterThan(stacks.defaults[FunctionName].Properties.Timeout);
    }
  });

  it('are standard, and give up to a dead-letter queue that keeps messages for 14 days', () => {
    const [deadLetters, ...others] = propertiesOf('AWS::SQS::Queue', 'everything');
    expect(deadLetters).toMatchObject({ QueueName: 'updraft-dead-letters', MessageRetentionPeriod: 14 * 86_400 });
    expect(others.map((each) => each.QueueName)).toContain('updraft-steps-private');
    for (const queue of others) {
      expect(queue.RedrivePolicy).toEqual({ deadLetterTargetArn: arnOf.queue('dead-letters'), maxReceiveCount: 5 });
      expect(queue.FifoQueue).toBeUndefined();
    }
  });
});

describe('data', () => {
  it('outlives the stack', () => {
    const stores = ['AWS::DynamoDB::Table', 'AWS::S3::Bucket', 'AWS::KMS::Key'].flatMap((type) => ofType(type));
    expect(stores).toHaveLength(4);
    for (const each of stores) {
      expect(each).toMatchObject({ DeletionPolicy: 'RetainExceptOnCreate', UpdateReplacePolicy: 'Retain' });
    }
    expect(stacks.defaults.Bucket.Properties.VersioningConfiguration).toEqual({ Status: 'Enabled' });
  });

  it('keeps its logical ids, since a new id would start an empty store, or a role that nothing trusts', () => {
    const ids = Object.keys(JSON.parse(readFileSync(templateFile('everything'), 'utf8')).Resources);
    expect(ids).toEqual(
      expect.arrayContaining([
        'Bucket83908E77',
        'Key961B73FD',
        'MainTable74195DAB',
        'TicketsTableB76A19AF',
        'WorkerRole8DD27D41',
      ]),
    );
  });

  it('expires only where it is transient, and results only after a late one can no longer be read', () => {
    const rules = stacks.defaults.Bucket.Properties.LifecycleConfiguration.Rules;
    const expiring = rules.filter((rule) => rule.ExpirationInDays).map((rule) => [rule.Prefix, rule.ExpirationInDays]);
    const days = Object.fromEntries(expiring);
    expect(Object.keys(days)).toEqual([FOLDERS.exports, FOLDERS.tickets, FOLDERS.results]);
    expect(days[FOLDERS.results]).toBeGreaterThan(30 + MAX_RUN_MS / 86_400_000);
    for (const { Prefix, NoncurrentVersionExpiration } of rules)
      expect(NoncurrentVersionExpiration).toEqual({ NoncurrentDays: Prefix ? 1 : 30 });
    for (const table of propertiesOf('AWS::DynamoDB::Table')) expect(table.TimeToLiveSpecification).toBeUndefined();
  });

  it('includes logs, which all have a retention', () => {
    expect(propertiesOf('AWS::Logs::LogGroup').map((each) => each.RetentionInDays)).toEqual(
      Array(Object.keys(FUNCTIONS).length + 2).fill(90),
    );
    for (const each of propertiesOf('AWS::Lambda::Function')) expect(each.LoggingConfig.LogGroup).toMatch(/Logs$/);
  });
});

it('an alarm adds up the throttles of the API and the coordinator', () => {
  const watched = stacks.defaults.Throttles.Properties.Metrics.flatMap((each) => each.MetricStat ?? []);
  expect(watched).toMatchObject(
    ['Api', 'Coordinator'].map((Value) => ({
      Metric: { MetricName: 'Throttles', Dimensions: [{ Value }] },
      Period: 900,
      Stat: 'Sum',
    })),
  );
});

describe('an upgrade from shared workers', () => {
  const denials = (shape: string) =>
    statementsOf(stacks[shape], 'WorkerRole').filter(({ Effect }) => Effect === 'Deny');

  it("gives the old workers' credentials nothing, in the very policy that has the relay's rights", () => {
    expect(stacks.upgraded.WorkerRole.Properties.Policies).toHaveLength(1);
    expect(denials('upgraded')).toEqual(
      [
        { DateLessThan: { 'aws:TokenIssueTime': CUT_OFF } },
        { ArnEquals: { 'lambda:SourceFunctionArn': `arn:aws:lambda:${REGION}:${ACCOUNT}:function:updraft-worker` } },
      ].map((Condition) => ({ Effect: 'Deny', Action: '*', Resource: '*', Condition })),
    );
    expect(stacks.upgraded.RunRole.Properties.AssumeRolePolicyDocument.Statement).toMatchObject([
      { Condition: { DateGreaterThanEquals: { 'aws:TokenIssueTime': CUT_OFF } } },
    ]);
    expect(denials('defaults')).toEqual([]);
  });

  it('ends the pause by itself, once every other resource has been changed', () => {
    const { Resources } = JSON.parse(readFileSync(templateFile('upgraded'), 'utf8'));
    const id = Object.keys(Resources).find((each) => each.startsWith('Coordinatorruns'));
    const others = Object.keys(Resources).filter((each) => each !== id);
    expect(Resources[id].Properties.Enabled).toBe(true);
    expect(Resources[id].DependsOn.toSorted()).toEqual(others.sort());
  });
});

it('docs/operate/operations.md names each alarm, with its threshold', () => {
  const page = readFileSync(new URL('../../docs/operate/operations.md', import.meta.url), 'utf8');
  const rows = [...page.matchAll(/^\| `(\w+)` \| ([\d,]+) /gm)];
  const alarms = Object.entries(stacks.defaults).filter(([, { Type }]) => Type === 'AWS::CloudWatch::Alarm');
  expect(Object.fromEntries(rows.map(([, name, count]) => [name, Number(count.replace(',', ''))]))).toEqual(
    Object.fromEntries(alarms.map(([name, { Properties }]) => [name, Properties.Threshold])),
  );
});

it('an idle month comes to under $3.50 at list prices', () => {
  const monthly = { 'AWS::KMS::Key': 1, 'AWS::Lambda::EventSourceMapping': 0.1, 'AWS::CloudWatch::Alarm': 0.1 };
  const free = /^AWS::(IAM|SQS|SNS|S3|Logs|Events|ApiGatewayV2|CodeBuild|DynamoDB|Lambda::(Function|Permission))\b/;
  const [sweeper, cleaner] = [0.2, 0.05];
  const prices = Object.values(stacks.defaults).map(({ Type }) => monthly[Type] ?? (free.test(Type) ? 0 : Infinity));
  const morePollers =
    0.16 * propertiesOf('AWS::Lambda::EventSourceMapping').filter((each) => each.ScalingConfig).length;
  const moreMetrics = propertiesOf('AWS::CloudWatch::Alarm').flatMap(({ Metrics = [] }) =>
    Metrics.filter((each) => each.MetricStat).slice(1),
  );
  const rest = sweeper + cleaner + morePollers + 0.1 * moreMetrics.length;
  expect(prices.reduce((sum, price) => sum + price, rest)).toBeLessThan(3.5);
  for (const table of propertiesOf('AWS::DynamoDB::Table')) expect(table.BillingMode).toBe('PAY_PER_REQUEST');
});

it('only the cleaner may delete history, and it can read no state or journal object, and change no object', () => {
  const may = (role: string, action: string) =>
    Object.values(FOLDERS).filter((folder) =>
      allows(statementsOf(stacks.defaults, role), { action, resource: arnOf.object(`${folder}a`) }),
    );
  expect(may('CleanerRole', 's3:DeleteObjectVersion')).toEqual(Object.values(FOLDERS));
  expect([may('CleanerRole', 's3:GetObject'), may('CleanerRole', 's3:PutObject')]).toEqual([[FOLDERS.requests], []]);
  for (const role of ['ApiRole', 'TriggerRole', 'SweeperRole']) expect(may(role, 's3:DeleteObjectVersion')).toEqual([]);
  const cleaner = statementsOf(stacks.defaults, 'CleanerRole');
  expect(allows(cleaner, { action: 's3:ListBucketVersions', resource: arnOf.bucket })).toBe(true);
  for (const action of ['DeleteItem', 'BatchWriteItem', 'UpdateItem'])
    for (const key of ['audit#', 'token#', 'trust#', 'stack#a'])
      expect(allows(cleaner, onItems(action, 'MainTable', [key]))).toBe(false);
});

describe('the long pool', () => {
  it('runs the worker with Docker, for longer than a run may last', () => {
    const project = stacks.defaults.LongPool.Properties;
    expect(JSON.parse(project.Source.BuildSpec).phases).toEqual({
      install: { 'runtime-versions': { nodejs: 24 } },
      build: { commands: ['node index.mjs --idle-seconds 120'] },
    });
    expect(project.Environment.PrivilegedMode).toBe(true);
    expect(project.TimeoutInMinutes * 60_000).toBeGreaterThan(MAX_RUN_MS);
    const variables = project.Environment.EnvironmentVariables.map(({ Name, Value }) => [Name, Value]);
    expect(Object.fromEntries(variables)).toEqual(stacks.defaults.TenantWorker.Properties.Environment.Variables);
  });

  it('gives a job its own mailbox, and nothing else of the service', () => {
    const statements = statementsOf(stacks.defaults, 'JobRole');
    const may = (key: string) => allows(statements, onItems('Query', 'TicketsTable', [key]), 'ID:build-1');
    expect(['_job#ID:build-1', '_job#ID:build-12', '_job#ID:build-2', 'long#run#1'].map(may)).toEqual([
      true,
      false,
      false,
      false,
    ]);
    const ours = statements.filter(({ Resource }) => /Table|Bucket\b|Key|sqs|role/.test(String(Resource)));
    expect(ours.map(({ Action }) => Action)).toEqual(['dynamodb:Query', 'dynamodb:PutItem', 'dynamodb:BatchWriteItem']);
  });

  it('may pull a chosen image from ECR, and no other', () => {
    const { Environment, Source } = stacks.everything.LongPool.Properties;
    expect(Environment).toMatchObject({
      Image: SHAPES.everything.longPoolImage,
      ImagePullCredentialsType: 'SERVICE_ROLE',
    });
    expect(Source.BuildSpec).not.toContain('runtime-versions');
    const mayPull = (repository: string) =>
      allows(statementsOf(stacks.everything, 'JobRole'), {
        action: 'ecr:BatchGetImage',
        resource: `arn:aws:ecr:${REGION}:${ACCOUNT}:repository/${repository}`,
      });
    expect([mayPull('tools/deploy'), mayPull('other')]).toEqual([true, false]);
  });
});

it('a custom domain gets a record and a certificate only in a hosted zone', () => {
  expect(propertiesOf('AWS::Route53::RecordSet', 'everything')).toMatchObject([{ Name: 'deploy.example.com' }]);
  expect(ofType('AWS::CertificateManager::Certificate', 'everything')).toHaveLength(1);
  expect(ofType('AWS::Route53::RecordSet', 'ownCertificate')).toEqual([]);
  expect(JSON.parse(readFileSync(templateFile('ownCertificate'), 'utf8')).Outputs).toMatchObject({
    Url: { Value: 'https://deploy.example.com' },
    DnsTarget: {},
  });
});

describe("a run's session", () => {
  const run = { pool: 'lambda', runId: 'run-0001', tenant: 'stack-deploy' };
  const may = (call) =>
    allows(statementsOf(stacks.defaults, 'RunRole'), call) && allows(runSessionPolicies(NAMES, run).inline, call);

  it('is of a role that only the relay may assume', () => {
    expect(stacks.defaults.RunRole.Properties.AssumeRolePolicyDocument.Statement).toEqual([
      { Action: 'sts:AssumeRole', Effect: 'Allow', Principal: { AWS: stacks.defaults.Relay.Properties.Role } },
    ]);
  });

  it('reaches nothing of a run or a tenant whose name begins with its own', () => {
    const calls = (runId: string, tenant: string) => [
      onItems('GetItem', 'MainTable', [`run#${runId}`]),
      onItems('UpdateItem', 'TicketsTable', [`lambda#${runId}#1`]),
      { action: 's3:GetObject', resource: arnOf.object(`tickets/lambda/${runId}/1`) },
      { action: 's3:PutObject', resource: arnOf.object(`results/lambda/${runId}/1`) },
      { action: 's3:PutObject', resource: arnOf.object(`schemas/_service/${tenant}/index`) },
    ];
    expect(calls(run.runId, run.tenant).map(may)).toEqual(Array(5).fill(true));
    expect(calls('run-00012', 'stack-deploy2').map(may)).toEqual(Array(5).fill(false));
  });

  it("has policies that fit STS's limit with the longest names, and so has a read-only session of the cloud", () => {
    const [installation, region] = ['x'.repeat(32), 'ap-southeast-7'];
    const generated = (id: string) => `${installation}-${id}0123ABCD-0123456789ABC`;
    const names = {
      ...NAMES,
      installation,
      region,
      tables: { main: generated('MainTable'), tickets: generated('TicketsTable') },
      bucket: 'b'.repeat(63),
      keyArn: `arn:aws:kms:${region}:${ACCOUNT}:key/${'k'.repeat(36)}`,
      queuePrefix: `${installation}-`,
      longPoolProject: `${installation}-long-pool`,
    };
    const longest = { pool: '_program', runId: 'r'.repeat(64), tenant: `${'s'.repeat(36)}-preview` };
    for (const policies of [
      runSessionPolicies(names, longest),
      cloudSessionPolicies(names, { access: 'preview', cutDown: true }),
    ])
      expect(JSON.stringify(policies).length).toBeLessThan(2048 - 50);
  });
});

describe("a private pool's policy, which plugins can use,", () => {
  const [holder, pool, otherPool] = ['PoolPolicyprivate', 'private', 'long'];
  const statements = () => statementsOf(stacks.everything, holder);
  const may = (call) => allows(statements(), call);
  const TABLE_ACTIONS = ['GetItem', 'BatchGetItem', 'Query', 'Scan', 'PutItem', 'UpdateItem', 'DeleteItem'];
  const actionsOn = (table: string, key: string) => TABLE_ACTIONS.filter((each) => may(onItems(each, table, [key])));
  const foldersFor = (action: string, rest: string) =>
    Object.values(FOLDERS).filter((folder) => may({ action, resource: arnOf.object(folder + rest) }));

  it('has no action beyond these', () => {
    const actions = new Set(statements().flatMap((each) => each.Action));
    expect([...actions].sort()).toEqual([
      'dynamodb:GetItem',
      'dynamodb:UpdateItem',
      'kms:Decrypt',
      's3:GetObject',
      's3:PutObject',
      'sqs:DeleteMessage',
      'sqs:GetQueueAttributes',
      'sqs:ReceiveMessage',
      'sqs:SendMessage',
      'sts:AssumeRole',
    ]);
  });

  it('reads runs, and cannot touch journals, locks, stacks or tokens', () => {
    for (const prefix of Object.values(PARTITIONS)) {
      expect(actionsOn('MainTable', `${prefix}x`), prefix).toEqual(prefix === PARTITIONS.run ? ['GetItem'] : []);
    }
  });

  it("reads and updates only its own pool's tickets", () => {
    expect(actionsOn('TicketsTable', `${pool}#run#1`)).toEqual(['GetItem', 'UpdateItem']);
    expect(actionsOn('TicketsTable', `${otherPool}#run#1`)).toEqual([]);
    expect(actionsOn('TicketsTable', `${pool}-2#run#1`)).toEqual([]);
  });

  it("reads its own tickets and schemas alone, and writes no schema that another pool's worker uses", () => {
    expect(foldersFor('s3:GetObject', `${pool}/x`)).toEqual(['tickets/']);
    expect(foldersFor('s3:PutObject', `${pool}/x`)).toEqual(['results/']);
    for (const action of ['s3:GetObject', 's3:PutObject']) {
      expect(foldersFor(action, `pool-${pool}/x`)).toEqual(['schemas/']);
      expect([`${otherPool}/x`, '_service/x'].flatMap((rest) => foldersFor(action, rest))).toEqual([]);
    }
  });

  it("unwraps a run's key for its pool, and never a stack's", () => {
    expect(may(onKey('Decrypt', { pool, run: 'r' }))).toBe(true);
    const others = [{}, { stack: 's' }, { pool }, { pool: otherPool, run: 'r' }, { pool, run: 'r', stack: 's' }];
    for (const context of others) expect(may(onKey('Decrypt', context)), JSON.stringify(context)).toBe(false);
  });

  it('wakes coordinators, takes from its own queue, and sends no tickets', () => {
    const queuesFor = (action: string) =>
      ['runs', 'dead-letters', `steps-${pool}`, `steps-${otherPool}`].filter((name) =>
        may({ action, resource: arnOf.queue(name) }),
      );
    expect(queuesFor('sqs:SendMessage')).toEqual(['runs']);
    expect(queuesFor('sqs:ReceiveMessage')).toEqual([`steps-${pool}`]);
  });

  it('assumes only roles that are tagged for this installation', () => {
    const assume = (tag?: string) =>
      may({
        action: 'sts:AssumeRole',
        resource: 'arn:aws:iam::444455556666:role/deploy',
        context: tag ? { 'iam:ResourceTag/updraft:deploy-role': tag } : {},
      });
    expect([assume('updraft'), assume('another'), assume()]).toEqual([true, false, false]);
  });
});

it('the outputs name every role that assumes deploy roles, since a trust policy has to', () => {
  const assumes = (name: string) =>
    statementsOf(stacks.defaults, name).some(({ Action }) => Action === 'sts:AssumeRole');
  const roles = Object.keys(stacks.defaults).filter((name) => stacks.defaults[name].Type === 'AWS::IAM::Role');
  const { Outputs } = JSON.parse(readFileSync(templateFile('defaults'), 'utf8'));
  const named = Object.keys(Outputs).filter((name) => name.endsWith('Role'));
  expect([named.length, roles.filter(assumes)]).toEqual([3, ['WorkerRole']]);
  for (const name of named) expect(Outputs[name].Value['Fn::GetAtt'][0]).toMatch(/^WorkerRole/);
});

it('no resource policy gives a role more than its own policy does', () => {
  const documents = Object.values(stacks.everything)
    .filter(({ Type }) => /^AWS::(S3::BucketPolicy|SQS::QueuePolicy|KMS::Key|DynamoDB::Table)$/.test(Type))
    .flatMap(({ Properties }) => Properties.PolicyDocument ?? Properties.KeyPolicy ?? Properties.ResourcePolicy ?? []);
  const allowed = documents.flatMap((each) => each.Statement).filter((each) => each.Effect === 'Allow');
  // Naming the account is what hands a key over to IAM.
  expect(allowed.map((each) => each.Principal)).toEqual([
    { AWS: `arn:aws:iam::${ACCOUNT}:root` },
    { Service: 'events.amazonaws.com' },
  ]);
});

it("only the triggers' own rules reach the triggers queue, and the API can touch no other rule", () => {
  const statements = propertiesOf('AWS::SQS::QueuePolicy').flatMap((each) => each.PolicyDocument.Statement);
  expect(statements.filter(({ Effect }) => Effect === 'Allow')).toMatchObject([
    {
      Resource: arnOf.queue('triggers'),
      Condition: { ArnLike: { 'aws:SourceArn': ['updraft-triggers-*', '*/updraft-triggers-*'].map(arnOf.rule) } },
    },
  ]);
  const may = (role: string, action: string, resource: string) =>
    allows(statementsOf(stacks.defaults, role), { action: `events:${action}`, resource });
  const rules = ['updraft-triggers-1a', 'partner/updraft-triggers-1a', 'updraft-SweeperSchedule', 'billing'];
  expect(rules.map((rule) => may('ApiRole', 'PutRule', arnOf.rule(rule)))).toEqual([true, true, false, false]);
  expect(['TriggerRole', 'ApiRole'].map((role) => may(role, 'PutEvents', arnOf.bus))).toEqual([true, false]);
  expect(stacks.defaults.Api.Properties.Environment.Variables.UPDRAFT_TRIGGERS_QUEUE_ARN).toBe(arnOf.queue('triggers'));
});

it("the coordinator may delete the pulumi CLI's uploads and erase an import, and nothing else in the bucket", () => {
  const keys = ['journals/r/uploads/1', 'journals/r/snapshot-1', ...Object.values(FOLDERS).map((each) => `${each}s/1`)];
  const keysFor = (action: string) =>
    keys.filter((key) =>
      allows(statementsOf(stacks.defaults, 'CoordinatorRole'), { action, resource: arnOf.object(key) }),
    );
  expect(keysFor('s3:DeleteObject')).toEqual(['journals/r/uploads/1', 'imports/s/1']);
  expect(keysFor('s3:DeleteObjectVersion')).toEqual(['imports/s/1']);
});

it('a trusted function that reads objects may list the bucket, or a missing one would be 403', () => {
  for (const role of ['ApiRole', 'CoordinatorRole', 'TriggerRole']) {
    expect(allows(statementsOf(stacks.defaults, role), { action: 's3:ListBucket', resource: arnOf.bucket })).toBe(true);
  }
});
