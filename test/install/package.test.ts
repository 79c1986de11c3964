// updraft as users get it: installed outside the checkout, by the commands of docs/operate/install.md.
import { execFileSync, spawn } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { afterAll, it } from 'vitest';
import { FUNCTIONS } from '../../lib/model/topology.ts';
import { makeProject, observe } from '../support/cli.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'updraft-package-'));
afterAll(() => rmSync(scratch, { recursive: true }));

async function run(command: string, args: string[], cwd: string, env = process.env) {
  const { code, stdout, stderr } = await observe(spawn(command, args, { cwd, env })).done;
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} ended with ${code}:\n${stdout}${stderr}`);
  return stdout.trim();
}

async function tarball() {
  const printed = await run('npm', ['pack', '--silent', '--pack-destination', scratch], root);
  return join(scratch, printed);
}

/** A repository of the working tree, so that changes count before they are committed. It holds no dist/. */
async function gitUrl() {
  const repository = join(scratch, 'repository');
  const listed = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: root });
  for (const file of listed.toString().split('\0').filter(Boolean)) {
    if (existsSync(join(root, file))) cpSync(join(root, file), join(repository, file));
  }
  const git = (...args: string[]) =>
    run('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], repository);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '--no-verify', '--message', 'The working tree');
  return `git+${pathToFileURL(repository)}`;
}

it.concurrent.for([
  ['npm pack', tarball],
  ['a git URL', gitUrl],
] as const)(
  'installed from %s, it deploys the quickstart, serves the console and synthesises the stack',
  { timeout: 480_000 },
  async ([origin, source], { expect, onTestFinished }) => {
    const prefix = join(scratch, origin);
    mkdirSync(prefix);
    const quickly = ['--prefer-offline', '--no-audit', '--no-fund', '--no-update-notifier'];
    await run(
      'npm',
      ['install', '--global', '--install-links', '--prefix', prefix, ...quickly, await source()],
      scratch,
    );

    const project = makeProject(undefined);
    const updraft = (...args: string[]) => run(join(prefix, 'bin/updraft'), args, project.dir, project.environment());
    onTestFinished(async () => {
      await updraft('serve', '--stop');
      project.remove();
    });
    cpSync(join(prefix, 'lib/node_modules/updraft/examples/quickstart'), project.dir, { recursive: true });
    await updraft('stack', 'init', 'dev');
    await updraft('up', '--yes');
    const page = await fetch(await updraft('stack', 'output', 'url'));
    expect(await page.text()).toContain('<h1>Hello from updraft</h1>');

    const pages = await fetch(await updraft('console', '--no-open'));
    expect([pages.status, pages.headers.get('content-type')]).toEqual([200, expect.stringContaining('text/html')]);

    const template = JSON.parse(readFileSync(await updraft('service', 'synth', '--out', 'cdk.out'), 'utf8'));
    expect(Object.values(template.Resources).filter(({ Type }) => Type === 'AWS::Lambda::Function')).toHaveLength(
      Object.keys(FUNCTIONS).length,
    );
    expect(existsSync(join(prefix, 'lib/node_modules/updraft/node_modules/aws-cdk/bin/cdk'))).toBe(true);
  },
);
