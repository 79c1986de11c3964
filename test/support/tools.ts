// The outside programs that `npm run tools` installs, Chromium, and suites that need them.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, it } from 'vitest';

const tools = fileURLToPath(new URL('../../.tools', import.meta.url));

/** A filesystem mirror of the real Terraform providers. */
export const pluginDir = join(tools, 'plugins');
export const platform = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;

export const providerVersions = {
  random: '3.9.0',
  tls: '4.3.0',
  local: '2.9.0',
  null: '3.3.0',
  time: '0.14.0',
  archive: '2.8.0',
  external: '2.4.0',
  aws: '6.46.0',
  roster: '2.1.0',
};
const programs = [
  'opa',
  'conftest',
  'tofu',
  'pulumi',
  'minio',
  'moto_server',
  'cfn-lint',
  'actionlint',
  'node24',
  'uv',
  'python3',
];
const packageNames = { opentofu: 'tofu', moto: 'moto_server', 'minio-server': 'minio' };

const systemPrograms = ['chromium', 'strace', 'prlimit'];

const onPath = (name: string): string =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync) ?? '';

/** A program's name, or a provider's: `random` for the newest, `random@3.6.3` for another. */
export function toolPath(name: string): string {
  if (systemPrograms.includes(name)) return onPath(name);
  const program = packageNames[name] ?? name;
  if (programs.includes(program)) return join(tools, 'bin', program);
  const [type, version = providerVersions[type]] = name.replace(/^terraform-provider-/, '').split('@');
  if (!version) throw new Error(`No tool is named ${name}: see test/support/tools.ts`);
  const folder = join(pluginDir, 'registry.opentofu.org/hashicorp', type, version, platform);
  return join(folder, `terraform-provider-${type}_v${version}`);
}

/** A suite that needs tools. Without them it is skipped, and listed after the run; in CI it fails. */
export function describeWith(toolNames: string[], title: string, body: () => void): void {
  const missing = toolNames.filter((name) => !existsSync(toolPath(name)));
  describe(title, () => {
    if (missing.length === 0) return body();
    it(`needs ${missing.join(', ')}`, ({ task, skip }) => {
      if (process.env.CI === 'true') throw new Error(`Not installed: ${missing.join(', ')}. Run "npm run tools".`);
      task.meta.missingTools = missing;
      skip();
    });
  });
}
