// A program as read from its files, before anything is evaluated.

import type { OpenConfigValue } from '../../model/config.ts';
import { OPTION_NAMES as GOAL_OPTIONS } from '../../model/options.ts';
import type { Shape } from '../../model/schemas.ts';
import type { Place, Problems } from '../project/places.ts';
import type { Datum } from './data.ts';
import type { Access } from './interpolation.ts';
import type { TypeName } from './tokens.ts';

export type Reference = Access & { kind: 'reference'; at: Place; inSecret?: boolean };
export type MapExpression = { kind: 'map'; at: Place; entries: { key: Expression; value: Expression }[] };
export type Call = { kind: 'call'; at: Place; name: string; argument: Expression };
export interface Invoke {
  kind: 'invoke';
  at: Place;
  /** Tells it from the other invokes of its declaration, which an alias may have put at the same place. */
  number: number;
  function: TypeName;
  arguments: Expression;
  options: Partial<Record<'provider' | 'parent' | 'dependsOn', Expression>>;
  return?: { at: Place; field: string };
}
export type Expression =
  | { kind: 'literal'; at: Place; value: Datum }
  | Reference
  | { kind: 'template'; at: Place; parts: (string | Reference)[] }
  | { kind: 'list'; at: Place; items: Expression[] }
  | MapExpression
  | Call
  | Invoke;

interface Declared {
  name: string;
  at: Place;
  /** The names that its expressions refer to. */
  uses: Set<string>;
  /** The packages that it uses without naming a provider. */
  defaultedPackages: Set<string>;
}

export interface ConfigDeclaration extends Declared {
  kind: 'config';
  /** `namespace:name`. */
  key: string;
  shape?: Shape;
  secret?: boolean;
  /** Declared in the project file's `config`, where a secret has to be stored encrypted. */
  inProject: boolean;
  fallback?: OpenConfigValue;
  /** A default that has to be evaluated. */
  computed?: Expression;
}

export interface ValueDeclaration extends Declared {
  kind: 'variable' | 'output';
  value: Expression;
}

/** These four name other resources, and become fields of the goal. The rest are its options. */
export const OPTION_NAMES = ['dependsOn', 'parent', 'provider', 'providers', ...GOAL_OPTIONS] as const;
export type OptionName = (typeof OPTION_NAMES)[number];

export interface ResourceDeclaration extends Declared {
  kind: 'resource';
  type: TypeName;
  /** Replaces `name` in the URN. */
  urnName?: Expression;
  /** Its `properties`, or for a read its `get.state`. */
  properties: Expression;
  readId?: Expression;
  options: Partial<Record<OptionName, Expression>>;
  defaultProvider: boolean;
  forEach?: Expression;
  key?: Expression;
  when?: Expression;
}

export type Declaration = ConfigDeclaration | ValueDeclaration | ResourceDeclaration;

export interface Template {
  project: string;
  runtime: string;
  /** The program's folder, from the project's root. */
  folder: string;
  /** Config, variables and resources, which share one namespace. */
  names: Map<string, Declaration>;
  outputs: ValueDeclaration[];
  /** Every key that the project file gives a value or a type, other namespaces' among them. */
  projectConfig: Map<string, ConfigDeclaration>;
  /** By package. */
  defaultProviders: Map<string, ResourceDeclaration>;
  /** Warnings, and mistakes that leave the program readable. They are reported together with the type checker's. */
  findings: Problems;
}
