// The AWS account and region that the installer acts on, found as the AWS CLI would find them.
import { CloudFormationClient } from '@aws-sdk/client-cloudformation';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { messageOf, UserError } from '../../lib/model/diagnostics.ts';
import type { ServiceEnvironment } from '../../lib/model/topology.ts';
import { connectAws } from '../../lib/store/aws/connect.ts';
import type { Aws } from '../../lib/store/ports.ts';
import { findInstallation, type Installation } from '../installation.ts';
import { requestHandler } from '../proxy-handler.ts';

export interface Account {
  id: string;
  region: string;
  description: string;
  findInstallation(name: string): Promise<Installation | undefined>;
  callerArn: string;
  connect(environment: ServiceEnvironment): Aws;
}

const REGION = /^[a-z]+(-[a-z]+)+-\d+$/;

async function chooseRegion(flag: string | undefined): Promise<string> {
  const region = flag ?? (await new STSClient().config.region().catch(() => undefined));
  if (region === undefined) throw new UserError('No AWS region is chosen', 'Pass --region, or set AWS_REGION.');
  if (REGION.test(region)) return region;
  throw new UserError(`${JSON.stringify(region)} is not an AWS region`, 'Write it like eu-west-1.');
}

export async function openAccount(regionFlag: string | undefined): Promise<Account> {
  const region = await chooseRegion(regionFlag);
  const settings = { region, requestHandler };
  const { Account: id = '', Arn = '' } = await new STSClient(settings)
    .send(new GetCallerIdentityCommand())
    .catch((error) => {
      throw new UserError(
        `Cannot sign in to AWS: ${messageOf(error.cause ?? error)}`,
        'updraft finds credentials as the AWS CLI does. Set AWS_PROFILE to a profile with administrator rights.',
      );
    });
  const cloudFormation = new CloudFormationClient(settings);
  return {
    id,
    region,
    description: `account ${id}, ${region}`,
    findInstallation: (name) => findInstallation(cloudFormation, name),
    callerArn: Arn,
    connect: (environment) => connectAws(environment, settings),
  };
}
