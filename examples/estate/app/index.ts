import { parameterName } from '@estate/names';
import * as pulumi from '@pulumi/pulumi';
import * as aws from './sdks/aws';

const stack = pulumi.getStack();
const data = new pulumi.StackReference(`${pulumi.getOrganization()}/estate-data/${stack}`);

function parameter(name: string, type: string, value: pulumi.Input<string>): aws.SsmParameter {
  return new aws.SsmParameter(name, { name: parameterName(stack, name), type, value });
}

export const parameters = [
  parameter('table', 'String', data.requireOutput('table')),
  parameter('group', 'String', data.requireOutput('client_group')),
  parameter('api-key', 'SecureString', new pulumi.Config().requireSecret('apiKey')),
].map(({ name }) => name);
