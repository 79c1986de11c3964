// The EventBridge calls that updraft makes, for the default bus, with queues as the only targets.
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { z } from 'zod';
import { messageOf } from '../../model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../../model/formats.ts';
import { compilePattern, type Matcher } from '../../triggers/sources/patterns.ts';
import type { Records } from '../storage/records.ts';
import type { Queue } from './queue.ts';
import { ACCOUNT, AwsError, type JsonService, parseInput, REGION, unsupported } from './wire.ts';

const RULES = 'rule/';

const NameSchema = z.string().regex(/^[\w.-]{1,64}$/);
const TargetSchema = z.object({
  Id: NameSchema,
  Arn: z.string(),
  InputTransformer: z.object({ InputTemplate: z.string().max(8192) }).optional(),
});
const RuleSchema = z.object({ v: FormatVersion, pattern: z.string(), targets: z.array(TargetSchema) });
type Rule = z.infer<typeof RuleSchema>;

const BusSchema = z.object({ EventBusName: z.string().default('default') });
const PutRuleSchema = z.object({ Name: NameSchema, EventPattern: z.string() });
const EntrySchema = z.object({
  Source: z.string().min(1),
  DetailType: z.string().max(128),
  Detail: z.string(),
  Resources: z.array(z.string()).default([]),
  /** In seconds. */
  Time: z.number().optional(),
});
const EntriesSchema = z.object({ Entries: z.array(EntrySchema).min(1).max(10) });

function busEvent({ Source, DetailType, Detail, Resources, Time }: z.infer<typeof EntrySchema>): { id: string } {
  const time = new Date(Time === undefined ? Date.now() : Time * 1000).toISOString().replace(/\.\d+Z$/, 'Z');
  const envelope = { version: '0', id: randomUUID(), 'detail-type': DetailType, source: Source, account: ACCOUNT };
  const event = { ...envelope, time, region: REGION, resources: Resources, detail: JSON.parse(Detail) };
  return event;
}

function matcherOf(pattern: string): Matcher {
  try {
    return compilePattern(JSON.parse(pattern));
  } catch (error) {
    throw new AwsError('InvalidEventPatternException', messageOf(error));
  }
}

export function eventBridgeService(records: Records, queues: Map<string, Queue>): JsonService {
  const rules = new Map<string, { rule: Rule; matches: Matcher }>();
  for (const [name, stored] of records.list(RULES)) {
    const rule = parseVersioned(RuleSchema, 'EventBridge rule', stored);
    rules.set(name, { rule, matches: matcherOf(rule.pattern) });
  }

  async function keep(name: string, rule: Rule): Promise<void> {
    const matches = matcherOf(rule.pattern);
    await records.put(RULES + name, rule);
    rules.set(name, { rule, matches });
  }

  async function retarget(input: unknown, dropped: string[], added: Rule['targets']): Promise<object> {
    const name = parseInput(z.object({ Rule: NameSchema }), input).Rule;
    const rule = rules.get(name)?.rule;
    if (!rule) throw new AwsError('ResourceNotFoundException', `Rule ${name} does not exist`);
    await keep(name, { ...rule, targets: [...rule.targets.filter(({ Id }) => !dropped.includes(Id)), ...added] });
    return { FailedEntryCount: 0, FailedEntries: [] };
  }

  async function putEvent(entry: z.infer<typeof EntrySchema>): Promise<object> {
    const event = busEvent(entry);
    const text = JSON.stringify(event);
    const targets = [...rules.values()].flatMap(({ rule, matches }) => (matches(event) ? rule.targets : []));
    for (const { Arn, InputTransformer } of targets) {
      const body = InputTransformer?.InputTemplate.replace('<aws.events.event.json>', () => text) ?? text;
      await queues.get(Arn.split(':').at(-1) ?? '')?.send(body, 0);
    }
    return { EventId: event.id };
  }

  async function answer(operation: string, input: unknown): Promise<object> {
    const bus = parseInput(BusSchema, input).EventBusName;
    if (bus !== 'default') throw new AwsError('ResourceNotFoundException', `Local mode has no event bus ${bus}`);
    switch (operation) {
      case 'PutEvents': {
        const Entries = [];
        for (const entry of parseInput(EntriesSchema, input).Entries) Entries.push(await putEvent(entry));
        return { FailedEntryCount: 0, Entries };
      }
      case 'PutRule': {
        const { Name, EventPattern: pattern } = parseInput(PutRuleSchema, input);
        await keep(Name, { v: FORMAT_VERSION, pattern, targets: rules.get(Name)?.rule.targets ?? [] });
        return { RuleArn: `arn:aws:events:${REGION}:${ACCOUNT}:rule/${Name}` };
      }
      case 'PutTargets': {
        const { Targets } = parseInput(z.object({ Targets: z.array(TargetSchema).min(1).max(5) }), input);
        return retarget(
          input,
          Targets.map(({ Id }) => Id),
          Targets,
        );
      }
      case 'RemoveTargets':
        return retarget(input, parseInput(z.object({ Ids: z.array(NameSchema).min(1) }), input).Ids, []);
      case 'DeleteRule': {
        const { Name } = parseInput(z.object({ Name: NameSchema }), input);
        if (rules.get(Name)?.rule.targets.length)
          throw new AwsError('ValidationException', 'The rule still has targets');
        await records.delete(RULES + Name);
        rules.delete(Name);
        return {};
      }
      default:
        throw unsupported(`EventBridge's ${operation}`);
    }
  }

  // Calls take turns, because a change to a rule shows only once it is on the disk and the next call must see it.
  const inTurn = pLimit(1);
  return (operation, input) => inTurn(answer, operation, input);
}
