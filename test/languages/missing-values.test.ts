import { describe, expect, it } from 'vitest';
import { secret, UNKNOWN } from '../../lib/model/values.ts';
import { evaluate, hidden, plain, refusals, run, succeed, text } from './driver.ts';

const map = (entries) => ({ kind: 'map', entries });
const ok = (outputs, more = {}) => ({ status: 'ok', id: 'id', outputs, ...more });
const upstream = (outputs) => ({ answers: { ref: ok({ name: 'acme/net/dev', outputs }) } });
const reader = (pet: string) => `
resources:
  ref: { type: "pulumi:pulumi:StackReference", properties: { name: acme/net/dev } }
  pet: { type: random_pet, ${pet} }`;

describe('an output that another stack lacks', () => {
  it.each([
    'properties: { prefix: "${ref.outputs.prefix}" }',
    `properties: { prefix: '\${ref.outputs["prefix"]}' }`,
    'properties: { prefix: { "fn::select": [prefix, "${ref.outputs}"] } }',
    'forEach: "${ref.outputs.prefix}"',
    'when: "${ref.outputs.prefix}"',
    'options: { protect: "${ref.outputs.prefix}" }',
  ])('fails the program, and is not null: %s', (pet) => {
    const { end, goals, errors } = run(reader(pet), upstream({ prefixes: 'a', vpc: 'b' }));
    expect([end, Object.keys(goals), errors.length]).toEqual(['failed', ['ref'], 1]);
    expect(errors[0]).toContain(
      'the stack acme/net/dev has no output "prefix". Did you mean "prefixes"? Its outputs are prefixes, vpc. If it may be missing, write fn::default: [',
    );
  });

  it.each(['${ref.outputs.teams}', '${ref.outputs}'])('says so if the stack is empty: %s', (collection) => {
    const { end, errors } = run(reader(`forEach: "${collection}"`), upstream({}));
    expect(end).toBe('failed');
    expect(errors[0]).toContain('the stack acme/net/dev has no outputs. It may be new, or have been destroyed.');
  });

  it('takes a default, and still depends on the reference', () => {
    const program = reader('properties: { prefix: { "fn::default": ["${ref.outputs.db.host}", local] } }');
    for (const outputs of [{}, { db: null }, { db: {} }, { db: { host: null } }]) {
      const { pet, ref } = succeed(program, upstream(outputs)).goals;
      expect([pet.inputs, pet.dependencies]).toEqual([{ prefix: 'local' }, [ref.urn]]);
    }
    expect(succeed(program, upstream({ db: { host: '' } })).goals.pet.inputs).toEqual({ prefix: '' });
    expect(succeed(program, upstream({ db: secret({ host: 'h' }) })).goals.pet.inputs).toEqual({ prefix: secret('h') });
  });

  it.each(['forEach', 'when'])('does not let a null switch resources off: %s', (key) => {
    const { end, errors } = run(reader(`${key}: "\${ref.outputs.it}"`), upstream({ it: null }));
    expect([end, errors]).toEqual(['failed', [expect.stringMatching(`${key} is null.*fn::default`)]]);
  });
});

describe('a forEach over another stack, switched off by when,', () => {
  const switchedOff = 'forEach: "${ref.outputs.teams}", when: false';
  const teams = upstream({ teams: ['a'] });

  it('can be depended on', () => {
    const program = `${reader(switchedOff)}\n  last: { type: random_pet, options: { dependsOn: ["\${pet}"] } }`;
    const { goals } = succeed(program, teams);
    expect([Object.keys(goals).sort(), goals.last.dependencies]).toEqual([['last', 'ref'], []]);
  });

  it('is checked all the same', () => {
    const errors = refusals(reader(`${switchedOff}, properties: { lenght: 2 }`), teams);
    expect(errors).toEqual([expect.stringContaining('Did you mean "length"?')]);
  });
});

describe('any other missing key', () => {
  const config = { db: map({ host: text('h') }), vault: map({ hunter2: hidden('x') }), blank: plain('') };

  it.each([
    ['${db.hots}', 'there is no key "hots". Did you mean "host"?'],
    ['${db["port"]}', 'there is no key "port". Its keys are host.'],
    ['{ "fn::select": [prod, { dev: 1 }] }', 'fn::select: there is no key "prod". Its keys are dev.'],
    ['{ "fn::select": [2, [a]] }', 'the list has no item 2'],
  ])('is an error: %s', (expression, message) => {
    expect(refusals(`\noutputs:\n  it: ${expression}`, { config })).toEqual([expect.stringContaining(message)]);
    const guarded = `\n    fn::default:\n      - ${expression}\n      - none`;
    expect(evaluate(guarded, { config })).toBe('none');
  });

  it('is an error among the resources of a forEach', () => {
    const program = `
resources:
  pets: { type: random_pet, forEach: [a, b], when: { "fn::equals": ["\${each.key}", a] } }
  last: { type: random_pet, options: { dependsOn: ['\${pets["KEY"]}'] } }`;
    expect(refusals(program.replace('KEY', 'c'))).toEqual([expect.stringContaining('there is no key "c"')]);
    expect(succeed(program.replace('KEY', 'b')).goals.last.dependencies).toEqual([]);
  });

  it('shows no key of a secret', () => {
    const errors = refusals('\noutputs:\n  it: ${vault.hunter}', { config });
    expect(errors).toEqual([expect.not.stringContaining('hunter2')]);
    const selected = refusals('\noutputs:\n  it: { "fn::select": ["${word}", { a: 1 }] }', {
      config: { word: hidden('hunter2') },
    });
    expect(selected).toEqual([expect.not.stringContaining('hunter2')]);
  });

  it('leaves other mistakes to be reported under a default', () => {
    const program = (value) => `
resources: { pet: { type: random_pet } }
outputs: { it: { "fn::default": ["${value}", x] } }`;
    expect(refusals(program('${pet.prefx}'))).toEqual([expect.stringContaining('has no output "prefx"')]);
    expect(refusals(program('${pte.prefix}'))).toEqual([expect.stringContaining('Nothing is named')]);
    expect(run(program('${pet.prefix}'), { preview: true }).outputs).toEqual({ it: UNKNOWN });
  });

  it('gives a default to a blank setting, and under one keeps the items of [*] that it finds', () => {
    expect(evaluate('{ "fn::default": ["${blank}", 3] }', { config })).toBe(3);
    const program = `
variables: { users: [{ admin: true }, {}] }
outputs: { it: { "fn::default": ["\${users[*].admin}", false] } }`;
    expect(succeed(program).outputs.it).toEqual([true, null]);
  });
});

describe("a resource's outputs", () => {
  const program = (value) => `
resources:
  thing: { type: "toy:Thing" }
  pet: { type: random_pet }
  open: { type: "toy:index:Open" }
outputs:
  it: ${value}`;
  const answers = (more = {}) => ({
    answers: { thing: ok({ rules: [{ port: 1 }] }, more), pet: ok({ keepers: { a: 'b' } }, more), open: ok({ a: 1 }) },
  });

  it.each([
    ['${thing.flag}', null],
    ['${thing.rules[0].note}', null],
    ['${thing.rules[*].note}', [null]],
    ['{ "fn::select": [note, "${thing.rules[0]}"] }', null],
    ['{ "fn::select": [note, { "fn::unsecret": "${thing.rules[0]}" }] }', null],
    ['{ "fn::select": [parts, { "fn::toy:index:echo": { text: a } }] }', null],
  ])('are null where the schema has one that is not set: %s', (value, expected) => {
    const options = { answers: { ...answers().answers, invoke: ok({}) } };
    expect(succeed(program(value), options).outputs.it).toEqual(expected);
  });

  it.each(['${pet.keepers.c}', '${open.c}', '{ "fn::select": [c, { "fn::toy:index:echo": { text: a } }] }'])(
    'are an error where no schema names the key: %s',
    (value) => expect(run(program(value), answers()).errors).toEqual([expect.stringMatching(/no (key|output) "c"/)]),
  );

  it('are unknown where a preview may have left the key out', () => {
    expect(succeed(program('${pet.keepers.c}'), answers({ partial: true })).outputs.it).toEqual(UNKNOWN);
  });
});
