// `updraft gen-types`: runs each pinned Terraform provider on this machine, and writes a package from its schema.
import { mkdir } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { namesIn, replaceFile } from '../../../disk/folders.ts';
import { plural } from '../../../display/text.ts';
import { loadProgram } from '../../../languages/load.ts';
import { pinProject } from '../../../languages/project/pins.ts';
import type { Generator } from '../../../languages/roles.ts';
import { generatorFor } from '../../../languages/runtimes.ts';
import { messageOf, UserError } from '../../../model/diagnostics.ts';
import { isTerraformPackage, localPackageName } from '../../../model/names.ts';
import type { Pin, PluginRequirement } from '../../../model/pins.ts';
import { hostPlatform } from '../../../plugins/names.ts';
import type { Copy } from '../../../plugins/supply.ts';
import { localLaunchOf, type PluginWorkspace } from '../../../plugins/workspace.ts';
import { connect, requestSchema } from '../../../providers/terraform/connection.ts';
import type { SchemaReply } from '../../../providers/terraform/protocol.ts';
import type { CliContext } from '../../context.ts';
import type { PluginFlags } from '../../options.ts';
import { withPlugins } from '../../plugins.ts';
import { programFiles } from '../../run/gather.ts';

export interface GenTypesFlags extends PluginFlags {
  out?: string;
  only?: string[];
}

function chooseRequirements(all: PluginRequirement[], names: string[]): PluginRequirement[] {
  const providers = all.filter((each) => isTerraformPackage(each.package) && each.path === undefined);
  const known = providers.map((each) => localPackageName(each.package));
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined && providers.length > 0)
    return providers.filter((each) => names.length === 0 || names.includes(localPackageName(each.package)));
  throw new UserError(
    `The project names no Terraform provider${unknown === undefined ? '' : ` ${JSON.stringify(unknown)}`}`,
    `${known.length > 0 ? `It has ${[...new Set(known)].join(', ')}. ` : ''}Add one to the project file, like this:\n` +
      'requiredProviders:\n  random: { source: hashicorp/random, version: "~> 3.7" }',
  );
}

async function schemaOf(workspace: PluginWorkspace, plugin: { pin: Pin; copy: Copy }): Promise<SchemaReply> {
  const connection = await connect(await localLaunchOf(workspace, plugin));
  try {
    return await requestSchema(connection);
  } finally {
    await connection.plugin.kill();
  }
}

/** A pattern of `--only` is a type's whole name, or the start of a name followed by `*`. */
const matches = (pattern: string, type: string): boolean =>
  pattern.endsWith('*') ? type.startsWith(pattern.slice(0, -1)) : type === pattern;

const typesOf = (reply: SchemaReply): string[] => [...Object.keys(reply.resources), ...Object.keys(reply.dataSources)];

async function refuseForeign(generator: Generator, folder: string): Promise<void> {
  if ((await namesIn(folder)).length === 0) return;
  if (await generator.isGenerated(folder)) return;
  throw new UserError(
    `${folder} holds files that gen-types did not write`,
    'Move them, or choose a folder with --out.',
  );
}

async function write(folder: string, files: Record<string, string>): Promise<void> {
  try {
    await mkdir(folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) await replaceFile(join(folder, name), text);
  } catch (error) {
    throw new UserError(`Cannot write to ${folder}`, messageOf(error));
  }
}

export async function generateTypes(context: CliContext, names: string[], flags: GenTypesFlags): Promise<void> {
  const { root, project } = await context.project();
  const generator = generatorFor(project.runtime);
  const requirements = chooseRequirements(loadProgram(await programFiles(context, flags)).requirements, names);
  const out = flags.out === undefined ? undefined : resolve(context.cwd, flags.out);
  const main = resolve(root, project.main ?? '.');
  const folderOf = (packageName: string): string => generator.folderOf({ root, main, out }, packageName);
  for (const each of requirements) await refuseForeign(generator, folderOf(each.package));

  const schemas = await withPlugins(context, { root, pluginDir: flags.pluginDir }, async (workspace) => {
    const mode = flags.frozenLockfile ? 'frozen' : 'use';
    const pinned = await pinProject(workspace, {
      root,
      requirements,
      statePlugins: [],
      mode,
      platforms: [hostPlatform],
    });
    const found = [];
    for (const { pin, copy } of pinned) {
      if (copy) found.push({ pin, reply: await schemaOf(workspace, { pin, copy }) });
    }
    return found;
  });

  const patterns = (flags.only ?? []).flatMap((each) => each.split(',')).map((each) => each.trim());
  const allTypes = schemas.flatMap(({ reply }) => typesOf(reply));
  const idle = patterns.find((pattern) => !allTypes.some((type) => matches(pattern, type)));
  if (idle !== undefined) {
    const detail = `Use Terraform's names, such as ${allTypes.sort()[0]}, or the start of some and a *.`;
    throw new UserError(`No resource or data source matches ${JSON.stringify(idle)}`, detail);
  }
  for (const { pin, reply } of schemas) {
    // If no pattern of --only matches any of a provider's types, all of its types are written.
    const own = patterns.filter((pattern) => typesOf(reply).some((type) => matches(pattern, type)));
    const isChosen = (type: string): boolean => own.length === 0 || own.some((pattern) => matches(pattern, type));
    const folder = folderOf(pin.package);
    await write(folder, generator.packageFiles(pin, reply, isChosen));
    const count = (types: object, noun: string): string => plural(Object.keys(types).filter(isChosen).length, noun);
    const counts = `${count(reply.resources, 'resource')} and ${count(reply.dataSources, 'data source')}`;
    context.output.print(`Wrote ${relative(context.cwd, folder)}: ${counts} of ${pin.source} ${pin.version}`);
  }
  const [first] = schemas;
  if (!first) return;
  const { package: name } = first.pin;
  context.output.note(`Use it with: ${generator.importStatement(main, folderOf(name), name)}`);
}
