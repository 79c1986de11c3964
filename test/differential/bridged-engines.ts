// The two engines on one TypeScript program and one native plugin: roster, served by Pulumi's Terraform bridge. Each
// engine has a stack and a world of its own, and keeps them from step to step.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { isArchive } from '../../lib/model/values.ts';
import { stockCli, stockForNode } from '../sessions/stock.ts';
import { makeTypeScriptProject } from '../support/typescript.ts';

const repository = fileURLToPath(new URL('../..', import.meta.url));
const PLUGIN = join(repository, '.tools/bin/pulumi-resource-roster');

/** Like a generated SDK, this names each type's outputs. */
const PRELUDE = `const pulumi = require('@pulumi/pulumi');
const { AssetArchive, FileArchive, FileAsset, StringAsset } = pulumi.asset;
const world = new pulumi.Config('roster').require('world');
const typed = (type, outputs = {}) => (name, inputs, options) =>
  new pulumi.CustomResource('roster:index/' + type, name, { ...outputs, ...inputs }, options);
const site = typed('site:Site', { name: undefined, url: undefined, page: undefined });
const user = typed('user:User', { name: undefined });
const [key, member, note] = [typed('key:Key'), typed('member:Member'), typed('note:Note')];
`;

export const buildBridged = () => execFileSync('sh', [join(repository, 'scripts/build-bridged.sh')]);

export async function bridgedPair(service, name: string) {
  const project = makeTypeScriptProject(service, name, { tour: true });
  const pulumi = stockCli(service, project, stockForNode(project));
  for (const plugins of ['plugins', 'pulumi-home/plugins']) {
    const folder = join(project.scratch, plugins, 'resource-roster-v2.0.0');
    mkdirSync(folder, { recursive: true });
    symlinkSync(PLUGIN, join(folder, 'pulumi-resource-roster'));
  }
  project.settings({ packages: { roster: 'roster@2.0.0' }, plugins: undefined });

  async function side(stackName: string) {
    const stack = await project.stack(stackName);
    const world = join(project.scratch, `world-${stackName}`);
    mkdirSync(world);
    const config = { 'roster:world': world, 'roster:engineLacksIdentity': 'true' };
    project.write({ [`Pulumi.${stackName}.yaml`]: stringify({ config }) });
    /** Takes out what the two sides cannot share: their names, and the random ends of automatic names. */
    const common = (value) =>
      JSON.parse(
        JSON.stringify(value)
          .replaceAll(world, 'WORLD')
          .replaceAll(/\b(ours|theirs)\b/g, 'STACK')
          .replaceAll(/(?<=auto)-[0-9a-f]{7}\b/g, '-RANDOM'),
        (key, each) => {
          if (key === 'plaintext') return JSON.parse(each);
          // In a refresh, pulumi forgets where an archive came from.
          return isArchive(each) ? { archive: each.hash } : each;
        },
      );
    const files = () => readdirSync(world).map((file) => [file, JSON.parse(readFileSync(join(world, file), 'utf8'))]);
    const fieldsOf = ({ urn, id, inputs = {}, outputs = {}, initErrors, external }) => [
      urn.split('::').at(-1),
      // Of a resource that is only read, ours records the inputs that the read has found.
      {
        id,
        inputs: external ? {} : inputs,
        outputs,
        isTainted: Boolean(initErrors?.length),
        isExternal: Boolean(external),
      },
    ];
    async function outcome(succeeded: boolean) {
      const { resources = [] } = await stack.state();
      const records = resources.filter(({ type }) => type.startsWith('roster:')).map(fieldsOf);
      const outputs = resources.find(({ type }) => type === 'pulumi:pulumi:Stack')?.outputs ?? {};
      return common({ succeeded, world: Object.fromEntries(files()), records: Object.fromEntries(records), outputs });
    }
    return { ...stack, world, outcome };
  }
  const [ours, theirs] = [await side('ours'), await side('theirs')];

  /** Runs one command on both sides. */
  async function run(...args: string[]) {
    const [our, their] = await Promise.all([
      ours.json(...args),
      pulumi(theirs, ...args).then(
        (text) => ({ code: 0, text }),
        (error) => ({ code: 1, text: error.message }),
      ),
    ]);
    return {
      ours: await ours.outcome(our.code === 0),
      theirs: await theirs.outcome(their.code === 0),
      story: `${args.join(' ')}\n\nupdraft:\n${our.text}\npulumi:\n${their.text}`,
    };
  }

  const program = (text: string) => project.write({ 'index.ts': PRELUDE + text });
  return { project, pulumi, ours, theirs, program, run };
}
