// A scriptable Pulumi plugin for tests. Its "cloud" is a folder, so a test can see what really happened.
//
//   installToy(pluginDir, '1.0.0');          // then UPDRAFT_PLUGIN_DIR=pluginDir
//   const cloud = toyCloud(folder);          // then `config set toy:cloud FOLDER`, or in Pulumi.yaml's config
//   ... up ...
//   cloud.names(); cloud.get(name); cloud.changes();   // ['create a', 'update a', 'delete a']
//
// Provider config
//   cloud      The folder. Required, unless the variable TOY_CLOUD names it.
//   region     Defaults to "north". Changing it replaces the provider's resources.
//   token      Secret. Needed after `cloud.requireToken(...)`; the variable TOY_TOKEN also gives it.
//   retries, verbose, zones   An integer, a boolean and a list, to test conversions.
//   strict     Only in the stack's config. Every provider then needs a region.
// With the variable TOY_IGNORES_CANCEL it goes on after Cancel, as bridged plugins do.
//
// Resource toy:index:Thing. Its id is its name, and creating a name that exists fails.
//   name       Replaces. If absent it is RESOURCE-xxxxxxx, from the seed.
//   key        Any value. Replaces.
//   value      Any value. Updates, as does every property below.
//   size, tags, rules: [{port, pin (secret), fallback}], password (secret), content (an asset)
//   public     A boolean that exists only from version 1.0.0 on.
//   deleteBeforeReplace   What Diff answers.
//   delayMs    How long create, update and delete take.
//   log        A warning to log in each of them.
//   onCreate, onUpdate, onDelete   A Behaviour, every time. For just once, use `cloud.failOnce`.
//   Its outputs are its inputs, and url, region, pluginVersion and apiKey (secret, random, unknown in a preview).
//   Read serves refresh and import: change the cloud with `put` and `remove`.
//
// Functions: toy:index:echo {value} -> {value, region}, and toy:index:listThings -> {names}.
// Given the name of a thing as `from`, echo returns that thing's value.
//
// Parameterize, with a value or with the arguments NAME VERSION PARAMETER, gives it that name in place of "toy". Its
// things then tell all three in pluginVersion. The parameter "bad" is refused.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/**
 * - `modern` takes secrets and previews, and gives detailed diffs.
 * - `big` is the same with a schema of over 40 MB.
 * - `legacy` takes neither, would act on a preview, cannot tell a diff, and has no schema, Read or config checks.
 * - `stock` runs on the SDK's `provider.main`: any type, no schema, no config and no cloud. Outputs are the inputs.
 */
export type ToyVariant = 'modern' | 'big' | 'legacy' | 'stock';

/**
 * `fail` and `unavailable` are errors that change nothing; the first quotes the inputs. `partial` makes the change
 * (except a delete) and then fails with the state. `crash` exits before the change, and `crash-after` after it.
 * `hang` waits for Cancel. `no-id` creates and answers with an empty id.
 */
type Behaviour = 'ok' | 'fail' | 'unavailable' | 'partial' | 'crash' | 'crash-after' | 'hang' | 'no-id';
type Operation = 'create' | 'update' | 'delete' | 'read';

export interface ToyCall {
  method: Operation | 'configure' | 'check' | 'diff' | 'invoke';
  phase: 'start' | 'end';
  /** The resource's name in the program, or a function's token. */
  resource: string;
  id?: string;
  preview: boolean;
  timeoutSeconds?: number;
  /** The new inputs, config or arguments, as they came over the wire. */
  values: Record<string, unknown>;
  olds?: Record<string, unknown>;
  oldInputs?: Record<string, unknown>;
  region: string;
  version: string;
  pid: number;
  /** These three are for `configure` only. */
  variables?: Record<string, string>;
  env?: Record<string, string>;
  cwd?: string;
}

export interface ToyCloud {
  path: string;
  /** Of the live things, sorted. */
  names(): string[];
  /** A thing's outputs, and `contentText` as read from its asset. */
  get(name: string): Record<string, unknown> | undefined;
  put(name: string, properties: Record<string, unknown>): void;
  remove(name: string): void;
  /** The start and the end of every call, in order, across all processes. */
  log(): ToyCall[];
  /** Only the starts. */
  calls(method?: ToyCall['method']): ToyCall[];
  /** The creates, updates and deletes that were begun for real, such as `create a`. */
  changes(): string[];
  /** Scripts the next such call for the resource of that name in the program. The default is `fail`. */
  failOnce(operation: Operation, resource: string, behaviour?: Behaviour): void;
  /** Such calls start, then wait until the returned function is called. */
  hold(operation: Operation, resource: string): () => void;
  /** Changes are made, and answered only this much later. A Cancel meanwhile is answered with the partial state. */
  delayAnswers(ms: number): void;
  requireToken(token: string): void;
}

const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/plugins/toy/${name}`, import.meta.url));
const quoted = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

/**
 * Node's arguments for the toy. A test run starts it hundreds of times, and so bundles it once, which halves the cost
 * of a start. The benchmark and the crash test have no folder that is new for each run, and use the source.
 */
function toyScript(variant: ToyVariant): string[] {
  const scratch = process.env.UPDRAFT_TEST_SCRATCH;
  if (variant === 'stock') return [fixture('stock.cjs')];
  if (!scratch) return [fixture('provider.cjs')];
  const bundle = join(scratch, 'toy.cjs');
  if (!existsSync(bundle)) {
    const { buildSync } = createRequire(import.meta.url)('esbuild');
    const outfile = `${bundle}.${randomUUID()}`;
    buildSync({ entryPoints: [fixture('provider.cjs')], outfile, bundle: true, platform: 'node' });
    renameSync(outfile, bundle);
  }
  return [fixture('cached.cjs'), bundle];
}

/** Writes DIRECTORY/resource-toy-vVERSION/pulumi-resource-toy, and returns its path. */
export function installToy(directory: string, version = '1.0.0', variant: ToyVariant = 'modern'): string {
  const folder = join(directory, `resource-toy-v${version}`);
  const words = [process.execPath, ...toyScript(variant), version, variant];
  const path = join(folder, 'pulumi-resource-toy');
  mkdirSync(folder, { recursive: true });
  writeFileSync(path, `#!/bin/sh\nexec ${words.map(quoted).join(' ')} "$@"\n`, { mode: 0o755 });
  return path;
}

/** Makes the folder if it is not there. */
export function toyCloud(path: string): ToyCloud {
  const { Cloud } = createRequire(import.meta.url)(fixture('cloud.cjs'));
  return new Cloud(path);
}
