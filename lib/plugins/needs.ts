// Merges all that a program, a state and a lock file say about one package into a Need, from which the version of its
// main pin is chosen. other-versions.ts has the needs for the rest.

import { type Diagnostic, type SourceRange, UserError } from '../model/diagnostics.ts';
import { BUILTIN_PACKAGE, isTerraformPackage, localPackageName, TERRAFORM_BUILTIN } from '../model/names.ts';
import { DYNAMIC_PACKAGE, hasVersions, type PluginRequirement, type StatePlugin } from '../model/pins.ts';
import { own } from '../model/values.ts';
import type { Lock } from './lock.ts';
import { isSamePlugin, nameOf, onAnyHost, type PluginName, sourceOf } from './names.ts';
import { type Constraint, isOlder, isSameMajor, newestFirst, parseConstraint, parseVersion } from './versions.ts';

/** One version constraint of the program, and where it is written. */
interface Ask {
  constraint: Constraint;
  range: SourceRange | undefined;
}

export interface Need {
  package: string;
  plugin: PluginName;
  asks: Ask[];
  /** The newest version that has written to the state. No older version is chosen if this one or a later will do. */
  floor: string | undefined;
  /** False if only the state needs the plugin, to delete resources that have left the program. */
  inProgram: boolean;
  /** The folders in which the project keeps its own builds of the plugin. */
  folders: { path: string; version: string | undefined }[];
  range: SourceRange | undefined;
  /** What to tell the user if the plugin cannot be found. */
  hint?: string | undefined;
}

export interface Demand {
  requirements: PluginRequirement[];
  statePlugins: StatePlugin[];
  lock: Lock;
  /** The host of a source that names none. */
  defaultHost?: string | undefined;
}

export function errorAt(range: SourceRange | undefined, summary: string, detail?: string): UserError {
  return new UserError([{ severity: 'error', summary, ...(detail && { detail }), ...(range && { range }) }]);
}

export function located<T>(range: SourceRange | undefined, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof UserError) || !range) throw error;
    throw new UserError(error.diagnostics.map((diagnostic) => ({ ...diagnostic, range })));
  }
}

/** Does the work for every item, and then throws one UserError with the diagnostics of all that failed. */
export async function mapCollectingErrors<T, U>(items: T[], work: (item: T) => Promise<U> | U): Promise<U[]> {
  const results: U[] = [];
  const faults: Diagnostic[] = [];
  for (const item of items) {
    try {
      results.push(await work(item));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      faults.push(...error.diagnostics);
    }
  }
  if (faults.length > 0) throw new UserError(faults);
  return results;
}

export function askOf({ package: packageName, constraint: text = '', range }: PluginRequirement): Ask {
  const constraint = parseConstraint(text);
  if (constraint) return { constraint, range };
  throw errorAt(
    range,
    `${JSON.stringify(text.slice(0, 100))} is not a version constraint for ${localPackageName(packageName)}`,
    'Write it as Terraform does ("3.7.2", "~> 3.7", ">= 1, < 2") or as npm does ("^3.7.0").',
  );
}

/** The name that the program gives, if it gives one. */
function declaredName(requirements: PluginRequirement[], defaultHost: string | undefined): PluginName | undefined {
  let declared: PluginName | undefined;
  for (const { package: packageName, source, downloadUrl, range } of requirements) {
    const terraform = isTerraformPackage(packageName);
    if (terraform && downloadUrl !== undefined) {
      const summary = `${localPackageName(packageName)} is a Terraform provider, and takes no pluginDownloadURL`;
      throw errorAt(range, summary, 'Name its registry in its source, or set UPDRAFT_PLUGIN_MIRROR.');
    }
    const text = terraform ? source : downloadUrl;
    if (text === undefined) continue;
    const name = located(range, () => nameOf(packageName, text, defaultHost));
    if (declared && sourceOf(declared) !== sourceOf(name)) {
      const agree = terraform && (isSamePlugin(declared, name) || isSamePlugin(name, declared));
      if (!agree) {
        throw errorAt(
          range,
          `${localPackageName(packageName)} is given two sources: ${sourceOf(declared)} and ${sourceOf(name)}`,
          'Providers of one package and version run the same plugin, so give them one source.',
        );
      }
    }
    if (!declared || (name.kind === 'terraform' && !name.anyHost)) declared = name;
  }
  return declared;
}

/** Decides the plugin's full name. The lock file, and then the state, fill in whatever the program leaves open. */
function pluginOf(packageName: string, demand: Demand, range: SourceRange | undefined): PluginName {
  const { requirements, statePlugins, lock, defaultHost } = demand;
  const [locked, stored] = [own(lock, packageName)?.source, statePlugins.find((each) => each.source)?.source].map(
    (source) => (source === undefined ? undefined : onAnyHost(nameOf(packageName, source))),
  );
  const declared = declaredName(requirements, defaultHost);
  if (declared && (declared.kind === 'pulumi' || !declared.anyHost)) return declared;
  const wanted = declared ?? stored ?? locked ?? located(range, () => nameOf(packageName, undefined, defaultHost));
  return [locked, stored].find((known) => known && isSamePlugin(wanted, known)) ?? wanted;
}

/**
 * If no constraint fixes the main version, it is one that some resource asks for: the locked one, or else the first. But
 * the resources that name no version do not go back because another asks for an older one.
 */
function leadingRequirement(
  requirements: PluginRequirement[],
  locked: string | undefined,
): PluginRequirement | undefined {
  const asks = constraintsOf(requirements);
  const allows = (version: string): boolean => asks.every(({ constraint }) => constraint.allows(version));
  const named = requirements.filter(({ version, optional }) => version && !optional && allows(version));
  const hasOthers = requirements.some(({ version }) => version === undefined);
  if (locked && hasOthers && allows(locked) && named.every(({ version = '' }) => isOlder(version, locked)))
    return undefined;
  return named.find(({ version }) => version === locked) ?? named[0];
}

const constraintsOf = (requirements: PluginRequirement[]): Ask[] =>
  requirements.filter((each) => each.constraint?.trim() && each.path === undefined).map(askOf);

/** Of the versions in the state, the one whose resources the main pin takes over. */
function floorOf(stored: string[], asks: Ask[], locked: string | undefined): string | undefined {
  const allows = (version: string): boolean => asks.every(({ constraint }) => constraint.allows(version));
  const exact = asks.find(({ constraint }) => constraint.exact)?.constraint.exact;
  const wanted = exact ?? (locked && allows(locked) ? locked : undefined);
  const all = newestFirst(stored);
  if (wanted === undefined) return all.find(allows) ?? all[0];
  if (all.includes(wanted)) return wanted;
  return all.find((each) => isSameMajor(each, wanted)) ?? all.find((each) => isOlder(each, wanted)) ?? all[0];
}

function needOf(packageName: string, demand: Demand): Need {
  const { statePlugins } = demand;
  const locked = own(demand.lock, packageName)?.version;
  const leading = leadingRequirement(demand.requirements, locked);
  const main =
    leading?.version ?? constraintsOf(demand.requirements).find((ask) => ask.constraint.exact)?.constraint.exact;
  const others = demand.requirements.filter(({ version }) => version !== undefined && version !== main);
  const requirements = demand.requirements
    .filter((each) => !others.includes(each))
    .map((each) => (each.version === undefined ? each : { ...each, constraint: each.version }));
  const first = requirements.find((each) => each.constraint) ?? requirements[0];
  const range = first?.range;
  const plugin = pluginOf(packageName, { ...demand, requirements }, range);
  const asks = constraintsOf(requirements);
  // If the state was written by another publisher's plugin, its version says nothing about this plugin's.
  const ownState = statePlugins.filter(
    ({ source }) => source === undefined || isSamePlugin(onAnyHost(plugin), nameOf(packageName, source)),
  );
  const stored = ownState
    .flatMap(({ version }) => parseVersion(version ?? '') ?? [])
    .filter((version) => !others.some((each) => each.version === version));
  return {
    package: packageName,
    plugin,
    asks,
    floor: hasVersions(packageName) && requirements.length > 0 ? floorOf(stored, asks, locked) : newestFirst(stored)[0],
    hint: first?.hint,
    inProgram: requirements.length > 0,
    folders: requirements.flatMap(({ path, constraint }) =>
      path === undefined ? [] : { path, version: parseVersion(constraint ?? '') },
    ),
    range,
  };
}

/** Returns one Need for each package that needs a plugin, sorted by package. */
export async function mergeNeeds(demand: Demand): Promise<Need[]> {
  const builtins = [BUILTIN_PACKAGE, TERRAFORM_BUILTIN];
  const builtin = demand.requirements.find((each) => builtins.includes(each.package) && each.constraint);
  if (builtin) {
    const summary = `The built-in provider "${localPackageName(builtin.package)}" takes no version constraint`;
    throw errorAt(builtin.range, summary, 'It is part of updraft. Remove the version.');
  }
  const packages = new Set([...demand.requirements, ...demand.statePlugins].map((each) => each.package));
  for (const name of [...builtins, DYNAMIC_PACKAGE]) packages.delete(name);
  return mapCollectingErrors([...packages].sort(), (packageName) =>
    needOf(packageName, {
      ...demand,
      requirements: demand.requirements.filter((each) => each.package === packageName),
      statePlugins: demand.statePlugins.filter((each) => each.package === packageName),
    }),
  );
}
