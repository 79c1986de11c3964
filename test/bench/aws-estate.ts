// The resources of the AWS rows, written once for both engines, and the moto that they are made in.
import assert from 'node:assert/strict';
import { startMoto } from '../infra/moto.ts';

const policy = (statement: object) =>
  JSON.stringify({ Version: '2012-10-17', Statement: [{ Effect: 'Allow', ...statement }] });

/** One service's resources, by type. `ref` gives the text that refers to an attribute of another of them. */
const service = (name: string, ref: (type: string, attribute: string) => string) => ({
  aws_vpc: { cidr_block: '10.0.0.0/16', tags: { Name: name } },
  aws_subnet: { vpc_id: ref('aws_vpc', 'id'), cidr_block: '10.0.1.0/24', availability_zone: 'us-east-1a' },
  aws_internet_gateway: { vpc_id: ref('aws_vpc', 'id') },
  aws_route_table: { vpc_id: ref('aws_vpc', 'id'), tags: { Name: name } },
  aws_security_group: { name, vpc_id: ref('aws_vpc', 'id') },
  aws_vpc_security_group_ingress_rule: {
    security_group_id: ref('aws_security_group', 'id'),
    cidr_ipv4: '10.0.0.0/16',
    ip_protocol: 'tcp',
    from_port: 443,
    to_port: 443,
  },
  aws_s3_bucket: { bucket: name },
  aws_dynamodb_table: { name, billing_mode: 'PAY_PER_REQUEST', hash_key: 'id', attribute: [{ name: 'id', type: 'S' }] },
  aws_iam_role: {
    name,
    assume_role_policy: policy({ Action: 'sts:AssumeRole', Principal: { Service: 'lambda.amazonaws.com' } }),
  },
  aws_iam_policy: { name, policy: policy({ Action: 's3:ListBucket', Resource: ref('aws_s3_bucket', 'arn') }) },
  aws_iam_role_policy_attachment: { role: ref('aws_iam_role', 'name'), policy_arn: ref('aws_iam_policy', 'arn') },
  aws_sns_topic: { name },
  aws_ssm_parameter: { name: `/${name}/table`, type: 'String', value: ref('aws_dynamodb_table', 'name') },
  aws_cloudwatch_log_group: { name: `/${name}`, retention_in_days: 7 },
  aws_cloudwatch_event_rule: { name, schedule_expression: 'rate(1 hour)' },
  aws_ecr_repository: { name },
});

const AWS_TYPES = Object.keys(service('', () => '')).length;

/** Each refers only to those before it. `address` is how the program names a resource. */
export function awsResources(size: number, address: (type: string, name: string) => string) {
  return Array.from({ length: Math.ceil(size / AWS_TYPES) }, (_, index) => {
    const nameOf = (type: string) => `${type.slice('aws_'.length)}${index}`;
    const made = service(`service-${index}`, (type, attribute) => `\${${address(type, nameOf(type))}.${attribute}}`);
    return Object.entries(made).map(([type, properties]) => ({ type, name: nameOf(type), properties }));
  })
    .flat()
    .slice(0, size);
}

/** By the name that signs a request: a call that makes moto load that service, so that no timed command has to. */
const FIRST_CALLS = {
  ec2: 'Action=DescribeVpcs&Version=2016-11-15',
  iam: 'Action=ListRoles&Version=2010-05-08',
  sns: 'Action=ListTopics&Version=2010-03-31',
  s3: '',
  dynamodb: 'DynamoDB_20120810.ListTables',
  ssm: 'AmazonSSM.DescribeParameters',
  logs: 'Logs_20140328.DescribeLogGroups',
  events: 'AWSEvents.ListRules',
  ecr: 'AmazonEC2ContainerRegistry_V20150921.DescribeRepositories',
};

export type Cloud = Awaited<ReturnType<typeof startCloud>>;

export async function startCloud() {
  const moto = await startMoto({ MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' });
  const { endpoint, region } = moto.connection;
  async function ask(path: string, request: RequestInit) {
    const response = await fetch(endpoint + path, request);
    assert.ok(response.ok, `moto answered ${response.status}: ${await response.text()}`);
  }
  return {
    pid: moto.pid,
    stop: moto.stop,
    requests: () => moto.log().split(' HTTP/1.1').length - 1,
    /** With moto for a proxy, a call to any other host ends on loopback too. */
    variables: { ...moto.variables, HTTP_PROXY: endpoint, HTTPS_PROXY: endpoint, NO_PROXY: '127.0.0.1' },
    settings: {
      region,
      s3_use_path_style: true,
      skip_requesting_account_id: true,
      skip_credentials_validation: true,
      skip_metadata_api_check: 'true',
      endpoints: [
        Object.fromEntries([...Object.keys(FIRST_CALLS), 's3control', 'sts'].map((name) => [name, endpoint])),
      ],
    },
    async empty() {
      await ask('/moto-api/reset', { method: 'POST' });
      for (const [name, call] of Object.entries(FIRST_CALLS)) {
        const authorization = `AWS4-HMAC-SHA256 Credential=dummy/20260101/${region}/${name}/aws4_request`;
        const headers = { authorization, 'x-amz-target': call, 'content-type': 'application/x-amz-json-1.1' };
        if (call.includes('.')) await ask('/', { method: 'POST', headers, body: '{}' });
        else await ask(`/?${call}`, { headers: { authorization } });
      }
    },
  };
}
