// Runs one step of a roster program under the real tofu and under updraft, each in a world of its own.
import { spawn } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mapValues } from '../../lib/model/values.ts';
import { observe } from '../support/cli.ts';
import { makeRosterStack, makeWorld } from '../support/roster.ts';
import { temporaryFolder } from '../support/service.ts';
import { pluginDir, toolPath } from '../support/tools.ts';
import type { Files, Step } from './roster-draw.ts';

interface Ended {
  code: number;
  stdout: string;
  stderr: string;
}

export interface Side {
  world: ReturnType<typeof makeWorld>;
  run(...args: string[]): Promise<Ended>;
  deploy(step: Step, ...flags: string[]): Promise<Ended>;
  destroy(): Promise<Ended>;
}

export function makeTofu(): Side {
  const [cwd, world] = [temporaryFolder(), makeWorld()];
  writeFileSync(join(cwd, 'tofurc'), `provider_installation {\n  filesystem_mirror { path = "${pluginDir}" }\n}\n`);
  const env = { HOME: cwd, TF_CLI_CONFIG_FILE: 'tofurc', CHECKPOINT_DISABLE: '1', TF_CLI_ARGS: '-no-color' };
  const run = (...args) => observe(spawn(toolPath('tofu'), args, { cwd, env })).done;
  let installed: string | undefined;

  async function deploy({ version, entries, replaces = [] }: Step) {
    const address = (label: string, as = label) => `${entries[label].type}.${as}`;
    const program = {
      terraform: { required_providers: { roster: { version } } },
      provider: { roster: { world: world.folder, engine_lacks_identity: true } },
      resource: Object.entries(entries).map(([label, { type, properties, createsFirst }]) => ({
        [type]: { [label]: { ...properties, ...(createsFirst && { lifecycle: { create_before_destroy: true } }) } },
      })),
      moved: Object.entries(entries).flatMap(([label, { movedFrom }]) =>
        movedFrom ? [{ from: address(label, movedFrom), to: address(label) }] : [],
      ),
    };
    // Both engines write a reference as `${...}`, but tofu's begins with the resource's type.
    const text = JSON.stringify(program, (_, value) => (value?.length === 0 ? undefined : value));
    writeFileSync(
      join(cwd, 'main.tf.json'),
      text.replace(/\$\{(\w+)/g, (_, label) => `\${${address(label)}`),
    );
    if (installed !== version) await run('init', '-upgrade');
    installed = version;
    return run('apply', '-auto-approve', ...replaces.map((label) => `-replace=${address(label)}`));
  }
  return { world, run, deploy, destroy: () => run('destroy', '-auto-approve') };
}

export async function makeOurs(service): Promise<Side> {
  const stack = await makeRosterStack(service);
  const run = (...args) => stack.run(args);

  async function deploy({ version, entries, replaces = [], mode = 'yes' }: Step, ...more: string[]) {
    const resources = mapValues(entries, ({ type, properties, createsFirst, movedFrom }) => ({
      type,
      properties,
      options: {
        ...(createsFirst && { deleteBeforeReplace: false }),
        ...(movedFrom && { aliases: [{ name: movedFrom }] }),
      },
    }));
    stack.use(version, resources);
    const flags = [...more, ...replaces.flatMap((label) => ['--replace', label])];
    if (mode !== 'saved-plan') return run('up', `--${mode}`, ...flags);
    const file = join(stack.scratch, 'plan.json');
    const plan = await run('preview', '--save-plan', file, ...flags);
    return plan.code === 0 ? run('up', '--plan', file) : plan;
  }
  return { world: stack.world, run, deploy, destroy: () => run('destroy', '--yes') };
}

/** Changes the files of a world, as a person would by hand. */
export function editWorld({ world }: Side, edit: (files: Files) => void): void {
  const files = world.read();
  for (const name of Object.keys(files)) rmSync(join(world.folder, name));
  edit(files);
  for (const [name, content] of Object.entries(files)) writeFileSync(join(world.folder, name), JSON.stringify(content));
}
