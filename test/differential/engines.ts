// The two engines side by side, each with a toy cloud of its own, and what each made of a step.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { SECRET_TAG, SIGNATURE } from '../../lib/model/values.ts';
import { newPassphraseSalt, openPassphraseCipher } from '../../lib/secrets/passphrase.ts';
import { observe } from '../support/cli.ts';
import { makeStack } from '../support/stack.ts';
import { toolPath } from '../support/tools.ts';
import { installToy, type ToyCloud, toyCloud } from '../support/toy.ts';
import { awaited, flagsOf, lineage, PROJECT, type Step, TYPES, toYaml } from './program.ts';

const PASSPHRASE = 'differential';

export interface Outcome {
  succeeded: boolean;
  text: string;
  /** The starts and ends of its creates, updates and deletes. */
  calls: { method: string; phase: string; resource: string; id?: string; region: string; values: object }[];
  things: Record<string, Record<string, unknown>>;
  /** As in a checkpoint, with each secret as `{secret: VALUE}`. */
  resources: Record<string, unknown>[];
}

export interface Trial {
  step: Step;
  /** The records that both engines began from. */
  before: Outcome['resources'];
  ours: Outcome;
  theirs: Outcome;
}

async function witness(cloud: ToyCloud, { outside = {} }: Step, run, resources): Promise<Outcome> {
  for (const [name, properties] of Object.entries(outside)) cloud.put(name, properties);
  rmSync(join(cloud.path, 'calls.jsonl'), { force: true });
  const { code, stdout, stderr } = await run();
  return {
    succeeded: code === 0,
    text: stdout + stderr,
    calls: cloud.log().filter(({ method, preview }) => ['create', 'update', 'delete'].includes(method) && !preview),
    things: Object.fromEntries(cloud.names().map((name) => [name, cloud.get(name)])),
    resources: await resources(),
  };
}

/** Takes out what the two sides cannot share: the cloud's folder, our pinned version, and the form of a secret. */
function readRecords(resources = [], cloud: ToyCloud, decrypt = (_: string) => '') {
  // These programs name no version, so Pulumi, which has no pin, does not put one in the default provider's name.
  const text = JSON.stringify(resources).replaceAll(cloud.path, 'CLOUD').replaceAll('::default_1_0_0', '::default');
  return JSON.parse(text, (key, value) => {
    if (key === 'version') return undefined;
    return value?.[SIGNATURE] ? { secret: JSON.parse(value.plaintext ?? decrypt(value.ciphertext)) } : value;
  });
}

/** Pulumi 3.125 and its Node.js SDK do not spread `dependsOn` and `retainOnDelete` as docs/write/yaml.md says that ours do. */
function forLanguageHost({ program }: Step) {
  return program.map((each) => ({
    ...each,
    type: TYPES[each.kind],
    dependsOn: awaited(program, each),
    options: {
      ...each.options,
      retainOnDelete: lineage(program, each).some(({ options }) => options.retainOnDelete),
    },
  }));
}

/** One for each run: in a shared process, a call left over from one run fails the next. */
async function startLanguageHost() {
  const host = spawn(process.execPath, [fileURLToPath(new URL('language-host.cjs', import.meta.url))]);
  host.stderr.resume();
  const [port] = await once(createInterface(host.stdout), 'line');
  return { flag: `--client=127.0.0.1:${port}`, stop: () => host.stdin.end() };
}

export function enginesOn(service: { url: string; token: string }) {
  let pairs = 0;
  const salt = newPassphraseSalt(PASSPHRASE);
  const cipher = openPassphraseCipher(PASSPHRASE, salt);

  /** A stack in the file backend. Its checkpoint is read and written as a file, which saves two commands a step. */
  function pulumiStack(base: string, name: string) {
    const cloud = toyCloud(join(base, 'cloud'));
    const folder = join(base, '.pulumi/stacks', name);
    const [checkpointFile, home] = [join(folder, 'dev.json'), join(base, 'home')];
    const env = {
      ...process.env,
      PULUMI_HOME: home,
      PULUMI_BACKEND_URL: `file://${base}`,
      PULUMI_CONFIG_PASSPHRASE: PASSPHRASE,
    };
    const setRecords = (records: object[]) => {
      const seal = (value) => ({ [SIGNATURE]: SECRET_TAG, plaintext: JSON.stringify(value) });
      const text = JSON.stringify(records, (_, value) => (value?.secret === undefined ? value : seal(value.secret)));
      const latest = {
        manifest: { time: '2025-01-01T00:00:00Z', magic: '', version: '' },
        secrets_providers: { type: 'passphrase', state: { salt } },
        resources: JSON.parse(text.replaceAll('CLOUD', cloud.path)),
      };
      const checkpoint = { stack: `organization/${name}/dev`, latest };
      writeFileSync(checkpointFile, JSON.stringify({ version: 3, checkpoint }));
    };
    mkdirSync(folder, { recursive: true });
    const [script, pidFile] = [installToy(join(home, 'plugins')), join(base, 'pids')];
    writeFileSync(
      script,
      readFileSync(script, 'utf8').replace('\nexec', () => `\necho $$ >> '${pidFile}'\nexec`),
    );
    /** A panic leaves the lock behind, and the providers running in process groups of their own. */
    const clearUpAfterPanic = () => {
      rmSync(join(base, '.pulumi/locks'), { recursive: true, force: true });
      spawnSync('sh', ['-c', 'kill $(cat "$0")', pidFile]);
    };
    writeFileSync(join(base, '.pulumi/meta.yaml'), 'version: 1\n');
    writeFileSync(join(base, 'Pulumi.yaml'), `name: ${name}\nruntime: nodejs\n`);
    const settings = { encryptionsalt: salt, config: { 'toy:cloud': cloud.path } };
    writeFileSync(join(base, 'Pulumi.dev.yaml'), stringify(settings));
    setRecords([]);
    return {
      cloud,
      setRecords,
      records() {
        const { latest } = JSON.parse(readFileSync(checkpointFile, 'utf8')).checkpoint;
        return readRecords(latest.resources, cloud, cipher.decrypt);
      },
      async run(step: Step) {
        writeFileSync(join(cloud.path, 'program.json'), JSON.stringify(forLanguageHost(step)));
        writeFileSync(pidFile, '');
        const host = step.command === 'up' ? await startLanguageHost() : undefined;
        const args = [step.command, '--stack=dev', '--yes', '--skip-preview', '--non-interactive', host?.flag ?? []];
        const pulumi = spawn(toolPath('pulumi'), [...args.flat(), ...flagsOf(step)], { cwd: base, env });
        const outcome = await observe(pulumi).done.finally(host?.stop);
        if (outcome.stderr.includes('panic:')) clearUpAfterPanic();
        return outcome;
      },
    };
  }

  /** An empty stack on each side. */
  async function makePair() {
    const stack = await makeStack(service, { toy: true, name: `${PROJECT}${++pairs}` });
    const pulumi = pulumiStack(join(stack.scratch, 'pulumi'), stack.name);
    const ourRecords = async () => readRecords((await stack.state('--show-secrets')).resources, stack.cloud);
    let before = [];
    return {
      async run(drawn: Step): Promise<Trial> {
        const step: Step = JSON.parse(JSON.stringify(drawn).replaceAll(`::${PROJECT}::`, `::${stack.name}::`));
        stack.program(toYaml(step.program, stack.cloud.path));
        const [ours, theirs] = await Promise.all([
          witness(stack.cloud, step, () => stack.run([step.command, '--yes', ...flagsOf(step)]), ourRecords),
          witness(pulumi.cloud, step, () => pulumi.run(step), pulumi.records),
        ]);
        const trial = { step, before, ours, theirs };
        // Pulumi goes on from our state and our cloud, so that one difference does not spread to the steps after it.
        before = ours.resources;
        pulumi.setRecords(ours.resources);
        for (const name of pulumi.cloud.names()) pulumi.cloud.remove(name);
        for (const [name, properties] of Object.entries(ours.things)) pulumi.cloud.put(name, properties);
        return trial;
      },
      remove: stack.remove,
    };
  }

  return { makePair };
}
