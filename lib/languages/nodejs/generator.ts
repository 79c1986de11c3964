// Writes the TypeScript package of a Terraform provider, for `updraft gen-types`. The code is plain JavaScript, one
// line for each type, so that a run compiles nothing. The declarations are nearly all of the package's size, and are
// never sent to the service.

import { readFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { oneLine } from '../../display/terminal/text.ts';
import { indent } from '../../display/text.ts';
import { localPackageName } from '../../model/names.ts';
import type { Pin } from '../../model/pins.ts';
import type { SchemaReply, WireSchema } from '../../providers/terraform/protocol.ts';
import { nativeFrom, providerNative } from '../../providers/terraform/schemas.ts';
import { pascalCase, Scope, type Subject, subjectsOf } from '../code/generated.ts';
import type { Generator } from '../roles.ts';
import { docComment, Interfaces, literal, type Member, propertyName } from './interfaces.ts';

const MARK = '// Written by `updraft gen-types`';

/** The SDK uses these names itself on every resource, so no output can have them. */
const SDK_MEMBER = /^(id|urn|constructor|getProvider|__.*)$/;

const DECLARATIONS = `import * as pulumi from "@pulumi/pulumi";

/** An asset or archive stands for the path of its file. */
type $Text =
  | string
  | pulumi.asset.FileAsset
  | pulumi.asset.StringAsset
  | pulumi.asset.RemoteAsset
  | pulumi.asset.FileArchive
  | pulumi.asset.AssetArchive
  | pulumi.asset.RemoteArchive;
type $List<T> = readonly T[];
type $OneOrList<T> = T | readonly T[];
export {};`;

const RUNTIME = `"use strict";
const pulumi = require("@pulumi/pulumi");

function resource(className, type, outputs) {
  class Resource extends pulumi.CustomResource {
    constructor(name, args, opts) {
      super(type, name, { ...Object.fromEntries(outputs.map((key) => [key, undefined])), ...args }, opts);
    }
    static get(name, id, state, opts) {
      return new Resource(name, state, { ...opts, id });
    }
    static isInstance(value) {
      return value != null && value.__pulumiType === type;
    }
  }
  return Object.defineProperty(Resource, "name", { value: className });
}

const invoke = (token) => (args, opts) => pulumi.runtime.invoke(token, args || {}, opts);
const invokeOutput = (token) => (args, opts) => pulumi.runtime.invokeOutput(token, args || {}, opts);
`;

interface Part {
  code: string[];
  declarations: string[];
}

const argsOf = (members: Member[]): string => (members.every(({ optional }) => optional) ? 'args?' : 'args');

const docOf = ({ type, schema: { block } }: Subject): string[] =>
  docComment([type, block?.description].filter(Boolean).join(': '), block?.deprecated);

function providerPart(packageName: string, reply: SchemaReply): Part {
  const types = new Interfaces('Provider');
  types.declare('Args', types.membersOf(providerNative(reply).type, reply.provider?.block ?? undefined, 'input'));
  return {
    code: [
      'exports.Provider = class Provider extends pulumi.ProviderResource {',
      '  constructor(name, args, opts) {',
      `    super(${literal(packageName)}, name, { ...args }, opts);`,
      '  }',
      '};',
    ],
    declarations: [
      'export declare class Provider extends pulumi.ProviderResource {',
      '  constructor(name: string, args?: Provider.Args, opts?: pulumi.ResourceOptions);',
      '}',
      ...types.lines,
    ],
  };
}

function resourcePart(name: string, subject: Subject): Part {
  const types = new Interfaces(name);
  const [{ type }, notes] = [nativeFrom(subject.schema), subject.schema.block ?? undefined];
  const inputs = types.membersOf(type, notes, 'input').filter((each) => each.name !== 'id' && each.name !== 'urn');
  const outputs = types.membersOf(type, notes, 'output').filter((each) => !SDK_MEMBER.test(each.name));
  types.declare('Args', inputs);
  const options = 'opts?: pulumi.CustomResourceOptions';
  const members = [
    `constructor(name: string, ${argsOf(inputs)}: ${name}.Args, ${options});`,
    '/** Reads one that exists already, by its import ID, and does not manage it. */',
    `static get(name: string, id: pulumi.Input<string>, state?: Partial<${name}.Args>, ${options}): ${name};`,
    `static isInstance(value: unknown): value is ${name};`,
    ...outputs.flatMap((each) => [...each.doc, `readonly ${propertyName(each.name)}: pulumi.Output<${each.type}>;`]),
  ];
  const facts = [name, subject.token, outputs.map((each) => each.name)].map(literal);
  return {
    code: [`exports.${name} = resource(${facts.join(', ')});`],
    declarations: [
      ...docOf(subject),
      `export declare class ${name} extends pulumi.CustomResource {`,
      ...indent(members, 2),
      '}',
      ...types.lines,
    ],
  };
}

function dataSourcePart(name: string, outputName: string, subject: Subject): Part {
  const types = new Interfaces(name);
  const [{ type }, notes] = [nativeFrom(subject.schema), subject.schema.block ?? undefined];
  const inputs = types.membersOf(type, notes, 'plain');
  types.declare('Args', inputs);
  types.declare('OutputArgs', types.membersOf(type, notes, 'input'));
  types.declare('Result', types.membersOf(type, notes, 'output'));
  const [args, token] = [argsOf(inputs), literal(subject.token)];
  return {
    code: [`exports.${name} = invoke(${token});`, `exports.${outputName} = invokeOutput(${token});`],
    declarations: [
      ...docOf(subject),
      `export declare function ${name}(${args}: ${name}.Args, opts?: pulumi.InvokeOptions): Promise<${name}.Result>;`,
      ...docOf(subject),
      `export declare function ${outputName}(${args}: ${name}.OutputArgs, opts?: pulumi.InvokeOutputOptions): pulumi.Output<${name}.Result>;`,
      ...types.lines,
    ],
  };
}

/** Names are given out over all of the provider's types, so that choosing only some of the types renames none. */
function packageFiles(
  pin: Pick<Pin, 'package' | 'source' | 'version'>,
  reply: SchemaReply,
  isChosen: (type: string) => boolean,
): Record<string, string> {
  const scope = new Scope(['Provider', 'Promise', 'Partial']);
  const named = (schemas: Record<string, WireSchema>, start: string): (Subject & { name: string })[] =>
    subjectsOf(pin, schemas).map((each) => ({ ...each, name: scope.reserve(start + pascalCase(each.shortName)) }));
  const resources = named(reply.resources, '');
  const dataSources = named(reply.dataSources, 'get').map((each) => ({
    ...each,
    outputName: scope.reserve(`${each.name}Output`),
  }));
  const parts = [
    providerPart(pin.package, reply),
    ...resources.filter(({ type }) => isChosen(type)).map((each) => resourcePart(each.name, each)),
    ...dataSources.filter(({ type }) => isChosen(type)).map((each) => dataSourcePart(each.name, each.outputName, each)),
  ];
  const header = `${MARK} from ${oneLine(`${pin.source} ${pin.version}`)}. Do not edit.`;
  return {
    'index.js': `${[header, RUNTIME, ...parts.flatMap(({ code }) => code)].join('\n')}\n`,
    'index.d.ts': `${header}\n${[DECLARATIONS, ...parts.map((part) => part.declarations.join('\n'))].join('\n\n')}\n`,
    'package.json': '{ "private": true, "type": "commonjs" }\n',
    '.updraftignore': 'index.d.ts\n',
  };
}

async function isGenerated(folder: string): Promise<boolean> {
  const texts = ['index.js', 'index.d.ts'].map((name) => readFile(join(folder, name), 'utf8').catch(() => ''));
  return (await Promise.all(texts)).some((text) => text.startsWith(MARK));
}

function importStatement(main: string, folder: string, packageName: string): string {
  const path = relative(/\.[cm]?[jt]s$/.test(main) ? dirname(main) : main, folder);
  const alias = localPackageName(packageName)
    .replace(/\W/g, '_')
    .replace(/^(null$|\d)/, '_$1');
  return `import * as ${alias} from "${path.startsWith('../') ? path : `./${path}`}";`;
}

const folderOf: Generator['folderOf'] = ({ root, out = join(root, 'sdks') }, packageName) =>
  join(out, localPackageName(packageName));

export const generator: Generator = { packageFiles, folderOf, isGenerated, importStatement };
