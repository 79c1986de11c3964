// How the CLI finds its service: logins, proxies, and local mode in the background.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { makeProject } from '../support/cli.ts';
import { useSharedService } from '../support/shared-service.ts';

const FILES = { 'Pulumi.yaml': 'name: greeter\nruntime: yaml\noutputs:\n  greeting: hello\n' };

function loggedOut() {
  const project = makeProject(undefined, FILES);
  onTestFinished(async () => {
    await project.run(['serve', '--stop']);
    project.remove();
  });
  return project;
}

/** Forwards to `target` alone, and records what it was asked for. */
async function startProxy(target?: string) {
  const seen: string[] = [];
  const server = createServer((incoming, response) => {
    const { method, url, headers } = incoming;
    seen.push(`${method} ${url} ${headers.authorization ?? ''}`);
    if (!target || !/^http:\/\/(127\.0\.0\.1|localhost):/.test(url)) return response.writeHead(403).end();
    const forward = request(url, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    return incoming.pipe(forward);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}

describe('with a service', () => {
  const service = useSharedService();

  it('checks a token, keeps it private, sends it nowhere else, and forgets it', async () => {
    const { run, ok, home } = loggedOut();
    const credentials = join(home, 'credentials.json');
    const wrong = await run(['login', service.url], { input: 'wrong-token' });
    expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining('did not accept the access token') });
    expect(existsSync(credentials)).toBe(false);

    expect(await ok(['login', `${service.url}/`], { input: `\ufeff${service.token}\r\n` })).toContain('Logged in');
    expect(statSync(credentials).mode & 0o777).toBe(0o600);
    expect(JSON.parse(await ok(['whoami', '--json'])).url).toBe(service.url);
    expect((await run(['whoami'], { env: { UPDRAFT_TOKEN: 'wrong-token' } })).code).toBe(1);

    const other = await startProxy();
    const elsewhere = await run(['whoami'], { env: { UPDRAFT_URL: other.url } });
    expect(elsewhere).toMatchObject({ code: 1, stderr: expect.stringContaining('no token') });
    expect(other.seen).toEqual([]);

    await ok(['logout']);
    expect(readFileSync(credentials, 'utf8')).not.toContain(service.token);
  });

  it('sends API calls, uploads and downloads through the proxy, unless NO_PROXY names the host', async () => {
    const { ok, remove } = makeProject(service, FILES);
    onTestFinished(remove);
    const proxy = await startProxy(service.url);
    const env = { HTTP_PROXY: proxy.url };
    await ok(['stack', 'init', 'proxied'], { env: { ...env, NO_PROXY: 'example.com, 127.0.0.1' } });
    expect(proxy.seen).toEqual([]);

    await ok(['up', '--yes'], { env });
    expect(await ok(['stack', 'output', 'greeting'], { env })).toBe('hello\n');
    const presigned = proxy.seen.filter((line) => line.includes('X-Amz-Signature'));
    expect(presigned.map((line) => line.split(' ')[0])).toEqual(['PUT', 'GET']);
    expect(presigned.join()).not.toContain(service.token);
  });
});

describe('with no login', () => {
  it('starts one local mode for two commands at once, past any proxy, and stops it', async () => {
    const { run, ok, home } = loggedOut();
    const proxy = await startProxy();
    const env = { HTTP_PROXY: proxy.url };
    const both = await Promise.all(['one', 'two'].map((name) => run(['stack', 'init', name], { env })));
    expect(both.map(({ code }) => code)).toEqual([0, 0]);
    expect(both.map(({ stderr }) => stderr).join('')).toMatch(/^Started local mode[^\n]*\n$/);
    await ok(['stack', 'select', 'two']);
    await ok(['up', '--yes'], { env });
    expect(proxy.seen).toEqual([]);

    expect(await ok(['serve', '--stop'])).toContain('Stopped');
    expect(existsSync(join(home, 'local/service.json'))).toBe(false);
    expect(await ok(['stack', 'ls'])).toMatch(/^one .*\ntwo\* /m);
  });

  it('does not stop a process that has merely inherited the pid', async () => {
    const { ok, home } = loggedOut();
    const bystander = spawn(process.execPath, ['-e', 'process.stdin.resume()']);
    onTestFinished(() => void bystander.kill());
    mkdirSync(join(home, 'local'), { recursive: true });
    const stale = { v: 1, url: (await startProxy()).url, token: 'old', pid: bystander.pid };
    writeFileSync(join(home, 'local/service.json'), JSON.stringify(stale));
    expect(await ok(['serve', '--stop'])).toContain('not running');
    expect(bystander.signalCode).toBeNull();
  });

  it('serves in the foreground under its own pid', async () => {
    const { start, dir } = loggedOut();
    const serve = start(['serve', '--data', 'data', '--port', '0', '--json']);
    onTestFinished(() => void serve.child.kill());
    await serve.printed(/\n/);
    const record = JSON.parse(readFileSync(join(dir, 'data/service.json'), 'utf8'));
    expect(record.pid).toBe(serve.child.pid);
    serve.child.kill();
    const { code, stdout } = await serve.done;
    expect([code, JSON.parse(stdout)]).toEqual([0, { url: record.url, token: record.token }]);
  });

  it('refuses a token that names no service, rather than start an empty one', async () => {
    const { run, home } = loggedOut();
    const outcome = await run(['stack', 'ls'], { env: { UPDRAFT_TOKEN: 'token' } });
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('UPDRAFT_URL') });
    expect(existsSync(home)).toBe(false);
  });
});
