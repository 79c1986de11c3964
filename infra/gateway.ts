// The HTTP API in front of the api function, and its custom domain.
import { Validations } from 'aws-cdk-lib';
import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import { DomainName, HttpApi, HttpStage, LogGroupLogDestination } from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { Certificate, CertificateValidation } from 'aws-cdk-lib/aws-certificatemanager';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { CfnRecordSet, HostedZone } from 'aws-cdk-lib/aws-route53';
import type { Construct } from 'constructs';
import { addLogGroup } from './log-groups.ts';
import type { Options } from './options.ts';

export interface Gateway {
  api: HttpApi;
  url: string;
  /** What the custom domain's DNS record has to point at, when the stack does not make that record. */
  dnsTarget?: string;
}

// The log has no headers and no query string, since either may hold a secret.
const ACCESS_LOG = JSON.stringify({
  requestId: '$context.requestId',
  time: '$context.requestTime',
  ip: '$context.identity.sourceIp',
  method: '$context.httpMethod',
  path: '$context.path',
  status: '$context.status',
  latencyMs: '$context.responseLatency',
  error: '$context.integrationErrorMessage',
});

export function addGateway(scope: Construct, handler: IFunction, options: Options): Gateway {
  const api = new HttpApi(scope, 'HttpApi', {
    apiName: options.name,
    defaultIntegration: new HttpLambdaIntegration('Api', handler),
    createDefaultStage: false,
  });
  Validations.of(api).acknowledge({
    id: 'AwsSolutions-APIG4',
    reason:
      'The api function checks a token, or a proof such as a signature, on every route but the page of the console.',
  });
  const domain = options.domain === undefined ? undefined : addDomain(scope, options.domain, options);
  const stage = new HttpStage(scope, 'Stage', {
    httpApi: api,
    autoDeploy: true,
    domainMapping: domain && { domainName: domain },
    accessLogSettings: {
      destination: new LogGroupLogDestination(addLogGroup(scope, 'AccessLogs')),
      format: AccessLogFormat.custom(ACCESS_LOG),
    },
  });
  if (!domain) return { api, url: stage.url.replace(/\/$/, '') };
  return {
    api,
    url: `https://${options.domain}`,
    dnsTarget: options.hostedZone ? undefined : domain.regionalDomainName,
  };
}

function addDomain(scope: Construct, domainName: string, { certificate, hostedZone }: Options): DomainName {
  const zone = hostedZone === undefined ? undefined : HostedZone.fromHostedZoneId(scope, 'Zone', hostedZone);
  const domain = new DomainName(scope, 'Domain', {
    domainName,
    certificate: certificate
      ? Certificate.fromCertificateArn(scope, 'Certificate', certificate)
      : new Certificate(scope, 'Certificate', { domainName, validation: CertificateValidation.fromDns(zone) }),
  });
  if (zone) {
    new CfnRecordSet(scope, 'DomainRecord', {
      hostedZoneId: zone.hostedZoneId,
      name: domainName,
      type: 'A',
      aliasTarget: { dnsName: domain.regionalDomainName, hostedZoneId: domain.regionalHostedZoneId },
    });
  }
  return domain;
}
