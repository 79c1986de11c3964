// Finds the config keys that nothing reads and that look like a slip for one that is read.
import { fullConfigKey } from '../../model/config.ts';
import { type Diagnostic, errorDiagnostic } from '../../model/diagnostics.ts';
import { isTerraformPackage, localPackageName } from '../../model/names.ts';
import type { ProgramContext, ProjectFiles } from '../../model/program.ts';
import type { Template } from './declarations.ts';
import { editsBetween, quote } from './suggestions.ts';

/** Bounds the work for a stack file of thousands of unread keys. */
const MAX_COMPARISONS = 1_000_000;
const DISABLE_DEFAULT_PROVIDERS = 'pulumi:disable-default-providers';
const SOURCE_FILE = /(?<!\.d)\.[cm]?[jt]sx?$/;
/** A call of one of the methods of the SDK's `Config`, with the key written out. */
const CONFIG_CALL =
  /\.(?:get|require)(?:Secret)?(?:Boolean|Number|Object)?(?:<[^()\n]{0,200}>)?\(\s*["'`]([\w.-]+)["'`]/g;

const REMEDY = 'Correct it in the stack file. If a trigger set it, clear it with `updraft trigger config rm`. ';

interface Readers {
  template: Template;
  files: ProjectFiles;
  packages: ProgramContext['packages'];
}

const partsOf = (key: string): [string, string] => key.split(':') as [string, string];

function keysOfProgram({ project, names, outputs, projectConfig }: Template): string[] {
  const declarations = [...names.values(), ...outputs];
  const undeclared = declarations.flatMap(({ uses }) =>
    [...uses].filter((name) => !names.has(name) && name !== 'each' && name !== 'pulumi'),
  );
  return [
    ...projectConfig.keys(),
    ...declarations.flatMap((each) => (each.kind === 'config' ? each.key : [])),
    ...undeclared.flatMap((name) => fullConfigKey(name, project) ?? []),
  ];
}

function keysOfProviders(packages: Readers['packages']): string[] {
  return Object.entries(packages).flatMap(([name, { provider }]) =>
    Object.keys(provider.inputs).map((setting) => `${localPackageName(name)}:${setting}`),
  );
}

/** A Node.js program need declare nothing, so its text is all that tells what it reads. */
function sourcesOf(files: ProjectFiles): string {
  const paths = files.list('.').filter((path) => SOURCE_FILE.test(path));
  return paths.map((path) => new TextDecoder().decode(files.read(path))).join('\n');
}

/** `dbPort` is no slip for `dbHost`, nor `subnet2` for `subnet1`. A key that the stack lacks is more likely meant. */
function isSlip(key: string, meant: string, isSet: boolean): boolean {
  const [[namespace, name], [meantNamespace, meantName]] = [partsOf(key), partsOf(meant)];
  const withoutNumbers = (text: string): string => text.replace(/\d+/g, '0');
  if (name !== meantName && withoutNumbers(name) === withoutNumbers(meantName)) return false;
  const allowed = meantName.length < 3 ? 0 : meantName.length < 8 || isSet ? 1 : 2;
  const spelt = isTerraformPackage(namespace) ? localPackageName(namespace) : namespace;
  return editsBetween(spelt, meantNamespace, 1) <= 1 && editsBetween(name, meantName, allowed) <= allowed;
}

export function misspeltConfig(keys: string[], { template, files, packages }: Readers, remedy = REMEDY): Diagnostic[] {
  const { project, runtime } = template;
  const read = new Set([...keysOfProgram(template), ...keysOfProviders(packages), DISABLE_DEFAULT_PROVIDERS]);
  // A Terraform provider's namespace is checked against its schema, where any unknown setting is an error.
  const strict = Object.keys(packages).filter(isTerraformPackage).map(localPackageName);
  const isChecked = (namespace: string): boolean =>
    namespace !== project && strict.includes(namespace) && !Object.hasOwn(packages, namespace);
  const unread = keys.filter((key) => !read.has(key) && !isChecked(partsOf(key)[0]));
  const sources = unread.length > 0 && runtime === 'nodejs' ? sourcesOf(files) : '';
  for (const [, name] of sources.matchAll(CONFIG_CALL)) read.add(`${project}:${name}`);
  const [given, candidates] = [new Set(keys), [...read]];
  const isMentioned = (word: string): boolean => [...'"\'`'].some((mark) => sources.includes(mark + word + mark));
  return unread.slice(0, Math.ceil(MAX_COMPARISONS / read.size)).flatMap((key) => {
    const [namespace, name] = partsOf(key);
    const meant = read.has(key) ? undefined : candidates.find((each) => isSlip(key, each, given.has(each)));
    if (!meant || isMentioned(key) || isMentioned(namespace === partsOf(meant)[0] ? name : namespace)) return [];
    const detail = `Did you mean ${quote(meant)}? ${remedy}If the key is right, declare it under \`config\` in the project file.`;
    return errorDiagnostic(`Nothing reads the config ${quote(key)}`, detail);
  });
}
