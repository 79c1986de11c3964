// A project with one stack, for end-to-end tests that deploy programs and look at what came of them.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { stringify } from 'yaml';
import { jsonLines, makeProject } from './cli.ts';
import { temporaryFolder } from './service.ts';
import { pluginDir, toolPath } from './tools.ts';
import { installToy, toyCloud } from './toy.ts';

let projects = 0;

/** With `toy`, the stack's plugin is the toy plugin. Otherwise it has the real Terraform providers. */
export async function makeStack(service, { toy = false, name = `p${++projects}` } = {}) {
  const scratch = temporaryFolder();
  const cloud = toyCloud(join(scratch, 'cloud'));
  if (toy) installToy(join(scratch, 'plugins'));
  const project = makeProject(service, {}, { UPDRAFT_PLUGIN_DIR: toy ? join(scratch, 'plugins') : pluginDir });

  /** Takes the program's keys as an object, or as the text that follows the name and runtime. */
  function program(body) {
    const text = typeof body === 'string' ? body : stringify(body, { aliasDuplicateObjects: false });
    project.write({ 'Pulumi.yaml': `name: ${name}\nruntime: yaml\n${text}` });
  }

  /** Runs a command under --json, and sorts out what it said. */
  async function json(...args) {
    const { code, stdout, stderr } = await project.run([...args, '--json']);
    const messages = jsonLines(stdout);
    const ofType = (type) => messages.filter((message) => message.type === type);
    const label = ({ action, resource }) => `${action} ${resource.addr.split('::').at(-1)}`;
    return {
      code,
      text: stdout + stderr,
      planned: ofType('planned_change').map(({ change }) => label(change)),
      applied: ofType('apply_complete').map(({ hook }) => label(hook)),
      errors: ofType('diagnostic').flatMap(({ diagnostic }) => (diagnostic.severity === 'error' ? [diagnostic] : [])),
    };
  }

  /** Deploys, and throws if the deployment fails. */
  async function up(body?, ...flags) {
    if (body) program(body);
    const result = await json('up', '--yes', ...flags);
    if (result.code !== 0) throw new Error(`up ended with ${result.code}:\n${result.text}`);
    return result;
  }

  const state = async (...flags) => JSON.parse(await project.ok(['stack', 'export', ...flags])).deployment;

  program('');
  await project.ok(['stack', 'init', 'dev']);
  if (toy) project.write({ 'Pulumi.dev.yaml': stringify({ config: { 'toy:cloud': cloud.path } }) });
  return {
    ...project,
    name,
    scratch,
    cloud,
    program,
    json,
    up,
    state,
    /** The records of one name: the live one first, then old copies. */
    records: async (resource) => (await state()).resources.filter(({ urn }) => urn.endsWith(`::${resource}`)),
    outputs: async () => JSON.parse(await project.ok(['stack', 'output', '--json', '--show-secrets'])),

    /** Imports the export with the real pulumi CLI, whose integrity check is on, and returns what that exports. */
    async throughPulumi() {
      const base = mkdtempSync(join(scratch, 'pulumi-'));
      mkdirSync(join(base, 'backend'));
      writeFileSync(join(base, 'Pulumi.yaml'), `name: ${name}\nruntime: yaml\n`);
      const env = { PULUMI_CONFIG_PASSPHRASE: 'test' };
      await project.ok(['stack', 'export', '--show-secrets', '--file', join(base, 'state.json')], { env });
      const pulumiEnv = {
        ...process.env,
        ...env,
        PULUMI_HOME: join(base, 'home'),
        PULUMI_BACKEND_URL: `file://${base}/backend`,
      };
      const pulumi = (...args) =>
        promisify(execFile)(toolPath('pulumi'), [...args, '--non-interactive'], {
          cwd: base,
          env: pulumiEnv,
          maxBuffer: 2 ** 28,
        });
      await pulumi('stack', 'init', 'dev');
      await pulumi('stack', 'import', '--file', 'state.json');
      return JSON.parse((await pulumi('stack', 'export')).stdout).deployment;
    },
  };
}

/** Every file under a folder, by path. */
export function filesUnder(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return entries
    .map((entry) => join(entry.parentPath, entry.name))
    .map((path) => ({ path, read: () => readFileSync(path) }));
}
