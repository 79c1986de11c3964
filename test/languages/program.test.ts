import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { secret, UNKNOWN } from '../../lib/model/values.ts';
import { hidden, instantiate, keyOf, nameOf, refusals, run, succeed, text, usualAnswer } from './driver.ts';

const urn = (type, name) => `urn:pulumi:dev::app::${type}::${name}`;
const pet = (name) => urn('tf-random:index:random_pet', name);
const names = (urns) => urns.map(nameOf).sort();

describe('the conversation', () => {
  const chain = `
resources:
  second: { type: random_pet, properties: { prefix: "\${label}", length: 2 } }
  first: { type: random_pet }
  apart: { type: random_pet }
variables:
  label: x-\${first.id}
outputs:
  name: \${second.prefix}`;

  test('a resource is registered as soon as its own dependencies are answered', () => {
    const program = instantiate(chain);
    expect(program.start().map(keyOf)).toEqual([pet('first'), pet('apart')]);
    expect(program.answer(pet('first'), { status: 'ok', id: 'one', outputs: {} })).toEqual([
      {
        kind: 'register',
        goal: {
          urn: pet('second'),
          type: 'tf-random:index:random_pet',
          custom: true,
          inputs: { prefix: 'x-one', length: 2 },
          dependencies: [pet('first')],
          propertyDependencies: { prefix: [pet('first')] },
          options: {},
          range: { file: 'Pulumi.yaml', line: 4, column: 3, source: expect.stringContaining('second:') },
        },
      },
    ]);
    expect(program.answer(pet('second'), { status: 'ok', id: 'two', outputs: { prefix: 'p' } })).toEqual([]);
    expect(program.answer(pet('second'), { status: 'failed' })).toEqual([]);
    expect(program.answer(pet('apart'), { status: 'ok', id: 'three', outputs: {} })).toEqual([
      { kind: 'outputs', outputs: { name: 'p' } },
      { kind: 'done' },
    ]);
  });

  test('an empty program is done at once', () => {
    expect(succeed('').requests).toEqual([{ kind: 'outputs', outputs: {} }, { kind: 'done' }]);
  });

  test('what uses a failed resource is skipped silently, and the rest goes on', () => {
    const { goals, errors, outputs, end } = run(chain, { answers: { first: { status: 'failed' } } });
    expect([Object.keys(goals), errors, outputs, end]).toEqual([['first', 'apart'], [], undefined, 'failed']);
  });

  test('an error in mid-run is one diagnostic', () => {
    const { goals, errors, end } = run(`
resources:
  a: { type: random_shuffle, properties: { input: [x] } }
  b: { type: random_pet, properties: { prefix: "\${a.input[3]}" } }
  c: { type: random_pet, properties: { prefix: "\${b.id}" } }
  d: { type: random_pet, properties: { prefix: "\${a.id}" } }`);
    expect(errors).toEqual([expect.stringContaining('5: ${a.input[3]}: the list has no item 3. Its length is 1.')]);
    expect([Object.keys(goals), end]).toEqual([['a', 'd'], 'failed']);
  });

  test('a missing output is unknown in a partial answer, and null otherwise', () => {
    const body = '\nresources: { a: { type: random_pet } }\noutputs: { p: "${a.prefix}", l: ["${a.id}", 1] }';
    expect(succeed(body, { preview: true }).outputs).toEqual({ p: UNKNOWN, l: [UNKNOWN, 1] });
    expect(succeed(body).outputs).toEqual({ p: null, l: ['id-a', 1] });
  });

  test('a secret id and secret outputs stay secret, and private outputs are out of reach', () => {
    const answers = { a: { status: 'ok', id: 'none', outputs: { id: secret('s'), result: 'r' } } };
    const body = '\nresources: { a: { type: random_password, properties: { length: 1 } } }';
    expect(succeed(`${body}\noutputs: { i: "\${a.id}", r: "x\${a.result}" }`, { answers }).outputs).toEqual({
      i: secret('s'),
      r: secret('xr'),
    });
    expect(refusals('\nresources: { a: { type: "toy:index:Open" } }\noutputs: { m: "${a.__meta}" }')[0]).toMatch(
      /no output "__meta"/,
    );
  });

  test('a property depends only on the part of a variable that it uses', () => {
    const { goals } = succeed(`
variables: { ids: { a: "\${a.id}", b: "\${b.id}" }, alias: "\${b}" }
resources:
  a: { type: random_pet }
  b: { type: random_pet }
  c: { type: random_pet, properties: { prefix: "\${ids.a}", keepers: { k: "\${alias.id}" } } }`);
    expect(goals.c.propertyDependencies).toEqual({ prefix: [pet('a')], keepers: [pet('b')] });
  });

  test('the scope "providers" registers only them and what they rest on', () => {
    const body = `
config: { unset: { type: string } }
resources:
  seed: { type: random_pet }
  broken: { type: random_pet, properties: { prefx: "\${unset}" } }
  p: { type: "pulumi:providers:toy", properties: { region: "\${seed.id}" } }
outputs: { a: 1 }`;
    const { goals, outputs } = succeed(body, { scope: 'providers' });
    expect([Object.keys(goals), goals.p.inputs, outputs]).toEqual([['seed', 'p'], { region: 'id-seed' }, undefined]);
  });

  test('names that objects inherit are ordinary names', () => {
    const { outputs, goals } = succeed(`
variables: { __proto__: { __proto__: 1, constructor: 2 } }
resources: { constructor: { type: random_pet, properties: { keepers: "\${__proto__}" } } }
outputs: { __proto__: "\${constructor.keepers.__proto__}", none: { fn::default: ["\${constructor.keepers.toString}", null] } }`);
    expect(JSON.stringify(goals.constructor.inputs)).toBe('{"keepers":{"__proto__":"1","constructor":"2"}}');
    expect(JSON.stringify(outputs)).toBe('{"__proto__":"1","none":null}');
  });

  test('a chain of 10,000 needs no deep stack', () => {
    const links = Array.from({ length: 5000 }, (_, i) => i).reverse();
    const resources = links.map((i) => `  r${i}: { type: random_pet, properties: { prefix: "\${v${i}}" } }`);
    const variables = links.map((i) => `  v${i}: ${i === 0 ? 'start' : `\${r${i - 1}.prefix}`}`);
    const { goals } = succeed(`\nresources:\n${resources.join('\n')}\nvariables:\n${variables.join('\n')}`);
    expect(goals.r4999).toMatchObject({ inputs: { prefix: 'start' }, dependencies: [pet('r4998')] });
  }, 60_000);
});

describe('invokes', () => {
  const body = `
resources:
  a: { type: random_pet, properties: { prefix: "x,y" } }
  b: { type: random_pet, properties: { prefix: "\${found.parts[1]}" } }
variables:
  found: { fn::invoke: { function: "toy:index:echo", arguments: { text: "\${a.prefix}" } } }`;

  test('dependencies flow through them', () => {
    const { invokes, goals } = succeed(body);
    expect(invokes).toMatchObject([{ token: 'toy:index:echo', args: { text: 'x,y' } }]);
    expect(goals.b).toMatchObject({ inputs: { prefix: 'y' }, propertyDependencies: { prefix: [pet('a')] } });
  });

  test('one that rests on a changing resource is unknown, with no request', () => {
    const { invokes, goals } = succeed(body, { preview: true });
    expect([invokes, goals.b.inputs, goals.b.dependencies]).toEqual([[], { prefix: UNKNOWN }, [pet('a')]]);
    const after = `
resources: { a: { type: random_pet } }
outputs: { it: { fn::invoke: { function: local_data, options: { dependsOn: ["\${a}"] }, return: text } } }`;
    expect(succeed(after, { preview: true })).toMatchObject({ invokes: [], outputs: { it: UNKNOWN } });
    expect(succeed(after).invokes).toMatchObject([{ token: 'tf-local:index:local_data' }]);
  });

  test('they nest, and the same call is made once', () => {
    const { invokes, outputs } = succeed(`
outputs:
  a: { fn::toy:index:echo: { text: { fn::invoke: { function: local_data, arguments: { text: q }, return: text } } } }
  b: { fn::local_data: { text: q } }`);
    expect(invokes).toHaveLength(2);
    expect(outputs.a).toEqual({ text: 'q', parts: ['q'] });
  });

  test('secret arguments give a secret result, and a key that does not depend on them', () => {
    const call = '\noutputs: { a: { fn::local_data: { text: "${s}" } }, b: { fn::local_data: { text: "${s}!" } } }';
    const [one, two] = ['1', '2'].map((value) => succeed(call, { config: { s: hidden(value) } }));
    expect(one.outputs.b).toEqual(secret({ text: '1!', parts: ['1!'] }));
    expect(one.invokes.map(keyOf)).toEqual(two.invokes.map(keyOf));
    expect(one.invokes).toHaveLength(2);
  });

  test('a failed one fails its users silently', () => {
    const { goals, errors, end } = run(body, { answers: { invoke: { status: 'failed' } } });
    expect([Object.keys(goals), errors, end]).toEqual([['a'], [], 'failed']);
  });
});

describe('reads', () => {
  test('get is a goal with an id, and its state is optional', () => {
    const { goals } = succeed('\nresources: { a: { type: random_shuffle, get: { id: 007, state: { result: [x] } } } }');
    expect(goals.a).toMatchObject({ readId: '007', inputs: { result: ['x'] } });
  });

  test.each([1, '01'])('a stack reference gives its outputs as they are: %j', (x) => {
    const answer = { status: 'ok', id: 'i', outputs: { outputs: { x, s: secret('t') } } };
    const { goals, outputs, warnings } = succeed(
      `
resources: { up: { type: "pulumi:pulumi:StackReference", properties: { name: "acme/net/\${pulumi.stack}" } } }
outputs: { x: '\${up.outputs["x"]}', s: "\${up.outputs.s}", old: { fn::stackReference: [acme/net/old, x] } }`,
      { answers: { up: answer, 'acme/net/old': answer } },
    );
    expect(goals.up).toMatchObject({ custom: true, readId: 'acme/net/dev', inputs: { name: 'acme/net/dev' } });
    expect(goals['acme/net/old'].readId).toBe('acme/net/old');
    expect(outputs).toEqual({ x, s: secret('t'), old: x });
    expect(warnings).toEqual([expect.stringContaining('deprecated')]);
  });
});

describe('forEach and when', () => {
  test('keys come from the items, never from their order', () => {
    const body = (items) => `
resources:
  pets: { type: random_pet, forEach: ${items}, properties: { prefix: "\${each.key}=\${each.value}" } }
  one: { type: random_pet, properties: { prefix: '\${pets["b"].id}' } }
  all: { type: random_pet, options: { dependsOn: "\${pets}" } }
outputs: { ids: "\${pets[*].id}" }`;
    const { goals, outputs } = succeed(body('[b, a, 07]'));
    expect(goals['pets-07'].inputs).toEqual({ prefix: '07=07' });
    expect(outputs.ids).toEqual(['id-pets-07', 'id-pets-a', 'id-pets-b']);
    expect(names(goals.one.dependencies)).toEqual(['pets-b']);
    expect(goals.all.dependencies).toHaveLength(3);
    expect(succeed(body('{ b: 1 }')).goals['pets-b'].inputs).toEqual({ prefix: 'b=1' });
  });

  test('objects are keyed by `key`, filtered by `when`, and one forEach can follow another', () => {
    const { goals } = succeed(`
resources:
  pets:
    type: random_pet
    forEach: [{ n: a, on: true }, { n: b, on: false }, { n: c }]
    key: \${each.value.n}
    when: { fn::default: ["\${each.value.on}", false] }
    name: pet.\${each.key}
  files: { type: local_file, forEach: "\${pets}", properties: { content: "\${each.value.id}" } }`);
    expect(Object.keys(goals)).toEqual(['pet.a', 'files-a']);
    expect(goals['files-a']).toMatchObject({ inputs: { content: 'id-pet.a' }, dependencies: [pet('pet.a')] });
  });

  test('the items may come from an invoke, but not from what a preview cannot know', () => {
    const body = (source) => `
variables: { found: { fn::local_data: { text: "${source}" } } }
resources:
  a: { type: random_pet }
  pets: { type: random_pet, forEach: "\${found.parts}" }
outputs: { ids: "\${pets[*].id}" }`;
    expect(succeed(body('x,y')).outputs.ids).toEqual(['id-pets-x', 'id-pets-y']);
    expect(run(body('${a.id}'), { preview: true }).errors).toEqual([
      expect.stringMatching(/^6: forEach is not known until/),
    ]);
  });

  test.each([
    ['[a, a]', /key "a" twice/],
    ['[{ a: 1 }]', /Give the resource a `key`/],
    ['3', /takes a list or a map, not a number/],
    ['{ fn::secret: [marker] }', /cannot be secret/],
  ])('forEach: %s is refused', (items, message) => {
    expect(refusals(`\nresources: { p: { type: random_pet, forEach: ${items} } }`)).toEqual([
      expect.stringMatching(message),
    ]);
  });

  test('a resource that is off counts as null, reads no files, and is still checked', () => {
    const body = (property) => `
resources:
  prod:
    type: random_pet
    when: { fn::equals: ["\${pulumi.stack}", prod] }
    properties: { ${property}: { fn::readFile: "\${onlyInProd.file}" } }
  user: { type: random_pet, properties: { prefix: "\${prod.id}" }, options: { dependsOn: ["\${prod}"] } }`;
    const { goals } = succeed(body('prefix'));
    expect([Object.keys(goals), goals.user.inputs, goals.user.dependencies]).toEqual([['user'], {}, []]);
    expect(refusals(body('prefx'))).toEqual([expect.stringContaining('Did you mean "prefix"?')]);
  });

  test('when takes a config value that was set as text', () => {
    const body = '\nresources: { a: { type: random_pet, when: { fn::not: "${off}" } } }';
    expect(Object.keys(succeed(body, { config: { off: text('false') } }).goals)).toEqual(['a']);
    expect(refusals(body, { config: { off: text('no') } })[0]).toMatch(/must be a boolean, not a string/);
  });
});

describe('foresee', () => {
  test('it gives inputs with what is unanswered unknown, and changes nothing', () => {
    const program = instantiate(`
variables: { both: { a: "\${a.id}", b: "\${b.id}" }, again: "\${both}" }
resources:
  a: { type: random_pet }
  b: { type: random_pet }
  c: { type: random_pet, forEach: [x], properties: { keepers: "\${again}", prefix: "\${each.key}" }, options: { protect: true } }
  d: { type: random_pet, forEach: "\${both}", properties: { prefix: "\${each.value}" } }`);
    const [a, b] = program.start();
    program.answer(keyOf(a), usualAnswer(a));
    expect(program.foresee(pet('c-x'))).toEqual({
      inputs: { keepers: { a: 'id-a', b: UNKNOWN }, prefix: 'x' },
      propertyDependencies: { keepers: [pet('a'), pet('b')] },
      options: { protect: true },
    });
    expect(program.foresee(pet('d-a')).inputs).toEqual({ prefix: 'id-a' });
    expect(program.foresee(pet('nobody'))).toBeUndefined();
    const next = program.answer(keyOf(b), usualAnswer(b));
    expect(next.find(({ goal }) => goal.urn === pet('c-x')).goal.inputs.keepers).toEqual({ a: 'id-a', b: 'id-b' });
  });
});

test('the same answers in any order lead to the same requests', () => {
  const kinds = ['pet', 'group', 'variable', 'invoke', 'many'];
  const node = fc.record({
    kind: fc.constantFrom(...kinds),
    use: fc.nat(),
    after: fc.nat(),
    parent: fc.nat(),
    fails: fc.nat(12),
  });
  const build = (nodes) => {
    const [resources, variables, answers] = [[], [], {}];
    nodes.forEach(({ kind, use, after, parent, fails }, index) => {
      const earlier = (pick, allowed) => {
        const found = nodes.slice(0, index).flatMap((other, at) => (allowed.includes(other.kind) ? [at] : []));
        return found[pick % (found.length + 1)];
      };
      const source = earlier(use, ['pet', 'variable', 'invoke']);
      const value = source === undefined ? 'x' : `"\${n${source}${nodes[source].kind === 'pet' ? '.id' : ''}}"`;
      const [dependency, above] = [earlier(after, ['pet', 'group', 'many']), earlier(parent, ['group', 'pet'])];
      const dependsOn = `dependsOn: [${dependency === undefined ? '' : `"\${n${dependency}}"`}]`;
      const options = `options: { ${dependsOn}${above === undefined ? '' : `, parent: "\${n${above}}"`} }`;
      if (kind === 'variable') variables.push(`  n${index}: ${value}`);
      else if (kind === 'invoke')
        variables.push(
          `  n${index}: { fn::invoke: { function: local_data, arguments: { text: ${value} }, return: text, options: { ${dependsOn} } } }`,
        );
      else if (kind === 'group') resources.push(`  n${index}: { type: "updraft:index:Group", ${options} }`);
      else
        resources.push(
          `  n${index}: { type: random_pet, ${kind === 'many' ? 'forEach: [a, b], ' : ''}properties: { prefix: ${value} }, ${options} }`,
        );
      if (fails === 12) answers[kind === 'many' ? `n${index}-a` : `n${index}`] = { status: 'failed' };
    });
    return { body: `\nresources:\n${resources.reverse().join('\n')}\nvariables:\n${variables.join('\n')}`, answers };
  };
  let completed = 0;
  fc.assert(
    fc.property(
      fc.array(node, { maxLength: 12 }),
      fc.infiniteStream(fc.nat()),
      fc.boolean(),
      (nodes, picks, preview) => {
        const { body, answers } = build(nodes);
        const inOrder = run(body, { answers, preview, pick: () => 0 });
        const shuffled = run(body, { answers, preview, pick: (count) => picks.next().value % count });
        const asSet = ({ requests }) => requests.map((request) => JSON.stringify(request)).sort();
        expect(asSet(shuffled)).toEqual(asSet(inOrder));
        expect(inOrder.errors.filter((error) => !error.includes('dependency cycle'))).toEqual([]);
        if (inOrder.errors.length === 0 && Object.keys(answers).length === 0) expect(shuffled.end).toBe('done');
        if (shuffled.end === 'done') completed++;
      },
    ),
    { seed: 5, numRuns: 200 },
  );
  expect(completed).toBeGreaterThan(80);
}, 60_000);
