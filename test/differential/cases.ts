// Edits that are written out, so that every run of the suite meets the listed differences and each past fault.
import { type Declaration, declare, type Program, type Step, urnOf } from './program.ts';

const idOf = (ref: string) => ({ ref, output: 'id' });
const thing = (id: string, inputs = {}, options: Declaration['options'] = {}, relations: Partial<Declaration> = {}) =>
  declare(id, { inputs, options, ...relations });
const up = (program: Program, more: Partial<Step> = {}): Step => ({ command: 'up', program, ...more });
const urn = (id: string) => urnOf([], declare(id));
const FIRST = { deleteBeforeReplace: true };

/** Independent parts, each as it is before the edit and after it. */
function parts(after: boolean): Program {
  const key = after ? 'second' : 'first';
  return [
    // A replacement takes the program's values, ignored or not.
    thing('t01', { key, value: key }, { ignoreChanges: ['value'] }),
    // Another import id adopts another thing, and the first is deleted.
    thing('t02', { key }, { import: `outside-${key}` }),

    thing('t03', { key }),
    thing('t04', {}, {}, { deletedWith: 't03' }),
    thing('t05', { key }, FIRST),
    thing('t06', {}, {}, { deletedWith: 't05' }),
    thing('t07', { key }, FIRST, { dependsOn: ['t05'] }),
    thing('t08', { value: idOf('t05') }, { replaceOnChanges: ['value'] }),
    thing('t09', { key: idOf('t05') }, { ignoreChanges: ['key'] }),
    thing('t10', { key: idOf('t05') }, { retainOnDelete: true }),
    thing('t11', { key: idOf('t10') }),
    thing('t12', { key }, { ...FIRST, retainOnDelete: true }),
    thing('t13', { key: idOf('t12') }),
    declare('p14', { inputs: { region: 'north' } }),
    thing('t15', {}, {}, { provider: after ? 'p14' : undefined }),
    thing('t16', { deleteBeforeReplace: true }),
    thing('t20', { value: key, deleteBeforeReplace: true }, { replaceOnChanges: ['value'] }),
    thing('t17', { key: 'same-text', value: { secret: 'same-text' } }),
    ...(after ? [] : [thing('t18', {}, { retainOnDelete: true }), thing('t19', {}, {}, { deletedWith: 't18' })]),
  ];
}

const outside = { 'outside-first': { key: 'first' }, 'outside-second': { key: 'second' } };
const pair = [thing('t01', {}, FIRST), thing('t02', { key: idOf('t01') })];
const imported = (value: string, key = 'first') => thing('t03', { key, value }, { import: 'outside-first' });
const guarded = declare('g04', { options: { protect: true } });
const provider = (region: string) => declare('p05', { inputs: { region }, options: { protect: true } });

const settled = [
  ...pair,
  imported('other'),
  guarded,
  provider('north'),
  thing('t09'),
  thing('t10', {}, {}, { dependsOn: ['t09'] }),
];
const change = (declaration: Declaration) => settled.map((each) => (each.id === declaration.id ? declaration : each));
const [plain, late] = [thing('t06'), thing('t07', { key: 'second' }, { import: 'outside-second' })];

/** Each step, and the listed differences that it must show: no more and no fewer. */
export const CASES: Record<string, [Step, ...string[]][]> = {
  replacements: [
    [up(parts(false), { outside }), "A secret's text"],
    [
      up(parts(true), { replaces: [urn('t16')] }),
      'Replacing a carrier',
      'A carrier that stays',
      'Moving to another provider',
      'The provider asks to delete first',
      'Which dependents are deleted first',
      'A dependent that is itself deleted first',
      'Replacing a retained resource',
      "A secret's text",
    ],
  ],
  'refusals and targets': [
    [up([...settled, plain], { outside }), 'An import that does not match'],
    [
      up([...change(thing('t02', { key: idOf('t01') }, { deleteBeforeReplace: false })), plain], {
        replaces: [urn('t01')],
      }),
      'A dependent that must not be deleted first',
    ],
    [
      up([...settled, plain, late, declare('g08')], { targets: [urn('t03')], replaces: [urn('t06')] }),
      '`--replace` with `--target`',
      'An import under `--target`',
      'Components and providers under `--target`',
    ],
    [up([...settled.slice(0, -2), thing('t10')], { targets: [urn('t09')] }), 'Removing a target that is still used'],
    // Both refuse to replace what says `import`, to remove a protected group and to replace a protected provider.
    [up(change(imported('other', 'second')))],
    [up(settled.filter((each) => each !== guarded))],
    [up(change(provider('south')))],
  ],
};
