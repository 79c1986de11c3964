// How EventBridge reaches the triggers queue. The API makes a rule for each event trigger, so the template has none.
import { Aws } from 'aws-cdk-lib';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { TRIGGERS_QUEUE } from '../lib/model/topology.ts';
import type { Queues } from './queues.ts';

const arnOf = (resource: string): string => `arn:${Aws.PARTITION}:events:${Aws.REGION}:${Aws.ACCOUNT_ID}:${resource}`;

/**
 * The name of a trigger's rule starts with the queue's name. On any bus but the default one, the rule's ARN has the
 * bus's name before the rule's.
 */
const ruleArns = (installation: string): string[] =>
  ['', '*/'].map((bus) => arnOf(`rule/${bus}${installation}-${TRIGGERS_QUEUE}-*`));

export function admitRules(queues: Queues, installation: string): void {
  const queue = queues.named(TRIGGERS_QUEUE);
  queue.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal('events.amazonaws.com')],
      actions: ['sqs:SendMessage'],
      resources: [queue.queueArn],
      conditions: { ArnLike: { 'aws:SourceArn': ruleArns(installation) } },
    }),
  );
}

export function onRules(installation: string, actions: string[]): PolicyStatement {
  return new PolicyStatement({
    actions: actions.map((action) => `events:${action}`),
    resources: ruleArns(installation),
  });
}

export const publishNotices = (): PolicyStatement =>
  new PolicyStatement({ actions: ['events:PutEvents'], resources: [arnOf('event-bus/default')] });
