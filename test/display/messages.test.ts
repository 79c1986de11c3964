import fc from 'fast-check';
import { expect, it } from 'vitest';
import { JsonView } from '../../lib/cli/run/json-view.ts';
import { invalidMessages } from './message-schema.ts';

const urn = (name) => `urn:pulumi:dev::shop::tf-local:index:local_file::${name}`;
const size = (relevant) => ({ path: ['size'], before: 1, after: 2, relevant });

function shown(events) {
  const lines = [];
  const view = new JsonView({ printRendered: (more) => lines.push(...more) });
  view.begin({ id: 'run-0001', kind: 'up', stack: { org: 'a', project: 'b', stack: 'c' } });
  view.show(
    events.map((event) => ({ atMs: 0, ...event })),
    [],
  );
  return lines.map((line) => JSON.parse(line));
}

it('says the same of a plan in whatever order workers finished, and counts the drift that it does not show', () => {
  const plugins = ['tf-a', 'tf-b'].map((name) => ({ type: 'plugin', package: name, version: '1', origin: 'store' }));
  const steps = ['a', 'b'].flatMap((name) => [
    { type: 'planned', urn: urn(name), action: 'update', changes: [size()] },
    { type: 'planned', urn: urn(name), action: 'delete', changes: [], deposed: true },
    { type: 'diagnostic', diagnostic: { severity: 'warning', summary: 'old', urn: urn(name) } },
  ]);
  const drift = [
    { urn: urn('b'), action: 'update', changes: [size(true), { ...size(), path: ['age'] }], relevant: true },
    { urn: urn('a'), action: 'update', changes: [size(true)], relevant: true, previousUrn: urn('z') },
    { urn: urn('c'), action: 'delete', changes: [] },
  ];
  const play = ([first, second, found]) => {
    const summary = { type: 'summary', pass: 'plan', succeeded: true, counts: {}, outputs: {}, drift: found };
    return shown([{ type: 'pass', pass: 'plan' }, ...first, ...second, summary]);
  };
  const messages = play([plugins, steps, drift]);
  expect(invalidMessages(messages)).toEqual([]);
  expect(messages.filter(({ type }) => type.includes('drift'))).toMatchObject([
    { change: { resource: { addr: urn('a') }, previous_resource: { addr: urn('z') } } },
    { change: { resource: { addr: urn('b') }, properties: [{ path: 'size' }] } },
    { not_shown: { attributes: 1, deleted: 1 } },
  ]);
  const timeless = (all) => all.map((message) => ({ ...message, '@timestamp': '' }));
  const shuffled = fc.tuple(
    ...[plugins, steps, drift].map((all) => fc.shuffledSubarray(all, { minLength: all.length })),
  );
  fc.assert(
    fc.property(shuffled, (order) => void expect(timeless(play(order))).toEqual(timeless(messages))),
    { seed: 1, numRuns: 30 },
  );
});

it('shows a create in doubt as that, in a message that the schema tells from a malformed one', () => {
  const message = shown([{ type: 'errored', urn: urn('a'), operation: 'create', elapsedMs: 0, inDoubt: true }]).at(-1);
  expect(message['@message']).toMatch(/::a: in doubt: cut off while creating/);
  const malformed = { ...message, hook: { ...message.hook, action: 'read' } };
  expect(invalidMessages([message, malformed, { ...malformed, type: 'of_a_later_release' }])).toEqual([malformed]);
});
