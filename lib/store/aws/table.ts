// The Table port on DynamoDB.
import {
  BatchGetItemCommand,
  BatchWriteItemCommand,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  UpdateItemCommand,
  type WriteRequest,
} from '@aws-sdk/client-dynamodb';
import pLimit from 'p-limit';
import { DYNAMODB_ITEM_BYTES } from '../../model/limits.ts';
import type { Condition, Item, Key, Query, Table, Update } from '../ports.ts';
import { chunks, finishBatch, isNamed } from './clients.ts';
import { Expressions, fromWire, itemBytes, toWire, type WireItem } from './expressions.ts';

const BATCH_GET_KEYS = 100;
const BATCH_WRITE_KEYS = 25;
const BATCHES_AT_ONCE = 8;

const wireKey = ({ pk, sk }: Key): WireItem => ({ pk: { S: pk }, sk: { S: sk } });
const keyText = ({ pk, sk }: Key): string => `${pk.length}:${pk}${sk}`;
/** DynamoDB refuses a whole batch if it names a key twice. */
const distinct = (keys: Key[]): Key[] => [...new Map(keys.map((key) => [keyText(key), key])).values()];

function checkSize(item: Item): void {
  const bytes = itemBytes(item);
  if (bytes > DYNAMODB_ITEM_BYTES) {
    throw new Error(`The item ${item.pk} ${item.sk} has ${bytes} bytes, and DynamoDB takes ${DYNAMODB_ITEM_BYTES}`);
  }
}

async function unlessConditionFails<T>(write: Promise<T>): Promise<T | undefined> {
  try {
    return await write;
  } catch (error) {
    if (isNamed(error, 'ConditionalCheckFailedException')) return undefined;
    throw error;
  }
}

export class DynamoTable implements Table {
  readonly #client: DynamoDBClient;
  readonly #name: string;

  constructor(client: DynamoDBClient, name: string) {
    this.#client = client;
    this.#name = name;
  }

  async get(key: Key): Promise<Item | undefined> {
    const answer = await this.#client.send(
      new GetItemCommand({ TableName: this.#name, Key: wireKey(key), ConsistentRead: true }),
    );
    return answer.Item && fromWire(answer.Item);
  }

  async getMany(keys: Key[]): Promise<(Item | undefined)[]> {
    const found = new Map<string, Item>();
    const read = async (left: WireItem[]): Promise<WireItem[]> => {
      const answer = await this.#client.send(
        new BatchGetItemCommand({ RequestItems: { [this.#name]: { Keys: left, ConsistentRead: true } } }),
      );
      for (const item of (answer.Responses?.[this.#name] ?? []).map(fromWire)) found.set(keyText(item), item);
      return answer.UnprocessedKeys?.[this.#name]?.Keys ?? [];
    };
    await pLimit(BATCHES_AT_ONCE).map(chunks(distinct(keys).map(wireKey), BATCH_GET_KEYS), (batch) =>
      finishBatch(`Reading ${this.#name}`, batch, read),
    );
    return keys.map((key) => found.get(keyText(key)));
  }

  async put(item: Item, condition?: Condition): Promise<boolean> {
    checkSize(item);
    const expressions = new Expressions();
    const command = new PutItemCommand({
      TableName: this.#name,
      Item: toWire(item),
      ConditionExpression: condition && expressions.condition(condition),
      ...expressions.placeholders(),
    });
    return (await unlessConditionFails(this.#client.send(command))) !== undefined;
  }

  async update(key: Key, update: Update, condition?: Condition): Promise<Item | undefined> {
    checkSize({ ...update.set, pk: key.pk, sk: key.sk });
    const expressions = new Expressions();
    const command = new UpdateItemCommand({
      TableName: this.#name,
      Key: wireKey(key),
      UpdateExpression: expressions.update(update),
      ConditionExpression: condition && expressions.condition(condition),
      ReturnValues: 'ALL_NEW',
      ...expressions.placeholders(),
    });
    const answer = await unlessConditionFails(this.#client.send(command));
    return answer && fromWire(answer.Attributes ?? wireKey(key));
  }

  async deleteIf(key: Key, condition: Condition): Promise<void> {
    const expressions = new Expressions();
    const command = new DeleteItemCommand({
      TableName: this.#name,
      Key: wireKey(key),
      ConditionExpression: expressions.condition(condition),
      ...expressions.placeholders(),
    });
    await unlessConditionFails(this.#client.send(command));
  }

  async deleteMany(keys: Key[]): Promise<void> {
    const requests = distinct(keys).map((key): WriteRequest => ({ DeleteRequest: { Key: wireKey(key) } }));
    const write = async (left: WriteRequest[]): Promise<WriteRequest[]> => {
      const answer = await this.#client.send(new BatchWriteItemCommand({ RequestItems: { [this.#name]: left } }));
      return answer.UnprocessedItems?.[this.#name] ?? [];
    };
    await pLimit(BATCHES_AT_ONCE).map(chunks(requests, BATCH_WRITE_KEYS), (batch) =>
      finishBatch(`Deleting from ${this.#name}`, batch, write),
    );
  }

  async *query({ pk, from, reverse = false, limit }: Query): AsyncIterable<Item> {
    // DynamoDB refuses to compare with an empty sort key. No key is empty, so nothing can come before that one.
    if (from === '' && reverse) return;
    let wanted = limit ?? Number.POSITIVE_INFINITY;
    let after: WireItem | undefined;
    while (wanted > 0) {
      const page = await this.#client.send(
        new QueryCommand({
          TableName: this.#name,
          KeyConditionExpression: from ? `pk = :pk AND sk ${reverse ? '<=' : '>='} :from` : 'pk = :pk',
          ExpressionAttributeValues: toWire(from ? { ':pk': pk, ':from': from } : { ':pk': pk }),
          ScanIndexForward: !reverse,
          ConsistentRead: true,
          Limit: Number.isFinite(wanted) ? wanted : undefined,
          ExclusiveStartKey: after,
        }),
      );
      for (const item of page.Items ?? []) yield fromWire(item);
      wanted -= page.Items?.length ?? 0;
      // Only a missing LastEvaluatedKey marks the end. An empty page may have more pages after it.
      after = page.LastEvaluatedKey;
      if (!after) return;
    }
  }
}
