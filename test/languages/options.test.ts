import { describe, expect, test } from 'vitest';
import { secret } from '../../lib/model/values.ts';
import { nameOf, refusals, run, succeed } from './driver.ts';

const PET = 'tf-random:index:random_pet';
const GROUP = 'updraft:index:Group';
const urn = (type, name, stack = 'dev') => `urn:pulumi:${stack}::app::${type}::${name}`;
const names = (urns) => urns.map(nameOf).sort();

test('every option reaches the goal, and its references come first', () => {
  const { goals } = succeed(`
resources:
  a:
    type: random_pet
    options:
      protect: "\${yes}"
      ignoreChanges: ['keepers["a.b"]']
      replaceOnChanges: ["*"]
      deleteBeforeReplace: false
      retainOnDelete: true
      deletedWith: \${box}
      dependsOn: ["\${b}"]
      import: { fn::secret: 0123 }
      additionalSecretOutputs: [prefix]
      customTimeouts: { create: 1h30m, delete: 1.5s }
      pool: long
  b: { type: random_pet }
  box: { type: random_pet }
variables: { yes: true }`);
  expect(goals.a.options).toEqual({
    protect: true,
    ignoreChanges: ['keepers["a.b"]'],
    replaceOnChanges: ['*'],
    deleteBeforeReplace: false,
    retainOnDelete: true,
    deletedWith: urn(PET, 'box'),
    import: secret('0123'),
    additionalSecretOutputs: ['prefix'],
    customTimeouts: { create: 5400, delete: 2 },
    pool: 'long',
  });
  expect([goals.a.dependencies, goals.a.propertyDependencies]).toEqual([[urn(PET, 'b')], {}]);
});

test.each([
  ['protcet: true', /no option "protcet". Did you mean "protect"/],
  ['replaceWith: ["${b.id}"]', /not one of its outputs/],
  ['hideDiffs: [lenght]', /hideDiffs names "lenght"/],
  ['customTimeouts: { read: 1m }', /not supported/],
  ['customTimeouts: { create: 10 }', /"10" is not a duration/],
  ['protect: "yes"', /must be a boolean/],
  ['protect: { fn::secret: true }', /cannot be secret/],
  ['dependsOn: [b]', /takes a resource, not a string. Write it as \$\{name\}/],
  ['dependsOn: ["${b.id}"]', /not one of its outputs/],
  ['provider: "${b}"', /must be a pulumi:providers:tf-random/],
  ['ignoreChanges: prefix', /Add "- "/],
  ['ignoreChanges: [prefx]', /Did you mean "prefix"/],
  ['ignoreChanges: ["a["]', /not a property path/],
  ['additionalSecretOutputs: [prefx]', /Did you mean "prefix"/],
  ['aliases: [old]', /write `- name: OLD_NAME`/],
  ['aliases: [{ nmae: old }]', /Did you mean "name"/],
  ['pool: Long', /not a pool name/],
])('%s is refused', (option, message) => {
  expect(
    refusals(`\nresources:\n  b: { type: random_pet }\n  a: { type: random_pet, options: { ${option} } }`),
  ).toEqual([expect.stringMatching(message)]);
});

test('an id to import must be known', () => {
  const body = '\nresources:\n  b: { type: random_pet }\n  a: { type: random_pet, options: { import: "${b.id}" } }';
  expect(succeed(body).goals.a.options.import).toBe('id-b');
  expect(run(body, { preview: true }).errors).toEqual([expect.stringContaining('import is not known until')]);
});

test('children inherit providers, protection and their pool', () => {
  const { goals, invokes } = succeed(`
resources:
  p: { type: "pulumi:providers:tf-random" }
  parent: { type: random_pet, options: { provider: "\${p}", protect: true, pool: long } }
  file: { type: local_file, options: { parent: "\${parent}", protect: false } }
  child: { type: random_pet, options: { parent: "\${file}" } }
  l: { type: "pulumi:providers:tf-local" }
  g: { type: "${GROUP}", options: { providers: ["\${l}"] } }
variables: { v: { fn::invoke: { function: local_data, options: { parent: "\${g}" } } } }`);
  expect(goals.file).toMatchObject({
    parent: goals.parent.urn,
    dependencies: [],
    options: { protect: false, pool: 'long' },
  });
  expect(goals.file.provider).toBeUndefined();
  expect(goals.child).toMatchObject({
    urn: urn(`${PET}$tf-local:index:local_file$${PET}`, 'child'),
    provider: goals.p.urn,
  });
  expect(invokes[0].provider).toBe(goals.l.urn);
});

test("a default provider serves its package's resources and invokes that name none", () => {
  const { goals, invokes } = succeed(`
resources:
  a: { type: local_file, properties: { content: { fn::invoke: { function: local_data, return: text } } } }
  b: { type: local_file, options: { provider: "\${other}" } }
  main: { type: "pulumi:providers:tf-local", defaultProvider: true }
  other: { type: "pulumi:providers:tf-local" }`);
  expect([goals.a.provider, invokes[0].provider, goals.b.provider]).toEqual([
    goals.main.urn,
    goals.main.urn,
    goals.other.urn,
  ]);
  expect(refusals('\nresources: { a: { type: random_pet, defaultProvider: true } }')[0]).toMatch(
    /Only a single provider/,
  );
});

test("aliases become URNs, and children follow their parent's", () => {
  const { goals } = succeed(`
resources:
  old: { type: "${GROUP}" }
  site: { type: "${GROUP}", options: { aliases: [{ name: web, type: "my:index:Site" }] } }
  site-pet: { type: random_pet, options: { parent: "\${site}" } }
  moved:
    type: random_pet
    options:
      aliases: [{ parent: "\${old}" }, { type: random_id, stack: prod }, "${urn(PET, 'whole')}", { noParent: true }]`);
  expect(goals['site-pet'].options.aliases).toEqual([urn(`my:index:Site$${PET}`, 'web-pet')]);
  expect(goals.moved.options.aliases).toEqual([
    urn(`${GROUP}$${PET}`, 'moved'),
    urn('tf-random:index:random_id', 'moved', 'prod'),
    urn(PET, 'whole'),
  ]);
  const twice = '{ type: random_pet, options: { aliases: [{ name: old }] } }';
  expect(refusals(`\nresources: { a: ${twice}, b: ${twice} }`)[0]).toMatch(/the same alias/);
});

describe('groups', () => {
  const tree = `
resources:
  user: { type: random_pet, options: { dependsOn: ["\${outer}"] } }
  onCustom: { type: random_pet, options: { dependsOn: ["\${a}"] } }
  outer: { type: "${GROUP}" }
  inner: { type: "${GROUP}", options: { parent: "\${outer}" } }
  a: { type: random_pet, options: { parent: "\${outer}", dependsOn: ["\${outer}", "\${inner}"] } }
  b: { type: random_pet, options: { parent: "\${inner}", dependsOn: ["\${outer}"] } }
  c: { type: random_pet, options: { parent: "\${a}" } }`;

  test('depending on one means its descendants, except from inside it', () => {
    const { goals } = succeed(tree);
    expect(goals.outer).toMatchObject({ custom: false, inputs: {} });
    expect(names(goals.user.dependencies)).toEqual(['a', 'b', 'c', 'inner', 'outer']);
    expect(names(goals.a.dependencies)).toEqual(['b', 'inner', 'outer']);
    expect(names(goals.b.dependencies)).toEqual(['outer']);
    expect(names(goals.onCustom.dependencies)).toEqual(['a']);
  });

  test('a failed descendant holds back what depends on the group', () => {
    const { goals, end } = run(tree, { answers: { c: { status: 'failed' } } });
    expect([goals.user, end]).toEqual([undefined, 'failed']);
  });

  test('a descendant that needs what needs the group is a cycle', () => {
    const errors = refusals(
      `${tree}\n  d: { type: random_pet, properties: { prefix: "\${user.id}" }, options: { parent: "\${outer}" } }`,
    );
    expect(errors).toEqual([expect.stringContaining('user -> all of outer -> all of d -> d -> user')]);
  });
});
