// The entry point of local mode, `updraft serve`. It runs the whole service on this machine until a signal comes or it
// has been idle for long enough.
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../model/diagnostics.ts';
import { DataFolder } from './data-folder.ts';
import { parseOptions, type ServeOptions } from './options.ts';
import { type LocalService, startService } from './service.ts';

const IDLE_CHECK_MS = 200;
/** A stop that takes longer than this says what it is waiting for. */
const QUIET_STOP_MS = 500;
/**
 * One Ctrl-C reaches the server twice if the CLI that started it passes the signal on. A repeat this soon is ignored.
 */
const ECHO_MS = 200;

const printError = (text: string): void => console.error(text.replace(/(?!\n)\p{Cc}/gu, '?'));

function nextSignal(afterMs = 0): Promise<void> {
  const fromMs = performance.now() + afterMs;
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
      process.on(signal, () => performance.now() >= fromMs && resolve());
  });
}

function idleFor(service: LocalService, seconds: number | undefined): Promise<void> {
  return new Promise((resolve) => {
    if (seconds) setInterval(() => service.idleMs() >= seconds * 1000 && resolve(), IDLE_CHECK_MS);
  });
}

function sayReady(url: string, folder: DataFolder, { json }: ServeOptions): void {
  const friendly = `updraft is serving at ${url}, with its data in ${folder.path} and its token in service.json there.`;
  console.log(json ? JSON.stringify({ url, token: folder.installation.token }) : friendly);
}

async function drain(service: LocalService): Promise<void> {
  const notice = 'Waiting for the steps in flight. Interrupt again to stop now, which may leave a create in doubt.';
  const timer = setTimeout(() => console.error(notice), QUIET_STOP_MS);
  await Promise.race([service.drain(), nextSignal(ECHO_MS)]);
  clearTimeout(timer);
}

async function serve(options: ServeOptions): Promise<void> {
  const signalled = nextSignal();
  const outdated = new AbortController();
  const unwanted = once(outdated.signal, 'abort');
  const folder = await DataFolder.open(options.data, { salvage: options.salvage, report: printError });
  try {
    const dist = fileURLToPath(new URL('..', import.meta.url));
    // A background server stops when a CLI needs other AWS settings. That CLI then starts the next server.
    const makeWay = options.background ? (): void => outdated.abort() : undefined;
    const service = await startService(folder, { ...options, dist, makeWay });
    sayReady(service.url, folder, options);
    await Promise.race([signalled, unwanted, idleFor(service, options.idleSeconds)]);
    await drain(service);
    await service.stop();
  } finally {
    await folder.close();
  }
}

// The process that started the server may have closed these pipes, which must not crash it.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

try {
  await serve(parseOptions(process.argv.slice(2)));
  process.exit(0);
} catch (error) {
  printError(`error: ${messageOf(error)}`);
  process.exit(1);
}
