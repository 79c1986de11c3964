// Resolves a type or function name in a program to its package, its token and its schema.

import {
  displayType,
  isProviderType,
  isTerraformPackage,
  localPackageName,
  packageOf,
  STACK_REFERENCE_TYPE,
  STASH_TYPE,
  terraformPackage,
  terraformToken,
} from '../../model/names.ts';
import type { PackageDescription, TypeSchema } from '../../model/schemas.ts';
import { own } from '../../model/values.ts';
import type { Place, Problems } from '../project/places.ts';
import { isBuiltinPackage } from '../project/plugins.ts';
import { quote } from '../project/suggestions.ts';
import { ANY, STRING } from './shapes.ts';

export const GROUP_TYPE = 'updraft:index:Group';

export interface TypeName {
  at: Place;
  kind: 'resources' | 'functions';
  written: string;
  package: string;
  /** The name by which the plugin knows the type or function. */
  token: string;
  /** The one version of a Pulumi plugin that the option `version` names. */
  version?: string | undefined;
}

const BUILTIN_TYPES: TypeSchema[] = [
  { token: GROUP_TYPE, inputs: {}, outputs: {} },
  { token: STASH_TYPE, inputs: { input: { shape: ANY } }, outputs: { input: { shape: ANY }, output: { shape: ANY } } },
  {
    token: STACK_REFERENCE_TYPE,
    inputs: { name: { shape: STRING } },
    outputs: {
      name: { shape: STRING },
      outputs: { shape: { kind: 'map', item: ANY } },
      secretOutputNames: { shape: { kind: 'list', item: STRING } },
    },
  },
];

export function resolveTypeName(written: string): Pick<TypeName, 'package' | 'token'> | undefined {
  const parts = written.split(':');
  if (parts.length > 3 || parts.at(-1) === '' || /[\s$]/.test(written)) return undefined;
  const packageName = parts.length === 1 ? terraformPackage(written.split('_')[0] ?? '') : packageOf(written);
  if (!/^[A-Za-z0-9]([\w.-]{0,98}[A-Za-z0-9])?$/.test(packageName)) return undefined;
  const isTerraform = isTerraformPackage(packageName) && !isProviderType(written);
  const token = isTerraform ? terraformToken(packageName, parts.at(-1) ?? '') : written;
  return { package: packageName, token };
}

export function readTypeName(at: Place, kind: TypeName['kind'], written: string): TypeName | undefined {
  const resolved = resolveTypeName(written);
  return resolved && { at, kind, written, ...resolved };
}

export function reportBadTypeName(at: Place, written: string, problems: Problems): undefined {
  const detail = 'Write a Terraform name such as random_pet, or a Pulumi token such as pkg:module:Name.';
  problems.error(at, `${quote(written)} is not a type or function name`, detail);
}

/** The main version has no key of its own. */
export const descriptionOf = (
  name: TypeName,
  packages: Record<string, PackageDescription>,
): PackageDescription | undefined => own(packages, `${name.package}@${name.version}`) ?? own(packages, name.package);

/**
 * If the name has no schema, this reports why and gives a schema that allows anything, so that no further errors
 * follow.
 */
export function schemaOf(name: TypeName, packages: Record<string, PackageDescription>, problems: Problems): TypeSchema {
  const refuse = (summary: string, detail: string): TypeSchema => {
    problems.error(name.at, summary, detail);
    return { token: name.token, inputs: {}, outputs: {}, open: true };
  };
  const what = `${name.kind === 'resources' ? 'type' : 'function'} ${quote(name.written)}`;
  if (isBuiltinPackage(name.package)) {
    const spellings = [name.token, name.token.replace(':', ':index:')].map((token) => token.toLowerCase());
    const builtin = BUILTIN_TYPES.find(({ token }) => spellings.includes(token.toLowerCase()));
    if (builtin && name.kind === 'resources') return builtin;
    return refuse(
      `The ${what} is not supported`,
      `The built-in types are ${BUILTIN_TYPES.map(({ token }) => token).join(', ')}.`,
    );
  }
  const description = descriptionOf(name, packages);
  if (!description) {
    return refuse(`No plugin is pinned for the ${what}`, 'Run `updraft plugin install`, then try again.');
  }
  if (name.kind === 'resources' && isProviderType(name.token)) {
    const { inputs, outputs } = description.provider;
    return { ...description.provider, token: name.token, outputs: { ...inputs, ...outputs } };
  }
  const lookup = own(description[name.kind], name.token) ?? { similar: [] };
  if ('similar' in lookup) {
    const similar = lookup.similar.map((token) => quote(displayType(token))).join(' or ');
    const detail = similar ? `Did you mean ${similar}?` : 'Check its spelling, and which version is pinned.';
    const plugin = localPackageName(name.package);
    return refuse(
      `The ${what} does not exist in ${name.version ? `${plugin} ${name.version}` : `the pinned version of ${plugin}`}`,
      detail,
    );
  }
  return lookup.found;
}
