// Writes the Python package of a Terraform provider, for `updraft gen-types`. The code is a table with one line for each
// type, from which a class or a function is made when the program first asks for it. The stub beside it is nearly all of
// the package's size, and is never sent to the service.
import { readFile } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { oneLine } from '../../display/terminal/text.ts';
import { indent, toJson } from '../../display/text.ts';
import { localPackageName } from '../../model/names.ts';
import type { SchemaReply } from '../../providers/terraform/protocol.ts';
import { nativeFrom, providerNative } from '../../providers/terraform/schemas.ts';
import { pascalCase, Scope, type Subject, subjectsOf } from '../code/generated.ts';
import type { Generator } from '../roles.ts';
import { describe, docstring, identifier, KEYWORDS, type Member, STUB_IMPORTS, Stubs } from './stubs.ts';

const MARK = '# Written by `updraft gen-types`';

/** The SDK uses these names itself on every resource, so no output can have them. */
const SDK_MEMBER = /^(id|urn|get_provider|translate_(in|out)put_property|pulumi_resource_(type|name)|_.*)$/;
const PARAMETERS = ['self', 'resource_name', 'opts', 'get'];
const DICT_METHODS = [
  'clear',
  'copy',
  'fromkeys',
  'get',
  'items',
  'keys',
  'pop',
  'popitem',
  'setdefault',
  'update',
  'values',
];

const RUNTIME = `import re as _re

import pulumi as _pulumi


def _whole(value):
    """The SDK gives every number as a float, which would put 5432.0 into a text."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)
    if isinstance(value, list):
        return [_whole(each) for each in value]
    if isinstance(value, dict):
        return {key: _whole(each) for key, each in value.items()}
    return value


def _arguments(given, keys):
    return {keys.get(name, name): value for name, value in given.items() if value is not None}


def _resource(token, keys, outputs, numbers):
    class Resource(_pulumi.CustomResource):
        def __init__(self, resource_name, opts=None, **args):
            super().__init__(token, resource_name, {**dict.fromkeys(outputs), **_arguments(args, keys)}, opts)

        @classmethod
        def get(cls, resource_name, id, opts=None, **state):
            return cls(resource_name, _pulumi.ResourceOptions.merge(opts, _pulumi.ResourceOptions(id=id)), **state)

    for name, key in {**{key: key for key in numbers if key not in keys.values()}, **keys}.items():
        setattr(Resource, name, property(lambda self, key=key: self.__dict__[key].apply(_whole, run_with_unknowns=True)))
    return Resource


def _provider(package, keys):
    class Provider(_pulumi.ProviderResource):
        def __init__(self, resource_name, opts=None, **args):
            super().__init__(package, resource_name, _arguments(args, keys), opts)

    return Provider


def _function(token, keys, outputs, is_output):
    class Result(dict):
        def __getattr__(self, name):
            if keys.get(name, name) not in outputs:
                raise AttributeError(f"{token.split(':')[-1]} has no attribute {name!r}")
            return self.get(keys.get(name, name))

    def result(value):
        return Result(_whole(value)) if isinstance(value, dict) else value

    def call(opts=None, **args):
        if is_output:
            return _pulumi.runtime.invoke_output(token, _arguments(args, keys), opts).apply(result, run_with_unknowns=True)
        return result(_pulumi.runtime.invoke(token, _arguments(args, keys), opts).value or {})

    return call


def __getattr__(name):
    if name in _TABLE:
        make, *facts = _TABLE[name]
        made = globals()[name] = make(*facts)
        made.__name__ = made.__qualname__ = name
        return made
    # The stub's types for nested values are plain dicts.
    if _re.fullmatch(r"[A-Z]\\w+(Args|Result)(_\\d+)?", name):
        return dict
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

`;

interface Part {
  rows: string[];
  declarations: string[];
}

const row = (name: string, maker: string, ...facts: string[]): string =>
  `"${name}": (${[maker, ...facts].join(', ')}),`;

/** Terraform's names for those members that Python knows by another. */
const keysOf = (members: Member[]): string =>
  toJson(Object.fromEntries(members.flatMap(({ name, key }) => (name === key ? [] : [[name, key]]))));

const keyList = (members: Member[]): string => toJson(members.map(({ key }) => key));

/** Declares a function that takes these parameters first, and the members by keyword. */
function signature(name: string, first: string[], members: Member[], result: string, doc: string): string[] {
  const keywords = members.map(({ name, type, optional }) => `${name}: ${type}${optional ? ' = ...' : ''}`);
  const parameters = [...first, ...(keywords.length > 0 ? ['*'] : []), ...keywords].map((each) => `${each},`);
  const described = members.flatMap((each) => (each.doc ? `:param ${each.name}: ${each.doc}` : []));
  const body = docstring([doc, ...described].join('\n'));
  return [`def ${name}(`, ...indent(parameters, 4), `) -> ${result}:`, ...indent(body, 4)];
}

const docOf = ({ type, schema: { block } }: Subject): string =>
  describe([type, block?.description].filter(Boolean).join(': '), block?.deprecated);

const OPTIONS = 'opts: _p.ResourceOptions | None = None';
const CONSTRUCTOR = ['self', 'resource_name: _b.str', OPTIONS];

function providerPart(packageName: string, reply: SchemaReply, scope: Scope): Part {
  const types = new Stubs('Provider', scope);
  const inputs = types.membersOf(providerNative(reply).type, reply.provider?.block ?? undefined, 'input', PARAMETERS);
  const members = signature('__init__', CONSTRUCTOR, inputs, 'None', 'A provider with settings of its own.');
  return {
    rows: [row('Provider', '_provider', toJson(packageName), keysOf(inputs))],
    declarations: [...types.lines, 'class Provider(_p.ProviderResource):', ...indent(members, 4)],
  };
}

function resourcePart(name: string, subject: Subject, scope: Scope): Part {
  const types = new Stubs(name, scope);
  const [{ type }, notes] = [nativeFrom(subject.schema), subject.schema.block ?? undefined];
  const inputs = types.membersOf(type, notes, 'input', PARAMETERS).filter(({ key }) => !SDK_MEMBER.test(key));
  const outputs = types
    .membersOf(type, notes, 'output', PARAMETERS)
    .filter(({ key }) => !SDK_MEMBER.test(key) && key !== 'get');
  const reader = ['cls', 'resource_name: _b.str', 'id: _p.Input[_b.str]', OPTIONS, '**state: _t.Any'];
  const members = [
    ...docstring(docOf(subject)),
    ...outputs.flatMap((each) => [`${each.name}: _p.Output[${each.type}]`, ...docstring(each.doc)]),
    ...signature('__init__', CONSTRUCTOR, inputs, 'None', docOf(subject)),
    '@_b.classmethod',
    ...signature('get', reader, [], name, 'Reads one that exists already, by its import ID, and does not manage it.'),
  ];
  const numbers = outputs.filter(({ hasNumbers }) => hasNumbers);
  return {
    rows: [
      row(
        name,
        '_resource',
        toJson(subject.token),
        keysOf([...inputs, ...outputs]),
        keyList(outputs),
        keyList(numbers),
      ),
    ],
    declarations: [...types.lines, `class ${name}(_p.CustomResource):`, ...indent(members, 4)],
  };
}

function dataSourcePart(name: string, outputName: string, subject: Subject, scope: Scope): Part {
  const types = new Stubs(pascalCase(name), scope);
  const [{ type }, notes] = [nativeFrom(subject.schema), subject.schema.block ?? undefined];
  const membersOf = (side: 'plain' | 'input'): Member[] => types.membersOf(type, notes, side, ['opts']);
  const [plain, inputs, outputs] = [
    membersOf('plain'),
    membersOf('input'),
    types.membersOf(type, notes, 'output', DICT_METHODS),
  ];
  const result = scope.reserve(`${pascalCase(name)}Result`);
  const attributes = outputs.flatMap((each) => [`${each.name}: ${each.type}`, ...docstring(each.doc)]);
  const facts = [toJson(subject.token), keysOf([...inputs, ...outputs]), keyList(outputs)];
  return {
    rows: [row(name, '_function', ...facts, 'False'), row(outputName, '_function', ...facts, 'True')],
    declarations: [
      ...types.lines,
      `class ${result}:`,
      ...indent([...docstring(docOf(subject)), ...attributes], 4),
      ...signature(name, ['opts: _p.InvokeOptions | None = None'], plain, result, docOf(subject)),
      ...signature(
        outputName,
        ['opts: _p.InvokeOptions | _p.InvokeOutputOptions | None = None'],
        inputs,
        `_p.Output[${result}]`,
        docOf(subject),
      ),
    ],
  };
}

/** Names are given out over all of the provider's types, so that choosing only some of the types renames none. */
const packageFiles: Generator['packageFiles'] = (pin, reply, isChosen) => {
  const scope = new Scope(['Provider', ...KEYWORDS]);
  const className = (subject: Subject): string => pascalCase(subject.shortName).replace(/^_/, 'X');
  const resources = subjectsOf(pin, reply.resources).map((each) => ({ ...each, name: scope.reserve(className(each)) }));
  const dataSources = subjectsOf(pin, reply.dataSources)
    .map((each) => ({ ...each, name: scope.reserve(identifier(`get_${each.shortName}`)) }))
    .map((each) => ({ ...each, outputName: scope.reserve(`${each.name}_output`) }));
  const parts = [
    providerPart(pin.package, reply, scope),
    ...resources.filter(({ type }) => isChosen(type)).map((each) => resourcePart(each.name, each, scope)),
    ...dataSources
      .filter(({ type }) => isChosen(type))
      .map((each) => dataSourcePart(each.name, each.outputName, each, scope)),
  ];
  const header = `${MARK} from ${oneLine(`${pin.source} ${pin.version}`)}. Do not edit.`;
  const table = [
    '_TABLE = {',
    ...indent(
      parts.flatMap(({ rows }) => rows),
      4,
    ),
    '}',
  ];
  return {
    '__init__.py': `${[header, RUNTIME, ...table].join('\n')}\n`,
    '__init__.pyi': `${header}\n${[STUB_IMPORTS, ...parts.map((part) => part.declarations.join('\n'))].join('\n\n')}\n`,
    '.updraftignore': '__init__.pyi\n',
  };
};

async function isGenerated(folder: string): Promise<boolean> {
  const texts = ['__init__.py', '__init__.pyi'].map((name) => readFile(join(folder, name), 'utf8').catch(() => ''));
  return (await Promise.all(texts)).some((text) => text.startsWith(MARK));
}

/** Python imports from the program's own folder, which need not be the project's. */
const programFolder = (main: string): string => (main.endsWith('.py') ? dirname(main) : main);

export const generator: Generator = {
  packageFiles,
  isGenerated,
  folderOf({ main, out = join(programFolder(main), 'sdks') }, packageName) {
    const name = identifier(localPackageName(packageName));
    return join(out, KEYWORDS.includes(name) ? `${name}_` : name);
  },
  importStatement(main, folder) {
    const parent = relative(programFolder(main), dirname(folder));
    const isReached = parent !== '' && !parent.startsWith('..');
    return `${isReached ? `from ${parent.replaceAll('/', '.')} ` : ''}import ${basename(folder)}`;
  },
};
