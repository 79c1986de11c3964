// Gathers the config that `updraft config` shows: each value that is in force, and where it comes from.
import { ApiError } from '../../../client/calls.ts';
import type { YamlNode } from '../../../languages/project/nodes.ts';
import { Problems } from '../../../languages/project/places.ts';
import { readProjectFile } from '../../../languages/project/project.ts';
import { configValueOf } from '../../../languages/project/stack-file.ts';
import { ciphertextsIn, isNull } from '../../../languages/project/trees.ts';
import { runtimeNamed } from '../../../languages/runtimes.ts';
import { type Config, type ConfigValue, fullConfigKey } from '../../../model/config.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName } from '../../../model/names.ts';
import { projectOfScope, scopesAbove } from '../../../model/shared.ts';
import { mapValues } from '../../../model/values.ts';
import type { CliContext } from '../../context.ts';
import { sharedScope } from '../../shared-scope.ts';
import { openStackFile } from '../../stack-file/read.ts';
import { openSecrets } from '../../stack-file/secrets.ts';

export interface Entry {
  value: ConfigValue;
  /** Where the value comes from, in words. */
  from: string;
  /** The org or project that the stack has it from. */
  scope?: string;
  /** An event has set it. */
  held?: true;
}

interface ConfigView {
  /** Whose config it is, for a message. */
  owner: string;
  /** The namespace of a key that names none. */
  project: string;
  entries: Record<string, Entry>;
  /** Decrypts the secrets of these entries, and returns a map from each ciphertext to its text. */
  reveal(entries: Record<string, Entry>): Promise<Map<string, string>>;
}

/** The values and defaults in the project file, which apply to keys that the stack file does not set. */
async function projectConfig(context: CliContext): Promise<Config> {
  const { project, root } = readProjectFile((await context.project()).files);
  const declared = root.entries.get('config')?.value;
  if (declared?.kind !== 'map') return {};
  const entries = [...declared.entries].flatMap(([name, { value: node }]) => {
    const field = (key: string): YamlNode | undefined =>
      node.kind === 'map' ? node.entries.get(key)?.value : undefined;
    const [key, secret] = [fullConfigKey(name, project.name), field('secret')];
    const given = node.kind === 'map' ? (field('value') ?? field('default')) : node;
    const isSecret = secret !== undefined && !(secret.kind === 'scalar' && /^false$/i.test(secret.text));
    const value = given && !isSecret ? configValueOf(given, new Problems()) : undefined;
    return key && value && !isNull(value) ? [[key, value] as const] : [];
  });
  return Object.fromEntries(entries);
}

async function revealShared(context: CliContext, scope: string, entries: Entry[]): Promise<[string, string][]> {
  const ciphertexts = entries.flatMap(({ value }) => ciphertextsIn(value));
  if (ciphertexts.length === 0) return [];
  const client = await context.client();
  const { secrets } = await client
    .call('revealSharedConfig', { query: { scope }, body: { ciphertexts } })
    .catch((error) => {
      if (!(error instanceof ApiError && error.status === 403)) throw error;
      throw new UserError(
        `Only a token that may read the secrets of all of ${scope} can show one that it shares`,
        error.message,
      );
    });
  if (ciphertexts.every((each) => Object.hasOwn(secrets, each))) return Object.entries(secrets);
  throw new UserError(`The config of ${scope} has changed meanwhile`, 'Run the command again.');
}

async function scopeView(context: CliContext, scope: string): Promise<ConfigView> {
  const { shared } = await (await context.client()).call('listSharedConfig', { query: { scope } });
  return {
    owner: scope,
    project: projectOfScope(scope),
    entries: Object.fromEntries(shared.map(({ key, value }) => [key, { value, from: scope }])),
    reveal: async (entries) => new Map(await revealShared(context, scope, Object.values(entries))),
  };
}

async function stackView(context: CliContext, configFile: string | undefined): Promise<ConfigView> {
  const { stack, file } = await openStackFile(context, configFile);
  const { root, project } = await context.project();
  const { shared, held } = await (await context.client()).call('getInheritedConfig', { stack });
  // A tfvars file or TF_VAR_ overrides what is shared. Such a value is no config, so the key is not listed at all.
  const given = (shared.length > 0 && runtimeNamed(project.runtime).gatherer?.givenUnasked(root, context.env)) || [];
  const inForce = shared.filter(({ key }) => !given.some((name) => key === `${project.name}:${name}`));
  return {
    owner: `stack ${formatStackName(stack)}`,
    project: project.name,
    entries: {
      ...mapValues(await projectConfig(context), (value) => ({ value, from: project.file })),
      ...Object.fromEntries(inForce.map(({ key, value, scope }) => [key, { value, from: scope, scope }])),
      ...mapValues(file.config, (value) => ({ value, from: file.name })),
      ...mapValues(held, (value): Entry => ({ value, from: 'a trigger', held: true })),
    },
    async reveal(entries) {
      const own = Object.entries(entries).flatMap(([key, { value, scope }]) => (scope ? [] : [[key, value] as const]));
      const opened = await openSecrets(context, stack, file, Object.fromEntries(own));
      for (const scope of scopesAbove(stack)) {
        const theirs = Object.values(entries).filter((each) => each.scope === scope);
        for (const [ciphertext, text] of await revealShared(context, scope, theirs)) opened.set(ciphertext, text);
      }
      return opened;
    },
  };
}

export function configView(context: CliContext, options: { scope?: string; configFile?: string }): Promise<ConfigView> {
  const scope = sharedScope(context, options);
  return scope === undefined ? stackView(context, options.configFile) : scopeView(context, scope);
}
