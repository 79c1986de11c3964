// What decides where a provider looks, and which of it has changed. A name only suggests what a setting does, so
// the names here choose how much evidence a change needs. The evidence is in identity.ts.
import { localPackageName } from '../model/names.ts';
import { isDynamicPackage } from '../model/pins.ts';
import { CHANGE_KINDS, type ChangeKind } from '../model/steps.ts';
import { own, reveal, type ValueMap } from '../model/values.ts';
import { diffProperties } from './diff.ts';

export interface ProviderChange {
  /** The setting or variable, as a message names it. */
  name: string;
  kind: ChangeKind;
}

/**
 * What plugins are given besides their configuration, as keyed digests by name: the stack's variables, those of local
 * mode's shell under `SHELL`, and `ROLE`. `KEY` is the digest of nothing, and tells whether two sets share a key.
 */
export type Environment = Record<string, string>;
export const [SHELL, ROLE, KEY] = ['shell:', 'stack:role', 'stack:key'];

/** A provider's record has this key while it has yet to find the resources that a `state move` has given it. */
export const MOVED_IN = 'stack:moved';

/** The resources of these packages exist only in the state. */
const STATE_ONLY = new Set(['cloudinit', 'null', 'pulumi', 'random', 'terraform', 'time', 'tls']);
export const isStateOnly = (packageName: string): boolean => STATE_ONLY.has(localPackageName(packageName));

const ON_DISK = new Set(['archive', 'local']);

/** These packages read no variables but their own. */
const CLOUDS: [packages: RegExp, variables: RegExp][] = [
  [/^(aws|awscc|aws-native)$/, /^(AWS|AMAZON)_/],
  [/^(google|google-beta|google-native|gcp)$/, /^(GOOGLE|GCLOUD|CLOUDSDK)_/],
  [/^(azure|azurerm|azuread|azure-native|azapi)$/, /^(ARM|AZURE)_/],
];
/** The variables that do not start with their package's name. */
const OTHER_PREFIXES: Record<string, string> = { kubernetes: 'KUBE', helm: 'KUBE', postgresql: 'PG', github: 'GH_' };

const anyOf = (words: string): RegExp => new RegExp(`(^|_)(${words.trim().split(/\s+/).join('|')})s?(_|$)`);
const HARMLESS = anyOf(`
  tag label retry retrie timeout backoff agent skip proxy insecure log logging debug verbose batching feature max min
  rate parallelism allowed forbidden ca_bundle path_style fips dualstack metadata sdk cli expiration
`);
const PLACE = anyOf(`
  account region zone location profile role endpoint host hostname url uri addr address server port project
  subscription tenant org organization owner namespace context cluster kubeconfig database db dsn environment cloud
  workspace site domain path dir directory
`);
const CREDENTIAL = anyOf('token password passwd secret key apikey credential certificate cert user username');

export const snakeCase = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replaceAll('-', '_')
    .toLowerCase();

/** `path` is a setting and the names inside it. The result is undefined for a setting that cannot point a provider anywhere. */
function kindOf(path: string[]): ChangeKind | undefined {
  const [first = '', ...rest] = path.map(snakeCase);
  const name = [first, ...rest].join('_');
  if (/session_name$|duration(_seconds)?$/.test(name)) return undefined;
  // The last word says what a thing is: a `log_endpoint` and a `token_url` are places, an `account_key` is not.
  const endsInPlace = PLACE.test(first.replace(/_(id|name)$/, '').replace(/.*_/, ''));
  if (HARMLESS.test(first) && (!endsInPlace || /^(aws_)?(skip|use|allowed|forbidden)_|proxy/.test(first)))
    return undefined;
  if (CREDENTIAL.test(name) && !endsInPlace) return 'credential';
  return PLACE.test(name) ? 'place' : 'unknown';
}

export function settingChanges(packageName: string, before: ValueMap, after: ValueMap): ProviderChange[] {
  // The configuration of dynamic providers is all of the stack's config, which says nothing of where they look.
  if (isStateOnly(packageName) || isDynamicPackage(packageName)) return [];
  return diffProperties(reveal(before) as ValueMap, reveal(after) as ValueMap).flatMap(({ path }) => {
    const kind = kindOf(path.filter((segment) => typeof segment === 'string'));
    // The keys inside a secret are secret too, so only the setting is named.
    return kind ? [{ name: String(path[0]), kind }] : [];
  });
}

function variableKind(packageName: string, key: string, isNew: boolean): ChangeKind | undefined {
  const name = localPackageName(packageName);
  const variable = key === ROLE ? 'AWS_ROLE' : key.replace(SHELL, '').toUpperCase();
  // PostgreSQL's variables, such as PGHOST, have no underscore between their words.
  const kind = kindOf([variable.replace(/^PG/, 'PG_')]);
  const cloud = CLOUDS.find(([packages]) => packages.test(name));
  if (cloud) return cloud[1].test(variable) ? kind : undefined;
  const prefixes = [`${snakeCase(name).toUpperCase()}_`, own(OTHER_PREFIXES, name)];
  if (prefixes.some((prefix) => prefix && variable.startsWith(prefix))) return kind;
  // Any plugin may call a cloud's SDK, or read a variable of a name that we cannot know.
  const isOfCloud = CLOUDS.some(([, variables]) => variables.test(variable));
  return kind && (isOfCloud || kind === 'place' || (kind === 'credential' && !isNew)) ? 'indirect' : undefined;
}

/** The part of a run's environment that may matter to a package, which is kept with each of its providers. */
export function environmentOf(packageName: string, all: Environment): Environment | undefined {
  if (isStateOnly(packageName) || ON_DISK.has(localPackageName(packageName))) return undefined;
  return Object.fromEntries(
    Object.entries(all).filter(([key]) => key === KEY || variableKind(packageName, key, false)),
  );
}

function describeKey(key: string): string {
  if (key === ROLE) return 'the deploy role';
  return key.startsWith(SHELL) ? `the shell's ${key.slice(SHELL.length)}` : `the variable ${key}`;
}

export function environmentChanges(packageName: string, before: Environment, after: Environment): ProviderChange[] {
  return Object.keys({ ...before, ...after }).flatMap((key): ProviderChange[] => {
    if (key === MOVED_IN) return [{ name: 'its resources, some of which come from another stack', kind: 'credential' }];
    const kind = own(before, key) !== own(after, key) && variableKind(packageName, key, !own(before, key));
    return kind ? [{ name: describeKey(key), kind }] : [];
  });
}

export const gravestOf = (changes: ProviderChange[]): ChangeKind | undefined =>
  CHANGE_KINDS.findLast((kind) => changes.some((change) => change.kind === kind));
