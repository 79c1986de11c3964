// The Bus port on EventBridge.
import {
  DeleteRuleCommand,
  type EventBridgeClient,
  EventBridgeServiceException,
  PutEventsCommand,
  PutRuleCommand,
  PutTargetsCommand,
  RemoveTargetsCommand,
} from '@aws-sdk/client-eventbridge';
import { UserError } from '../../model/diagnostics.ts';
import type { Bus, Subscription } from '../ports.ts';
import { isNamed } from './clients.ts';

const TARGET_ID = 'updraft';
/** These are the user's to mend: an invalid pattern, a bus that does not exist, and too many rules. */
const REFUSALS = ['InvalidEventPatternException', 'ResourceNotFoundException', 'LimitExceededException'];

export class EventBridgeBus implements Bus {
  readonly #client: EventBridgeClient;
  readonly #queueArn: string;

  constructor(client: EventBridgeClient, queueArn: string) {
    this.#client = client;
    this.#queueArn = queueArn;
  }

  async publish(source: string, detailType: string, detail: object): Promise<void> {
    const entry = { Source: source, DetailType: detailType, Detail: JSON.stringify(detail) };
    const { FailedEntryCount, Entries } = await this.#client.send(new PutEventsCommand({ Entries: [entry] }));
    if (FailedEntryCount) throw new Error(`EventBridge refused an event: ${Entries?.[0]?.ErrorCode}`);
  }

  async subscribe({ id, bus, pattern, description, envelope }: Subscription): Promise<void> {
    const [Rule, EventBusName] = [this.#ruleName(id), bus];
    const InputTemplate = `${JSON.stringify(envelope).slice(0, -1)},"event":<aws.events.event.json>}`;
    const target = { Id: TARGET_ID, Arn: this.#queueArn, InputTransformer: { InputTemplate } };
    try {
      const rule = { Name: Rule, EventBusName, EventPattern: JSON.stringify(pattern), Description: description };
      await this.#client.send(new PutRuleCommand(rule));
      const answer = await this.#client.send(new PutTargetsCommand({ Rule, EventBusName, Targets: [target] }));
      if (answer.FailedEntryCount)
        throw new Error(`EventBridge refused a target: ${answer.FailedEntries?.[0]?.ErrorCode}`);
    } catch (error) {
      if (!(error instanceof EventBridgeServiceException && REFUSALS.includes(error.name))) throw error;
      throw new UserError("EventBridge refused the trigger's rule", error.message);
    }
  }

  async unsubscribe({ id, bus }: Pick<Subscription, 'id' | 'bus'>): Promise<void> {
    const [Rule, EventBusName] = [this.#ruleName(id), bus];
    try {
      const answer = await this.#client.send(new RemoveTargetsCommand({ Rule, EventBusName, Ids: [TARGET_ID] }));
      if (answer.FailedEntryCount)
        throw new Error(`EventBridge kept a target: ${answer.FailedEntries?.[0]?.ErrorCode}`);
      await this.#client.send(new DeleteRuleCommand({ Name: Rule, EventBusName }));
    } catch (error) {
      if (!isNamed(error, 'ResourceNotFoundException')) throw error;
    }
  }

  /** The queue's policy accepts events only from rules whose names begin with the queue's own name. */
  #ruleName(id: string): string {
    return `${this.#queueArn.split(':').at(-1)}-${id}`;
  }
}
