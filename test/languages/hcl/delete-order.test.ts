import { expect, test } from 'vitest';
import { HclStack } from './stack.ts';

const block = (name: string, body = '') => `resource "terraform_data" "${name}" {\n${body}\n}\n`;
/** The built-in provider makes no calls to record, so the order is read from the run's events. */
const deletesOf = ({ events }) =>
  events.flatMap(({ type, operation, urn }) =>
    type === 'finished' && operation === 'delete' ? [urn.split('.').at(-1)] : [],
  );

const program = (user: string, used: string, more = '') =>
  `locals { via = terraform_data.${used}.id }\n${block(used, more)}${block(user, `depends_on = [local.via]\n${more}`)}`;

test.each([
  ['a', 'b', false],
  ['b', 'a', false],
  ['a', 'b', true],
  ['b', 'a', true],
])(
  'a dependency of %s on %s orders deletes before any state has it (recovering: %s)',
  async (user, used, recovering) => {
    for (const kind of ['destroy', 'up']) {
      const stack = new HclStack(recovering);
      await stack.up(block('a', 'triggers_replace = 1') + block('b', 'triggers_replace = 1'));
      const ran = await stack.up(program(user, used, 'triggers_replace = 2'), { work: { kind }, pick: () => 0 });
      expect(ran.errors).toEqual([]);
      expect(deletesOf(ran), kind).toEqual([user, used]);
    }
  },
);

test('the order of the state stands where the program has turned a dependency round', async () => {
  const stack = new HclStack();
  await stack.up(program('a', 'b'));
  expect(deletesOf(await stack.up(program('b', 'a'), { work: { kind: 'destroy' } }))).toEqual(['a', 'b']);
});
