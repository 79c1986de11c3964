// A TypeScript project on the real @pulumi/pulumi, with the toy plugin and the component plugin "fleet".
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { makeProject } from './cli.ts';
import { temporaryFolder } from './service.ts';
import { installToy } from './toy.ts';
import { toyStacks } from './toy-stacks.ts';

const repository = fileURLToPath(new URL('../..', import.meta.url));
export const TOUR = join(repository, 'test/fixtures/programs/tour');

/** Most of the SDK's weight, which no test uses. */
const UNUSED_PACKAGES = /^(@types\/|@npmcli\/arborist$|@opentelemetry\/exporter-trace-otlp-grpc$)/;
const UNUSED_FILES = /\.(ts|map|md|proto|cc|h)$|\/build\/(esm|esnext)$|\/(test|example|docs)s?$/;

/**
 * Copies the SDK and what it loads from this repository's node_modules. The SDK's own copy of TypeScript is half of
 * the bytes and of every start, and plain JavaScript that serializes no function can do without that `compiler`.
 */
export function installSdk(directory: string, { compiler = true } = {}) {
  const folders = new Set([join(repository, 'node_modules/@pulumi/pulumi')]);
  for (const folder of folders) {
    const { dependencies = {} } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    for (const name of Object.keys(dependencies).filter((each) => !UNUSED_PACKAGES.test(each)))
      folders.add([folder, repository].map((base) => join(base, 'node_modules', name)).find(existsSync));
    const filter = (path: string) => !UNUSED_FILES.test(path) && path !== join(folder, 'node_modules');
    cpSync(folder, join(directory, relative(repository, folder)), { recursive: true, filter });
  }
  // The SDK loads it at every start, for half a second, and uses it only to list a Lambda function's packages.
  mkdirSync(join(directory, 'node_modules/@npmcli/arborist'), { recursive: true });
  for (const [file, text] of [
    ['package.json', '{"name":"@npmcli/arborist","version":"9.0.0"}'],
    ['index.js', ''],
  ])
    writeFileSync(join(directory, 'node_modules/@npmcli/arborist', file), text);
  if (!compiler)
    writeFileSync(join(directory, 'node_modules/@pulumi/pulumi/vendor/typescript@3.8.3/typescript.js'), '');
}

/** With `tour` it has those programs, and fleet is its own plugin. Otherwise fleet is installed, as awsx would be. */
export function makeTypeScriptProject(service, name: string, { tour = false } = {}) {
  const scratch = temporaryFolder();
  installToy(join(scratch, 'plugins'));
  const project = makeProject(service, {}, { UPDRAFT_PLUGIN_DIR: join(scratch, 'plugins') });
  cpSync(TOUR, project.dir, { recursive: true, filter: (path) => tour || path !== join(TOUR, 'programs') });
  installSdk(project.dir, { compiler: tour });
  const installed = join(scratch, 'plugins/resource-fleet-v1.0.0');
  mkdirSync(installed);
  const script = `#!/bin/sh\nexec node '${join(project.dir, 'plugins/fleet/index.js')}' "$@"\n`;
  writeFileSync(join(installed, 'pulumi-resource-fleet'), script, { mode: 0o755 });

  /** Writes Pulumi.yaml, with these keys beside the usual ones. */
  function settings(keys = {}) {
    const plugins = tour ? { providers: [{ name: 'fleet', path: 'plugins/fleet', version: '1.0.0' }] } : undefined;
    const packages = { toy: 'toy@1.0.0', fleet: tour ? undefined : 'fleet@1.0.0' };
    project.write({
      'Pulumi.yaml': stringify({ name, runtime: 'nodejs', packages, plugins, ...keys }),
    });
  }

  settings();
  return { ...project, scratch, settings, stack: toyStacks(project, scratch) };
}
