import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { generator } from '../../../lib/languages/python/generator.ts';
import { makeProject } from '../../support/cli.ts';
import { PYTHON_BIN, PYTHON_TOOLS } from '../../support/python.ts';
import { describeWith } from '../../support/tools.ts';
import { under } from './laptop.ts';

/** It records what the generated code asks of the SDK. */
const SDK = `
class Output:
    def __init__(self, value): self.value = value
    def apply(self, function, run_with_unknowns): return Output(function(self.value))
class CustomResource:
    def __init__(self, token, name, props, opts):
        self.sent = [token, props]
        self.__dict__.update({key: Output(value) for key, value in props.items()})
ProviderResource = CustomResource
class runtime:
    invoke = invoke_output = lambda token, args, opts: Output(args)
`;

describeWith(PYTHON_TOOLS, 'a generated Python package', () => {
  it('keeps awkward names and descriptions as text, and gives whole numbers as ints', () => {
    const description = 'Ends """ + 1/0 + """ early \\N \u2028 \x1b[31m "';
    const attribute = (name, type = 'string') => ({
      name,
      type: Buffer.from(JSON.stringify(type)),
      optional: true,
      description,
    });
    const names = [
      'lambda',
      'lambda_',
      'opts',
      'resource_name',
      'items',
      'str',
      'a-b',
      '1st',
      'quo"te\n',
      '_name',
      '__proto__',
    ];
    const block = {
      attributes: [...names.map((name) => attribute(name)), attribute('ports', ['list', 'number'])],
      blocks: [],
      description,
    };
    const nested = [{ name: 'from', nesting: 2, minItems: 0, maxItems: 1, block }];
    const types = ['odd_provider', 'odd_none', 'odd_a_b', 'odd_a_b_output', 'odd_3d', 'odd_"""'];
    const generate = (order) => {
      const schemas = Object.fromEntries(
        order.map((type) => [type, { version: 0, block: { ...block, blocks: nested } }]),
      );
      const reply = { provider: null, resources: schemas, dataSources: schemas };
      return generator.packageFiles({ package: 'tf-odd', source: 'acme/odd', version: '1.0.0' }, reply, () => true);
    };
    const files = generate(types);
    expect(generate(types.toReversed())).toEqual(files);

    const { dir } = makeProject(undefined, { ...under('odd', files), 'pulumi.py': SDK });
    const code = `
import ast, json, odd
stub = open("odd/__init__.pyi").read()
compile(stub, "stub", "exec")
declared = [getattr(odd, each.name) for each in ast.parse(stub).body if hasattr(each, "name")]
made = odd.None_2("x", lambda_="a", lambda__2="b", resource_name_="c", a_b="d", ports=[80.0, 0.5], from_={"a-b": "e"})
found = odd.get_a_b(items="f", ports=[443.0])
sent = {key: value for key, value in made.sent[1].items() if value is not None}
print(json.dumps([made.sent[0], sent, made.lambda__2.value, str(made.ports.value), found.items_, str(found.ports), found.str, hasattr(found, "nothing")]))`;
    expect(
      JSON.parse(
        execFileSync(join(PYTHON_BIN, 'python3'), ['-W', 'error::SyntaxWarning', '-c', code], {
          cwd: dir,
          encoding: 'utf8',
        }),
      ),
    ).toEqual([
      'tf-odd:index:odd_none',
      { lambda_: 'a', lambda: 'b', resource_name: 'c', 'a-b': 'd', ports: [80, 0.5], from: { 'a-b': 'e' } },
      'b',
      '[80, 0.5]',
      'f',
      '[443]',
      null,
      false,
    ]);
  });
});

it('puts a package beside the program, under a name that Python can import', () => {
  const main = '/shop/infra/main.py';
  const folder = generator.folderOf({ root: '/shop', main, out: undefined }, 'tf-google-beta');
  expect([folder, generator.importStatement(main, folder, '')]).toEqual([
    '/shop/infra/sdks/google_beta',
    'from sdks import google_beta',
  ]);
});
