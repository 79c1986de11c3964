// Runs commands of the built CLI one after another in one process, for warm-cli.ts. Node runs this file as it is.
import { readFileSync } from 'node:fs';
import http from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { runInThisContext } from 'node:vm';

const [dist, endMark] = process.argv.slice(2);
const filename = join(dist, 'cli/main.js');
const cli = { exports: {} };
runInThisContext(readFileSync(filename, 'utf8'), { filename })(createRequire(filename), cli);

process.on('message', async ({ args, cwd, env, input }) => {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.argv = [process.execPath, join(dist, 'cli/updraft.js'), ...args];
  const stdin = Readable.from(input?.length ? [Buffer.from(input)] : [], { objectMode: false });
  Object.defineProperty(process, 'stdin', { value: stdin, configurable: true });

  // A command ends when a process of its own would: once nothing is left for the event loop to wait for.
  // So a command that leaves a timer or a socket open hangs here too. If `main` never returns, Node's status is 13.
  process.channel.unref();
  let returned = false;
  // Another entry point keeps state in its modules, so a process that has loaded one is not used again.
  let reusable = true;
  process.once('beforeExit', () => {
    if (!returned) process.exitCode ??= 13;
    else if (reusable) reportEnd();
  });
  const importFile = (path) => {
    reusable = false;
    return import(pathToFileURL(path).href);
  };
  const nextEntryPoint = await cli.exports.main(dist, importFile);
  if (nextEntryPoint) await importFile(nextEntryPoint);
  returned = true;
});

function reportEnd() {
  const code = process.exitCode ?? 0;
  process.exitCode = undefined;
  process.channel.ref();
  http.globalAgent.destroy();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.removeAllListeners(signal);
  for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners('error').write(endMark);
  process.send(code);
}
