// Finds config keys that nothing reads and that look like a misspelling of a key that is read. Such a key would
// otherwise be ignored, and a default deployed in its place.
import { type Diagnostic, errorDiagnostic } from '../../model/diagnostics.ts';
import { isTerraformPackage, localPackageName } from '../../model/names.ts';
import type { ProgramContext } from '../../model/program.ts';
import { editsBetween, quote } from './suggestions.ts';

/** Bounds the work for a stack file of thousands of unread keys. */
const MAX_COMPARISONS = 1_000_000;
const DISABLE_DEFAULT_PROVIDERS = 'pulumi:disable-default-providers';
const REMEDY = 'Correct it in the stack file. If a trigger set it, clear it with `updraft trigger config rm`. ';

/** A program in code need declare no config, so only its text tells what it reads. */
export interface CodeScan {
  /** The keys that the code plainly reads, without a namespace. */
  names: string[];
  /** All of the code. A key that appears in it as a string is taken to be read. */
  text: string;
}

/** What a program reads of a stack's config. */
export interface ConfigUse {
  project: string;
  /** The keys that the program declares or refers to, as `namespace:name`. */
  keys: string[];
  /** It is slow, so it is called only when a stack has a key that is not among `keys`. */
  scanCode?: () => CodeScan;
}

type Packages = ProgramContext['packages'];

const partsOf = (key: string): [string, string] => key.split(':') as [string, string];

function keysOfProviders(packages: Packages): string[] {
  return Object.entries(packages).flatMap(([name, { provider }]) =>
    Object.keys(provider.inputs).map((setting) => `${localPackageName(name)}:${setting}`),
  );
}

/**
 * Short names are often alike by chance. A key that the stack already sets is less likely to be the one that was meant.
 */
function editsAllowed(meantName: string, isSet: boolean): number {
  if (meantName.length < 3) return 0;
  return meantName.length < 8 || isSet ? 1 : 2;
}

/**
 * Whether `key` looks like a misspelling of `meant`. `dbPort` is none of `dbHost`, and neither is `subnet2` of
 * `subnet1`.
 */
function isSlip(key: string, meant: string, isSet: boolean): boolean {
  const [[namespace, name], [meantNamespace, meantName]] = [partsOf(key), partsOf(meant)];
  const withoutNumbers = (text: string): string => text.replace(/\d+/g, '0');
  if (name !== meantName && withoutNumbers(name) === withoutNumbers(meantName)) return false;
  const allowed = editsAllowed(meantName, isSet);
  const spelt = isTerraformPackage(namespace) ? localPackageName(namespace) : namespace;
  return editsBetween(spelt, meantNamespace, 1) <= 1 && editsBetween(name, meantName, allowed) <= allowed;
}

export function misspeltConfig(keys: string[], use: ConfigUse, packages: Packages, remedy = REMEDY): Diagnostic[] {
  const { project } = use;
  const read = new Set([...use.keys, ...keysOfProviders(packages), DISABLE_DEFAULT_PROVIDERS]);
  // A Terraform provider's namespace is skipped here. It is checked against the provider's schema, where any unknown
  // key is an error.
  const strict = Object.keys(packages).filter(isTerraformPackage).map(localPackageName);
  const isChecked = (namespace: string): boolean =>
    namespace !== project && strict.includes(namespace) && !Object.hasOwn(packages, namespace);
  const unread = keys.filter((key) => !read.has(key) && !isChecked(partsOf(key)[0]));
  const code = unread.length > 0 ? use.scanCode?.() : undefined;
  for (const name of code?.names ?? []) read.add(`${project}:${name}`);
  const [given, candidates] = [new Set(keys), [...read]];
  const isMentioned = (word: string): boolean => [...'"\'`'].some((mark) => code?.text.includes(mark + word + mark));
  return unread.slice(0, Math.ceil(MAX_COMPARISONS / read.size)).flatMap((key) => {
    const [namespace, name] = partsOf(key);
    const meant = read.has(key) ? undefined : candidates.find((each) => isSlip(key, each, given.has(each)));
    if (!meant || isMentioned(key) || isMentioned(namespace === partsOf(meant)[0] ? name : namespace)) return [];
    const detail = `Did you mean ${quote(meant)}? ${remedy}If the key is right, declare it under \`config\` in the project file.`;
    return errorDiagnostic(`Nothing reads the config ${quote(key)}`, detail);
  });
}
