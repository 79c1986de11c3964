// Writes of every kind to a data folder, each announced as it begins and ends. As a program it runs under strace:
// `writer FOLDER`, or `writer FOLDER CALL PERIOD ROUNDS` to have each CALL fail in its turn, in FOLDER/1, FOLDER/2...
import { fsync, fsyncSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { dynamoDbService } from '../../lib/local/aws/dynamodb.ts';
import { eventBridgeService } from '../../lib/local/aws/eventbridge.ts';
import { Objects } from '../../lib/local/aws/objects.ts';
import { Queue } from '../../lib/local/aws/queue.ts';
import { DataFolder } from '../../lib/local/data-folder.ts';

export const ABSENT = 'absent';

/** Each kind of thing holds one word, or is absent. */
export async function thingsIn({ records, path, installation }: DataFolder) {
  const table = (operation: string, input: object): Promise<{ Item?: { word: { S: string } } }> =>
    dynamoDbService(records, ['things'])(operation, { TableName: 'things', ...input }, undefined);
  const objects = Objects.open(records, join(path, 'objects'));
  const queue = await Queue.open(records, { name: 'things', visibilityMs: 0 });
  const bus = eventBridgeService(records, new Map());
  const Key = { pk: { S: 'a' }, sk: { S: 'b' } };
  const rule = () => records.get('rule/thing') as { pattern: string } | undefined;
  const message = () => records.list('message/things/')[0] as [string, { body: string }] | undefined;
  return {
    secret: { read: async () => installation.secret.slice(0, 8), write: async () => {} },
    item: {
      read: async () => (await table('GetItem', { Key })).Item?.word.S,
      write: (word) =>
        word === ABSENT ? table('DeleteItem', { Key }) : table('PutItem', { Item: { ...Key, word: { S: word } } }),
    },
    object: {
      async read() {
        const found = await objects.read('things', 'a');
        return found?.content.readFile('utf8').finally(() => found.content.close());
      },
      async write(word) {
        if (word === ABSENT) return objects.delete('things', 'a');
        await objects.createBucket('things');
        const body = Readable.from([Buffer.from(word)]);
        await objects.put('things', 'a', { body, headers: {}, public: false, check() {} });
      },
    },
    message: {
      read: async () => message()?.[1].body,
      write: (word) => (word === ABSENT ? queue.delete(message()?.[0] ?? '') : queue.send(word, 0)),
    },
    rule: {
      read: async () => rule() && JSON.parse(rule().pattern).source[0],
      write: (word) => bus('PutRule', { Name: 'thing', EventPattern: JSON.stringify({ source: [word] }) }, undefined),
    },
  };
}

/** The writes of one row go together. */
const WRITES = [
  { item: 'one', message: 'one', rule: 'one' },
  { object: 'one' },
  { item: 'two', object: 'two' },
  { item: ABSENT, message: ABSENT, object: ABSENT, rule: 'two' },
];

async function write(path: string, say: (line: string) => void, isReadOnly: boolean): Promise<void> {
  const folder = await DataFolder.open(path);
  try {
    const things = await thingsIn(folder);
    say(`kept secret ${await things.secret.read()}`);
    for (const row of isReadOnly ? [] : WRITES) {
      const writes = Object.entries(row).map(async ([kind, word]) => {
        say(`began ${kind} ${word}`);
        const written = things[kind].write(word).then(
          () => say(`kept ${kind} ${word}`),
          (error) => say(`refused ${kind} ${error.message}`),
        );
        await new Promise(setImmediate);
        // What a reader has seen is promised too.
        if ((await things[kind].read()) === word) say(`kept ${kind} ${word}`);
        await written;
      });
      await Promise.all(writes);
      if (!folder.records.outage) continue;
      await folder.records.put('late', {}).then(() => say('acknowledged in an outage'), String);
      folder.records.recover();
      say(folder.records.outage ? 'stuck' : 'recovered');
    }
  } finally {
    await folder.close();
  }
}

async function main([path, call, period, rounds]: string[]): Promise<void> {
  const isReadOnly = process.env.WRITER_ONLY_OPENS === 'true';
  if (!call) return write(path, (line) => writeSync(1, `${line}\n`), isReadOnly);
  // strace fails every PERIOD-th call of a thread. Idle calls move that failure to where it is wanted.
  const idle = openSync(`${path}.idle`, 'w');
  const calls = {
    pwrite64: async () => writeSync(idle, 'x', 0),
    fsync: async () => fsyncSync(idle),
    'background-fsync': () => promisify(fsync)(idle),
  };
  const fails = () => calls[call]().then(() => false, Boolean);
  for (let round = 1; round <= Number(rounds); round++) {
    while (!(await fails()));
    for (let left = Number(period) - round; left > 0; left--) await calls[call]();
    const say = (line: string) => writeSync(1, `${round} ${line}\n`);
    await write(join(path, String(round)), say, isReadOnly).catch((error) => say(`refused start ${error.message}`));
  }
}

if (process.argv[1].endsWith('program.mjs')) await main(process.argv.slice(2));
