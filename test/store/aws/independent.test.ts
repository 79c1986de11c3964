// The contract again, on servers that we did not write: it holds our clients and our stand-ins to theirs.
// moto's DynamoDB is not atomic, so the contract has no races. Those are in test/local/stand-ins.test.ts.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CreateKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import { CreateBucketCommand, PutBucketVersioningCommand, S3Client } from '@aws-sdk/client-s3';
import { CreateQueueCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, describe, vi } from 'vitest';
import { connectAws } from '../../../lib/store/aws/connect.ts';
import type { Aws } from '../../../lib/store/ports.ts';
import { temporaryFolder } from '../../support/service.ts';
import { describeWith, toolPath } from '../../support/tools.ts';
import { blobsContract, busContract, keysContract, queuesContract, rolesContract, tableContract } from './contract.ts';
import { credentials, environment } from './settings.ts';

/** Runs a server for the enclosing suite. `connection` is filled in once it answers. */
function useServer(tool: string, args: (port: number) => string[], env = {}) {
  const connection = { endpoint: '', region: 'us-east-1', credentials };
  let child: ReturnType<typeof spawn>;
  beforeAll(async () => {
    const probe = createServer().listen(0, '127.0.0.1');
    await once(probe, 'listening');
    const { port } = probe.address();
    await once(probe.close(), 'close');
    connection.endpoint = `http://127.0.0.1:${port}`;
    child = spawn(toolPath(tool), args(port), {
      env: { PATH: process.env.PATH, HOME: temporaryFolder(), AWS_EC2_METADATA_DISABLED: 'true', ...env },
      stdio: 'ignore',
    });
    await vi.waitFor(() => fetch(connection.endpoint), { timeout: 90_000, interval: 100 });
  });
  afterAll(() => void child.kill('SIGKILL'));
  return connection;
}

describeWith(['minio'], 'MinIO', () => {
  const connection = useServer('minio', (port) => ['server', '--address', `127.0.0.1:${port}`, temporaryFolder()], {
    MINIO_ROOT_USER: credentials.accessKeyId,
    MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
    MINIO_BROWSER: 'off',
    MINIO_UPDATE: 'off',
  });
  let aws: Aws;
  beforeAll(async () => {
    const create = () => new S3Client(connection).send(new CreateBucketCommand({ Bucket: environment.UPDRAFT_BUCKET }));
    await vi.waitFor(create, { timeout: 60_000, interval: 100 });
    await new S3Client(connection).send(
      new PutBucketVersioningCommand({
        Bucket: environment.UPDRAFT_BUCKET,
        VersioningConfiguration: { Status: 'Enabled' },
      }),
    );
    aws = connectAws(environment, connection);
  });
  describe('S3', () => blobsContract(() => aws.blobs));
});

describeWith(['moto_server'], 'moto', () => {
  const connection = useServer('moto_server', (port) => ['-H', '127.0.0.1', '-p', String(port)]);
  let aws: Aws;
  beforeAll(async () => {
    await new DynamoDBClient(connection).send(
      new CreateTableCommand({
        TableName: environment.UPDRAFT_TABLE,
        BillingMode: 'PAY_PER_REQUEST',
        AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
        KeySchema: [
          { AttributeName: 'pk', KeyType: 'HASH' },
          { AttributeName: 'sk', KeyType: 'RANGE' },
        ],
      }),
    );
    const { QueueUrl } = await new SQSClient(connection).send(new CreateQueueCommand({ QueueName: 'runs' }));
    const { KeyMetadata } = await new KMSClient(connection).send(new CreateKeyCommand({}));
    const made = { UPDRAFT_QUEUE_URL_PREFIX: QueueUrl.replace(/runs$/, ''), UPDRAFT_KEY_ID: KeyMetadata.Arn };
    await new SQSClient(connection).send(new CreateQueueCommand({ QueueName: 'triggers' }));
    const UPDRAFT_TRIGGERS_QUEUE_ARN = 'arn:aws:sqs:us-east-1:123456789012:triggers';
    aws = connectAws({ ...environment, ...made, UPDRAFT_TRIGGERS_QUEUE_ARN }, connection);
  });
  describe('DynamoDB', () => tableContract(() => aws.table));
  describe('SQS', () => queuesContract(() => aws.queues));
  describe('EventBridge', () => busContract(() => aws.bus));
  describe('KMS', () => keysContract(() => aws.keys));
  describe('STS', () => rolesContract(() => connection));
});
