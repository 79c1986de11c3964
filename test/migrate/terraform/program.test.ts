import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Expressions } from '../../../lib/migrate/terraform/expressions.ts';
import { Names } from '../../../lib/migrate/terraform/layout.ts';
import { dropOverlaps } from '../../../lib/migrate/terraform/overlaps.ts';
import { programTexts } from '../../../lib/migrate/terraform/program-text.ts';
import { Origins } from '../../../lib/migrate/terraform/references.ts';
import { MAX_DOCUMENT_BYTES } from '../../../lib/model/limits.ts';
import { bigNumber, secret } from '../../../lib/model/values.ts';
import { hidden, succeed } from '../../languages/driver.ts';

const PIECES = [
  ...'${}\n\r\t #:-"\'\\a0.\u0085\u2028\ufeff\u007f\u00a0é😀',
  'fn::join',
  '<<',
  'no',
  '__proto__',
  '1e3',
  '---',
];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 6 }).map((pieces) => pieces.join(''));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    text,
    fc.constantFrom(true, 0, -1.5, 1e-9, bigNumber('9007199254740993')),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.array(fc.tuple(text, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));

it('writes any value, secret or not, so that the program gives it back', () => {
  const property = fc.property(value, (given) => {
    const expressions = new Expressions(new Origins(), new Names(), new Set());
    const wanted = { open: given, closed: secret(given) };
    const outputs = new Map(
      Object.entries(wanted).map(([label, each]) => [label, expressions.write(each, { label, sources: new Set() })]),
    );
    const { secrets, variables } = expressions;
    const config = new Map(secrets.map(({ key, type }) => [key, { type, secret: true }]));
    const [program] = programTexts({ config, variables, outputs });
    const values = Object.fromEntries(secrets.map(({ key, text }) => [key, hidden(text)]));
    expect(succeed('', { files: { 'Main.yaml': program }, config: values }).outputs).toEqual(wanted);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

it('splits a program that one file could not hold', () => {
  const resources = new Map(['a', 'b', 'c'].map((key) => [key, 'x'.repeat(MAX_DOCUMENT_BYTES / 5)]));
  const texts = programTexts({ resources, outputs: new Map([['d', 1]]) });
  expect(texts.map((each) => each.replace(/x+/g, 'x'))).toEqual([
    '\nresources:\n  a: x\n  b: x\n',
    '\nresources:\n  c: x\n\noutputs:\n  d: 1\n',
  ]);
});

it('leaves out inline rules only where a resource of their own manages them', () => {
  const rules = { ingress: [1], egress: [2] };
  const states = new Map(
    [
      ['aws_security_group', 'sg-1', rules],
      ['aws_security_group', 'sg-2', rules],
      ['aws_vpc_security_group_ingress_rule', 'r', { security_group_id: 'sg-1', referenced_security_group_id: 'sg-2' }],
    ].map(([type, id, inputs]) => [{ type: `tf-aws:index:${type}` }, { id, inputs, outputs: { id } }]),
  );
  dropOverlaps(states);
  expect([...states.values()].slice(0, 2).map(({ inputs }) => inputs)).toEqual([{ egress: [2] }, rules]);
});
